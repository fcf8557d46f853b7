"""Moments, strengths and the column of errors."""

import numpy as np
import pandas as pd
import pytest
from result_files import mfdn15, numbered, spectrum

import nucjax as nj
from nucjax.readers.reading import read


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def rows(table, *columns):
    return [tuple(row) for row in table[list(columns)].to_numpy()]


def by_label(table):
    return table.set_index(["state", "observable"])["value"]


@pytest.mark.parametrize(
    ("name", "cell", "state", "observable", "value"),
    [
        ("Q", "-2.5", "gs", "q", -2.5),
        ("Q(p) [e fm^2]", "-2.5", "gs", "q", -2.5),
        ("Q (e·fm²)", "-2.5", "gs", "q", -2.5),
        ("Q (e b)", "-0.025", "gs", "q", -2.5),
        ("Q_s/mb", "-25", "gs", "q", -2.5),
        ("quadrupole moment in barn", "-0.025", "gs", "q", -2.5),
        ("Q(3+1) [eb]", "0.025", "3+1", "q", 2.5),
        ("value [e fm^2]", "-2.5", "gs", "q", -2.5),
        (r"$\mu$ [$\mu_N$]", "-1.2", "gs", "mu", -1.2),
        ("µ (n.m.)", "0", "gs", "mu", 0),
        ("magnetic moment", "3.1", "gs", "mu", 3.1),
        ("B(M1)", "4.1", "gs", "bm1", 4.1),
        (r"B(M1; 1/2- -> gs) [$\mu_N^2$]", "4.1", "1/2-->gs", "bm1", 4.1),
        ("bm1 (μN²)", "4.1", "gs", "bm1", 4.1),
        ("B(GT; gs -> gs)", "4.7", "gs->gs", "bgt", 4.7),
        ("B(E2)", "7.5", "gs", "be2", 7.5),
        ("B(E2; 2+1 -> gs) [e^2 b^2]", "0.00075", "2+1->gs", "be2", 7.5),
        ("B(E2: 3/2- → 1/2-) (e2fm4)", "7.5", "3/2-->1/2-", "be2", 7.5),
    ],
)
@pytest.mark.parametrize("form", ["Nmax,hw,{}\n2,20,{}\n", "Nmax  hw  {}\n2  20  {}\n"])
def test_headings_and_units_of_moments(saved, form, name, cell, state, observable, value):
    table = read(saved(form.format(name, cell))).table
    assert rows(table, "state", "observable", "value") == [(state, observable, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Nmax,hw,Q\n-,MeV,mb\n2,20,-25\n",
        "observable,Nmax,hw,value,unit\nQ,2,20,-25,mb\n",
        "# 7Li, moments in mb\nNmax,hw,Q\n2,20,-25\n",
        "# (b) 7Li\nNmax,hw,Q\n2,20,-2.5\n",
        "Q (mb),Nmax=2\nhw=20,-25\n",
    ],
)
def test_a_moments_unit_can_stand_elsewhere(saved, text):
    assert rows(read(saved(text)).table, "observable", "value") == [("q", -2.5)]


@pytest.mark.parametrize("name", ["B(E2) [W.u.]", "B(E2) (W.u.)", "Q [fm]", "Q/rp^2", "mu [mu_B]"])
def test_a_unit_that_cannot_be_converted_is_named(saved, name):
    with pytest.raises(nj.InputError, match=r"cannot convert the unit .* Give it in"):
        read(saved(f"Nmax,hw,{name}\n2,20,2.5\n"))


def test_columns_that_only_look_like_moments_are_not_read(saved):
    reading = read(saved("Nmax,hw,E,Q [MeV],Q(n),dE\n2,20,-25,1.4,-3,-2\n"))
    assert rows(reading.table, "observable") == [("energy",)] and not reading.warnings


def test_a_transition_has_one_spelling_and_no_negative_strength(saved):
    text = "state,observable,Nmax,hw,value\n2+1 → g.s.,B(E2),2,20,3\n2+1->gs,be2,4,20,{}\n"
    assert set(nj.read_ncsm(saved(text.format(0)))["state"]) == {"2+1->gs"}
    with pytest.raises(nj.InputError, match=r"line 3: B.E2. is -4, but cannot be negative"):
        nj.read_ncsm(saved(text.format(-4)))


@pytest.mark.parametrize(("observable", "sign"), [("q", -1), ("q", 1), ("mu", -1), ("be2", 1)])
def test_values_without_a_name_are_the_moment_that_is_asked_for(saved, observable, sign):
    points = [(n, hw, sign * (2 + n / 8 - hw / 100)) for n in (2, 4, 6) for hw in (15, 20, 25)]
    grid = pd.DataFrame(points, columns=["nmax", "hw", "value"])
    pivoted = grid.pivot(index="nmax", columns="hw", values="value").to_csv()
    for text in (grid.to_csv(header=False, index=False), pivoted):
        table = nj.read_ncsm(saved(text), observable=observable)
        assert rows(table, "nmax", "hw", "value") == points
        assert set(table["observable"]) == {observable}


def test_energies_without_a_name_do_not_become_the_moment(saved):
    energies = saved("2 20 -28.1\n4 20 -29.3\n", "e.dat")
    assert set(read(energies, observable="q").table["observable"]) == {"energy"}
    files = [saved("2 15 -7.1\n4 15 -7.3\n", "e.dat"), saved("2 17.5 -2.1\n4 17.5 -2.3\n", "q.dat")]
    assert list(read(files, observable="q").table["observable"]) == ["energy"] * 2 + ["q"] * 2


@pytest.mark.parametrize(
    ("header", "cells", "errors"),
    [
        ("E,error", "-25,0.02", [0.02]),
        ("E [keV],uncertainty", "-25000,20", [0.02]),
        ("E,err [keV]", "-25,±20", [0.02]),
        ("BE,error", "25,0.02", [0.02]),
        ("Q [mb],error", "-25,2", [0.2]),
        ("Q,Q_err (mb)", "-2.5,2", [0.2]),
        ("E,error,rp,error", "-25,0.02,2.1,0.01", [0.02, 0.01]),
        ("Eabs,Error,r(p)", "-25,0.5E-04,2.1", [5e-5, np.nan]),
        ("E,rp,error [keV]", "-25,2.1,20", [0.02, np.nan]),
        ("E,rp,sigma(rp),E error", "-25,2.1,0.01,0.02", [0.02, 0.01]),
        ("E(1+),E(3+),E(3+)_err", "-25,-23,0.02", [np.nan, 0.02]),
    ],
)
def test_an_error_follows_its_value_and_unit(saved, header, cells, errors):
    table = read(saved(f"Nmax,hw,{header}\n2,20,{cells}\n")).whole_table()
    np.testing.assert_array_equal(table["error"], errors)


def test_errors_come_back_from_a_frame_and_from_text_with_spaces(saved):
    frame = pd.DataFrame({"nmax": [2, 4], "hw": 20, "value": [-25, -26], "error": [np.nan, 0.03]})
    for source in (frame, saved("Nmax hw [MeV] E error\n2 20 -25 -\n4 20 -26 0.03\n")):
        np.testing.assert_array_equal(nj.read_ncsm(source)["error"], frame["error"])


@pytest.mark.parametrize(
    ("name", "cell"), [("error", "-0.1"), ("error", "big"), ("error", "inf"), ("error [%]", "1")]
)
def test_a_bad_error_is_refused_with_its_line(saved, name, cell):
    with pytest.raises(nj.InputError, match=r"line 3: .*error"):
        nj.read_ncsm(saved(f"Nmax,hw,E,{name}\n2,20,-25,\n4,20,-26,{cell}\n"))


def test_an_error_of_unclear_owner_is_named(saved):
    reading = read(saved("Nmax,hw,E,rp,error\n2,20,-25,2.1,0.02\n"))
    assert "error" not in reading.table and "unclear which values" in reading.warnings[0]


def made_up_run(magnetic, q):
    levels = spectrum(8, 20)  # 1+, 3+, 0+ and 1+
    return mfdn15(8, 20, levels) + (
        "[M1 moments]\n# Seq  J  n  T  mu  Dl(p)  Dl(n)  Ds(p)  Ds(n)  sum(=J)\n"
        + numbered("{i:5}{J:6.1f}   1{T:8.3f}" + magnetic, levels)
        + "\n[E2 moments]\n# Seq  J  n  T  Q(p)  Q(n)\n"
        f"  1  1.0  1  0.0  0.0000  0.0000\n  2  3.0  1  0.0  {q}  -5.0000\n"
        "\n[Transitions]\n#  f  Jf  nf  Op  i  Ji  ni  E2(p)  E2(n)\n"
        "  1  1.0  1  E2  1  1.0  1  0.5000  0.5000\n  1  1.0  1  E2  2  3.0  1  -4.2000  1.0000\n"
        "  1  1.0  1  E2  4  1.0  2  0.0000  0.0000\n\n"
    )


def test_mfdn_moments_that_were_not_computed_are_not_read(saved):
    table = read(saved(made_up_run("  0.0  0.0  0.0  0.0  0.0  0.0", -3.5), "a.res")).whole_table()
    assert by_label(table[table["observable"].isin(["q", "mu", "be2"])]).to_dict() == {
        ("3+1", "q"): -3.5,
        ("3+1->gs", "be2"): 2.52,
        ("gs->3+1", "be2"): 5.88,
    }
    assert "error" not in table


def test_repeated_runs_may_differ_a_little_in_their_moments(saved):
    magnetic = "  0.8  {J}  0.0  0.0  0.0  {J}"
    rough = made_up_run(magnetic, -3.51).replace("0.50E-05", "0.50E-03")
    files = [saved(rough, "a.res"), saved(made_up_run(magnetic, -3.5), "b.res")]
    values = by_label(read(files).whole_table())
    assert values["3+1", "q"] == -3.5 and values["gs", "mu"] == 0.8
    assert ("0+1 T=1", "mu") not in values


def test_real_mfdn_files_give_the_published_moments(real_tables):
    def values(pattern):
        return by_label(read(str(real_tables / "raw" / pattern)).whole_table())

    lithium, beryllium = values("mfdn_v15/*JISP16*no0.res"), values("mfdn_v14/runmac*")
    assert lithium["gs", "q"] == -2.0567 and beryllium["gs", "q"] == -3.3350
    assert lithium["gs->1/2-1", "be2"] == 1.8550 and lithium["gs", "mu"] == 3.0217
    for each in (lithium, beryllium):  # detailed balance
        assert each["1/2-1->gs", "be2"] == pytest.approx(2 * each["gs->1/2-1", "be2"], abs=2e-4)
        assert ("1/2-1", "q") not in each
    at_m_of_zero = set(values("mfdn_v15/*Mj0.0*").index.get_level_values(1))
    assert "q" in at_m_of_zero and "mu" not in at_m_of_zero

    series = read(real_tables / "raw" / "mfdn_v14_6Li_series").table
    assert not series["observable"].isin(["q", "be2"]).any()
    tidy = pd.read_csv(real_tables / "6Li_jisp16_nocoulomb.csv").query("observable == 'mu'")
    both = tidy.merge(series, on=["state", "observable", "nmax", "hw"])
    assert len(both) > 5 and both["value_x"].equals(both["value_y"])


@pytest.mark.parametrize(
    ("pattern", "nucleus"), [("mfdn_v15/*JISP16*no0.res", "7Li"), ("mfdn_v14/runmac*", "7Be")]
)
def test_the_m1_strengths_of_real_mfdn_files_are_our_solvers(real_tables, pattern, nucleus):
    theirs = read(str(real_tables / "raw" / pattern)).whole_table()
    ours = nj.solve(nucleus, "jisp16", hw=20, nmax=4, states=4)
    both = ours.query("observable == 'bm1'").merge(theirs, on=["level", "observable", "nmax"])
    assert len(both) >= 2 and both["value_y"].max() > 3
    np.testing.assert_allclose(both["value_x"], both["value_y"], atol=1e-3)


def test_m1_is_read_in_both_directions_and_not_where_it_was_skipped(saved):
    text = made_up_run("  0.8  {J}  0.0  0.0  0.0  {J}", -3.5) + (
        "#  f  Jf  nf  Op  i  Ji  ni  M1  Dl(p)  Dl(n)  Ds(p)  Ds(n)\n"
        "  1  1.0  1  M1  3  0.0  1  -3.0  0.1  -0.1  -0.3  0.3\n"
        "  1  1.0  1  M1  4  1.0  2  0.0  0.0  0.0  0.0  0.0\n\n"
    )
    table = read(saved(text, "a.res")).whole_table().query("observable == 'bm1'")
    assert set(rows(table, "state", "value")) == {("0+1 T=1->gs", 9), ("gs->0+1 T=1", 3)}


def test_a_beta_decay_ends_in_no_level_of_its_parent(saved):
    lines = ["gs,0+1,energy,-25", "gs->gs,0+1->1+1 T=0,bgt,4.7", "gs->x,0+1->1+2 T=0,bgt,0.1"]
    text = "nucleus,nmax,hw,state,level,observable,value\n"
    reading = read(saved(text + "".join(f"6He,4,20,{line}\n" for line in lines)))
    assert not reading.warnings
    assert rows(reading.whole_table(), "state", "level") == [
        ("gs", "0+1"),
        ("gs->gs", "0+1->1+1 T=0"),
        ("gs->x", "0+1->1+2 T=0"),
    ]
