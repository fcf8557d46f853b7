"""The variational bound on classical intervals, and the crossover of radii."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained


def table_of(sequences):
    rows = [(2 * i + 2, hw, x) for hw, values in sequences.items() for i, x in enumerate(values)]
    return pd.DataFrame(rows, columns=["nmax", "hw", "value"])


@given(st.floats(0.02, 0.8), st.floats(0.02, 0.8))
def test_the_bound_keeps_the_exponentials_value_and_bar(first, second):
    steps = 4 * np.cumprod([1, first, second]) + 1e-5
    energies = -20.123456 - np.cumsum([0, *steps])
    before, limit = energies[2:] - steps[1:] ** 2 / -np.diff(steps)  # geometric series
    result = nj.extrapolate(table_of({20: energies}), "exponential")
    row = result.table.iloc[-1]
    assert row.value == pytest.approx(limit, abs=1e-6)
    assert row.sigma == pytest.approx(abs(limit - before), rel=2e-3, abs=1e-4)
    assert result.draws[-1].max() <= row.bound + 1e-5


@pytest.mark.parametrize("model", ["exponential", "infrared"])
def test_no_draw_lies_above_the_bound(model):
    result = nj.extrapolate(pretrained.EXAMPLE, model)
    answered = result.table.dropna(subset="value")
    assert (answered["value"] + 3 * answered["sigma"] > answered["bound"]).any()
    assert (result.draws[answered.index].max(axis=1) <= answered["bound"] + 1e-4).all()


def test_a_formula_above_the_bound_gives_the_bound_and_says_so():
    sequences = {20: (-5.001, -9.001, -12.001), 24: (-2.001, -8.001, -10.001)}  # to -21 and -11
    result = nj.extrapolate(table_of(sequences), "exponential")
    row = result.table.iloc[0]
    assert row.value == row.bound == -12.001 and row.high95 <= -12.0005
    assert "the formula gives -11.001" in result.warnings[0]


def radii(hw):
    """Lines in log hw, which flatten as Nmax grows."""
    rows = [
        (n, w, 2 + (n - 30) * (np.log(w / 15) - n / 100) / 50 + n * (n + 2) / 1e4)
        for n in (4, 6, 8)
        for w in hw
    ]
    return pd.DataFrame(rows, columns=["nmax", "hw", "rp"])


def crossing(nmax):
    """Each curve of `radii` is a line in log hw, so two points fix it."""
    table = radii([15, 15 * np.e]).set_index("nmax")["rp"]
    (a, a_right), (b, b_right) = table[nmax - 2], table[nmax]
    return a + (a_right - a) * (b - a) / (a_right - a - b_right + b)


@pytest.mark.parametrize("hw", [(8, 20), (8, 10, 12.5, 15, 20, 30)])
def test_crossover_is_where_the_two_largest_nmax_cross(hw):
    result = nj.extrapolate(radii(hw), "crossover")
    assert result.table["value"].tolist() == pytest.approx([crossing(6), crossing(8)])
    assert result.table["sigma"].iloc[-1] == pytest.approx(abs(crossing(8) - crossing(6)))
    noisy = nj.extrapolate(radii(hw).assign(error=0.002), "crossover").table
    assert noisy["sigma"].iloc[-1] > 10 * 0.002  # nearly parallel curves amplify it


@pytest.mark.parametrize(
    ("hw", "cure"),
    [((25, 30), "add lower frequencies"), ((5, 6), "add higher"), ((15,), "needs two frequencies")],
)
def test_curves_that_do_not_cross_get_no_estimate(hw, cure):
    result = nj.extrapolate(radii(hw), "crossover")
    assert result.table["value"].isna().all() and cure in result.warnings[-1]


def test_crossover_takes_no_energies(exponential_table):
    with pytest.raises(nj.InputError, match="crossover takes radii alone"):
        nj.extrapolate(exponential_table(), "crossover")
