"""The default as a pure function, its parts beside closed forms, and ragged tables."""

from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.ncsm.default import windows
from nucjax.ncsm.default.fitting.curves import GRID, curves_of
from nucjax.ncsm.default.network import Distribution, deviate_of

LEVELS = {"low95": 0.025, "low68": 0.1587, "value": 0.5, "high68": 0.8413, "high95": 0.975}


def grid_of(table):
    grid = table.pivot(index="nmax", columns="hw", values="value")
    return grid.to_numpy(), {"hw": list(grid.columns), "nmax": list(grid.index), "nucleus": "6Li"}


def last(table, **options):
    return nj.extrapolate(table, **options).table.eval("width = high95 - low95").iloc[-1]


@pytest.mark.parametrize(("observable", "sign"), [("energy", 1), ("rp", 1), ("mu", -1)])
def test_the_quantiles_are_those_of_a_ragged_table(lithium, observable, sign):
    table = lithium.query("observable == @observable and (nmax <= 6 or (nmax == 8 and hw < 21))")
    table = table.assign(value=sign * table["value"])
    model, (values, window) = nj.load_model("default", observable=observable), grid_of(table)
    quantiles = jax.jit(partial(model.quantiles, rounding=1e-4, **window))
    expected = last(table)
    np.testing.assert_allclose(
        quantiles(values, np.array(list(LEVELS.values()))),
        expected[list(LEVELS)].astype(float),
        atol=0.002 * expected.width,
        rtol=1e-6,
    )


def test_the_gradient_is_that_of_the_table_and_follows_a_shift(lithium):
    table = lithium.query("observable == 'energy' and nmax <= 8 and 11 < hw < 30")
    table = table.drop(table.query("nmax == 8")["hw"].idxmax())
    model, (values, window) = nj.load_model("default"), grid_of(table)
    slopes = jax.jit(jax.vmap(jax.grad(lambda x: model.extrapolate(x, **window))))
    gradient, moved = slopes(np.array([values, values - 3]))
    assert gradient.sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(moved, gradient, atol=0.01)

    # Not a round number, or the changed table would look rounded as this one does.
    is_changed, step = table["nmax"] == 6, 0.0100037
    up, down = (last(table.assign(value=table["value"] + x * is_changed)) for x in (step, -step))
    assert gradient[-2].sum() == pytest.approx((up.value - down.value) / (2 * step), rel=0.03)


@pytest.mark.parametrize(
    ("shape", "nmax", "message"),
    [((3, 2), [2, 4, 6], "shape"), ((3, 3), [2, 4, 8], "steps of 2"), ((2, 3), [2, 4], "three")],
)
def test_a_window_that_does_not_fit_is_refused(shape, nmax, message):
    with pytest.raises(nj.InputError, match=message):
        nj.load_model("default").extrapolate(np.ones(shape), hw=[15, 20, 25], nmax=nmax)


def test_one_more_run_narrows_the_interval_and_hardly_moves_it(lithium, outsiders):
    table = lithium.query("observable == 'energy' and nmax <= 8")
    best = table.query("nmax == 6").sort_values("value")["hw"].iloc[0]
    before = last(table.query("nmax < 8"), model=outsiders)
    after = last(table[(table["nmax"] < 8) | (table["hw"] == best)], model=outsiders)
    assert after.nmax == 8 and after.width < before.width
    assert abs(after.value - before.value) < 0.15 * (before.bound - before.value)


def test_a_plan_finishes_the_largest_nmax_about_as_promised(lithium):
    table = lithium.query("observable == 'energy' and nmax <= 8")
    is_run = (table["nmax"] < 8) | (table["hw"] == table.query("hw > 25")["hw"].min())
    run = nj.plan(table[is_run]).query("nmax == 8").iloc[0]
    done = last(table[is_run | (table["hw"] == run.hw)])
    assert run.from_nmax == 8 and done.width == pytest.approx(run.width95, rel=0.1)


def test_a_stray_point_is_named():
    table = nj.read_ncsm(pretrained.EXAMPLE).query("20 <= hw <= 40").drop(columns="limit")
    stray = table["value"].idxmin()
    assert not nj.extrapolate(table).warnings
    table.loc[stray, "value"] -= 0.1
    try:
        said = nj.extrapolate(table).warnings[-1]
    except nj.InputError as refusal:
        said = str(refusal)
    assert f"at Nmax 12 and hw {table['hw'][stray]:g} is far off" in said


def test_radii_do_not_widen_a_quadrupole_moment(lithium):
    table = lithium.query("nmax <= 10")
    alone, beside = (
        nj.extrapolate(x, observable="q").table.eval("high95 - low95")
        for x in (table.query("observable == 'q'"), table)
    )
    assert (beside <= alone + 1e-9).all()


def test_a_warning_stands_once_and_the_first_line_has_the_interval_to_quote(exponential_table):
    one = exponential_table(hw=[20], nucleus="12C")
    table = pd.concat(one.assign(state=f"2+{n}", value=one["value"] - 60 + n) for n in range(1, 7))
    result = nj.extrapolate(table)
    (warning,) = result.warnings
    assert "2+1" in warning and "and 2 more, default at Nmax 12: there is only one" in warning
    text = of_extrapolation(result)
    assert ", 95% interval -89." in text.splitlines()[0] and text.count("The error bar is") == 1


def test_an_excited_state_above_its_fragments_is_called_unbound(exponential_table):
    def state(nucleus, name, limit):
        table = exponential_table(nucleus=nucleus, state=name)
        return table.assign(value=table["value"] + 30 + limit)

    table = [state("4He", "gs", -28), state("6He", "gs", -29), state("6He", "2+1", -27)]
    result = nj.extrapolate(table, nucleus="6He")
    assert ["The state is unbound" in result.basis[n].uncertainty for n in (0, -1)] == [False, True]


@given(st.floats(-1.4, 1.4), st.floats(0.7, 2.3))
def test_the_density_is_the_slope_of_the_levels(skew, tail):
    distribution, levels = (
        Distribution(*np.c_[[0.3, 0.2, skew, tail]]),
        np.linspace(0.05, 0.95, 901),
    )
    targets = distribution.target(deviate_of(levels))
    assert targets[450] == pytest.approx(0.3)
    np.testing.assert_allclose(distribution.deviate(targets), deviate_of(levels), atol=1e-9)
    ratios = np.exp(-distribution.surprise(targets)) / np.gradient(levels, targets, edge_order=2)
    np.testing.assert_allclose(ratios, 1 / 1.7, rtol=2e-3)


@given(st.sets(st.integers(4, 20), min_size=4), st.integers(0, 3))
def test_the_derivatives_of_a_parabola_are_exact_beside_a_hole(frequencies, hole):
    hw = 2.0 * np.array([list(frequencies)])
    x, known = np.log(hw)[..., None], (np.arange(hw.size) != hole)[None, :, None]
    slopes, bends = windows.derivatives(hw, np.where(known, 3 * x**2 - x, 99), known)
    np.testing.assert_allclose(slopes, known * (6 * x - 1), atol=1e-8)
    np.testing.assert_allclose(bends, known * 6, atol=1e-8)


def test_the_training_curves_meet_a_closed_form_between_its_frequencies(exponential_table):
    labels = {"nucleus": "6Li", "interaction": "toy", "state": "gs", "observable": "energy"}
    table = exponential_table(hw=np.geomspace(8, 40, 9), **labels)
    table = table[(table["nmax"] < 12) | table["hw"].between(14, 22)]
    values = curves_of(table, table).values[0, :, windows.LENGTH : windows.LENGTH + 6]
    exact = exponential_table(hw=GRID).pivot(index="hw", columns="nmax", values="value").to_numpy()
    assert np.isfinite(values[GRID < 40, :5]).all() and np.isnan(values[GRID > 23, 5]).all()
    assert np.isfinite(values[:, 5]).sum() > 10
    assert np.nanmax(abs((values - exact) / (exact + 30))) < 0.004
