"""A level keeps its name, whatever each run calls it. The tables are made up."""

import numpy as np
import pandas as pd
import pytest
from result_files import LEVELS, write_runs

import nucjax as nj
from nucjax.readers.reading import read

LIMITS = {"3+1": -64.0, "1+1": -63.0, "1+2": -62.0, "1-1": -59.0}
MU = {"3+1": 1.8, "1+1": 0.8, "1+2": 0.7, "1-1": 0.3}


def run(level, state="gs", hw=(15, 20, 25), nmax=(2, 4, 6), limit=None, nucleus="10B"):
    """The energy and the magnetic moment of one level."""
    rows = []
    for n in nmax:
        for w in hw:
            energy = (limit or LIMITS[level]) + (20 + 0.5 * (w - 20) ** 2) * np.exp(-0.4 * n)
            values = {"energy": energy, "mu": MU[level] + 0.001 * w + 0.02 / n}
            rows += [(nucleus, state, level, x, n, w, round(y, 6)) for x, y in values.items()]
    columns = ["nucleus", "state", "level", "observable", "nmax", "hw", "value"]
    return pd.DataFrame(rows, columns=columns)


def bare(table):
    return table.drop(columns="level")


@pytest.fixture
def joined(tmp_path):
    def save_and_read(*tables):
        paths = [tmp_path / f"run{i}.csv" for i in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        return read(paths)

    return save_and_read


def names(reading):
    pairs = set(reading.whole_table()[["state", "level"]].fillna("").itertuples(False, None))
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@pytest.mark.parametrize(
    ("nucleus", "level", "spellings"),
    [
        ("10B", "3+1", ["3+", "3^+_1", "$3_1^{+}$", "3⁺₁", "3₁⁺", "3+(1)", "3 + 1", "3+1 T=0"]),
        ("10B", "0+2 T=1", ["0+2,T=1", "0^+_2 (T=1)", "0+2;1", "(0+_2, T = 1)"]),
        ("7Li", "1/2-1", ["1/2\N{MINUS SIGN}", "½⁻", "0.5-1", r"\frac{1}{2}^-", "1/2-1 T=1/2"]),
    ],
)
def test_a_level_has_one_spelling(nucleus, level, spellings):
    table = pd.concat(
        run("3+1", hw=[15 + i], nucleus=nucleus).assign(level=x) for i, x in enumerate(spellings)
    )
    assert names(read(table)) == {"gs": level}


@pytest.mark.parametrize(("nucleus", "level"), [("7Li", "3-1"), ("6He", "0+1 T=0")])
def test_a_level_that_the_nucleus_cannot_have_is_refused(nucleus, level):
    with pytest.raises(nj.InputError, match=f"row 0: {nucleus} has no level"):
        nj.read_ncsm(run("3+1", nucleus=nucleus).assign(level=level))


def test_the_column_follows_the_state_and_only_where_a_row_has_one(tmp_path):
    assert list(nj.read_ncsm(run("3+1")))[2:5] == ["state", "level", "observable"]
    assert "level" not in nj.read_ncsm(run("3+1", "3+1").assign(level=np.nan))
    assert names(read(write_runs(tmp_path))) == {x: x for x in LEVELS} | {"gs": "1+1"}


@pytest.mark.parametrize(
    "runs",
    [
        [run("3+1"), run("1+1")],
        # One job for each frequency, where the other level is the lowest at one of them.
        [run("1+1", hw=[10]), run("3+1", hw=[15]), run("3+1", hw=[20])],
        [run("1+1", hw=[10], limit=-64.1), run("3+1", "3+1", hw=[10]), run("3+1")],
        # A deeper run of the higher level reaches the lower energy.
        [run("3+1", nmax=[2, 4]), run("1+1", nmax=[2, 4, 6, 8])],
        [run("3+1", "3+1"), run("1+1")],
    ],
)
def test_the_lowest_level_of_joined_runs_is_gs(joined, runs):
    for order in (runs, runs[::-1]):
        reading = joined(*order)
        assert names(reading) == {"gs": "3+1", "1+1": "1+1"}
        assert "3+1 is the lowest" in reading.warnings[0]
        mu = reading.table.query("observable == 'mu'")
        assert np.allclose(mu["value"], mu["level"].map(MU), atol=0.05)
    assert names(read(reading.table.drop(columns=["file", "place"]))) == names(reading)


@pytest.mark.parametrize(("limit", "ground"), [(-59, "3+1"), (-63.8, "3+1"), (-68, "1-1")])
def test_the_other_parity_does_not_win_by_its_extra_quantum(joined, limit, ground):
    assert names(joined(run("3+1"), run("1-1", nmax=[3, 5, 7], limit=limit)))["gs"] == ground


def test_a_transition_is_renamed_with_its_ends(joined):
    strength = run("1+1").query("observable == 'mu'").assign(observable="be2")
    named = strength.assign(state="1+2->gs", level="1+2->1+1")
    for table in (pd.concat([run("1+1"), named]), bare(pd.concat([run("1+1"), named]))):
        reading = joined(table, run("1+1", hw=[20]), run("3+1"))
        assert names(reading) == {"gs": "3+1", "1+1": "1+1", "1+2->1+1": "1+2->1+1"}


def test_without_energies_neither_of_two_levels_is_gs(joined):
    reading = joined(*(run(x).query("observable == 'mu'") for x in ("3+1", "1+1")))
    assert names(reading) == {"3+1": "3+1", "1+1": "1+1"}


def test_a_single_table_keeps_its_labels(joined):
    table = pd.concat([run("1+1"), run("3+1", "isomer")])
    assert names(joined(table)) == {"gs": "1+1", "isomer": "3+1"}
    assert names(joined(table.drop(columns="state"))) == {"gs": "3+1", "1+1": "1+1"}
    assert names(joined(run("3+1", nucleus="6Li").drop(columns="state"))) == {"3+1": "3+1"}
    merged = table.assign(level=table["level"].mask(table["level"].duplicated()))
    assert names(joined(merged)) == {"gs": "1+1", "isomer": "3+1"}
    with pytest.raises(nj.InputError, match=r"gs and isomer both have the level 1\+1"):
        names(joined(table.assign(level="1+")))


def test_other_text_under_level_is_a_state(joined):
    table = pd.concat([run("3+1").assign(level="ground"), run("1+1").assign(level="first")])
    reading = joined(table.drop(columns="state"))
    assert set(reading.table["state"]) == {"gs", "first"} and "level" not in reading.table


@pytest.mark.parametrize(
    ("nucleus", "given", "old", "expected"),
    [
        # A point in common settles it.
        ("10B", run("3+1"), run("3+1", nmax=[6, 8]), {"gs": "3+1"}),
        ("10B", run("3+1"), run("3+1", "3+1", nmax=[8]), {"gs": "3+1"}),
        ("10B", run("1+1", hw=[10]), run("3+1"), {"gs": "", "1+1": "1+1"}),
        ("10B", run("1+1"), run("3+1"), {"gs": "", "1+1": "1+1"}),
        # The ground state of 6Li is beyond doubt.
        ("6Li", run("1+1"), run("1+1", nmax=[8]), {"gs": "1+1"}),
        ("6Li", run("3+1"), run("1+1", nmax=[8]), {"gs": "", "3+1": "3+1"}),
    ],
)
def test_rows_without_a_level_join_only_where_it_is_sure(joined, nucleus, given, old, expected):
    reading = joined(given.assign(nucleus=nucleus), bare(old).assign(nucleus=nucleus))
    assert names(reading) == expected
    assert any("kept apart" in text for text in reading.warnings) == (len(expected) > 1)


@pytest.mark.parametrize("observable", ["mu", "q", "be2"])
@pytest.mark.parametrize(
    ("stray", "rest"),
    [({"hw": [10]}, {}), ({"hw": [17.5]}, {}), ({"nmax": [2]}, {"nmax": [4, 6, 8]})],
)
def test_a_moment_that_jumps_betrays_two_levels(observable, stray, rest):
    table = bare(pd.concat([run("1-1", limit=-64, **stray), run("3+1", **rest)]))
    table = table.replace("mu", observable)
    for asked in ("energy", observable):
        with pytest.raises(nj.InputError, match="two levels under one label"):
            nj.extrapolate(table, observable=asked)
    assert len(read(table).table.dropna(subset="fault")) == len(run("1-1", **stray))


def test_no_real_table_has_a_jump(real_tables):
    for path in real_tables.glob("*_*.csv"):
        assert "fault" not in read(path).table


@pytest.mark.parametrize(
    ("decimals", "shift", "is_joined"),
    [(6, 0.002, True), (6, 0.006, False), (2, 0.0, True), (2, 0.02, False)],
)
def test_sources_agree_within_their_digits_and_a_solvers_tolerance(
    joined, decimals, shift, is_joined
):
    own = bare(run("3+1"))
    table = joined(own, own.assign(value=(own["value"] + shift).round(decimals))).table
    assert ("fault" not in table) == is_joined
    if is_joined:
        both = table.merge(own, on=["observable", "nmax", "hw"])
        assert len(table) == len(both) == len(own)
        np.testing.assert_allclose(both["value_x"], both["value_y"], atol=1.01 * shift)


@pytest.mark.parametrize("slip", ["SOFT", "soft.", "\N{FULLWIDTH LATIN SMALL LETTER S}oft"])
def test_a_slip_in_one_label_splits_no_series(slip):
    table = run("3+1").assign(interaction="soft")
    both = pd.concat([table, run("3+1", limit=-70).assign(interaction=slip)])
    assert set(nj.read_ncsm(both)["interaction"]) == {"soft", slip}
    table.loc[0, "interaction"] = slip
    with pytest.warns(nj.InputWarning, match="is read as 'soft'"):
        assert set(nj.read_ncsm(table)["interaction"]) == {"soft"}
