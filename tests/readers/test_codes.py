"""What each code's options do to its result files."""

from functools import partial

import pytest
from result_files import LEVELS, bigstick, energy, kshell, mfdn14, mfdn15, name, spectrum

import nucjax as nj
from nucjax.readers.reading import read

SIZES = (4, 6, 8)
ALL = {(state, nmax): energy(state, nmax, 20) for state in LEVELS for nmax in SIZES}


def only(*states):
    return {key: value for key, value in ALL.items() if key[0] in states}


@pytest.fixture
def runs(tmp_path):
    """Write a run for each Nmax. Give the energies read, by state and Nmax, and the warnings."""

    def write_and_read(code, levels=lambda n: spectrum(n, 20), named="Nmax{}_hw20.res".format):
        for nmax in SIZES:
            (tmp_path / named(nmax)).write_text(code(nmax, 20, levels(nmax)))
        reading = read(tmp_path)
        rows = reading.table.query("observable == 'energy'")
        assert set(rows["nucleus"]) == {"6Li"}
        return {(x.state, x.nmax): x.value for x in rows.itertuples()}, "\n".join(reading.warnings)

    return write_and_read


def edited(code, old, new, at=SIZES):
    return lambda nmax, *rest: code(nmax, *rest).replace(*(old, new) if nmax in at else ("", ""))


@pytest.mark.parametrize("below", ["\n  p occ: 1.9 0.6\n  n_occ: 1.9 0.6", "\n p occ: 1.9\n 0.6\n"])
def test_occupations_under_each_level_hide_none(runs, below):
    assert runs(partial(bigstick, below=below)) == (ALL, "")


def test_a_table_after_the_levels_adds_none(runs):
    assert runs(edited(bigstick, "  Total time", "  1  0.5  0.0  1.000  0.000\n  Total")) == (
        ALL,
        "",
    )


def test_logs_and_working_files_are_passed_over(runs, tmp_path):
    (tmp_path / "Nmax4_hw20.log").write_text(
        " = = BIGSTICK run log file = =\n BIGSTICK Version 8\n"
    )
    (tmp_path / "Nmax4_hw20.lcoef").write_text("1 -20.5\n2 -21.5\n3 -22.5\n")
    assert runs(bigstick) == (ALL, "")


def test_bigstick_is_believed_before_its_name(runs):
    found, warnings = runs(bigstick, named=lambda n: f"b10_Nmax{n + 2}_hw20.res")
    assert found == ALL
    assert "holds nmax 8, which is used, but its name says 10" in warnings
    assert "holds nucleus 6Li, which is used, but its name says 10B" in warnings


def test_a_run_out_of_iterations_is_left_out(runs):
    found, warnings = runs(edited(bigstick, "  80  iter", "  300  iter", at=[8]))
    assert found == {key: value for key, value in ALL.items() if key[1] < 8}
    assert "Nmax8_hw20.res used 300 of at most 300" in warnings
    assert runs(partial(bigstick, iterations=300, option="lf")) == (ALL, "")


def test_without_spins_only_the_lowest_level_is_read(runs):
    found, warnings = runs(edited(bigstick, "Ex   J   T", "Ex"))
    assert found == only("gs") and "no J and T" in warnings and "cut off" not in warnings


def both_in_mfdn(nmax, hw, levels):
    return mfdn14(nmax, hw, levels).replace("   2.000  0  1", "   2.000  1  1")


def both_in_bigstick(nmax, hw, levels):
    text = bigstick(nmax, hw, levels, below="  1").replace("0 +", "0 0").replace("J   T", "J T par")
    return text.replace("2.000   0.000  1", "2.000   0.000 -1")


@pytest.mark.parametrize("code", [both_in_mfdn, both_in_bigstick])
def test_the_other_parity_has_its_own_label_and_nmax(runs, code):
    found = runs(code, lambda n: [*spectrum(n, 20), (-22 - n / 8, 2, 0, 0)])
    assert found == (ALL | {("2-1", n - 1): -22 - n / 8 for n in SIZES}, "")
    found, warnings = runs(code, lambda n: [(-32 - n / 8, 2, 0, 0), *spectrum(n, 20)])
    assert found["gs", 7] == -33 and found["1+1", 8] == ALL["gs", 8]
    assert "2-1 is the lowest" in warnings


@pytest.mark.parametrize(
    ("code", "named"),
    [
        (edited(mfdn15, "parity", "TwoMj = 6\nparity"), "Nmax{}.res"),
        (mfdn14, "Nmax{}-MM6.res"),
        (mfdn14, "Nmax{}-Mj3.0.res"),
        (edited(bigstick, "  0 +", "  6 +"), "Nmax{}_hw20.res"),
        (partial(kshell, log="m6p"), "Nmax{}_hw20.txt"),
        (partial(kshell, log="j6p"), "Nmax{}_hw20.txt"),
    ],
)
def test_runs_that_can_hide_the_ground_state_name_none(runs, code, named):
    found, warnings = runs(code, lambda n: [x for x in spectrum(n, 20) if x[1] == 3], named.format)
    assert found == only("3+1") and "can hide the ground state" in warnings


@pytest.mark.parametrize(
    ("mixed", "kept"), [((0, 1), ["gs", "3+1", "1+2"]), ((1, 0), ["3+1", "0+1 T=1"])]
)
def test_a_level_of_mixed_isospin_gives_its_label_to_no_other(runs, mixed, kept):
    found, warnings = runs(
        kshell,
        lambda n: [(E, J, -1 if mixed == (J, T) else T, 0) for E, J, T, _ in spectrum(n, 20)],
    )
    assert found == only(*kept) and "isospin is mixed" in warnings


@pytest.mark.parametrize(("gap", "kept"), [(0.001, LEVELS), (0.3, ["3+1", "0+1 T=1", "1+2"])])
def test_a_level_from_two_logs_counts_once_if_they_agree(runs, gap, kept):
    def two_logs(nmax, hw, levels):
        first = kshell(nmax, hw, levels).split("\n")
        again = kshell(nmax, hw, [(energy("gs", nmax, hw) + gap, 1, 0, 0)], "j2p").split("\n")[5]
        return "\n".join([*first[:6], again, *first[6:]])

    assert runs(two_logs)[0] == only(*kept)


@pytest.mark.parametrize(
    ("code", "lift", "named", "kept"),
    [
        (mfdn14, 0, lambda n: name(n, 20).replace("a_cm40", "a_cm0"), ["gs"]),
        (mfdn14, 0, "Nmax{}.res".format, ["gs"]),
        (kshell, 0, "Nmax{}_hw20.txt".format, ["gs"]),
        (bigstick, 4.5, "Nmax{}_hw20.res".format, ["gs", "3+1"]),
    ],
)
def test_the_ground_state_of_a_smaller_space_is_no_excited_state(runs, code, lift, named, kept):
    def levels(nmax):
        return sorted([*spectrum(nmax, 20), (round(energy("gs", nmax - 2, 20) + lift, 3), 1, 0, 2)])

    found, warnings = runs(code, levels, named)
    assert found == only(*kept) and "may be spurious" in warnings


GOOD = mfdn15(4, 20, spectrum(4, 20))


@pytest.mark.parametrize(
    ("ending", "text", "cause"),
    [
        ("-natorb-J01.0-g0-n01-no1", GOOD, "natural orbitals"),
        ("-CS-1.000", GOOD, "another basis"),
        ("-fci", GOOD, "no Nmax truncation"),
        ("", GOOD.replace("Nmax  ", "WTmax "), "no Nmax truncation"),
        ("", GOOD.replace("Nmin = 0", "Nmin = 2"), "no Nmax truncation"),
        ("", GOOD.replace("parity = 1", "parity = 0"), "both parities"),
    ],
)
def test_runs_of_another_kind_are_refused_as_such(tmp_path, ending, text, cause):
    (path := tmp_path / f"run-hw20{ending}.res").write_text(text)
    with pytest.raises(nj.InputError, match=cause):
        read(path)


def test_the_first_run_of_a_natural_orbital_series_is_an_oscillator_run(runs):
    assert runs(mfdn15, named="Nmax{}-natorb-J01.0-g0-n01-no0.res".format) == (ALL, "")
