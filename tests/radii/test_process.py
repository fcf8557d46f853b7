import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import nucjax as nj
from nucjax.radii import data
from nucjax.radii.features import formula_radius, process_features
from nucjax.radii.models import find_radius_model
from nucjax.radii.process import kernel
from nucjax.radii.process.measurements import ChainErrors, Measurements
from nucjax.radii.process.training import Objective, measurements_in_range, tabulated, train_process
from studies import radii_validation as validation

CHART = data.nuclei_of(data.deformations())
ROWS = measurements_in_range()


def conditioned_on(rows):
    shipped = find_radius_model("default")
    return shipped.given(tabulated(rows)), kernel.from_stored(shipped.stored)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_the_kernel_is_positive_definite_anywhere_on_the_chart(seed):
    rng = np.random.default_rng(seed)
    start = rng.integers(len(CHART) - 300)
    values = {
        name: term._replace(values={key: x + rng.normal() for key, x in term.values.items()})
        for name, term in kernel.PRIOR_KERNEL.items()
    }
    nuclei = CHART[start + rng.choice(300, 60, replace=False)]
    assert np.linalg.eigvalsh(kernel.covariance(values, nuclei)).min() > 0


@pytest.mark.parametrize("order", [0.5, 1.5, 2.5])
def test_a_term_is_the_matern_function_in_its_bessel_form(order):
    nuclei = CHART[np.random.default_rng(0).choice(len(CHART), 40)] % [4, 9] + [50, 70]
    values = {"amplitude": np.log(0.1), "length_N": np.log(4), "length_beta2": np.log(0.2)}
    term = kernel.Term("sign_N", order, ("Z",), values)
    (Z, N), beta2 = nuclei.T, process_features(nuclei)["beta2"]
    r = np.sqrt(2 * order) * np.hypot(
        np.subtract.outer(N, N) / 4, np.subtract.outer(beta2, beta2) / 0.2
    )
    r = np.maximum(r, 1e-14)
    matern = 2 ** (1 - order) / special.gamma(order) * r**order * special.kv(order, r)
    expected = 0.01 * (-1.0) ** np.add.outer(N, N) * np.equal.outer(Z, Z) * matern
    np.testing.assert_allclose(kernel.covariance({"a": term}, nuclei), expected, atol=1e-14)


def test_chain_errors_recover_an_offset_and_a_tilt():
    nuclei = np.array([(50, n) for n in range(60, 67)])
    errors = np.hypot(0.02, 0.003 * (nuclei[:, 1] - 62))
    effects = ChainErrors(
        Measurements(nuclei, 0 * nuclei, errors, errors, *np.zeros((3, 7)))
    ).effects(np.array([(50, 67), (50, 80), (51, 70)]))
    np.testing.assert_allclose(effects, [[0.02, 0.015], [0.02, 0.018], [0, 0]])


def test_the_posterior_is_the_textbook_conditional():
    rows = ROWS.query("49 <= Z <= 50")
    inside = rows.index.isin([(49, 66), (50, 70)])
    model, hyperparameters = conditioned_on(rows[~inside])
    nuclei = data.nuclei_of(rows)
    effects = ChainErrors(tabulated(rows[~inside])).effects(nuclei)
    precision = np.linalg.inv(
        kernel.covariance(hyperparameters, nuclei)
        + effects @ effects.T
        + np.diag(~inside * 0.0003**2)
    )
    covariance = np.linalg.inv(precision[np.ix_(inside, inside)])
    residuals = rows["radius"].to_numpy() - formula_radius(nuclei)
    mean = -covariance @ precision[np.ix_(inside, ~inside)] @ residuals[~inside]

    posterior = model.posterior(nuclei[inside])
    np.testing.assert_allclose(posterior.mean, formula_radius(nuclei[inside]) + mean, atol=1e-8)
    np.testing.assert_allclose(posterior.covariance(), covariance, atol=1e-11)
    np.testing.assert_allclose(posterior.variance, covariance.diagonal(), atol=1e-11)


def test_fitting_the_kernel_lowers_the_leave_one_out_error():
    rows = ROWS.query("79 <= Z <= 82")
    before, after = (train_process(rows, n).record["validation"] for n in (1, 30))
    assert after["leave_one_out_rmsd_fm"] < before["leave_one_out_rmsd_fm"]


def test_the_likelihood_and_its_derivatives_are_those_of_the_predicting_kernel():
    known = tabulated(ROWS.query("83 <= Z <= 88"))
    objective = Objective(known, kernel.PRIOR_KERNEL)
    at, step = np.random.default_rng(0).normal(size=(2, len(objective.widths))) * [[0.3], [1e-4]]
    residuals = known.values - known.observe(formula_radius(known.involved))
    effects = known.observe(ChainErrors(known).effects(known.involved))

    def covariance(steps):
        prior = kernel.covariance(objective.kernel(steps), known.involved)
        return known.observe(known.observe(prior).T) + effects @ effects.T + known.noise()

    def value(steps):
        density = stats.multivariate_normal(cov=covariance(steps)).logpdf(residuals)
        return steps @ steps / 2 - density - len(residuals) / 2 * np.log(2 * np.pi)

    found, inverse = objective(at), np.linalg.inv(covariance(at))
    assert found.value == pytest.approx(value(at), abs=1e-6)
    slope = (value(at + step) - value(at - step)) / 2
    assert found.gradient @ step == pytest.approx(slope, rel=1e-4)
    change = (covariance(at + step) - covariance(at - step)) / 2 @ inverse @ residuals
    curvature = change @ inverse @ change / 2 + step @ step
    assert step @ found.curvature @ step == pytest.approx(curvature, rel=1e-4)
    assert not jax.config.jax_enable_x64


def test_the_shipped_default_holds_every_measurement_in_its_range():
    table = nj.charge_radius(list(ROWS.dropna(subset="radius").index)).table
    assert table["in_training"].all()
    assert table["measured"].between(table["low68"], table["high68"]).mean() > 0.98
    assert (abs(table["value"] - table["measured"]) < 2 * table["measured_error"]).all()
    assert (table["value"] != table["measured"]).all()


@pytest.mark.parametrize(
    ("nucleus", "reference", "measured"),
    [
        ("48K", "47K", 0.186),
        ("205Fr", "208Fr", -0.0983),
        ("219At", "205At", 1.435),
    ],
)
def test_the_default_has_the_later_shifts(nucleus, reference, measured):
    row = nj.charge_radius(nucleus, reference=reference).table.iloc[0]
    assert row.measured == pytest.approx(measured)
    assert row.value == pytest.approx(measured, abs=0.01)


def test_the_default_meets_zincs_shifts_within_their_statistical_errors():
    zinc = ROWS.query("source == 'Xie2019'")
    values = nj.charge_radius(list(zinc.index), reference="68Zn").table["value"].to_numpy()
    assert len(zinc) == 14 and (abs(values - zinc["value"]) < 2 * zinc["error"]).all()


def test_the_forward_test_fits_no_later_nucleus():
    def fit(rows):
        assert set(rows.index) <= set(data.compiled().query("source == 'Angeli2013'").index)
        return conditioned_on(rows)[0]

    cases = validation.forward_test(fit, ROWS.query("83 <= Z <= 85")).set_index(
        ["quantity", "Z", "N"]
    )
    assert ("radius", 83, 106) in cases.index and ("radius", 83, 126) not in cases.index
    assert cases.loc[("shift", 85, 134), "measured"] == 1.435


def test_the_fresh_test_fits_none_of_its_values_and_the_forward_test_asks_for_none():
    rows = ROWS.query("26 <= Z <= 30")

    def fit(known):
        assert not known["source"].isin(data.FRESH).any()
        return conditioned_on(known)[0]

    fresh = validation.fresh_test(fit, rows)
    assert len(fresh) == 17 and fresh.loc["53Fe", "measured"] == pytest.approx(-0.218)
    assert set(validation.forward_test(fit, rows)["Z"]) == {28, 29}


def test_a_prediction_needs_no_jax():
    code = "import nucjax, sys; nucjax.charge_radius('54Ca'); sys.exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_draws_agree_with_the_closed_form_intervals():
    result = nj.charge_radius(["54Ca", "150Tb", "140Sn"])
    for row, draws in zip(result.table.itertuples(), result.draws, strict=True):
        assert draws.mean() == pytest.approx(row.value)
        assert np.mean((row.low68 < draws) & (draws < row.high68)) == pytest.approx(0.68, abs=0.02)
        assert np.mean((row.low95 < draws) & (draws < row.high95)) == pytest.approx(0.95, abs=0.01)


def test_intervals_widen_away_from_the_measurements():
    sigma = nj.charge_radius([(50, n) for n in range(84, 106, 2)]).table["sigma"]
    assert sigma.is_monotonic_increasing and sigma.iloc[-1] > 4 * sigma.iloc[0]


def test_a_chains_offset_widens_its_radii_and_not_its_shifts():
    # Terbium's radii share an error of 0.15 fm, but lead's one of 0.001 fm.
    terbium, lead = nj.charge_radius(["150Tb", "206Pb"]).table["sigma"]
    assert terbium > 0.05 and lead < 0.003
    shift = nj.charge_radius("150Tb", reference="151Tb").table.iloc[0]
    assert shift.unit == "fm^2" and shift.sigma / (2 * 4.95) < 0.003
    assert shift.value == pytest.approx(shift.measured, abs=0.01)


def test_a_poor_measurement_in_a_good_chain_keeps_its_error():
    poor, good = nj.charge_radius(["74Se", "76Se"]).table.iloc
    assert poor.sigma >= poor.measured_error > 5 * good.sigma


def test_held_out_sets_are_what_their_names_say():
    rows = ROWS.query("in_2013")
    sets = validation.held_out_sets(rows)
    assert (np.sum(sets["elements"], axis=0) == 1).all()
    # Only the references of shifts stay in every fit.
    times = np.sum(sets["5-fold"], axis=0)
    assert times.max() == 1 and (48, 66) in rows.index[times == 0] and times.mean() > 0.98
    for mask in sets["elements"]:
        assert not set(rows[mask].index.unique("Z")) & set(rows[~mask].index.unique("Z"))
    assert rows[sets["chain ends"][0]].loc[50].index.tolist() == [58, 59, 81, 82]
