"""Tables that could mislead: each gets an interval that holds, or none."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained
from nucjax.ncsm.grid import last_digits
from nucjax.table import SERIES
from studies import coverage, known

FREQUENCIES = (12, 14, 16, 20, 24, 28)


@pytest.fixture(scope="module")
def reserved():
    return known.sample(pd.read_csv(pretrained.RESERVED_SET), every=5)


def last(table, **options):
    return nj.extrapolate(table, **options).table.iloc[-1]


def changed(table, nmax, hw, by):
    return table.assign(value=table["value"] + by * table.eval(f"nmax == {nmax} and hw == {hw}"))


def test_the_shipped_default_scores_well_on_reserved_forces():
    # The cases of one force err together, so a fifth of the set can be off by ten points.
    whole = known.sample(pd.read_csv(pretrained.RESERVED_SET), every=1)
    cases = coverage.cases(whole, coverage.CUTS["whole grid"]).query("nmax >= 8")
    is_energy = cases["observable"] == "energy"
    energies, radii = (coverage.coverage(cases[which]) for which in (is_energy, ~is_energy))
    for scores in (energies, radii):
        assert scores["answered"] >= 0.95 * scores["cases"] > 100
        assert scores["within_95"] >= 92 and 60 <= scores["within_68"] <= 80


@pytest.mark.parametrize(
    ("observable", "rivals"), [("energy", ["exponential", "infrared"]), ("rm", ["crossover"])]
)
def test_the_default_is_closer_and_sharper_than_the_classical_methods(reserved, observable, rivals):
    table = reserved[reserved["observable"] == observable]
    cases = known.extrapolated_cases(table, ["default", *rivals])
    for rival in rivals:
        own = cases[cases["method"].isin(["default", rival])]
        is_answered = own.groupby([*SERIES, "nmax"])["value"].transform("count") == 2
        scores = known.interval_scores(own[is_answered])
        assert scores.loc[rival, "cases"] > 50
        for measure in ("mean_error", "median_error", "interval_score"):
            assert scores.loc["default", measure] < scores.loc[rival, measure], (rival, measure)


@pytest.mark.parametrize("cut", ["hw <= 16", "every third hw, staggered", "decimals: 1"])
def test_intervals_hold_on_cut_tables(reserved, cut):
    scores = coverage.coverage(coverage.cases(reserved, coverage.CUTS[cut]).query("nmax == 12"))
    assert scores["within_95"] >= 90 and scores["answered"] >= scores["cases"] / 2


@pytest.mark.parametrize("observable", ["energy", "rm"])
def test_a_false_plateau_at_low_frequencies_gets_no_estimate(observable):
    table = nj.solve("3H", "volkov", hw=[6, 8, 10], nmax=12)
    result = nj.extrapolate(table, observable=observable)
    assert result.table["value"].isna().all()
    assert [text.get_text() for text in nj.plot(result).axes[1].texts] == ["no estimate"]
    assert "stop at 10 MeV" in result.warnings[-1] and "hw 20" in result.warnings[-1]


@pytest.mark.parametrize("core", [0, 2, 5], ids=lambda size: f"core of {size} fm^2")
def test_a_radius_that_grows_without_limit_gets_no_estimate(exponential_table, core):
    table = exponential_table(hw=FREQUENCIES, observable="rm")
    result = nj.extrapolate(table.eval(f"value = ({core} + 8 * (nmax + 3.5) / hw) ** 0.5"))
    assert result.table["value"].isna().all()
    assert "grows without limit" in result.warnings[-1]


@given(st.integers(0, 4), st.sampled_from([np.float64, np.float32]), st.integers(0, 99))
def test_rounding_to_decimals_is_found(decimals, precision, seed):
    values = np.random.default_rng(seed).uniform(-30, -20, (5, 9)).round(decimals)
    np.testing.assert_allclose(last_digits(values.astype(precision).astype(float)), 10.0**-decimals)


def test_rounding_to_digits_or_of_one_nmax_is_found():
    digits = np.array([[-8.123, -9.871, -9.952], [-9.513, -10.27, -10.31]])
    np.testing.assert_allclose(last_digits(digits), [[1e-3] * 3, [1e-3, 1e-2, 1e-2]])
    one_row = np.array([[-1.23457, -1.34561, -1.45673], [-1.52, -1.61, np.nan], [-1.6, -1.7, -1.8]])
    np.testing.assert_allclose(last_digits(one_row)[:, 0], [1e-5, 1e-5, 0.1])


@pytest.mark.parametrize("model", ["default", "exponential"])
@pytest.mark.parametrize("limit", [-7.849, -7.8, -7.76])
def test_a_table_that_rounding_makes_flat_holds_its_limit(exponential_table, model, limit):
    table = exponential_table(range(14, 25, 2))
    rounded = (table["value"] + 30) / 10 + limit
    row = last(table.assign(value=rounded.round(1).astype(np.float32)), model=model)
    assert row.low95 < limit < row.high95 and row.sigma > 0.02


def test_interpolation_widens_the_interval(exponential_table):
    grids = {n: np.array([9, 19, 33, 47]) + 3 * (n // 2 % 3) for n in range(4, 13, 2)}
    staggered = last([exponential_table([n], hw) for n, hw in grids.items()])
    common = last(exponential_table(grids, grids[12]))
    assert staggered.low95 < -30 < staggered.high95 <= staggered.bound
    assert staggered.sigma > common.sigma


@pytest.mark.parametrize(
    ("observable", "nmax", "hw", "by"),
    [
        ("energy", 12, 20, -1.0),
        ("energy", 12, 28, -1.0),
        ("energy", 8, 16, -2.0),
        ("energy", 6, 20, 0.7),
        ("rp", 12, 16, 0.1),
        ("rp", 10, 24, -0.1),
    ],
)
def test_a_value_far_off_its_neighbours_is_named(exponential_table, observable, nmax, hw, by):
    table = exponential_table(hw=FREQUENCIES, observable=observable)
    if observable == "rp":
        table["value"] = 1.7 - (table["value"] + 30) * np.log(table["hw"] / 15) / 20
    spoilt = changed(table, nmax, hw, by)
    row = spoilt.index[spoilt["value"] != table["value"]][0]
    with pytest.raises(nj.InputError, match=f"row {row}: .* far off its neighbours"):
        nj.extrapolate(spoilt)
    others = [x for x in FREQUENCIES if x != hw]
    assert last(spoilt, hw=others).value == last(table.query("hw in @others")).value


def test_a_selection_excludes_bad_rows_before_the_checks(exponential_table):
    good = exponential_table(hw=FREQUENCIES, state="gs")
    rising = good.assign(state="2+1", value=good["nmax"] - 30.0)
    bad_frequency = good.assign(value=good["value"].mask(good["hw"] == 12, rising["value"]))
    bad_nmax = good.assign(value=good["value"].mask(good["nmax"] == 12, -20))
    for table, selection in [
        ([good, rising], {"state": "gs"}),
        (bad_frequency, {"hw": FREQUENCIES[1:]}),
        (bad_nmax, {"nmax": 10}),
    ]:
        with pytest.raises(nj.InputError, match="not variational"):
            nj.extrapolate(table, "exponential")
        assert last(table, model="exponential", **selection).value == pytest.approx(-30)


def test_a_gap_below_three_consecutive_nmax_only_shortens_the_window(exponential_table):
    table = exponential_table()
    assert last(table.query("nmax != 6")).value == last(table.query("nmax > 6")).value


def test_holes_do_not_hide_a_wrong_value(exponential_table):
    ragged = exponential_table(hw=FREQUENCIES).query("nmax > 2 or hw > 14")
    whole = last(exponential_table(hw=FREQUENCIES)).value
    assert last(ragged).value == pytest.approx(whole, abs=1e-7)
    with pytest.raises(nj.InputError, match="Nmax 12 and hw 20 is far off"):
        nj.extrapolate(changed(ragged, 12, 20, -1))


def test_several_observables_are_all_served():
    table = nj.solve("3H", "minnesota", hw=[12, 16, 20], nmax=10)
    together = nj.extrapolate(table, observable=["energy", "rp", "excitation"])
    apart = [nj.extrapolate(table, observable=name).table for name in ("energy", "rp")]
    pd.testing.assert_frame_equal(together.table, pd.concat(apart, ignore_index=True))
    assert any("excitation energy needs two" in text for text in together.warnings)
