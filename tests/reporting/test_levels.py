"""A level keeps its name in every result, and a measured value stands only beside its own."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_results import result_of, series
from matplotlib.text import Text

import nucjax as nj
from nucjax.cli import ncsm_text
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.table import by_chiral_order


@pytest.fixture(scope="module")
def orders(exponential_table):
    """The two lowest levels of 7Li change places after LO, and those of 7Be do not."""

    def levels(nucleus, order, lower, upper):
        names = {"nucleus": nucleus, "interaction": f"own-{order}-500"}
        ground = exponential_table(**names, state="gs", level=lower)
        return pd.concat(
            [ground, ground.assign(state=upper, level=upper).eval("value = value + 1")]
        )

    usual = ("3/2-1", "1/2-1")
    tables = [levels("7Li", x, *usual) for x in ("n3lo", "nlo", "n2lo")]
    return pd.concat([*tables, levels("7Li", "lo", *usual[::-1]), levels("7Be", "lo", *usual)])


def test_an_order_by_order_table_shows_each_rows_level(orders):
    result = nj.extrapolate(orders, "exponential", nucleus="7Li", state="gs")
    assert list(result.table)[2:5] == ["state", "level", "observable"]
    rows = [x.split(" & ")[1:4] for x in result.to_latex(compact=True).splitlines() if "Li" in x]
    assert rows == [
        ["own-lo-500", "gs", "$1/2^-_{1}$"],
        *([f"own-{x}-500", "gs", "$3/2^-_{1}$"] for x in ("nlo", "n2lo", "n3lo")),
    ]
    assert of_extrapolation(result).startswith("7Li own-lo-500 gs (1/2-1) energy")
    assert "1/2^-_{1}" in result.to_latex() and "1/2-1" in result._repr_html_()


@pytest.mark.parametrize("name", ["3/2-1", "3/2-"])
def test_a_state_is_picked_by_its_level(orders, name):
    table = nj.extrapolate(orders, "exponential", nucleus="7Li", state=name).table
    assert table.query("nmax == 12")["state"].tolist() == ["3/2-1", "gs", "gs", "gs"]
    assert set(table["level"]) == {"3/2-1"}


def test_differences_forecasts_and_plans_keep_their_levels(orders):
    table = orders.query("interaction == 'own-lo-500'")
    mirror = nj.extrapolate(table, "exponential", minus="7Li", state="gs")
    assert "7Be own-lo-500 gs (3/2-1) energy minus 7Li (1/2-1):" in of_extrapolation(mirror)
    both = nj.extrapolate(table, "exponential", nucleus="7Li", observable=["energy", "excitation"])
    assert "7Li own-lo-500 3/2-1 excitation above 1/2-1:" in of_extrapolation(both)
    assert both.to_latex(compact=True).count("Li") == 2
    options = {"nucleus": "7Li", "state": "gs"}
    assert "gs (1/2-1)" in ncsm_text.of_forecast(nj.forecast(table, 14, **options))
    assert "gs (1/2-1)" in ncsm_text.of_backtest(nj.backtest(table, **options))
    assert "gs (1/2-1)" in ncsm_text.of_plan(nj.plan(table, **options))


@pytest.mark.parametrize(
    ("kind", "observable"),
    [*((x, "energy") for x in ("overview", "hw", "levels", "nuclei")), ("levels", "excitation")],
)
def test_figures_name_the_level_of_the_ground_state(orders, kind, observable):
    options = {"state": "gs"} if observable == "energy" else {}
    table = orders.query("nucleus == '7Be'")
    figure = nj.plot(nj.extrapolate(table, "exponential", observable=observable, **options), kind)
    assert any("$3/2^-_{1}$" in text.get_text() for text in figure.findobj(Text))


@given(
    st.sampled_from(["{}", "emn-{}-500", "SMS {} srg0.08", "chi_{}"]),
    st.sampled_from([str.lower, str.upper]),
    st.permutations(range(6)),
)
def test_chiral_orders_sort_in_order(form, case, shuffled):
    names = [form.format(case(x)) for x in ("lo", "nlo", "nnlo", "n3lo", "n4lo", "n4lo+")]
    assert sorted((names[i] for i in shuffled), key=by_chiral_order) == names


@pytest.mark.parametrize(
    ("nucleus", "labels", "is_ground"),
    [
        ("6Li", {"level": "1+1"}, True),
        ("6Li", {"level": "3+1"}, False),
        ("6Li", {"state": "1+1"}, True),
        ("6Li", {"state": "1+2"}, False),
        ("6Li", {"state": "1+1 T=1"}, False),
        ("34Cl", {"level": "0+1 T=1"}, True),
        ("34Cl", {"level": "0+1"}, False),
        ("11Be", {}, False),  # even Nmax give negative parity
        ("11Be", {"sizes": (3, 5, 7)}, True),
        ("11Be", {"state": "1/2+1", "sizes": (3, 5, 7)}, True),
        ("12Be", {"reference": "11Be", "reference_level": "1/2-1"}, False),
        ("12Be", {"reference": "11Be", "reference_level": "1/2+1"}, True),
        ("7Li", {"reference": "4He+3H", "reference_level": "0+1, 1/2+1"}, True),
    ],
)
def test_a_measured_mass_stands_only_beside_its_own_level(nucleus, labels, is_ground):
    result = nj.with_experiment(result_of(series(-30.0, nucleus, **labels)))
    assert (result.table["measured_source"] == "AME2020").all() == is_ground
    assert np.isfinite(result.table["measured"]).all() or result.warnings


def test_an_unnamed_gs_yields_to_the_measured_level():
    table = nj.with_experiment(
        result_of(series(-64.0, "10B"), series(-63.0, "10B", state="3+1"))
    ).table
    assert set(table.dropna(subset="measured")["state"]) == {"3+1"}
