"""The column `error` widens the intervals and relaxes the checks. Moments pass the checks."""

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.ncsm.checks import check_series
from nucjax.ncsm.series import split_series
from nucjax.readers.reading import read

FREQUENCIES = (12, 14, 16, 20, 24, 28)


def noisy_copies(table, error, count):
    copies = pd.concat([table.assign(interaction=f"copy {i}") for i in range(count)])
    noise = error * np.random.default_rng(0).normal(size=len(copies))
    return copies.assign(value=copies["value"] + noise, error=error)


@pytest.mark.parametrize(("model", "error"), [("default", 0.05), ("exponential", 0.02)])
def test_intervals_widen_and_hold_on_noisy_copies(model, error):
    table = nj.read_ncsm(pretrained.EXAMPLE).query("observable == 'energy'")
    table = table[table["nmax"] > table["nmax"].max() - 8]
    limit, largest = table["limit"].iloc[0], table["nmax"].max()
    clean = nj.extrapolate(table, model).table.iloc[-1]
    result = nj.extrapolate(noisy_copies(table, error, 20), model)
    rows = result.table[result.table["nmax"] == largest].dropna(subset="value")
    assert len(rows) >= 16 and not any("Left out" in text for text in result.warnings)
    assert (rows["high95"] - rows["low95"]).median() > 1.5 * (clean.high95 - clean.low95)
    assert ((rows["low95"] < limit) & (limit < rows["high95"])).mean() >= 0.85


def test_the_three_point_formula_amplifies_an_error():
    # With steps in the ratio 1/2, the limit moves by 1, -4 and 4 times each energy's error.
    energies = -30.123456 + 8 * 0.5 ** np.arange(4)
    table = pd.DataFrame({"nmax": [2, 4, 6, 8], "hw": 20, "value": energies, "error": 0.001})
    sigma = nj.extrapolate(table, "exponential").table["sigma"].iloc[-1]
    assert sigma == pytest.approx(0.001 * np.sqrt(1 + 16 + 16), rel=0.1)


def test_the_papers_models_add_the_error_in_quadrature(exponential_table):
    table = exponential_table()
    clean, noisy = (nj.extrapolate(x, "diff").table for x in (table, table.assign(error=0.3)))
    np.testing.assert_allclose(noisy["sigma"], np.hypot(clean["sigma"], 0.3), rtol=0.03)
    np.testing.assert_allclose(noisy["value"], clean["value"])


def test_errors_excuse_only_rises_and_outliers_of_their_own_size(exponential_table):
    copies = noisy_copies(exponential_table(range(10, 25, 2), FREQUENCIES), 0.05, 20)
    result = nj.extrapolate(copies, "exponential")
    assert result.table["interaction"].nunique() == 20
    answered = result.table.dropna(subset="value")
    assert (answered["high95"] > answered["bound"]).any()
    with pytest.raises(nj.InputError, match="not variational"):
        nj.extrapolate(copies.drop(columns="error"), "exponential")
    one = copies.query("interaction == 'copy 0'")
    for by, fault in ((1, "the energy rises"), (-2, "far off its neighbours")):
        spoilt = one.assign(value=one["value"] + by * one.eval("nmax == 24 and hw == 16"))
        with pytest.raises(nj.InputError, match=fault):
            nj.extrapolate(spoilt, "exponential")


def moments(nmax, hw):
    value = np.log(hw / 18) * np.cos(nmax / 3) + 0.01 * nmax
    return pd.DataFrame({"nmax": nmax, "hw": hw, "q": value})


def test_a_moment_may_pass_through_zero_but_not_leave_its_curve():
    table = pd.concat(moments(n, np.array(FREQUENCIES)) for n in range(2, 13, 2))
    check_series(*split_series(read(table).table))
    table["q"] += 3 * table.eval("nmax == 8 and hw == 16")
    with pytest.raises(nj.InputError, match="Nmax 8 and hw 16 is far off"):
        check_series(*split_series(read(table).table))


def test_signed_moments_are_interpolated():
    table = pd.concat(moments(n, np.arange(10, 31, 4) + n / 4) for n in (4, 6, 8))
    (series,) = split_series(read(table).table)
    window = series.window(8, 3)
    assert window.shape[1] >= 3
    np.testing.assert_allclose(window.loc[4], moments(4, window.columns)["q"], atol=1e-4)


def test_real_moments_pass_the_checks(real_tables):
    table = read(str(real_tables / "*_daejeon16.csv")).table
    every = list(split_series(table[table["observable"].isin(["q", "mu", "be2"])]))
    assert len(every) > 15
    for series in every:
        check_series(series)
