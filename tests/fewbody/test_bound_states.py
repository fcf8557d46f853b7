"""The check values come from independent codes: correlated Gaussians, and a Jacobi basis."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucjax.fewbody.bound_states import Goal, Plan, bound_states, find_limits
from nucjax.fewbody.tails import limit_of
from nucjax.fewbody.tuning import lowest_thresholds, modified, near_threshold
from nucjax.solver.forces import find_force
from nucjax.solver.forces.chiral.leading_order import ContactForce
from nucjax.solver.forces.finite_matrix import ProjectedForce
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder

DEUTERON, TRITON, ALPHA = map(find_ground_state, ("2H", "3H", "4He"))
VOLKOV = Interaction(find_force("volkov"), 0.0, coulomb=False)
MINNESOTA = Interaction(find_force("minnesota"), 0.0, coulomb=True)
NMAX = np.arange(12, 29, 4)


def deuteron_energy(force, alpha, hw, nmax):
    ladder = JacobiLadder(DEUTERON, [(Interaction(force, alpha, True), hw)], nmax)
    return ladder.step(nmax)["energy"][0]


@pytest.mark.parametrize("single", [False, True])
def test_the_second_level_of_helium_4(single):
    ladder = JacobiLadder(ALPHA, [(MINNESOTA, 20.0)], 10, level=1, single=single)
    energies = [ladder.step(nmax)["energy"][0] for nmax in (2, 6, 10)]
    assert energies[-1] == pytest.approx(-4.150521, abs=1e-4 if single else 1e-5)


def test_thresholds_are_the_energies_of_the_fragments():
    assert lowest_thresholds(DEUTERON, [VOLKOV]) == [(0, "1+1")]
    assert lowest_thresholds(TRITON, [VOLKOV]) == [(pytest.approx(-0.5459, abs=0.005), "2+1")]
    no_triton = modified(VOLKOV, repulsion=500, repulsion_range=3)
    assert lowest_thresholds(ALPHA, [VOLKOV, no_triton]) == [
        (pytest.approx(-8.4649, abs=0.005), "3+1"),
        (pytest.approx(2 * -0.5459, abs=0.01), "2+2"),
    ]


@given(st.floats(0.5, 3), st.floats(-20, 20).filter(lambda x: abs(x) > 1))
def test_the_tail_of_a_bound_state_is_summed_exactly(rate, amplitude):
    sequences = 2 + np.c_[[1, 2]] * amplitude * np.exp(-rate * np.sqrt(NMAX + 3))
    assert limit_of("rm", NMAX, sequences, 1e-12).value == pytest.approx(2, abs=1e-9)


def test_a_limit_is_unknown_without_convergence_or_agreement():
    assert limit_of("energy", NMAX, -0.1 * np.array([NMAX, NMAX]), 1e-4).error == np.inf
    flat_by_accident = np.array([[1.5] * len(NMAX), [1.6] * len(NMAX)])
    assert limit_of("rm", NMAX, flat_by_accident, 1e-4).error >= 0.1


@pytest.mark.parametrize(("interaction", "exact"), [(VOLKOV, -8.4649), (MINNESOTA, -8.3858)])
def test_short_runs_find_the_triton_within_their_error(interaction, exact):
    goal = Goal(interaction, 24.0, {"energy": exact}, 0.0)
    (limits,) = find_limits(TRITON, [goal], 0, Plan(range(12, 33, 4), (1, 0.7), 16))
    assert abs(limits["energy"].value - exact) < limits["energy"].error < 0.05


def test_only_bound_states_become_targets():
    table = bound_states(DEUTERON, {"bound": VOLKOV, "unbound": modified(VOLKOV, scale_t0=0.7)})
    assert set(table["interaction"]) == {"bound"}
    energy = table[table["observable"] == "energy"].iloc[0]
    assert energy["limit"] == pytest.approx(-0.5459, abs=energy["limit_error"] + 5e-5)


def test_tuning_reaches_the_separation_or_returns_nothing():
    (tuned,) = near_threshold(DEUTERON, MINNESOTA, "scale_t0", (1.1, 0.6), [0.8, 50])
    energy = JacobiLadder(DEUTERON, [(tuned, 12.0)], 120).step(120)["energy"][0]
    assert energy == pytest.approx(-0.8, abs=0.03)


@pytest.mark.parametrize("pion", [False, True])
def test_contact_forces_bind_the_deuteron(pion):
    force = ContactForce("test", 400, 2, pion)
    assert deuteron_energy(force, 0.0, 16.0, 100) == pytest.approx(-2.224575, abs=5e-5)


def test_a_projected_force_is_its_source_within_its_own_basis():
    projected = ProjectedForce("test", find_force("emn-n3lo-500"), 0.04, hw=24, quanta=8)
    assert deuteron_energy(projected, 0.0, 24.0, 8) == pytest.approx(-1.8930, abs=1e-4)
    assert deuteron_energy(projected, 0.0, 24.0, 60) > -2.224
