"""The error of the chiral order, against its closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nucjax as nj
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.ncsm.truncation import total_draws

ENERGIES = {"lo": -21.0, "nlo": -32.5, "n2lo": -31.2, "n3lo": -31.5, "n4lo": -31.45}
TOTALS = ["total_low68", "total_high68", "total_low95", "total_high95"]


def closed_form(values, Q):
    powers, reference = [0, 2, 3, 4, 5, 6], abs(values[-1])
    c = [(values[i] - values[i - 1]) / reference / Q ** powers[i] for i in range(1, len(values))]
    nu = 1.5 + len(c)
    tau = np.sqrt((1.5 * 1.5**2 + np.sum(np.square(c))) / nu)
    scales = [reference * tau * Q**k / np.sqrt(1 - Q**2) for k in powers[1 : len(values) + 1]]
    levels = [0.158655, 0.841345, 0.025, 0.975]
    return [stats.t(nu, y, scale).ppf(levels) for y, scale in zip(values, scales, strict=True)]


@pytest.fixture(scope="module")
def orders(exponential_table):
    def make(energies=ENERGIES, **labels):
        """They have all but converged, so that the extrapolation adds nothing."""
        table = exponential_table(nmax=(6, 8, 10), **{"nucleus": "6Li", "state": "gs"} | labels)
        left = (table["value"] + 30) / 1000
        return pd.concat(
            table.assign(interaction=f"own-{order}-500", value=energy + left)
            for order, energy in energies.items()
        )

    return make


@pytest.mark.parametrize("count", [1, 2, 3, 5])
@pytest.mark.parametrize("Q", [0.2, 0.45])
def test_converged_orders_have_the_closed_forms_intervals(orders, count, Q):
    energies = dict(list(ENERGIES.items())[:count])
    table = nj.extrapolate(orders(energies), truncation=Q).table
    assert table["order"].tolist() == [name.upper() for name in energies]
    expected = closed_form(list(energies.values()), Q)
    np.testing.assert_allclose(table[TOTALS], expected, rtol=2e-4, atol=0.005)


def test_differences_and_radii_have_expansions_of_their_own(orders):
    steps = dict(zip(ENERGIES, (4.0, 2.5, 2.2, 2.25, 2.24), strict=True))
    upper = orders({x: ENERGIES[x] + steps[x] for x in steps}, state="3+1")
    table = pd.concat([orders(), upper, orders(steps, observable="rp")])
    table["observable"] = table["observable"].fillna("energy")
    result = nj.extrapolate(table, observable=["excitation", "rp"], truncation=0.3)
    for _, rows in result.table.groupby("observable"):
        np.testing.assert_allclose(rows[TOTALS], closed_form(list(steps.values()), 0.3), atol=0.005)
    assert "truncation error of N2LO at Q = 0.3" in of_extrapolation(result)
    assert "total" in result.to_latex(compact=True) and "total" in result.to_latex().lower()


def test_the_extrapolations_errors_carry_through():
    rng, values = np.random.default_rng(0), np.array([-21.0, -32.5, -31.2, -31.5])
    draws = values[:, None] + rng.normal(size=(4, 6000)) * [[0], [0], [0], [0.3]]
    # For each draw the sum has the closed form, so the share below a value is the mean of these.
    ends = np.quantile(total_draws(draws, 0.3)[-1], [0.025, 0.975])
    c = np.diff(draws, axis=0) / 0.3 ** np.array([[2], [3], [4]]) / draws[-1]
    scale = -draws[-1] * np.sqrt((1.5**3 + (c**2).sum(axis=0)) / 4.5) * 0.3**5 / np.sqrt(0.91)
    shares = [stats.t.cdf(end, 4.5, draws[-1], scale).mean() for end in ends]
    np.testing.assert_allclose(shares, [0.025, 0.975], atol=0.002)
    assert np.ptp(ends) > np.ptp(closed_form(values, 0.3)[-1][2:])


@pytest.mark.parametrize(
    ("names", "Q", "message"),
    [
        (["lo", "n2lo"], 0.3, "gap.* NLO is missing"),
        (["nlo", "n2lo"], 0.3, "gap.* LO is missing"),
        (["lo", "nlo", "nlo+"], 0.3, "of one order"),
        (["soft"], 0.3, "names no chiral order"),
        (["lo", "nlo"], 1, "between 0 and 1"),
    ],
)
def test_orders_that_make_no_expansion_are_refused(orders, names, Q, message):
    with pytest.raises(nj.InputError, match=message):
        nj.extrapolate(orders(dict.fromkeys(names, -30.0)), "exponential", truncation=Q)


def test_another_force_stands_beside_them_without_a_total(orders):
    result = nj.extrapolate(orders({"lo": -21.0, "nlo": -32.0, "soft": -30.0}), truncation=0.3)
    assert result.table["total_low95"].notna().tolist() == [True, True, False]
    assert "own-soft-500 names no chiral order" in result.warnings[-1]


def test_levels_that_change_places_are_followed_by_name(orders):
    def level(energies, state, name):
        return orders(energies, nucleus="7Li", state=state, level=name)

    table = pd.concat(
        [
            level({"lo": -21.0}, "gs", "1/2-1"),
            level({"lo": -20.8}, "3/2-1", "3/2-1"),
            level({"nlo": -39.0}, "gs", "3/2-1"),
            level({"nlo": -38.6}, "1/2-1", "1/2-1"),
        ]
    )
    with pytest.raises(nj.InputError, match="gs is 1/2-1 at LO and 3/2-1 at NLO"):
        nj.extrapolate(table, state="gs", truncation=0.3)
    named = nj.extrapolate(table, state="3/2-1", truncation=0.3).table
    np.testing.assert_allclose(named[TOTALS], closed_form([-20.8, -39.0], 0.3), atol=0.01)
    above = nj.extrapolate(table, observable="excitation", truncation=0.3).table
    assert set(above["level"]) == {"1/2-1"} and set(above["reference_level"]) == {"3/2-1"}
    np.testing.assert_allclose(above[TOTALS], closed_form([-0.2, 0.4], 0.3), atol=0.01)


def test_without_levels_the_magnetic_moment_betrays_a_change(orders):
    energies = orders({"lo": -21.0, "nlo": -39.0}, observable="energy")
    with pytest.raises(nj.InputError, match="levels differ between orders"):
        nj.extrapolate(
            [energies, orders({"lo": -0.6, "nlo": 3.0}, observable="mu")], truncation=0.3
        )


def test_the_induced_three_body_force_is_the_whole_one_below_n2lo(orders):
    energies = {"lo-3ninduced": -21.0, "nlo-3ninduced": -32.5, "n2lo-3nfull": -31.2}
    table = nj.extrapolate(orders(energies), truncation=0.3).table.sort_values("total_low95")
    expected = sorted(closed_form(list(energies.values()), 0.3), key=lambda ends: ends[2])
    np.testing.assert_allclose(table[TOTALS], expected, atol=0.01)
