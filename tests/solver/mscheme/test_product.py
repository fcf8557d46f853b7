"""The basis and the product, against counts, symmetries and the Jacobi solver."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import (
    Interaction,
    Modification,
    averaged_potential,
    pair_potentials,
)
from nucjax.solver.jacobi import sequences as jacobi
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.mscheme.eigensolver import all_states
from nucjax.solver.mscheme.hamiltonian import Hamiltonian
from nucjax.solver.mscheme.ladder import Ladder
from nucjax.solver.mscheme.levels import name_levels
from nucjax.solver.mscheme.sequences import compute_sequences
from nucjax.solver.mscheme.spaces import Spaces
from nucjax.solver.mscheme.vectors import dot

DAEJEON = Interaction(find_force("daejeon16"), 0.0, coulomb=True)


def problem(nuclide, nmax, signature, threads=1):
    spaces = Spaces(nuclide, nmax, threads)
    return Hamiltonian(spaces, DAEJEON, 20.0).problem(nmax, signature, 1e-6, print)


def random_vectors(space, count):
    vectors = np.random.default_rng(0).standard_normal((count, space.length), np.float32)
    for vector in vectors:
        space.symmetrise(vector)
    return vectors


def image(problem, vector):
    out = np.empty_like(vector)
    problem.apply(vector, out, 0)
    return out


@pytest.mark.parametrize(
    ("nucleus", "nmax", "expected"),
    [
        ("4He", 12, 714_288),
        ("6Li", 12, 48_887_656),
        ("7Li", 10, 43_591_149),
        ("10B", 0, 84),
        ("12C", 8, 594_496_743),
        ("16O", 8, 996_878_170),
    ],
)
def test_dimensions_are_the_usual_ones(nucleus, nmax, expected):
    assert dimension(parse_nuclide(nucleus), nmax) == expected


@given(st.integers(1, 9), st.integers(1, 7), st.integers(0, 1), st.sampled_from([1, -1]))
def test_the_hamiltonian_is_symmetric(Z, N, nmax, signature):
    case = problem(Nuclide(Z, N), nmax, 0 if (Z + N) % 2 else signature)
    a, b = random_vectors(case.space, 2)
    scale = 300 * np.linalg.norm(a) * np.linalg.norm(b)  # MeV
    assert abs(dot(a, image(case, b)) - dot(b, image(case, a))) <= 1e-6 * scale


@pytest.mark.parametrize(("nucleus", "nmax"), [("6He", 2), ("6Li", 1), ("10B", 0)])
def test_both_signatures_make_up_the_spectrum_without_the_mirror(nucleus, nmax):
    even, odd, whole = (all_states(problem(parse_nuclide(nucleus), nmax, x))[0] for x in (1, -1, 0))
    np.testing.assert_allclose(np.sort(np.r_[even, odd]), whole, atol=2e-4)


def test_threads_share_a_product():
    alone, shared = (problem(parse_nuclide("6Li"), 6, -1, threads) for threads in (1, 3))
    (vector,) = random_vectors(alone.space, 1)
    assert shared.threads == 3
    np.testing.assert_allclose(image(shared, vector), image(alone, vector), atol=1e-3)
    again = problem(parse_nuclide("6Li"), 6, -1, 3)
    np.testing.assert_array_equal(image(again, vector), image(shared, vector))


@pytest.mark.parametrize(("nucleus", "nmax"), [("2H", 12), ("3H", 10), ("3He", 6), ("4He", 8)])
def test_the_jacobi_solver_agrees_given_its_averaged_force(nucleus, nmax, monkeypatch):
    state = find_ground_state(nucleus)
    changes = Modification(scale_t0=1.05, scale_t1=0.97, coulomb_scale=2.0, mass_scale=1.1)
    interaction = Interaction(find_force("emn-n3lo-500"), 0.0, True, modification=changes)

    def averaged(interaction, channel, charge, hw, quanta):
        charges = state.charges_at(channel.t) or {"np": 1.0}
        return averaged_potential(interaction, channel, charges, hw, quanta)

    def every(interaction, hw, quanta):
        keys = pair_potentials(interaction, hw, quanta)
        return {key: averaged(interaction, *key, hw, quanta) for key in keys}

    monkeypatch.setattr("nucjax.solver.mscheme.hamiltonian.pair_potentials", every)
    ours = compute_sequences(state.nuclide, interaction, [24.0], nmax, tolerance=1e-8)
    theirs = jacobi.compute_sequences(state, [(interaction, 24.0)], nmax, radii=True)
    both = theirs.merge(ours, "left", list(theirs.columns[:-1]))
    np.testing.assert_allclose(both["value_y"], both["value_x"], rtol=0, atol=5e-5)


@pytest.mark.parametrize(("nucleus", "nmax", "signature"), [("6Li", 4, -1), ("7Li", 3, 0)])
def test_the_centre_of_mass_rests(nucleus, nmax, signature):
    spaces = Spaces(parse_nuclide(nucleus), nmax, 1)
    steps = Ladder(Hamiltonian(spaces, DAEJEON, 15.0), signature, 1e-6)
    *_, found = (steps.step(size, 3, lambda levels: 3 - len(levels)) for size in spaces.sizes)
    product = spaces.product(nmax, signature)
    assert len(found) == 3
    for _, space, vector in found.values():
        out = np.empty_like(vector)
        product([spaces.relative_quanta], lambda n, at=space: nmax - at.quanta - n, vector, out)
        assert abs(dot(vector, out)) < 1e-5


@pytest.mark.parametrize(("nucleus", "states"), [("6Li", 12), ("16O", 4), ("8He", 7)])
def test_no_level_is_missed(nucleus, states):
    nuclide = parse_nuclide(nucleus)
    table = nj.solve(nucleus, "daejeon16", hw=20, nmax=2, states=states)
    energies = table.query("observable == 'energy' and nmax == 2")["value"]
    # Here Lawson's term leaves spurious states among the lowest. They are absent from the table.
    case = problem(nuclide, 2, 0)
    spaces, (every, vectors) = Spaces(nuclide, 2, 1), all_states(case)
    out, sound = np.empty_like(vectors[0]), []
    for energy, vector in zip(every[:40], vectors, strict=False):
        product = spaces.product(2, 0)
        product([spaces.relative_quanta], lambda n: 2 - case.space.quanta - n, vector, out)
        sound += [energy] * (abs(dot(vector, out)) < 0.5)
    np.testing.assert_allclose(np.sort(energies), sound[:states], atol=2e-4)


def whole_spectrum(nuclide, force, hw, nmax):
    """The lowest levels by name, from the whole matrix."""
    spaces, found = Spaces(nuclide, nmax, 1), {}
    hamiltonian = Hamiltonian(spaces, Interaction(force, 0.0, force.coulomb), hw)
    for signature in spaces.signatures:
        energies, vectors = (
            x[:120] for x in all_states(hamiltonian.problem(nmax, signature, 0, 0))
        )
        levels = name_levels(spaces, signature, energies, vectors)
        found |= {x.label(nuclide, nmax): e for x, e in zip(levels, energies, strict=True) if x}
    return found


@pytest.mark.parametrize(
    ("nucleus", "force", "hw", "nmax", "states"),
    [
        ("7He", "minnesota", 34, 2, 1),
        ("7He", "minnesota", 28, 2, 7),
        ("5Li", "volkov", 18, 3, 5),
        ("6Be", "minnesota", 13, 1, 20),
        ("5He", "malfliet-tjon-v", 24, 3, 4),
    ],
)
def test_a_central_force_hides_no_level(nucleus, force, hw, nmax, states):
    table = nj.solve(nucleus, force, hw=hw, nmax=nmax, states=states)
    found = table.query("observable == 'energy' and nmax == @nmax").set_index("level")["value"]
    expected = whole_spectrum(parse_nuclide(nucleus), find_force(force), hw, nmax)
    assert len(found) == states
    assert found.to_dict() == pytest.approx({x: expected[x] for x in found.index}, abs=1e-3)


def test_all_operators_share_one_copy_of_the_brackets():
    spaces = Spaces(parse_nuclide("4He"), 4, 1)
    operators = [spaces.isospin, *Hamiltonian(spaces, DAEJEON, 20.0).terms]
    assert all(x.values is spaces.pairs.values for each in operators for x in each.matrices)
