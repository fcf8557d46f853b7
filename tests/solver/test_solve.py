"""The check values come from an independent Jacobi-coordinate code."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nucjax as nj

CHECKS = pd.read_csv(Path(__file__).with_name("check_sequences.csv"))

# (Nmax, hw): energy and point-proton radius.
MINNESOTA = {
    "2H": {(4, 12): (-1.540392, 1.82778), (50, 32): (-2.195460, 1.88550)},
    "3H": {(0, 32): (0.354798, 1.13839), (10, 12): (-7.509047, 1.62483)},
    "4He": {(2, 12): (-18.957333, 1.68568), (10, 32): (-29.120010, 1.41172)},
}


def values(table, observable="energy"):
    return table[table["observable"] == observable].set_index(["nmax", "hw"])["value"]


@pytest.mark.parametrize("alpha", [0, 0.04])
@pytest.mark.parametrize(("nucleus", "nmax"), [("2H", 50), ("3H", 40), ("4He", 16)])
def test_chiral_sequences(nucleus, nmax, alpha):
    table = nj.solve(nucleus, "emn-n3lo-500", srg=alpha, hw=[20], nmax=nmax)
    both = table.merge(CHECKS, on=list(CHECKS.columns[:-1]))
    assert len(both) >= 2 * (nmax // 2 + 1)
    np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=0, atol=1e-5)


@pytest.mark.parametrize("nucleus", MINNESOTA)
def test_minnesota_energies_and_radii(nucleus):
    table = nj.solve(nucleus, "minnesota", hw=[12, 32], nmax=max(MINNESOTA[nucleus])[0])
    for point, expected in MINNESOTA[nucleus].items():
        found = values(table)[point], values(table, "rp")[point]
        assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("interaction", "expected"),
    [
        ("volkov", (-4.8380, -7.7085, -8.4013)),
        ("malfliet-tjon-v", (11.0944, -0.0846, -4.0106)),
        ("malfliet-tjon-i-iii", (11.4244, -0.7020, -4.3411)),
        ("emn-lo-450", (4.7088, -10.8107, -11.4227)),
        ("emn-nlo-550", (12.4167, -3.7604, -7.8537)),
    ],
)
def test_triton_with_other_forces(interaction, expected):
    energies = values(nj.solve("3H", interaction, hw=24, nmax=20))
    assert energies[[0, 8, 20]].tolist() == pytest.approx(expected, abs=2e-4)


def test_helium_3_mirrors_the_triton_until_coulomb_acts():
    triton = nj.solve("3H", "volkov", hw=20, nmax=8)
    mirror = nj.solve("He-3", "volkov", hw=20, nmax=8)
    np.testing.assert_allclose(values(mirror), values(triton))
    np.testing.assert_allclose(values(mirror, "rn"), values(triton, "rp"), atol=1e-6)

    charged = nj.solve("3He", "volkov", hw=20, nmax=0, coulomb=True)
    # One pair of protons in a Gaussian of length beta: <1/r> = 2 / (beta sqrt(pi)).
    repulsion = 1.44 * 2 / np.sqrt(np.pi * 2 * 41.47 / 20)
    assert values(charged)[0, 20] - values(triton)[0, 20] == pytest.approx(repulsion)
    assert set(charged["interaction"]) == {"volkov-coulomb"}


def test_srg_softens_a_local_force_and_keeps_its_deuteron():
    bare, soft = (values(nj.solve("2H", "minnesota", srg=a, hw=16, nmax=100)) for a in (0, 0.04))
    assert soft[2, 16] < bare[2, 16] - 0.1
    assert soft[100, 16] == pytest.approx(-2.2023, abs=1e-4)


def test_extreme_frequencies_stay_variational():
    energies = values(nj.solve("2H", "emn-nlo-500", hw=[1, 100], nmax=100)).unstack()
    assert (energies.diff().iloc[1:] < 1e-9).all(axis=None)
    assert (energies > -2.224577).all(axis=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nucleus": "17O"}, "at most 16"),
        ({"interaction": "av18"}, "minnesota"),
        ({"nmax": 7}, "even number"),
        ({"nmax": 100}, "0 to 32"),
        ({"hw": [20, float("nan")]}, "hw=nan"),
        ({"hw": []}, "0 values"),
        ({"srg": 2.0}, "lambda"),
        ({"three_body": "yes"}, "none, induced or full"),
        ({"three_body": "full"}, "minnesota has no three-nucleon force"),
        ({"three_body": "full", "interaction": "emn-nlo-500"}, "n2lo, n3lo or n4lo"),
        ({"three_body": "induced", "interaction": "malfliet-tjon-v", "srg": 0.01}, "too hard"),
        ({"three_body": "induced", "srg": 0.5}, "at most 0.16"),
    ],
)
def test_impossible_requests_are_refused(change, message):
    request = {"nucleus": "4He", "interaction": "minnesota", "hw": 20, "nmax": 2} | change
    with pytest.raises(nj.InputError, match=message):
        nj.solve(**request)
