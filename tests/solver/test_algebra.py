import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.angular import couplings, six_j
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.forces import srg
from nucjax.solver.jacobi.space import JacobiSpace
from nucjax.solver.three_body.basis import antisymmetriser, three_body_block


@given(st.integers(1, 80), st.integers(1, 80), st.data())
def test_six_j_matches_its_closed_form_with_a_spin_one(b, c, data):
    a = data.draw(st.sampled_from(couplings(b, c)))
    numerator = 2 * (b * (b + 1) + c * (c + 1) - a * (a + 1))
    denominator = np.sqrt(np.prod([float(2 * x + k) for x in (b, c) for k in range(3)]))
    expected = (-1) ** (a + b + c + 1) * numerator / denominator
    assert six_j(a, b, c, 1, c, b) == pytest.approx(expected, abs=1e-12)


def test_brackets_match_the_tabulated_block():
    n1, l = np.array([0, 1, 0]), np.array([0, 0, 1])
    g = np.sqrt(3 / 8)
    expected = [[1 / 4, 3 / 4, -g], [3 / 4, 1 / 4, g], [-g, g, 1 / 2]]
    np.testing.assert_allclose(oscillator.brackets_between(n1, l, l, 2, 0, 1 / 2), expected)


def test_closed_form_matrices_match_quadrature():
    n, l, mesh = np.arange(8), np.full(8, 2), gauss_legendre(200, 0, 12)
    for radial, closed_form in [
        (oscillator.radial, oscillator.distance_squared),
        (oscillator.radial_in_momentum, oscillator.momentum_squared),
    ]:
        functions = radial(n, l, mesh.points, 1.0) * mesh.radial_measure
        integral = (functions * mesh.points**2) @ functions.T
        np.testing.assert_allclose(integral, closed_form(n, l), atol=1e-10)


@given(st.integers(0, 10), st.sampled_from([0.5, 1.5, 2.5]), st.sampled_from([0.5, 1.5]))
def test_parentage_is_an_orthonormal_factor_of_the_antisymmetriser(N, J, T):
    states, parentage = three_body_block(N, J, T)
    np.testing.assert_allclose(parentage.T @ parentage, np.eye(parentage.shape[1]), atol=1e-10)
    np.testing.assert_allclose(
        parentage @ parentage.T, antisymmetriser(states, N, J, T), atol=1e-10
    )


@pytest.mark.parametrize(("nmax", "triton", "alpha"), [(0, 1, 1), (4, 15, 20), (8, 64, 167)])
def test_antisymmetric_states_have_the_known_count(nmax, triton, alpha):
    assert len(JacobiSpace(3, 0.5, 0.5, nmax)) == triton
    space = JacobiSpace(4, 0, 0, nmax)
    projector = space.antisymmetrise(np.eye(len(space)))
    np.testing.assert_allclose(projector @ projector, projector.T, atol=1e-10)
    assert np.trace(projector) == pytest.approx(alpha)


@pytest.mark.parametrize("alpha", [0.02, 1.0])
def test_srg_follows_the_flow_equation(alpha):
    mesh = gauss_legendre(30, 0, 4)
    k, measure = mesh.points, mesh.radial_measure
    core, well = measure * np.exp(-(k**2) / 8), measure * np.exp(-(k**2) / 2)
    potential, kinetic = 1.5 * np.outer(core, core) - 5 * np.outer(well, well), np.diag(k**2)

    def flow(_, flat):
        h = flat.reshape(kinetic.shape)
        generator = kinetic @ h - h @ kinetic
        return (generator @ h - h @ generator).ravel()

    path = solve_ivp(flow, (0, alpha), (kinetic + potential).ravel(), rtol=1e-10, atol=1e-12)
    expected = path.y[:, -1].reshape(kinetic.shape) - kinetic
    stations = srg.stations(alpha, np.ptp(k**2))
    np.testing.assert_allclose(srg.evolve(k**2, potential, stations), expected, atol=2e-6)
