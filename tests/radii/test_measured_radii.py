"""The rule that builds the table, against the published numbers of later.csv."""

import numpy as np
import pytest

from nucjax.nuclide import parse_nuclide
from nucjax.radii import data
from nucjax.radii.measured import measured_radii, measured_table, paper_split

TABLE = measured_table()


def row(name):
    return TABLE.loc[parse_nuclide(name)]


def test_every_nucleus_of_both_files_has_one_value_and_its_source():
    assert TABLE.index.is_unique and len(TABLE) == 956 + 71 + 17
    assert (TABLE["source"] != "").all()
    assert set(TABLE[TABLE["radius"].isna()].index.unique("Z")) == {61, 85, 89, 102}


def test_every_later_shift_but_one_is_on_its_chains_scale():
    shifts, table = data.quoted().query("reference >= 0"), measured_radii()
    squares = [table[x].square if x in table else 0 for x in map(tuple, data.nuclei_in(shifts))]
    ours = np.subtract(*np.split(np.array(squares), 2))
    assert shifts["source"][abs(ours - shifts["value"]) > 0.04].tolist() == ["Koszorus2021"]


@pytest.mark.parametrize(
    ("nucleus", "source"),
    [
        ("64Ni", "Koenig2021"),
        ("203Fr", "Wilkins2017"),
        ("126Cd", "Hammen2018"),
        ("120Cd", "COLLAPS-Cd-analysis"),
        ("228Fr", "IAEA-preliminary"),
        ("170Yb", "Angeli2013"),
        ("71Zn", "Xie2019"),
        ("54Ni", "arXiv:2106.10378"),
        ("48K", "Kreim2014"),
    ],
)
def test_later_beats_earlier_and_published_beats_preliminary(nucleus, source):
    assert row(nucleus).source == source


def test_the_rest_of_an_outdated_chain_is_rescaled_and_other_chains_stay():
    old = data.compiled()["radius"] ** 2
    for A in (208, 222, 232):
        ratio = (row(f"{A}Ra").square - row("214Ra").square) / (old[88, A - 88] - old[88, 126])
        # As for the isotopes that were measured again, whose shifts grew by 16%.
        assert ratio == pytest.approx(1.16, abs=0.015)
    assert set(TABLE.query("source == 'Angeli2013 rescaled'").index.unique("Z")) == {25, 88}
    assert row("48Ca").radius == 3.4771


def test_potassium_hangs_on_its_absolute_radius():
    assert (row("39K").radius, row("39K").radius_error) == (3.4349, 0.0019)
    assert row("47K").radius_error == pytest.approx(0.0223, abs=2e-4)
    assert row("40K").radius_error < 0.005


def test_the_paper_keeps_its_training_nuclei():
    train, validation = map(paper_split, ("train", "validation"))
    assert (len(train), len(validation)) == (815, 92)
    assert train.index.intersection(validation.index).empty
    assert set(data.split("validation").index) < set(validation.index)


def test_no_nucleus_with_a_radius_is_listed_as_lacking():
    assert data.published().index.intersection(TABLE.dropna(subset="radius").index).empty
