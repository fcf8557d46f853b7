from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import jn_zeros

import nucjax as nj
from nucjax.ncsm.classical.infrared import infrared_length
from nucjax.nuclide import Nuclide

DEUTERON, LITHIUM = Nuclide(1, 1), Nuclide(3, 3)


def oscillator_length(hw):
    return 197.327 / np.sqrt(938.919 * hw)


@pytest.mark.parametrize("nmax", [10, 20, 60])
def test_two_nucleons_have_the_length_of_a_single_particle(nmax):
    expected = np.sqrt(2 * (nmax + 3 / 2 + 2)) * oscillator_length(20)
    assert infrared_length(DEUTERON, nmax, 20) == pytest.approx(expected, rel=0.4 / nmax**2)


def test_the_smallest_space_has_the_closed_form_length():
    # With odd parity the deuteron has K = 1, whose Bessel function vanishes where tan x = x.
    zero = brentq(lambda x: np.tan(x) - x, 4, 4.6)
    expected = zero / np.sqrt(2.5) * oscillator_length(20)
    assert infrared_length(DEUTERON, 1, 20) == pytest.approx(expected, rel=1e-5)


def test_p_shell_nucleons_count_towards_the_hypermomentum():
    # 7Li has K = 3 and D = 18.
    expected = jn_zeros(11, 1)[0] / np.sqrt(12) * oscillator_length(16)
    assert infrared_length(Nuclide(3, 4), 0, 16) == pytest.approx(expected, rel=1e-5)


def ideal_table(frequencies=(12, 16, 20, 24, 28)):
    """Exactly exponential in L from hw = 16 up, and spoilt by the ultraviolet below."""
    rows = [
        (n, hw, -32 + 4000 * np.exp(-0.8 * infrared_length(LITHIUM, n, hw)) + 50 / n * (hw < 16))
        for n in range(4, 13, 2)
        for hw in frequencies
    ]
    return pd.DataFrame(rows, columns=["nmax", "hw", "value"])


def test_an_ideal_sequence_gives_its_limit_from_the_converged_points_alone():
    result = nj.extrapolate(ideal_table(), "infrared", nucleus="6Li")
    assert result.table["bound"].min() > -31.9
    np.testing.assert_allclose(result.table["value"], -32, atol=1e-5)
    assert result.basis[-1].frequencies == (20, 24, 28)


def test_a_soft_deuteron_is_extrapolated_to_its_converged_energy():
    solve = partial(nj.solve, "2H", "emn-n3lo-500", srg=0.08)
    table = solve(hw=[16, 24, 32, 40, 48], nmax=16)
    limit = solve(hw=20, nmax=120).query("observable == 'energy'").value.min()
    last = nj.extrapolate(table, "infrared").table.iloc[-1]
    assert abs(last.value - limit) < abs(last.bound - limit)


def test_it_asks_for_the_nucleus_and_for_higher_frequencies():
    with pytest.raises(nj.InputError, match="names no nucleus"):
        nj.extrapolate(ideal_table(), "infrared")
    result = nj.extrapolate(ideal_table((12, 14, 16)), "infrared", nucleus="6Li")
    assert result.table["value"].isna().all()
    assert "add higher frequencies" in result.warnings[0]


def test_errors_of_the_inputs_widen_the_bar_to_the_scatter_that_they_cause():
    rng, table = np.random.default_rng(0), ideal_table().query("nmax >= 6")
    copies = [
        table.assign(value=table["value"] + rng.normal(0, 0.02, len(table)), error=0.02, state=i)
        for i in range(30)
    ]
    rows = nj.extrapolate(copies, "infrared", nucleus="6Li").table.query("nmax == 12")
    assert ((rows["low95"] < -32) & (rows["high95"] > -32)).mean() >= 0.9
    assert 0.8 < rows["sigma"].median() / rows["value"].std() < 3
