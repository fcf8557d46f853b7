"""Triples against pairs, the Jacobi solver, and an independent code's energies."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import nucjax as nj
from nucjax.nuclide import parse_nuclide
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction, Modification, ParentSpace, pair_potential
from nucjax.solver.jacobi import sequences as jacobi
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.space import JacobiSpace
from nucjax.solver.mscheme import eigensolver
from nucjax.solver.mscheme.budget import MemoryPlan, plan_memory
from nucjax.solver.mscheme.hamiltonian import Hamiltonian
from nucjax.solver.mscheme.ladder import Ladder
from nucjax.solver.mscheme.sequences import compute_sequences
from nucjax.solver.mscheme.spaces import Spaces
from nucjax.solver.three_body.basis import Sector
from nucjax.solver.three_body.flow import ThreeBodyForce
from nucjax.table import COLUMNS

DAEJEON = Interaction(find_force("daejeon16"), 0.0, coulomb=False)
SMS = Interaction(find_force("sms-n2lo-450"), 0.08, True, "full")


def with_three_nucleon_force(name):
    """On a charge-independent pair force, and in a small parent space."""
    force = replace(find_force("jisp16"))
    object.__setattr__(force, "three_nucleon", find_force(name).three_nucleon)
    return Interaction(
        force, 0.02, False, "full", Modification(repulsion=3), ParentSpace(30, (6, 6, 4))
    )


@pytest.mark.parametrize(
    ("nucleus", "nmax"), [("4He", 3), ("6Li", 4), ("7Li", 2), ("8He", 2), ("13N", 1), ("16O", 2)]
)
def test_a_pair_force_written_as_a_three_body_one_gives_the_same_product(nucleus, nmax):
    spaces = Spaces(parse_nuclide(nucleus), nmax, 1)

    def terms(sector, hw, quanta):
        space = JacobiSpace(3, sector.J, sector.T, sector.shells(quanta)[-1])
        pairs = {c: pair_potential(DAEJEON, c, "np", hw, quanta)[None] for c in space.channels}
        return [lambda vectors: 3 / (spaces.nuclide.A - 2) * space.apply(pairs, vectors)]

    operators = [
        spaces.pair_operator(
            lambda c, _: pair_potential(DAEJEON, c, "np", 20, spaces.pairs.quanta)
        ),
        spaces.triple_operator(SimpleNamespace(terms=terms, largest_j=20.5), 20),
    ]
    product = spaces.product(nmax, spaces.signatures[0])
    vector, *images = np.random.default_rng(0).standard_normal((3, product.space.length), "f")
    product.space.symmetrise(vector)
    for operator, image in zip(operators, images, strict=True):
        product([operator], lambda _: 0, vector, image)
    assert np.linalg.norm(images[0] - images[1]) < 1e-6 * np.linalg.norm(images[0])


@pytest.mark.parametrize(("nucleus", "name"), [("3H", "emn-n2lo-500"), ("4He", "sms-n4lo+-400")])
def test_the_jacobi_solver_agrees(nucleus, name):
    interaction, state = with_three_nucleon_force(name), find_ground_state(nucleus)
    ours = compute_sequences(state.nuclide, interaction, [24.0], 6, tolerance=1e-8)
    theirs = jacobi.compute_sequences(state, [(interaction, 24.0)], 6, radii=True)
    both = theirs.merge(ours, "left", COLUMNS[:-1])
    np.testing.assert_allclose(both["value_y"], both["value_x"], rtol=0, atol=5e-5)


@pytest.mark.parametrize("bytes_in_memory", [0, pytest.param(1e9, marks=pytest.mark.slow)])
def test_few_three_body_products_give_the_states_of_many(bytes_in_memory, monkeypatch, tmp_path):
    def solved(shortest):
        monkeypatch.setenv("NUCJAX_CACHE", str(tmp_path / str(shortest)))
        monkeypatch.setattr(eigensolver, "_SHORTEST_FOR_ROUNDS", shortest)
        interaction = with_three_nucleon_force("sms-n2lo-450")
        return compute_sequences(
            parse_nuclide("7Li"), interaction, [20.0], 4, tolerance=1e-7, states=3
        )

    monkeypatch.setattr(eigensolver, "LARGEST_IN_MEMORY_BYTES", bytes_in_memory)
    plan = MemoryPlan(threads=1, has_room=False, gigabytes=1)
    monkeypatch.setattr("nucjax.solver.mscheme.sequences.plan_memory", lambda *_: plan)
    few, many = solved(0), solved(np.inf)
    allowed = np.where(many["observable"] == "energy", 5e-5, 3e-3)
    assert (abs(few["value"] - many["value"]) < allowed).all()


def test_vectors_leave_their_files_only_where_memory_is_plentiful(monkeypatch):
    monkeypatch.setattr("nucjax.solver.mscheme.budget.cores", lambda: 1)
    tight, roomy = (plan_memory(parse_nuclide("12C"), 8, True, x, 1, 0, 1) for x in (14e9, 64e9))
    assert roomy.has_room and not tight.has_room
    # Three vectors of 360 million numbers.
    assert roomy.gigabytes - tight.gigabytes == pytest.approx(4.3, abs=0.11)


def test_the_rounds_stop_within_five_tolerances(monkeypatch):
    """Their energy is that of a model, which is no upper bound. 16O feels the force most."""
    hamiltonian = Hamiltonian(Spaces(parse_nuclide("16O"), 4, 1), SMS, 24.0)

    def energy(tolerance):
        ladder = Ladder(hamiltonian, 1, tolerance)
        *_, states = (ladder.step(nmax, 1, lambda _: 0) for nmax in (0, 2, 4))
        return min(state.energy for state in states.values())

    tolerances = np.array([1e-3, 2e-4])
    rough = np.array([*map(energy, tolerances)])
    monkeypatch.setattr(eigensolver, "_SHORTEST_FOR_ROUNDS", np.inf)
    errors = rough - energy(1e-6)
    assert ((-tolerances < errors) & (errors < 5 * tolerances)).all()


@pytest.mark.parametrize(
    ("sector", "quanta", "expected"),
    [((0.5, 0.5, 0), 2, 0.9112), ((1.5, 0.5, 1), 3, 1.1187), ((0.5, 1.5, 1), 3, 0.8560)],
)
def test_traces_of_the_evolved_force(sector, quanta, expected):
    (term,) = ThreeBodyForce(SMS).terms(Sector(*sector), 20.0, quanta)
    size = len(JacobiSpace(3, *sector[:2], quanta))
    assert np.trace(term(np.eye(size))) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("nucleus", "hw", "expected", "allowed"),
    [
        ("3H", 16, [-3.9278, -5.4506, -7.6360, -8.1322, -8.3702, -8.4465], 1e-3),
        ("4He", 24, [-23.1361, -26.1011, -27.9728, -28.4060], 1e-3),
        ("6Li", 16, [-14.9433, -21.9678, -27.3992, -29.8356], 1e-3),
        ("7Li", 20, [-19.7073, -28.9189, -34.5610], 1e-3),
        ("12C", 24, [-64.8409, -81.4436], 5e-3),
        ("16O", 20, [-112.7082, -123.9082, -136.0927], 5e-3),
    ],
)
def test_energies_with_the_papers_hamiltonian(nucleus, hw, expected, allowed):
    options = {"srg": 0.08, "three_body": "full", "hw": hw, "nmax": 2 * len(expected) - 2}
    energies = nj.solve(nucleus, "sms-n2lo-450", **options).query("observable == 'energy'")
    np.testing.assert_allclose(energies["value"], expected, rtol=0, atol=allowed)
