"""Units, columns that split a table, DataFrames, and rows that a user can exclude."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax.readers.reading import read

GRID = pd.DataFrame(
    [(n, hw, round(-28 + hw / n, 3)) for n in (2, 4, 6, 8) for hw in (16, 17.3, 20)],
    columns=["Nmax", "hw", "E"],
)
OTHER = GRID.assign(hw=GRID["hw"] + 10, E=GRID["E"] - 1)


def points(table):
    return sorted(table[["nmax", "hw", "value"]].values.tolist())


def expected(grid):
    return sorted(grid.values.tolist())


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        *(f"Nmax,hw,{name}\n2,20,-0.0218131\n" for name in ("E [GeV]", "E/GeV", "E_gev", "E(GeV)")),
        "Nmax hw [GeV] E eV\n2 0.02 -21813100\n",
        "Nmax,hw,E\n-,MeV,keV\n2,20,-21813.1\n",
        "Nmax,hw,E,unit\n2,20,-21813.1,keV\n",
        "observable,Nmax,hw,value [GeV]\nenergy,2,20,-0.0218131\n",
        "# Energies in GeV, hw in MeV\nNmax,hw,E\n2,20,-0.0218131\n",
        "# cutoff in GeV\nNmax,hw,E\n2,20,-21.8131\n",
        "E [GeV],Nmax=2\nhw=20,-0.0218131\n",
        "Nmax,hw,E/A,E\n2,20,-5.4,-21.8131\n",
    ],
)
def test_a_unit_is_converted_wherever_it_stands(saved, text):
    assert points(read(saved(text)).table) == [[2, 20, -21.8131]]


@given(st.integers(10**6, 10**8), st.sampled_from([("eV", 6), ("keV", 3), ("GeV", -3)]))
def test_a_conversion_gives_the_number_that_was_written(digits, unit):
    energy = Decimal(-digits).scaleb(-6)
    frame = pd.DataFrame({"Nmax": [2], "hw": 20, f"E [{unit[0]}]": float(energy.scaleb(unit[1]))})
    assert read(frame).table["value"].tolist() == [float(energy)]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("hw,E [Hartree]", "unit 'hartree'"),
        ("hw,E (MeV/A)", "unit 'mev/a'"),
        ("hw,E [fm]", "unit 'fm'"),
        ("hw,rp [fm^2]", r"unit 'fm\^2'"),
        ("hw [1/fm],E", "convert hw from '1/fm'"),
        ("hw,E/A [MeV]", "does not know E/A"),
        ("hw,E_exp", "does not know E_exp"),
    ],
)
def test_a_unit_that_is_not_converted_is_refused(saved, header, cause):
    with pytest.raises(nj.InputError, match=cause):
        nj.read_ncsm(saved(f"Nmax,{header}\n2,20,-7.1\n"))


def test_naming_the_columns_keeps_their_units(saved):
    table = read(saved("Nmax,hw,total [GeV]\n2,20,-0.0218\n"), "nmax,hw,energy").table
    assert points(table) == [[2, 20, -21.8]]


@pytest.mark.parametrize("second", [OTHER, OTHER.assign(hw=GRID["hw"])])
@pytest.mark.parametrize(
    ("name", "cells", "column", "labels"),
    [
        ("potential", ("soft", "hard"), "interaction", ("soft", "hard")),
        ("alpha", (0.04, 0.08), "interaction", ("alpha=0.04", "alpha=0.08")),
        ("3N", ("", "yes"), "interaction", ("", "3N=yes")),
        ("x7", (1, 2), "interaction", ("x7=1", "x7=2")),
        ("J", (0.999, 3), "state", ("J=1", "J=3")),
    ],
)
def test_a_column_that_splits_the_table_joins_its_labels(second, name, cells, column, labels):
    parts = [grid.assign(**{name: cell}) for grid, cell in zip((GRID, second), cells, strict=True)]
    for source in (parts, pd.concat(parts)):
        found = {label: points(rows) for label, rows in read(source).table.groupby(column)}
        assert found == dict(zip(labels, map(expected, (GRID, second)), strict=True))


def test_titles_among_the_rows_keep_forces_apart(saved):
    first, second = (grid.to_csv(index=False, header=False) for grid in (GRID, OTHER))
    table = nj.read_ncsm(saved(f"Nmax,hw,E\n# alpha = 0.04\n{first}# alpha = 0.08\n{second}"))
    assert points(table.query("interaction == 'alpha=0.08'")) == expected(OTHER)


def test_columns_that_only_describe_a_run_split_nothing():
    nmax, hw = GRID["Nmax"], GRID["hw"]
    machine = np.where(nmax > 4, "cluster", "laptop")
    frame = GRID.assign(D=nmax**3, b=hw**-0.5, potential=3 * GRID["E"], machine=machine, srg=2)
    reading = read(frame)
    assert set(reading.table["interaction"]) == {""} and not reading.warnings
    assert reading.remarks == ("the table: columns not used: D, b, potential, machine, srg.",)


PIVOTED = GRID.pivot(index="Nmax", columns="hw", values="E")


@pytest.mark.parametrize(
    "frame",
    [
        *(GRID.astype(kind) for kind in ("float32", "Float32", str, object)),
        GRID.astype("float32").astype("category"),
        GRID.set_index(["hw", "Nmax"]),
        GRID.set_index(["hw", "Nmax"])["E"],
        GRID.set_axis([f"run {i}" for i in GRID.index]),
        GRID.assign(state="total")[["state", "Nmax", "hw", "E"]],
        pd.DataFrame(GRID.to_numpy()),
        PIVOTED.T.astype("float32"),
        PIVOTED.reset_index(),
        PIVOTED.rename_axis(index=None, columns=None),
        GRID.pivot(index="Nmax", columns="hw"),
        GRID.assign(state="gs").pivot(index=["Nmax", "hw"], columns="state", values="E"),
    ],
)
def test_a_frame_is_read_whatever_its_types_and_index(frame):
    assert points(nj.read_ncsm(frame)) == expected(GRID)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3+,6,20,-20.5", "but .* in .*line"),
        ("3+,10,20,-24(2)", "not a number"),
        ("3+,10,20,-24000", "no nucleus has an energy"),
    ],
)
def test_a_bad_row_stops_only_those_who_ask_for_it(saved, row, cause):
    states = pd.concat([GRID, GRID.assign(E=GRID["E"] + 2)], keys=["gs", "3+"], names=["state"])
    path = saved(states.droplevel(1).to_csv() + f"{row}\n")
    with pytest.raises(nj.InputError, match=f"line 26: .*{cause}"):
        nj.read_ncsm(path)
    with pytest.raises(nj.InputError, match=f"line 26: .*{cause}"):
        nj.extrapolate(path, "exponential", state="3+")
    for choice in ({"state": "gs"}, {"state": "3+", "hw": [16, 17.3]}):
        assert nj.extrapolate(path, "exponential", **choice).table["value"].notna().all()


def test_energies_of_the_wrong_sign_leave_the_radii_usable():
    frame = GRID.assign(E=-GRID["E"], rp=2 - 1 / GRID["Nmax"])
    table = read(frame).table
    assert table.dropna(subset="fault")["observable"].tolist() == ["energy"] * len(GRID)
    assert table["value"].dropna().tolist() == frame["rp"].tolist()
