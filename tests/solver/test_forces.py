"""The check values come from an implementation that agrees with the potentials' reference code."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import nucjax as nj
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import HBARC
from nucjax.solver.forces import find_force
from nucjax.solver.forces.chiral.emn import emn_forces
from nucjax.solver.forces.chiral.sms_spectral import two_pion
from nucjax.solver.forces.interaction import Interaction, Modification, pair_potential
from nucjax.solver.forces.local import wave_on_mesh
from nucjax.solver.forces.momentum import on_mesh
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder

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
# The same for SMS at the cutoff 450, from LO to N4LO+.
SMS_MATRIX_ELEMENTS = {
    (0, 0, 1, "np", 0, 0): (-1.96677, -1.21429, -1.14676, -1.23028, -1.30552, -1.25624),
    (0, 0, 1, "pp", 0, 0): (-1.95208, -1.14594, -1.07509, -1.16310, -1.17181, -1.16680),
    (0, 0, 1, "nn", 0, 0): (-1.93433, -1.16033, -1.09149, -1.17693, -1.18529, -1.18046),
    (1, 1, 0, "np", 0, 0): (-2.18529, -1.78893, -1.21206, -1.21825, -1.27282, -1.23593),
    (1, 1, 0, "np", 1, 0): (-2.84575, -3.25107, -3.42466, -3.56031, -3.47746, -3.54399),
    (1, 0, 1, "np", 0, 0): (-0.39412, -0.24249, -0.09581, 0.01861, 0.00815, -0.02200),
    (0, 1, 0, "np", 0, 0): (0.16621, 0.67190, 0.38132, 0.54755, 0.52635, 0.52787),
    (1, 2, 1, "np", 1, 0): (0.26880, 0.25142, 0.24094, 0.25258, 0.25460, 0.25842),
    (0, 3, 0, "np", 0, 0): (0.01174, 0.01221, 0.01121, 0.00885, 0.00930, 0.01073),
}
# At q = 300 MeV in GeV^-2: VC, WC, VS, WS, and q^2 times VT, WT, VLS and WLS.
SMS_TWO_PION = {
    "nlo": (0, -2.7477, 0.9081, 0, 2.9758, 0, 0, 0),
    "n2lo": (-22.4720, -2.7477, 0.9081, 0.8849, 2.9758, 1.9726, 0, 0),
    "n3lo": (-37.5992, -1.8647, 0.5447, 1.0364, 2.2349, 1.7368, -2.8825, -1.8645),
    "n4lo": (-28.7011, -0.7812, 0.3741, 1.0954, 1.8078, 1.5882, -2.6649, -2.2681),
}
# The energy at each cutoff. Then, at 450 MeV: D state in %, radius, Q, and 3H at Nmax 8 and 36.
SMS_NUCLEI = {
    "lo": ((-2.1543, -2.1189, -2.1081, -2.1123), (2.77, 1.946, 0.2265), (-9.6056, -12.208)),
    "nlo": ((-2.1811, -2.1830, -2.1833, -2.1839), (3.59, 1.967, 0.2490), (-5.7083, -8.492)),
    "n2lo": ((-2.1794, -2.1999, -2.2191, -2.2418), (4.63, 1.970, 0.2685), (-4.4411, -8.109)),
    "n3lo": ((-2.2233, -2.2233, -2.2233, -2.2232), (4.70, 1.966, 0.2716), (-4.6618, -8.047)),
    "n4lo": ((-2.2233, -2.2233, -2.2234, -2.2233), (4.54, 1.966, 0.2692), (-4.8570, -8.136)),
    "n4lo+": ((-2.2233, -2.2233, -2.2234, -2.2233), (4.59, 1.966, 0.2701), (-4.7646, -8.114)),
}
# The deuteron's energy, D state, radius and Q. Then at hw = 20 MeV: 2H at Nmax 8, 3H and 3He at
# Nmax 8 and 30, and 4He at Nmax 8 and 14.
TABULATED = {
    "daejeon16": (
        -2.22466,
        (2.00, 2.048, 0.2719),
        (-2.0414, -8.3452, -8.4419, -7.6320, -7.7438, -28.3604, -28.3700),
    ),
    "jisp16": (
        -2.22457,
        (3.98, 1.964, 0.2886),
        (-2.0368, -8.2240, -8.3684, -7.5023, -7.6636, -28.1684, -28.2934),
    ),
}
ORDERS = ["lo", "nlo", "n2lo", "n3lo", "n4lo"]
DEUTERON = Channel(1, 1, 0)


def deuteron(name, alpha=0.0, hw=24, quanta=160):
    """Its energy, and its D-state percentage, matter radius and quadrupole moment."""
    interaction, (n, l) = Interaction(find_force(name), alpha, True), DEUTERON.states(quanta)
    potential = pair_potential(interaction, DEUTERON, "np", hw, quanta)
    levels, states = np.linalg.eigh(hw / 2 * oscillator.momentum_squared(n, l) + potential)
    mesh = gauss_legendre(300, 0, 40)
    parts = oscillator.radial(n, l, mesh.points, interaction.length(hw)) * mesh.radial_measure
    u, w = ((states[:, 0] * (l == wave)) @ parts for wave in (0, 2))
    radius = np.sqrt(mesh.points**2 @ (u**2 + w**2)) / 2
    return levels[0], (100 * w @ w, radius, mesh.points**2 @ (w * (np.sqrt(8) * u - w)) / 20)


def deuteron_on_mesh(name, alpha=0.0):
    force = find_force(name)
    k = np.tile(gauss_legendre(force.fewest_momenta, 0, force.largest_momentum).points, 2)
    potential = on_mesh(force, DEUTERON, "np", alpha, force.fewest_momenta)
    return np.linalg.eigvalsh(np.diag(force.hbar2_over_m * k**2) + potential)[0]


def to_printed_digits(shape):
    return tuple(
        pytest.approx(x, abs=unit) for x, unit in zip(shape, (1e-2, 1e-3, 1e-4), strict=True)
    )


def energies(nucleus, name, **options):
    table = nj.solve(nucleus, name, **options).query("observable == 'energy'")
    return table.pivot(index="nmax", columns="hw", values="value")


@pytest.mark.parametrize(
    ("names", "table", "tolerance"),
    [
        ([f"emn-{order}-500" for order in ORDERS], MATRIX_ELEMENTS, 1e-6),
        ([f"sms-{order}-450" for order in [*ORDERS, "n4lo+"]], SMS_MATRIX_ELEMENTS, 1e-5),
    ],
)
def test_chiral_matrix_elements(names, table, tolerance):
    k = np.array([300, 100]) / HBARC
    for index, force in enumerate(map(find_force, names)):
        for (*channel, charge, bra, ket), expected in table.items():
            element = force.in_momentum(Channel(*channel), charge, k)[2 * bra, 2 * ket + 1]
            assert element / HBARC**3 * 1e6 == pytest.approx(expected[index], abs=tolerance)


@pytest.mark.parametrize("order", SMS_TWO_PION)
def test_sms_two_pion_exchange(order):
    terms = two_pion(np.array([300.0]), find_force(f"sms-{order}-450").constants)
    factors = {"C": 1, "S": 1, "T": 300**2, "LS": 300**2}
    found = [1e6 * f * terms.get(x + kind, [0])[0] for kind, f in factors.items() for x in "VW"]
    assert found == pytest.approx(SMS_TWO_PION[order], abs=1e-4)


@pytest.mark.parametrize("name", [force.name for force in emn_forces()])
def test_every_emn_force_binds_the_deuteron_before_and_after_srg(name):
    for alpha in (0, 0.08):
        assert deuteron_on_mesh(name, alpha) == pytest.approx(-2.224576, abs=1e-5)


@pytest.mark.parametrize("order", SMS_NUCLEI)
def test_sms_deuterons_and_tritons(order):
    by_cutoff, shape, tritons = SMS_NUCLEI[order]
    found = [deuteron_on_mesh(f"sms-{order}-{cutoff}") for cutoff in (400, 450, 500, 550)]
    assert found == pytest.approx(by_cutoff, abs=1e-4)
    assert deuteron(f"sms-{order}-450", hw=14, quanta=200)[1] == to_printed_digits(shape)
    runs = [(Interaction(find_force(f"sms-{order}-450"), 0.0, True), 24.0)]
    triton = JacobiLadder(find_ground_state("3H"), runs, 36)
    assert triton.step(8)["energy"] == pytest.approx(tritons[0], abs=1e-4)
    assert triton.step(36)["energy"] == pytest.approx(tritons[1], abs=1e-3)


def test_the_evolved_sms_deuteron_of_the_extrapolation_paper():
    expected = [
        (-1.6760, -1.8197, -1.8872, -1.8782),
        (-2.0145, -2.0725, -2.0755, -2.0086),
        (-2.0985, -2.1300, -2.1270, -2.0779),
        (-2.1624, -2.1660, -2.1539, -2.1140),
    ]
    found = energies("2H", "sms-n2lo-450", srg=0.08, hw=[12, 14, 16, 20], nmax=12).loc[6:]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", TABULATED)
def test_light_nuclei_with_the_tabulated_forces(name):
    energy, shape, expected = TABULATED[name]
    assert deuteron(name, hw=16, quanta=200) == (
        pytest.approx(energy, abs=1e-5),
        to_printed_digits(shape),
    )
    sizes = {"2H": [8], "3H": [8, 30], "3He": [8, 30], "4He": [8, 14]}
    found = [energies(x, name, hw=20, nmax=nmax[-1])[20][nmax] for x, nmax in sizes.items()]
    np.testing.assert_allclose(np.concatenate(found), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", TABULATED)
def test_helium_3_meets_the_mfdn_tables(real_tables, name):
    theirs = pd.read_csv(real_tables / f"3He_{name}.csv")
    ours = nj.solve("3He", name, hw=theirs["hw"].unique(), nmax=theirs["nmax"].max())
    both = theirs.merge(ours, on=["observable", "nmax", "hw"])
    assert len(both) == len(theirs)
    # In MeV and fm. MFDn lets Coulomb mix isospins, which is the likely cause of the difference.
    difference = abs(both["value_x"] - both["value_y"])
    assert difference[both["hw"] >= 8].max() < 0.002
    assert difference.max() < 0.007


@pytest.mark.parametrize("name", TABULATED)
@given(st.integers(0, 1), st.integers(0, 4), st.integers(0, 1), st.sampled_from(["pp", "np", "nn"]))
def test_a_tabulated_force_is_its_table_at_its_own_frequency_and_zero_beyond(name, s, j, t, charge):
    force, channel = find_force(name), Channel(s, j, t)
    assume(channel.waves)
    found = pair_potential(
        Interaction(force, 0, False), channel, charge, force.hw, force.quanta + 2
    )
    expected = np.pad(force.matrix(channel, charge), (0, len(channel.waves)))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("name", ["daejeon16", "jisp16", "sms-n2lo-450"])
def test_the_flow_keeps_the_deuteron_and_changes_its_wave_function(name):
    (bare, (before, *_)), (evolved, (after, *_)) = deuteron(name), deuteron(name, 0.08)
    assert evolved == pytest.approx(bare, abs=1e-5)
    assert after < 0.9 * before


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
    k = gauss_legendre(200, 0, force.s_wave_momentum).points
    potential = wave_on_mesh(force, 0, 1, 0.04, force.s_wave_momentum, 200)
    hamiltonian = np.diag(force.hbar2_over_m * k**2) + potential
    assert np.linalg.eigvalsh(hamiltonian)[0] == pytest.approx(expected, abs=5e-4)


@given(st.floats(5, 60), st.floats(0, 3))
def test_only_protons_feel_coulomb(hw, scale):
    changes = Modification(scale_t1=0, coulomb_scale=scale)
    interaction = Interaction(find_force("volkov"), 0.0, True, modification=changes)
    found = [
        pair_potential(interaction, Channel(0, 0, 1), x, hw, 0).item() for x in ("pp", "np", "nn")
    ]
    # In a Gaussian of length b, <1/r> = 2 / (b sqrt(pi)).
    assert found == pytest.approx([scale * 1.44 * 2 / np.sqrt(np.pi * 2 * 41.47 / hw), 0, 0])
