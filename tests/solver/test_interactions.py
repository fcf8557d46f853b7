"""The check values come from an implementation that agrees with the potentials' reference code."""

import numpy as np
import pytest

from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import HBARC
from nucjax.solver.forces import find_force
from nucjax.solver.forces.chiral import CHIRAL_NAMES
from nucjax.solver.forces.pair import channel_on_mesh, local_on_mesh

# V(300 MeV, 100 MeV) in GeV^-2 at the cutoff 500, from LO to N4LO. Keys: s, j, t, charge, blocks.
MATRIX_ELEMENTS = {
    (0, 0, 1, "np", 0, 0): (-2.129608, -0.657436, -1.252022, -0.478720, -0.640772),
    (0, 0, 1, "pp", 0, 0): (-2.147400, -0.567997, -1.178278, -0.359958, -0.529016),
    (0, 0, 1, "nn", 0, 0): (-2.103039, -0.594579, -1.195474, -0.396656, -0.561821),
    (1, 1, 0, "np", 0, 0): (-1.107285, -1.891026, -1.648555, -1.546440, -1.048309),
    (1, 1, 0, "np", 1, 0): (-4.380782, -3.209934, -3.777615, -3.505951, -3.493957),
    (1, 1, 0, "np", 0, 1): (-0.146764, -0.007875, -0.043796, -0.032865, -0.030837),
    (1, 1, 0, "np", 1, 1): (0.135230, 0.151957, 0.138407, 0.109941, 0.107879),
    (1, 0, 1, "np", 0, 0): (-0.807496, -0.136609, -0.076132, -0.051202, -0.066535),
    (0, 1, 0, "np", 0, 0): (0.201713, 0.460335, 0.438084, 0.457996, 0.473901),
    (1, 1, 1, "np", 0, 0): (0.439217, 0.330754, 0.478136, 0.475154, 0.468784),
    (1, 2, 1, "np", 0, 0): (-0.059468, -0.291683, -0.271924, -0.251615, -0.254811),
    (1, 2, 1, "np", 1, 0): (0.259552, 0.242571, 0.265096, 0.258874, 0.259114),
    (0, 3, 0, "np", 0, 0): (0.010146, 0.010526, 0.011014, 0.009588, 0.010745),
}
DEUTERON = Channel(1, 1, 0)


@pytest.mark.parametrize(("index", "order"), list(enumerate(["lo", "nlo", "n2lo", "n3lo", "n4lo"])))
def test_chiral_matrix_elements(index, order):
    force, k = find_force(f"emn-{order}-500"), np.array([300, 100]) / HBARC
    for (*channel, charge, bra, ket), expected in MATRIX_ELEMENTS.items():
        element = force.in_momentum(Channel(*channel), charge, k)[2 * bra, 2 * ket + 1]
        assert element / HBARC**3 * 1e6 == pytest.approx(expected[index], abs=1e-6)


@pytest.mark.parametrize("name", CHIRAL_NAMES)
def test_every_chiral_force_binds_the_deuteron_before_and_after_srg(name):
    force = find_force(name)
    k = np.tile(gauss_legendre(100, 0, force.largest_momentum).points, 2)
    for alpha in (0, 0.08):
        potential = channel_on_mesh(force, DEUTERON, "np", alpha, 100)
        energy = np.linalg.eigvalsh(np.diag(force.hbar2_over_m * k**2) + potential)[0]
        assert energy == pytest.approx(-2.224576, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("minnesota", -2.2023),
        ("volkov", -0.5459),
        ("malfliet-tjon-v", -0.4140),
        ("malfliet-tjon-i-iii", -2.2307),
    ],
)
def test_evolved_local_forces_keep_their_deuteron(name, expected):
    force = find_force(name)
    k = gauss_legendre(200, 0, force.largest_momentum(0)).points
    hamiltonian = np.diag(force.hbar2_over_m * k**2) + local_on_mesh(force, 0, 1, 0.04, 200)
    assert np.linalg.eigvalsh(hamiltonian)[0] == pytest.approx(expected, abs=5e-4)
