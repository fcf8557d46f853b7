"""Forecasts, their checks on a table's own results, and the plan of next runs."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained
from nucjax.cli import ncsm_text
from studies import forecasts

ESTIMATE = ["value", "low68", "high68", "low95", "high95"]


def width(result):
    return (result.table["high95"] - result.table["low95"]).iloc[-1]


def test_the_exponential_forecasts_an_exponential_exactly(exponential_table):
    table = nj.backtest(exponential_table(), "exponential").table
    assert set(zip(table["nmax"], table["target_nmax"], strict=True)) == {
        (a, b) for a in (6, 8, 10) for b in (8, 10, 12) if a < b
    }
    np.testing.assert_allclose(table["value"], table["computed"], atol=1e-8)


def test_a_fine_grid_gets_few_forecasts(exponential_table):
    table = nj.forecast(exponential_table(hw=range(10, 41)), 14, ["default", "exponential"]).table
    for _, rows in table.groupby(["method", "nmax"]):
        assert rows["hw"].tolist() == [13, 16, 20, 24, 30, 36]


def test_a_forecast_has_the_columns_of_an_extrapolation_and_the_best_frequency(lithium):
    result = nj.forecast(lithium, to=12, nmax=8)
    assert set(result.table) == {*nj.extrapolate(lithium).table, "hw", "target_nmax"}
    assert set(result.table["nmax"]) == {4, 6, 8} and set(result.table["target_nmax"]) == {12}
    best = lithium.query("observable == 'energy' and nmax == 8").sort_values("value")["hw"].iloc[0]
    assert best in set(result.table.query("nmax == 8")["hw"])
    assert "at Nmax 12 (default, from Nmax 8)" in ncsm_text.of_forecast(result)


def test_a_backtest_sees_nothing_of_what_it_hides(lithium):
    checked = nj.backtest(lithium, "default").table.query("nmax == 8 and target_nmax == 10")
    blind = nj.forecast(lithium.query("nmax <= 8"), 10).table.query("nmax == 8")
    np.testing.assert_allclose(checked[ESTIMATE], blind[ESTIMATE], atol=1e-5)
    own = lithium.query("observable == 'energy' and nmax == 10").set_index("hw")["value"]
    assert checked["computed"].tolist() == own[checked["hw"]].tolist()
    assert "exponential" in ncsm_text.of_backtest(nj.backtest(lithium))


def test_forecasts_fall_from_the_last_energy_to_the_limit(lithium):
    table = lithium.query("nmax <= 8")
    found = [nj.forecast(table, to).table.query("nmax == 8") for to in (10, 12, 14, 16, 20, 200)]
    values = np.array([rows["value"] for rows in found])
    assert (np.diff(values, axis=0) < 0).all()
    limit = nj.extrapolate(table).table.iloc[-1]
    np.testing.assert_allclose(found[-1][ESTIMATE] - limit[ESTIMATE].astype(float), 0, atol=2e-3)


@settings(max_examples=4)
@given(st.floats(-200, 0), st.floats(0.2, 10))
def test_shift_and_scale_carry_over_to_a_forecast(exponential_table, shift, scale):
    table = exponential_table(nucleus="6Li")
    moved = table.assign(value=scale * table["value"] + shift)
    before, after = (nj.forecast(rows, 16).table[ESTIMATE] for rows in (table, moved))
    np.testing.assert_allclose((after - shift) / scale, before, atol=2e-4)


def test_forecasts_halve_their_rivals_errors_on_an_unseen_force(unseen, outsiders):
    table = unseen.query("nucleus in ('6He', '6Li', '7Be') and state == 'gs'").drop(columns="limit")
    for cases, most in [
        (forecasts.energy_forecasts(table, outsiders), 0.5),
        (forecasts.radius_forecasts(table, outsiders), 0.25),
        (forecasts.moment_forecasts(table, "q", outsiders), 0.5),
    ]:
        scores = forecasts.forecast_scores(cases).loc["all frequencies"]
        assert scores["cases"] > 10 and scores["ratio"] < most and scores["within_95"] >= 0.85


def test_a_surprise_gets_a_warning(lithium):
    table = lithium.query("observable == 'energy' and nmax <= 10")
    steps = table.sort_values("nmax").groupby("hw")["value"].diff()
    surprising = table.assign(value=table["value"] + 0.35 * steps.where(table["nmax"] == 10, 0))
    assert "nucjax backtest" in nj.extrapolate(surprising).warnings[-1]
    assert not nj.extrapolate(table).warnings


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: nj.forecast(table, 13), "other parity"),
        (lambda table: nj.forecast(table, 4), "no three consecutive Nmax below 4"),
        (lambda table: nj.forecast(table, 14.5), "no Nmax"),
        (lambda table: nj.forecast(table, 14, "diff"), "limits alone"),
        (lambda table: nj.backtest(table, nmax=6), "nothing to hide"),
        (lambda table: nj.plan(table, "exponential"), "cannot tell"),
        (
            lambda table: nj.plan(table, Path(__file__).parents[1] / "format1/ncsm-default.npz"),
            "not trained to forecast",
        ),
    ],
)
def test_what_cannot_be_forecast_is_refused(exponential_table, call, message):
    with pytest.raises(nj.InputError, match=message):
        call(exponential_table())


@settings(max_examples=6)
@given(st.integers(0, 99))
def test_a_plan_never_names_a_run_that_the_table_has(lithium, seed):
    table, rng = lithium.query("observable == 'energy'"), np.random.default_rng(seed)
    frequencies = np.sort(table["hw"].unique())[rng.integers(2, 5) :][: rng.integers(1, 6)]
    table = table[table["hw"].isin(frequencies)]
    depth = table["hw"].map(dict(zip(frequencies, [8, *rng.choice([4, 6, 8], 5)], strict=False)))
    table = table[table["nmax"] <= depth]
    runs = nj.plan(table)
    assert len(runs) and runs["rank"].is_monotonic_increasing
    for run in runs.itertuples():
        near = table[abs(np.log(table["hw"] / run.hw)) < 0.1]
        assert not near["nmax"].between(run.from_nmax, run.nmax).any()


def test_the_planned_nmax_narrows_the_interval_about_as_promised(lithium):
    table = lithium.query("observable == 'energy'")
    runs = nj.plan(table, nmax=8).query("nmax == 10")
    # The dimension of 6Li at Nmax 10, as BIGSTICK counts it.
    assert set(runs["dimension"]) == {9_692_634}
    done = table[(table["nmax"] <= 8) | (table["nmax"].eq(10) & table["hw"].isin(runs["hw"]))]
    assert width(nj.extrapolate(done)) == pytest.approx(runs["width95"].iloc[-1], rel=0.35)
    assert runs["width95_now"].iloc[0] == pytest.approx(width(nj.extrapolate(table, nmax=8)))
    assert "9,692,634" in ncsm_text.of_plan(runs)


def test_advice_completes_a_frequency_that_the_table_has_begun():
    table = nj.read_ncsm(pretrained.EXAMPLE).query("hw <= 16 or (hw == 20 and nmax <= 6)")
    advice = nj.extrapolate(table.replace({"hw": {20: 19.87}})).warnings[-1]
    assert "Nmax 8, 10, 12 at hw 19.87 would help most" in advice
