"""The check values come from an independent Jacobi-coordinate code."""

from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained
from nucjax.solver.basis import oscillator
from nucjax.solver.forces import find_force
from nucjax.solver.forces.chiral.emn import THREE_NUCLEON_FORCES
from nucjax.solver.forces.interaction import Interaction, Modification, ParentSpace
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder
from nucjax.solver.jacobi.space import JacobiSpace
from nucjax.solver.three_body import hyperradial
from nucjax.solver.three_body.basis import Sector
from nucjax.solver.three_body.emn import emn_force
from nucjax.solver.three_body.sms import sms_force

TRITON = Sector(0.5, 0.5, 0)
SECTORS = st.builds(Sector, st.sampled_from([0.5, 1.5, 2.5]), st.just(0.5), st.integers(0, 1))


def energies(nucleus, quanta, runs, nmax):
    """Solve with the three-body force confined to a parent space smaller than the usual one."""
    runs = [(replace(each, parent=ParentSpace(32.0, quanta)), hw) for each, hw in runs]
    return JacobiLadder(find_ground_state(nucleus), runs, nmax).step(nmax)["energy"]


def interaction(name, alpha=0.0, three_body="none", **changes):
    return Interaction(find_force(name), alpha, True, three_body, Modification(**changes))


@pytest.fixture(scope="module")
def paper_grid():
    return pd.read_csv(pretrained.SEQUENCES).set_index(["nucleus", "interaction", "nmax", "hw"])


def test_chiral_matrix_elements():
    length = interaction("emn-n2lo-500").length(24)
    terms = np.array([emn_force(500.0, unit, TRITON, 2, length) for unit in np.eye(5)])
    lowest = [-0.27906, -0.57028, -0.63809, 0.90765, -3.85228]
    traces = [-0.68445, -2.63013, -2.89837, 3.54998, -13.75094]
    np.testing.assert_allclose(terms[:, 0, 0], lowest, rtol=0, atol=1e-5)
    np.testing.assert_allclose(np.trace(terms, axis1=1, axis2=2), traces, rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    ("sector", "quanta", "traces"),
    [
        ((0.5, 0.5, 0), 2, [-0.16970, -0.16394, 0.02878, -0.22619, -6.47098]),
        ((1.5, 0.5, 1), 3, [-0.5253, -0.1725, 0.0726, 0.08159, 0]),
        ((0.5, 1.5, 1), 3, [-0.23466, -0.20627, 0, 0, 0]),
    ],
)
def test_semilocal_matrix_elements(sector, quanta, traces):
    length = interaction("sms-n2lo-450").length(24)
    terms = [sms_force(450.0, unit, Sector(*sector), quanta, length) for unit in np.eye(5)]
    np.testing.assert_allclose([*map(np.trace, terms)], traces, rtol=0, atol=3e-4)


@pytest.mark.slow
def test_the_shipped_tritons_are_the_solvers(paper_grid):
    """At the parent's frequency, a small Nmax never sees the rest of the parent space."""
    forces = [interaction(name, three_body="full") for name in THREE_NUCLEON_FORCES]
    shipped = [paper_grid.loc[("3H", force.label, 4, 32), "value"] for force in forces]
    fresh = energies("3H", (4,), [(force, 32.0) for force in forces], 4)
    np.testing.assert_allclose(fresh, shipped, rtol=0, atol=2e-5)


def test_the_induced_force_keeps_the_triton_that_the_two_body_flow_moves():
    runs = [
        (interaction("emn-n3lo-500", alpha, kind), 28.0)
        for kind in ("none", "induced")
        for alpha in (0.0, 0.02, 0.08)
    ]
    alone, induced = energies("3H", (24,), runs, 40).reshape(2, 3)
    np.testing.assert_allclose(alone, [-8.089, -8.330, -8.461], rtol=0, atol=1e-3)
    np.testing.assert_allclose(induced, alone[0], rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["daejeon16", "jisp16", "sms-n3lo-450"])
def test_forces_without_a_three_nucleon_part_refuse_it(name):
    with pytest.raises(nj.InputError, match=f"{name} has no three-nucleon force"):
        nj.solve("3H", name, three_body="full", hw=20, nmax=2)


@pytest.mark.parametrize("name", ["sms-n3lo-550", "malfliet-tjon-i-iii"])
def test_the_flow_refuses_forces_that_its_basis_cannot_hold(name):
    with pytest.raises(nj.InputError, match=f"{name} is too hard"):
        nj.solve("3H", name, srg=0.04, three_body="induced", hw=20, nmax=2)


def test_the_induced_force_keeps_the_triton_of_a_tabulated_force():
    settings = [(0.0, "none"), (0.04, "none"), (0.04, "induced")]
    runs = [(interaction("jisp16", *each), 24.0) for each in settings]
    bare, alone, induced = energies("3H", (20,), runs, 36)
    assert abs(induced - bare) < 0.002 < 0.05 < abs(alone - bare)


def test_the_induced_force_undoes_most_of_the_shift_of_helium_4():
    settings = [(0.0, "none"), (0.04, "none"), (0.04, "induced")]
    runs = [(interaction("emn-n2lo-450", *each), 32.0) for each in settings]
    bare, alone, induced = energies("4He", (12, 12, 8), runs, 14)
    assert abs(induced - bare) < 0.1 < 0.5 < bare - alone


def test_a_three_body_force_has_one_limit_at_every_frequency():
    force = interaction("emn-n2lo-450", three_body="full")
    found = energies("3H", (4,), [(force, hw) for hw in (16.0, 22.0)], 40)
    assert np.ptp(found) < 3e-4
    assert abs(found[0] - -8.344) > 0.02  # the two-body force alone


def test_without_a_flow_or_a_third_nucleon_nothing_is_induced():
    for nucleus, alpha, kind in (("3H", 0, "induced"), ("2H", 0.02, "full")):
        request = {"srg": alpha, "hw": 20, "nmax": 4}
        alone = nj.solve(nucleus, "emn-n3lo-500", **request)
        both = nj.solve(nucleus, "emn-n3lo-500", three_body=kind, **request)
        np.testing.assert_array_equal(both["value"], alone["value"])
        assert both["interaction"].str.startswith(f"emn-n3lo-500-3n{kind}").all()


@pytest.mark.parametrize(("nucleus", "A"), [("3H", 3), ("4He", 4)])
def test_the_repulsion_has_its_closed_forms(nucleus, A):
    def shift(nmax, reach):
        forces = [interaction("volkov", repulsion=w, repulsion_range=reach) for w in (0, 7)]
        return np.diff(energies(nucleus, (2, 2, 2), [(f, 20.0) for f in forces], nmax))[0]

    # The mean of a Gaussian in the six-dimensional oscillator's ground state.
    assert shift(0, 1.5) == pytest.approx(comb(A, 3) * 7 * (1 + 41.47 / 20 / 1.5**2) ** -3)
    assert shift(2, 1e4) == pytest.approx(comb(A, 3) * 7)


@given(st.floats(0.7, 1.5), st.floats(10, 40))
def test_a_heavier_nucleon_is_a_stronger_force_at_a_higher_frequency(mass, hw):
    heavy = interaction("minnesota", mass_scale=mass, repulsion=5)
    factors = dict.fromkeys(("scale_t0", "scale_t1", "coulomb_scale"), mass)
    strong = interaction("minnesota", repulsion=5 * mass, **factors)
    found = energies("3He", (6,), [(heavy, hw), (strong, hw * mass)], 6)
    assert mass * found[0] == pytest.approx(found[1], abs=1e-8)


@given(SECTORS, st.integers(3, 9))
def test_the_hyperspherical_kinetic_energy_is_that_of_the_pairs(sector, quanta):
    space = JacobiSpace(3, sector.J, sector.T, sector.shells(quanta)[-1])
    pairs = {c: oscillator.momentum_squared(*c.states(quanta))[None] for c in space.channels}
    values, vectors = hyperradial.kinetic_eigenbasis(sector, quanta)
    expected = space.apply(pairs, np.eye(len(space)))
    np.testing.assert_allclose((vectors.toarray() * values) @ vectors.T, expected, atol=1e-10)


@given(st.floats(0.8, 1.25))
def test_a_change_of_frequency_keeps_norms(ratio):
    overlap = hyperradial.overlap(TRITON, 30, 4, ratio).toarray()
    np.testing.assert_allclose(overlap.T @ overlap, np.eye(15), atol=1e-8)
    assert overlap[0, 0] == pytest.approx((2 * ratio / (1 + ratio**2)) ** 3)
