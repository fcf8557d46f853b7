"""Differences, skins, charge radii and moments."""

import numpy as np
import pandas as pd
import pytest
from scipy import constants

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.table import COLUMNS


def last(table, **options):
    return nj.extrapolate(table, **options).table.iloc[-1]


@pytest.fixture(scope="module")
def few_body():
    """One reserved force, with exact limits."""
    table = pd.read_csv(pretrained.RESERVED_SET).query("design == 'plain' and nmax <= 10")
    return table.loc[table["interaction"] == "semilocal-550-srg0.015", [*COLUMNS, "limit"]]


@pytest.mark.parametrize("model", ["default", "exponential"])
def test_a_threshold_is_the_value_less_the_fragments(exponential_table, model):
    def nucleus(name, limit, size):
        table = exponential_table(nucleus=name)
        return table.assign(value=limit + size * (table["value"] + 30))

    table = [nucleus("6Li", -32, 1), nucleus("4He", -28, 0.1), nucleus("2H", -2.5, 0.1)]
    result = nj.extrapolate([*table, nucleus("6He", -29, 1)], model, minus="he-4 + 2h")
    row = result.table.iloc[-1]
    assert set(result.table["nucleus"]) == {"6Li"} and row.reference == "4He+2H"
    assert row.value == pytest.approx(-1.5, abs=0.05) and row.probability_bound > 0.99
    assert "6He) cannot break up into 4He+2H" in result.warnings[0]
    assert result.data.query("nmax == 12 and hw == 20")["value"].item() == pytest.approx(
        -1.5 + 0.8 * 8 * np.exp(-4.8)
    )
    assert "is bound relative to 4He+2H" in of_extrapolation(result)


def test_free_neutrons_have_no_energy(unseen):
    options = {"nucleus": "6He", "state": "gs", "nmax": 8}
    with_them, without = (last(unseen, minus=x, **options) for x in ("4He+2n", "4He"))
    assert with_them.value == without.value


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        ({"nucleus": "3He", "minus": "3H"}, {"nucleus": "3He"}),
        ({"nucleus": "3H", "observable": "skin"}, {"nucleus": "3H", "observable": "rn"}),
    ],
)
def test_a_difference_of_like_series_is_sharper_than_its_terms(few_body, options, terms):
    result = nj.extrapolate(few_body, **options)
    row, limit = result.table.iloc[-1], result.data["limit"].iloc[0]
    assert row.low95 < limit < row.high95 and row.sigma < 0.5 * last(few_body, **terms).sigma


def test_the_draws_of_two_nuclei_keep_their_correlation(few_body):
    result = nj.extrapolate(few_body.query("nucleus in ('3H', '3He')"))
    assert np.corrcoef(result.draws[result.table["nmax"] == 10])[0, 1] > 0.9


def test_the_skin_of_6li_stays_near_the_computed_one(lithium):
    result = nj.extrapolate(lithium, observable="skin", nmax=10)
    computed = result.data.query("nmax == 10 and 10 < hw < 20")["value"].mean()
    row = result.table.iloc[-1]
    assert abs(row.value - computed) < 0.02 and row.sigma < 0.015 and row.unit == "fm"


def test_the_charge_radius_adds_the_sizes_of_the_nucleons(exponential_table):
    table = exponential_table(nucleus="8He", observable="rp").assign(value=1.80001)
    hbarc = constants.value("reduced Planck constant times c in MeV fm")
    darwin_foldy = 0.75 * (hbarc / constants.value("proton mass energy equivalent in MeV")) ** 2
    proton = constants.value("proton rms charge radius") * 1e15
    expected = np.sqrt(1.8**2 + proton**2 - 3 * 0.1155 + darwin_foldy)
    assert last(table, observable="rch").value == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", ["default", "exponential"])
def test_both_states_of_an_excitation_use_the_same_frequencies(exponential_table, model):
    hw = np.arange(10, 41, 2)
    ground, moved = (
        exponential_table(hw=hw, state="gs"),
        exponential_table(hw=hw / 1.18, state="2+1"),
    )
    table = [ground, moved.assign(hw=ground["hw"], value=moved["value"] + 3)]
    own, lowest = (nj.extrapolate(table, model, state=x).basis[-1] for x in ("2+1", "gs"))
    together = nj.extrapolate(table, model, observable="excitation")
    assert together.basis[-1].frequencies == lowest.frequencies != own.frequencies
    assert together.table["value"].iloc[-1] == pytest.approx(3, abs=0.03)


def test_a_radius_labelled_gs_does_not_hide_the_lowest_energy(exponential_table):
    lowest = exponential_table(state="1+1", observable="energy")
    excited = lowest.assign(state="3+1", value=lowest["value"] + 2)
    radius = lowest.assign(state="gs", observable="rp", value=2.2)
    row = last([lowest, excited, radius], model="exponential", observable="excitation")
    assert (row.state, row.value) == ("3+1", pytest.approx(2))


def test_the_sign_of_a_moment_carries_over(unseen):
    table = unseen.query("nucleus == '7Be' and observable == 'q'").drop(columns="limit")
    row, mirrored = last(table), last(table.assign(value=-table["value"]))
    assert row.value < 0 and row.unit == "e fm^2"
    np.testing.assert_allclose([row.value, row.low95], [-mirrored.value, -mirrored.high95], 1e-5)


@pytest.mark.parametrize(("observable", "power"), [("q", 2), ("be2", 4)])
def test_a_moment_follows_the_radius_where_the_table_has_it(lithium, observable, power):
    radius = lithium.query("observable == 'rp' and nmax <= 10")
    moment = radius.assign(observable=observable, value=0.712345 * radius["value"] ** power)
    expected = 0.712345 * last(radius).value ** power
    assert last([radius, moment], observable=observable).value == pytest.approx(expected, rel=5e-3)
    alone = last(moment)
    assert 0 <= alone.low95 < expected < alone.high95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minus": "8He"}, "needs the energy of 8He"),
        ({"minus": "2n"}, "names no nucleus"),
        ({"minus": "4He+2H", "observable": "rp"}, "does not apply to rp"),
        ({"minus": "4He", "nucleus": "4He"}, "no nucleus besides 4He"),
        ({"observable": "skin", "model": "exponential"}, "takes energies alone"),
    ],
)
def test_what_cannot_be_derived_is_refused(few_body, options, message):
    with pytest.raises(nj.InputError, match=message):
        nj.extrapolate(few_body, **options)


@pytest.mark.parametrize("observable", ["bm1", "bgt"])
@pytest.mark.parametrize("limit", [4.0, 0.0])
def test_m1_and_gamow_teller_strengths_near_their_limit_and_stay_positive(
    exponential_table, observable, limit
):
    table = exponential_table(nucleus="7Li", state="1/2-1->gs", observable=observable)
    table["value"] = limit + 0.02 * (table["value"] + 30)
    result = nj.extrapolate(table, observable=observable)
    last = result.table.iloc[-1]
    assert last.low95 <= limit <= last.high95 < limit + 0.02 and result.draws.min() >= 0
    checks = nj.backtest(table, observable=observable).table.query("nmax > 6")
    assert checks["computed"].between(checks["low95"], checks["high95"]).all()
    assert "()" not in result.to_latex(compact=True)


@pytest.mark.parametrize(("gap", "mixes"), [(-0.1, True), (2.0, False)])
def test_levels_that_are_about_to_cross_have_no_steady_strength(exponential_table, gap, mixes):
    lower = exponential_table(nucleus="6Li", state="2+1", observable="energy", nmax=(4, 6, 8))
    upper = lower.assign(state="2+1 T=1", value=-30 + gap + 1.5 * (lower["value"] + 30))
    strength = lower.assign(state="2+1->gs", observable="bm1", value=lower["value"] + 32)
    if mixes:
        with pytest.raises(nj.InputError, match=r"2\+1 and 2\+1 T=1 have one J and parity"):
            nj.extrapolate([lower, upper, strength], observable="bm1")
    else:
        assert nj.extrapolate([lower, upper, strength], observable="bm1").table["value"].all()


@pytest.mark.filterwarnings("error")
def test_a_strength_in_its_last_digit_is_answered_and_one_of_zero_refused(exponential_table):
    table = exponential_table(nucleus="7Li", state="5/2-1->gs", observable="bm1")
    weak = table.assign(value=(2e-4 * (table["value"] + 30)).round(4))
    assert 0 < nj.extrapolate(weak).table["high95"].iloc[-1] < 0.01
    with pytest.raises(nj.InputError, match="zero throughout"):
        nj.extrapolate(table.assign(value=0.0))
