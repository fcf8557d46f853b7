"""Results against BIGSTICK, MFDn and closed forms."""

from math import pi

import numpy as np
import pytest

import nucjax as nj
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder
from studies.solver_checks import comparisons

EVOLVED = ("emn-n3lo-500", 0.04)


def top(table):
    return table[table["nmax"] == table["nmax"].max()].set_index(["state", "observable"])["value"]


@pytest.mark.parametrize(
    ("nucleus", "force", "hw", "nmax", "energy", "rp"),
    [
        ("6Li", ("minnesota", 0), 16, 4, -28.1719, 2.0294),
        ("8He", ("emn-n3lo-500", 0), 24, 4, 8.0298, 1.6571),
        ("6Li", EVOLVED, 20, 6, -28.8654, 1.9846),
        ("7Li", EVOLVED, 20, 4, -31.7533, 1.9213),
        ("9Be", EVOLVED, 20, 2, -39.4424, 1.9765),
        ("10B", EVOLVED, 20, 2, -44.8213, 2.0277),
        ("12C", EVOLVED, 20, 4, -85.6359, 2.0784),
        ("16O", EVOLVED, 20, 4, -140.9674, 2.0965),
    ],
)
def test_values_from_bigstick(nucleus, force, hw, nmax, energy, rp):
    found = top(nj.solve(nucleus, force[0], srg=force[1], hw=hw, nmax=nmax))["gs"]
    assert (found["energy"], found["rp"]) == pytest.approx((energy, rp), abs=2e-4)


def test_one_proton_beside_the_alpha_particle():
    found = top(nj.solve("5Li", "daejeon16", hw=20, nmax=0, states=2))
    b2 = find_force("daejeon16").hbar2_over_m / 20
    expected = {
        ("gs", "mu"): 1 + 5.586 / 2,  # Schmidt's values
        ("1/2-1", "mu"): (2 - 5.586 / 2) / 3,
        ("gs", "q"): -b2,
        ("gs", "rp"): np.sqrt((5.5 / 3 - 0.3) * b2),
        ("gs", "rn"): np.sqrt((1.5 - 0.3) * b2),
        ("1/2-1->gs", "be2"): (2.5 * b2) ** 2 / (2 * pi),
        ("gs->1/2-1", "be2"): (2.5 * b2) ** 2 / (4 * pi),
        ("1/2-1->gs", "bm1"): (5.586 - 1) ** 2 / (2 * pi),
        ("gs->1/2-1", "bm1"): (5.586 - 1) ** 2 / (4 * pi),
    }
    assert found[list(expected)].tolist() == pytest.approx(list(expected.values()), rel=1e-5)
    assert ("1/2-1", "q") not in found


def test_a_central_force_gives_6li_the_spins_of_its_two_nucleons():
    found = top(nj.solve("6Li", "minnesota", hw=16, nmax=4, states=5, coulomb=False))
    assert found["gs", "mu"] == pytest.approx((5.586 - 3.826) / 2, abs=1e-3)
    assert found["gs", "q"] == pytest.approx(0, abs=1e-3)
    # L = 2 and S = 1 make a degenerate triplet, whose members decay alike.
    for observable, labels in (("energy", "{}"), ("be2", "{}->gs")):
        triplet = [found[labels.format(x), observable] for x in ("3+1", "2+1", "1+2")]
        assert triplet == pytest.approx(3 * triplet[:1], abs=2e-3)


def test_a_spin_flip_of_6li_has_the_full_strength():
    found = top(nj.solve("6Li", "volkov", hw=16, nmax=0, level=["1+1", "0+1 T=1"]))
    strengths = sorted(found.xs("bm1", level="observable"))
    # Between the singlet and the triplet of a proton and a neutron.
    down = 3 / (4 * pi) * ((5.586 + 3.826) / 2) ** 2
    assert strengths == pytest.approx([down, 3 * down], rel=1e-4)


def test_gs_keeps_its_spin_where_levels_cross():
    table = nj.solve("6Li", "emn-n3lo-500", hw=32, nmax=4, states=2)
    energies = table.query("observable == 'energy'").pivot(index="nmax", columns="state")["value"]
    assert energies.loc[0, "3+1"] < energies.loc[0, "gs"]
    assert energies.loc[4, "3+1"] > energies.loc[4, "gs"]
    for spin, state in ((None, "gs"), (3, "3+1")):
        alone = nj.solve("6Li", "emn-n3lo-500", hw=32, nmax=4, spin=spin)
        found = alone.query("observable == 'energy'")["value"]
        np.testing.assert_allclose(found, energies[state], atol=2e-4)


def test_a_rank_follows_the_energy_where_levels_cross_without_mixing():
    def energies(**options):
        table = nj.solve("8Li", "minnesota", hw=20, nmax=2, **options)
        return table.query("observable == 'energy'").pivot(index="nmax", columns="state")["value"]

    both = energies(spin=1, states=4)[["gs", "1+2"]]
    np.testing.assert_allclose(energies(spin=1)["gs"], both.min(axis=1), atol=2e-4)


def test_a_level_that_starts_far_up_is_found():
    table = nj.solve("9Be", "daejeon16", hw=20, nmax=2, states=5)
    assert set(table.query("observable == 'rp'")["state"]) == {
        "gs",
        "5/2-1",
        "7/2-1",
        "1/2-1",
        "3/2-2",
    }


def test_unnatural_parity_matches_jacobi_coordinates():
    table = nj.solve("4He", "minnesota", hw=20, nmax=5, spin=0, coulomb=False)
    assert set(table["nmax"]) == {1, 3, 5}
    assert set(table["state"]) == {"0-1"}

    run = Interaction(find_force("minnesota"), 0.0, coulomb=False), 20.0
    expected = JacobiLadder(find_ground_state("4He"), [run], 5, residual=1e-5).step(5)
    for observable, (value,) in expected.items():
        assert top(table)["0-1", observable] == pytest.approx(value, abs=5e-4)


def test_tables_from_mfdn(real_tables):
    seen = set()
    for both in comparisons(real_tables, largest_dimension=20_000):
        # Above 35 MeV the table of 7Li with JISP16 departs, as the manual says.
        assert (both.loc[both["hw"] <= 35, "difference"].abs() < 3e-3).all(), both
        seen.update(both["observable"])
    assert seen >= {"energy", "rp", "rn", "rm", "mu", "be2"}


def test_levels_and_labels_of_an_mfdn_file(real_tables):
    (path,) = (real_tables / "raw" / "mfdn_v15").glob("*Z3-N3*Nmax04-Mj0.0*")
    theirs = top(nj.read_ncsm(path))
    ours = top(nj.solve("6Li", "daejeon16", hw=15, nmax=4, states=8))
    assert "2+2 T=1" in theirs.index.levels[0]
    np.testing.assert_allclose(ours[theirs.index], theirs, atol=1e-3)
