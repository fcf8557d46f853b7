"""What two terms share and what they do not, thresholds, transitions and resonances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nucjax as nj
from nucjax.ncsm.method import with_own_part
from nucjax.ncsm.series import series_of

NUMBERS = ["value", "sigma", "low68", "high68", "low95", "high95"]
FREQUENCIES = np.array([8, 10, 12.5, 15, 17.5, 20, 25, 30, 36])


def energies(nucleus, limit, best=20, size=8, nmax=range(2, 13, 2), hw=FREQUENCIES, **labels):
    n, w = (x.ravel() for x in np.meshgrid(nmax, hw))
    value = limit + size * (1 + 2 * np.log(w / best) ** 2) * np.exp(-0.4 * n)
    labels = {"nucleus": nucleus, "state": "gs", "observable": "energy"} | labels
    return pd.DataFrame({"nmax": n, "hw": w.astype(float), "value": value}).assign(**labels)


def last(table, model="default", **options):
    return nj.extrapolate(table, model, **options).table.iloc[-1]


def converged_pair(options, first, second):
    """Two series whose difference is `second` less `first`."""
    table = energies("3H", first, nmax=range(20, 29, 2), hw=FREQUENCIES[3:7])
    other = table.assign(value=table["value"] - first + second)
    if "minus" in options:
        return pd.concat([table, other.assign(nucleus="3He")])
    if options["observable"] == "excitation":
        return pd.concat([table, other.assign(state="3/2+1")])
    pair = pd.concat([table.assign(observable="rp"), other.assign(observable="rn")])
    return pair.assign(value=pair["value"] + 10)


DIFFERENCES = [
    ("default", {"minus": "3H"}),
    ("default", {"observable": "excitation"}),
    ("default", {"observable": "skin"}),
    ("exponential", {"minus": "3H"}),
    ("diff", {"minus": "3H"}),
]


@pytest.mark.parametrize(("model", "options"), DIFFERENCES)
def test_rounding_does_not_cancel_in_a_difference(model, options):
    # One is rounded down and the other up. Two uniform errors of that width scatter by 0.0041.
    row = last(converged_pair(options, -8.3685, -7.6645).round({"value": 2}), model, **options)
    assert row.low95 < 0.704 < row.high95 and 0.004 < row.sigma < 0.02


@pytest.mark.parametrize(("model", "options"), DIFFERENCES)
def test_errors_do_not_cancel_in_a_difference(model, options):
    table = converged_pair(options, -8.3685, -7.6645).assign(error=0.02)
    assert np.sqrt(2) * 0.02 * 0.98 < last(table, model, **options).sigma < 2 * 3 * 0.02


@pytest.mark.parametrize("model", ["default", "exponential"])
def test_nor_do_they_cancel_in_a_forecast_or_between_rows_of_draws(model):
    table = converged_pair({"minus": "3H"}, -8.3685, -7.6645).assign(error=0.02)
    assert (nj.forecast(table, 32, model, minus="3H").table["sigma"] > 0.02 * np.sqrt(2)).all()
    apart = nj.extrapolate(table, model)
    first, second = apart.draws[apart.table["nmax"] == 28]
    assert np.ptp(np.quantile(second - first, [0.16, 0.84])) / 2 > 0.02 * np.sqrt(2)


@given(st.floats(0.05, 0.95))
def test_an_own_part_keeps_each_distribution_and_sets_that_of_the_difference(scatter):
    draws = np.random.default_rng(0).normal(size=6000)
    first, second = (
        with_own_part(draws, scatter, series_of(energies(x, -8, interaction="")))
        for x in ("3H", "3He")
    )
    np.testing.assert_array_equal(np.sort(first), np.sort(draws))
    assert np.std(first - second) == pytest.approx(np.sqrt(2) * scatter, rel=0.05)


def test_the_bar_of_a_difference_covers_the_noise_that_the_networks_amplify():
    pair = pd.concat([energies("7Li", -39.0, size=40), energies("7Be", -37.4, size=40)])
    copies = pd.concat([pair.assign(interaction=f"copy {i}") for i in range(20)]).query("nmax > 4")
    noise = 0.01 * np.random.default_rng(0).normal(size=len(copies))
    noisy = copies.assign(value=copies["value"] + noise, error=0.01)
    rows = nj.extrapolate(noisy, minus="7Li").table.query("nmax == 12")
    assert rows["value"].std() < rows["sigma"].median() < 4 * rows["value"].std()


@pytest.mark.parametrize("model", ["default", "exponential", "infrared"])
@pytest.mark.parametrize("deepest", [6, 20])
def test_a_fragment_enters_with_its_own_best_estimate(model, deepest):
    whole = energies("12C", -92, size=30, nmax=range(2, 11, 2), hw=FREQUENCIES[3:])
    alpha = energies("4He", -28, size=0.5, nmax=range(2, deepest + 1, 2), hw=[17, 21, 26, 31, 38])
    result = nj.extrapolate([whole, alpha], model, minus="4He+4He+4He")
    expected = nj.extrapolate(whole, model).table["value"] - 3 * last(alpha, model).value
    np.testing.assert_allclose(
        result.table["value"], expected, atol=result.table["sigma"].max() / 3
    )
    assert result.basis[0].parts == (f"4He from Nmax {deepest}",)


def test_the_choice_of_nmax_and_hw_does_not_cut_a_fragment():
    whole, alpha = energies("6He", -29), energies("4He", -28, hw=[16, 22, 28])
    chosen = last([whole, alpha], minus="4He+2n", nmax=6, hw=[15, 20, 25])
    cut = last([whole.query("nmax <= 6 and hw in (15, 20, 25)"), alpha], minus="4He+2n")
    assert chosen.value == pytest.approx(cut.value, abs=2e-3)
    # It still leaves out a wrong value.
    spoilt = alpha.assign(value=alpha["value"].mask(alpha["nmax"] == 12, -20))
    assert last([whole, spoilt], minus="4He+2n", nmax=10).value == pytest.approx(-1, abs=0.1)


def test_three_alphas_err_three_times_as_much_as_one():
    whole = energies("12C", -92, size=1e-3)
    alpha = energies("4He", -28, nmax=(2, 4, 6), error=0.01)
    row = last([whole, alpha], "exponential", minus="4He+4He+4He")
    assert row.sigma == pytest.approx(3 * last(alpha, "exponential").sigma, rel=0.02)


@pytest.mark.parametrize("model", ["default", "exponential"])
@pytest.mark.parametrize(
    "fragment",
    [{}, {"nmax": range(2, 17, 2)}, {"nmax": (4, 6, 8)}, {"hw": [7, 9, 12, 16, 21, 28, 37]}],
    ids=["alike", "deeper", "shallower", "other frequencies"],
)
def test_a_threshold_is_forecast_at_every_frequency_of_the_nucleus(model, fragment):
    whole, alpha = energies("6He", -29, best=12.5), energies("4He", -28, 30, size=2, **fragment)
    rows = nj.forecast([whole, alpha], 14, model, minus="4He+2n").table.query("nmax == 12")
    assert (
        rows["hw"].tolist()
        == nj.forecast(whole, 14, model).table.query("nmax == 12")["hw"].tolist()
    )
    at = {"nmax": [14], "hw": rows["hw"]}
    true = energies("", -29, 12.5, **at)["value"] - energies("", -28, 30, 2, **at)["value"]
    assert (abs(rows["value"] - true.to_numpy()) < 0.01 + 2 * rows["sigma"]).all()


@pytest.mark.parametrize("model", ["default", "exponential"])
def test_a_fragment_at_far_frequencies_enters_a_forecast_with_its_limit(model):
    whole, alpha = energies("6He", -29, best=12.5), energies("4He", -28, 30, hw=[24, 30, 38])
    result = nj.forecast([whole, alpha], 14, model, minus="4He+2n")
    expected = nj.forecast(whole, 14, model).table["value"] - last(alpha, model).value
    assert (abs(result.table["value"] - expected) < result.table["sigma"] / 2).all()
    assert "its limit is subtracted" in result.warnings[-1]


def test_a_backtest_hides_the_fragments_larger_spaces_too():
    table = pd.concat([energies("6He", -29, best=12.5), energies("4He", -28, 30, size=2)])
    checked = nj.backtest(table, "default", minus="4He").table.query(
        "nmax == 8 and target_nmax == 10"
    )
    blind = nj.forecast(table.query("nmax <= 8"), 10, minus="4He").table.query("nmax == 8")
    assert checked["value"].notna().all()
    np.testing.assert_allclose(checked[NUMBERS], blind[NUMBERS], atol=1e-4)


@pytest.fixture(scope="module")
def transition(lithium):
    """A 3+ that is larger than the 1+ below it, and both directions between them."""
    radius = lithium.query("observable == 'rp' and nmax <= 8")
    # With one ratio at all frequencies, the last bits would choose the anchor.
    larger = radius.assign(state="3+1", value=radius.eval("value * (1 + nmax / (60 + hw))"))
    strength = 0.3 * (radius["value"] * larger["value"]) ** 2
    down = radius.assign(observable="be2", state="3+1->gs", value=strength)
    up = down.assign(state="gs->3+1", value=strength * 7 / 3)
    return pd.concat([radius, larger]), down, up


def test_the_two_directions_of_a_transition_are_one_extrapolation(transition):
    radii, down, up = transition
    rounded = [x.round({"value": 3}) for x in (down, up)]
    both = nj.extrapolate([radii, *rounded], observable="be2").table
    first, second = (both.loc[both["state"] == x, NUMBERS] for x in ("3+1->gs", "gs->3+1"))
    np.testing.assert_allclose(first * 7 / 3, second, rtol=1e-9)
    alone = [last([radii, x], observable="be2").value for x in (down, up)]
    assert alone[0] * 7 / 3 == pytest.approx(alone[1], rel=1e-3)


def test_each_direction_has_the_points_of_the_other(transition):
    radii, down, up = transition
    down, up = down.assign(level="3+1->1+1"), up.assign(level="1+1->3+1")
    whole = last([radii, down, up], observable="be2", state="3+1->1+1")
    parts = [radii, down.query("nmax != 6"), up.query("nmax == 6")]
    assert last(parts, observable="be2", state="3+1->gs").value == pytest.approx(whole.value, 1e-4)
    wrong = nj.extrapolate([down, up.assign(value=down["value"])])
    assert any("not in the ratio" in text for text in wrong.warnings)


@settings(max_examples=4)
@given(st.sampled_from(["gs->3+1", "3+1->gs", "gs"]), st.sampled_from([6, 8]), st.integers(2, 6))
def test_a_plan_starts_from_the_reported_interval(transition, state, radii_up_to, decimals):
    radii, down, up = transition
    q = down.assign(observable="q", state="gs", value=-np.sqrt(down["value"]))
    table = pd.concat([radii[radii["nmax"] <= radii_up_to], down, up, q]).round({"value": decimals})
    options = {"observable": "q" if state == "gs" else "be2", "state": state}
    row, runs = last(table, **options), nj.plan(table, **options)
    np.testing.assert_allclose(runs["width95_now"], row.high95 - row.low95, rtol=1e-9)
    assert len(runs) and (runs["width95"] < runs["width95_now"]).all()


def test_the_planned_runs_narrow_a_moment_about_as_promised(unseen):
    table = unseen.query("nucleus == '7Be' and state == 'gs'").drop(columns="limit")
    runs = nj.plan(table, observable="q", nmax=6).query("nmax == 8")
    done = table[(table["nmax"] <= 6) | (table["nmax"].eq(8) & table["hw"].isin(runs["hw"]))]
    row = last(done, observable="q")
    assert row.high95 - row.low95 == pytest.approx(runs["width95"].iloc[-1], rel=0.35)


@pytest.mark.parametrize("model", ["default", "exponential"])
@pytest.mark.parametrize(
    ("nucleus", "limit", "options", "sign"),
    [
        ("7He", -28.5, {}, "7He is unbound in nature"),
        ("8Be", -56.5, {}, "8Be is unbound in nature"),
        ("12He", -30, {}, "12He is unbound in nature"),
        ("6He", -27.5, {}, "above the energy of 4He"),
        ("6He", -27.5, {"minus": "4He+2n"}, "above the energy of 4He+2n"),
        ("12C", -80, {}, "above the energy of 4He+4He+4He"),
        ("6He", -29, {}, None),
        ("6He", -29, {"minus": "4He+2n"}, None),
    ],
)
def test_an_unbound_ground_state_is_called_a_resonance(model, nucleus, limit, options, sign):
    table = [energies(nucleus, limit), energies("4He", -28, size=1)]
    meaning = nj.extrapolate(table, model, nucleus=nucleus, **options).basis[-1].uncertainty
    assert ("no sharp limit" in meaning) == bool(sign) and (sign or "") in meaning
    assert not (sign and "it held in" in meaning)
