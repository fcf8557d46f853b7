import shutil

import numpy as np
import pandas as pd
import pytest
from result_files import (
    LEVELS,
    SPACES,
    bigstick,
    energy,
    kshell,
    mfdn14,
    mfdn15,
    name,
    spectrum,
    write_runs,
)

import nucjax as nj
from nucjax.readers.reading import read


@pytest.fixture
def folder(tmp_path):
    return write_runs(tmp_path)


def missing_and_warnings(source):
    """Check every energy that was read, and return the states and spaces that were not."""
    reading = read(source)
    rows = reading.table.query("observable == 'energy'")
    found = {(row.state, row.nmax, row.hw): row.value for row in rows.itertuples()}
    assert found == {key: energy(*key) for key in found}
    wanted = {(state, *space) for state in LEVELS for space in SPACES}
    return wanted - set(found), "\n".join(reading.warnings)


@pytest.mark.parametrize("code", [mfdn15, mfdn14, bigstick, kshell])
def test_states_are_followed_through_crossings(tmp_path, code):
    assert [level[1] for level in spectrum(2, 20)] == [3, 1, 1, 0]
    assert [level[1] for level in spectrum(8, 20)] == [1, 3, 0, 1]
    for nmax, hw in SPACES:
        (tmp_path / f"Nmax{nmax}_hw{hw}.res").write_text(code(nmax, hw, spectrum(nmax, hw)))
    assert missing_and_warnings(tmp_path) == (set(), "")
    last = nj.extrapolate(tmp_path, "exponential").table.query("nmax == 8")
    assert set(last["nucleus"]) == {"6Li"} and last["state"].tolist() == list(LEVELS)
    assert last["value"].tolist() == pytest.approx([x[2] for x in LEVELS.values()], abs=0.005)


def inserted(level):
    return mfdn15(6, 20, sorted([*spectrum(6, 20), level]))


GOOD = mfdn15(6, 20, spectrum(6, 20))


@pytest.mark.parametrize(
    ("text", "lost", "warning"),
    [
        (inserted((-29.9, 1, 0, 1)), [], "line 18 is left out: it is a spurious state"),
        (inserted((-27.0, 1.37, 0, 0)), ["1+2", "0+1 T=1"], "line 19 is left out: its J is 1.37"),
        (GOOD.replace("-30.549", "*******"), ["gs"], "line 17 is left out: its energy"),
        (GOOD.replace("-30.549", "NaN"), ["gs"], "line 17 is left out: its energy"),
        (GOOD.replace("0.50E-05", "0.20E+00", 1), ["gs"], "has not converged"),
        (GOOD.replace("2.1000", "******", 1), [], "rp in "),
        (GOOD[: GOOD.index("-26.323") + 4], ["0+1 T=1", "1+2"], "line 19 is left out: the file is"),
        (GOOD[: GOOD.index("[Energies]")], list(LEVELS), "cut off"),
        (GOOD[:40], list(LEVELS), "cut off"),
        ("", list(LEVELS), "has no data"),
        (mfdn15(6, 20, spectrum(6, 20)[1:]), ["gs", "1+2"], "it is a wrong root"),
    ],
)
def test_a_damaged_run_changes_no_other_value(folder, text, lost, warning):
    (folder / name(6, 20)).write_text(text)
    missing, warnings = missing_and_warnings(folder)
    assert missing == {(state, 6, 20) for state in lost}
    assert warning in warnings and name(6, 20) in warnings
    assert warning in "\n".join(nj.extrapolate(folder, "exponential").warnings)


def test_without_the_centre_of_mass_a_level_above_the_lawson_term_is_left_out(tmp_path):
    levels = [*spectrum(4, 20), (12.0, 1, 0, 1)]
    (tmp_path / name(4, 20)).write_text(mfdn14(4, 20, levels))
    reading = read(tmp_path)
    assert set(reading.table["state"]) == set(LEVELS) and "spurious" in reading.warnings[0]


def test_a_repeated_run_counts_once_and_a_contradicting_one_is_refused(folder):
    (folder / f"again-{name(6, 20)}").write_text(GOOD)
    assert missing_and_warnings(folder) == (set(), "")
    (folder / f"again-{name(6, 20)}").write_text(GOOD.replace("-30.549", "-30.560"))
    with pytest.raises(nj.InputError, match=r"line 17: .* -30.549, but -30.56 in .*again"):
        nj.read_ncsm(folder)


def test_other_files_in_the_folder_stay_apart(folder):
    lower = [(E - 1, *rest) for E, *rest in spectrum(6, 20)]
    (folder / name(6, 20).replace(".res", "-natorb-no1.res")).write_text(mfdn15(6, 20, lower))
    (folder / "README").write_text("Runs of May 2026, 12 in all\n")
    (folder / "vectors.bin").write_bytes(bytes(100))
    missing, warnings = missing_and_warnings(folder)
    assert not missing and "natural orbitals" in warnings and warnings.count("Left out") == 3

    (folder / name(6, 20, "Hard")).write_text(mfdn15(6, 20, lower))
    result = nj.extrapolate(folder, "exponential", state="gs")
    assert set(result.table["interaction"]) == {"Soft"}
    assert "(6Li Hard) has Nmax 6, but" in result.warnings[-1]


def test_folders_can_name_the_frequency(tmp_path):
    path = tmp_path / "hw17.5" / "Nmax06" / "mfdn.res"
    path.parent.mkdir(parents=True)
    path.write_text(GOOD.replace("hbomeg", "fmass"))
    assert set(nj.read_ncsm(tmp_path)["hw"]) == {17.5}
    with pytest.raises(nj.InputError, match="does not say its hw"):
        nj.read_ncsm(shutil.copy(path, tmp_path))


def test_runs_that_are_not_variational_are_refused_whole(tmp_path):
    for nmax, hw in SPACES:
        (tmp_path / name(nmax, hw)).write_text(mfdn15(nmax, hw, spectrum(abs(nmax - 5) * 2, hw)))
    for observable in ("energy", "rp"):
        with pytest.raises(nj.InputError, match="not variational"):
            nj.extrapolate(tmp_path, observable=observable)


def test_real_runs_agree_with_other_groups_tables(real_tables):
    runs = read(real_tables / "raw" / "mfdn_v15")
    assert len(runs.warnings) == 1 and "natorb-no1" in runs.warnings[0]
    tidy = pd.concat(pd.read_csv(real_tables / f"{x}.csv") for x in ("6Li_daejeon16", "7Li_jisp16"))
    both = runs.table.merge(tidy, on=["nucleus", "state", "observable", "nmax", "hw"])
    assert len(both) == 4
    np.testing.assert_allclose(both["value_x"], both["value_y"], atol=1e-3)


def test_real_runs_of_version_14(real_tables):
    runs = read(real_tables / "raw" / "mfdn_v14")
    values = runs.table.set_index(["nucleus", "state", "observable", "nmax"])["value"]
    assert values["9Be", "1/2+1", "energy", 13] == -51.742
    assert values["9Be", "gs", "energy", 10] == -55.016
    assert values["7Be", "3/2-1 T=3/2", "rp", 4] == 2.0395
    assert len(runs.warnings) == 4 and all("spurious" in text for text in runs.warnings)


def test_a_real_series_in_older_layouts_equals_its_tidy_table(real_tables):
    runs = read(real_tables / "raw" / "mfdn_v14_6Li_series")
    tidy = pd.read_csv(real_tables / "6Li_jisp16_nocoulomb.csv")
    tidy = tidy.query("observable != 'mu' and 2 <= nmax <= 10")
    both = tidy.merge(runs.table, "left", ["nucleus", "state", "observable", "nmax", "hw"])
    assert both["value_x"].tolist() == both["value_y"].tolist()
    assert set(runs.table.query("state == '2+1 T=1'")["nmax"]) == {2, 4, 10}
    assert len(runs.warnings) == 3 and all("is a spurious state" in x for x in runs.warnings)


@pytest.mark.parametrize(
    ("file", "nucleus", "state", "value"),
    [
        ("bigstick/mg25ref.res", "25Mg", "5/2+2", -92.40584),
        ("kshell/summary_O19_sdpf-mu.txt", "19O", "7/2+2", -8.959),
    ],
)
def test_real_shell_model_files(real_tables, tmp_path, file, nucleus, state, value):
    path = real_tables / "raw" / file
    with pytest.raises(nj.InputError, match="does not say its Nmax and hw"):
        read(path)
    table = read(shutil.copy(path, tmp_path / f"{nucleus}_Nmax0_hw14.res")).table
    assert table.set_index(["nucleus", "state"]).loc[(nucleus, state), "value"] == value


@pytest.mark.parametrize("force", ["cdbonn", "inoy"])
def test_real_lee_suzuki_tables_are_refused_as_such(real_tables, force):
    with pytest.raises(nj.InputError, match=r"not variational.*Lee-Suzuki"):
        nj.extrapolate(real_tables / f"10Be_{force}_ls.csv")
