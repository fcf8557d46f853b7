"""The three-body force after the SRG flow, as one operator for every frequency and Nmax.

It is computed once, in the interaction's parent space: the evolved Hamiltonian of three nucleons,
less the kinetic energy and the evolved pair forces.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np
from scipy import sparse

from nucjax.errors import InputError
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel, channels_up_to
from nucjax.solver.cache import fingerprint, on_disk
from nucjax.solver.forces import srg
from nucjax.solver.forces.interaction import (
    THREE_BODY_CHOICES,
    Interaction,
    Modification,
    averaged_potential,
)
from nucjax.solver.three_body import hyperradial
from nucjax.solver.three_body.basis import Sector, expansion
from nucjax.solver.three_body.emn import emn_force
from nucjax.solver.three_body.sms import sms_force

# It acts on an array (antisymmetric state, column), and is in MeV.
TripleTerm = Callable[[np.ndarray], np.ndarray]

_LARGEST_ALPHA = 0.16
# Both flows take the same steps, so that most of their error cancels.
_STEPS = 8
_LARGEST_TRUNCATION_MEV = 0.25
# Against that truncation: up to these hw, a larger parent moves 16O at Nmax 2 by about 0.4 MeV.
_TRUNCATIONS_MEV, _HIGHEST_HW, _LOWEST_HW = (0.01, 0.04), (40, 32, 28), 5
_CHARGES = {0: {"np": 1.0}, 1: dict.fromkeys(("pp", "np", "nn"), 1 / 3)}
_LARGEST_J_OF_REPULSION = 2.5


def check_three_body(interaction: Interaction) -> None:
    """Refuse a choice of three-body force that this force or this flow does not have."""
    force, three_body, alpha = interaction.force, interaction.three_body, interaction.alpha
    if three_body not in THREE_BODY_CHOICES:
        raise InputError(f"three-body={three_body!r} is unknown. Choose none, induced or full.")
    if three_body == "none":
        return
    if three_body == "full" and not force.three_nucleon:
        raise InputError(
            f"{force.name} has no three-nucleon force in nucjax. Choose three-body=none or "
            "induced, an emn interaction of the order n2lo, n3lo or n4lo, or an sms one of the "
            "order n2lo or n4lo+."
        )
    if alpha > _LARGEST_ALPHA:
        raise InputError(
            f"srg={alpha:g} induces a three-body force too wide for the basis of its flow. "
            f"Give at most {_LARGEST_ALPHA} fm^4, or choose three-body=none."
        )
    if not ThreeBodyForce(interaction).truncation < _LARGEST_TRUNCATION_MEV:
        raise InputError(
            f"The core of {force.name} is too hard for the basis of the three-body flow. "
            "Choose three-body=none, or a softer interaction."
        )


class ThreeBodyForce:
    """The three-body terms of one interaction. They vanish beyond the `largest_j`."""

    def __init__(self, interaction: Interaction) -> None:
        self._interaction, self._parent = interaction, interaction.parent
        self._bare = replace(interaction, alpha=0.0, coulomb=False, modification=Modification())
        self._initial = (
            interaction.force.three_nucleon if interaction.three_body == "full" else None
        )
        self._alpha = interaction.alpha if interaction.three_body != "none" else 0.0
        self._unit = interaction.force.hbar2_over_m
        self.largest_j = max(len(self._parent.quanta) - 0.5, _LARGEST_J_OF_REPULSION)
        self._beside_spectator = cache(self._evolved_pair)

    def __bool__(self) -> bool:
        return bool(self._initial or self._alpha or self._interaction.modification.repulsion)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ThreeBodyForce) and self.content == other.content

    def __hash__(self) -> int:
        return hash(self.content)

    @cached_property
    def content(self) -> str:
        """A fingerprint of all that the force is computed from, but for the size of its space."""
        pairs = [*self._pairs.values()] if self._alpha else []
        return fingerprint(pairs, self._initial, self._alpha, self._unit, self._parent.hw)

    def terms(self, sector: Sector, hw: float, quanta: int) -> list[TripleTerm]:
        """Between the states of `sector` with up to so many `quanta`."""
        terms, changes = [], self._interaction.modification
        if (self._initial or self._alpha) and len(self._parent.quanta) > sector.J:
            terms.append(self._from_parent(sector, hw, quanta))
        if changes.repulsion and sector.T == 0.5 and sector.J <= _LARGEST_J_OF_REPULSION:
            width = changes.repulsion_range * np.sqrt(2) / self._interaction.length(hw)
            terms.append((changes.repulsion * hyperradial.gaussian(sector, quanta, width)).dot)
        return terms

    @property
    def frequencies(self) -> tuple[int, int]:
        """The range of hw in MeV that the parent space serves beyond A = 4."""
        return _LOWEST_HW, _HIGHEST_HW[np.searchsorted(_TRUNCATIONS_MEV, self.truncation)]

    @property
    def truncation(self) -> float:
        """How far the lowest elements of the evolved pair force move in a larger space, in MeV.

        It is infinite for a force that outweighs the kinetic energy, whose flow runs away.
        """
        hw, most = self._parent.hw, max(self._parent.quanta)

        def bare(channel: Channel, quanta: int) -> np.ndarray:
            return averaged_potential(self._bare, channel, {"np": 1.0}, hw, quanta)

        def lowest(channel: Channel, quanta: int) -> float:
            kinetic, basis = np.linalg.eigh(
                oscillator.momentum_squared(*channel.states(quanta)) / 2
            )
            evolved = self._evolve(kinetic, basis.T @ bare(channel, quanta) @ basis, quanta, float)
            return basis[0] @ evolved @ basis[0]

        if not self._alpha:
            return 0.0
        channels = channels_up_to(1)
        if any(np.linalg.norm(bare(each, most), 2) > most * hw for each in channels):
            return np.inf
        return np.max([abs(lowest(each, most) - lowest(each, most + 12)) for each in channels])

    def _from_parent(self, sector: Sector, hw: float, quanta: int) -> TripleTerm:
        """Carry vectors to the parent basis and back."""
        largest = sector.shells(self._parent.quanta[int(sector.J)])[-1]
        K = hyperradial.states(sector, largest).K
        # A change of frequency conserves K, so a small space needs only a corner of the matrix.
        size = np.count_nonzero(quanta >= K)
        ratio = np.sqrt(hw * self._interaction.modification.mass_scale / self._parent.hw)
        there = hyperradial.overlap(sector, largest, quanta, ratio)[_by_harmonic(K)[:size]]
        corner, back = _in_parent(self, sector, largest)[:size, :size], there.T
        return lambda vectors: back @ (corner @ (there @ vectors + 1e-20).astype(np.float32))

    def compute(self, sector: Sector, quanta: int) -> np.ndarray:
        """The force in MeV between the parent's states, in single precision."""
        hw, size = self._parent.hw, len(hyperradial.states(sector, quanta).K)
        initial = np.zeros((size, size), np.float32)
        if self._initial and size:
            initial = _chiral_force(*self._initial, sector, quanta, self._bare.length(hw))
        if not (self._alpha and size):
            return initial
        kinetic, basis = hyperradial.kinetic_eigenbasis(sector, quanta)
        bare, evolved_pairs = self._pair_forces(sector, quanta)
        evolved = self._evolve(kinetic, basis.T @ (bare + initial) @ basis, quanta, np.float32)
        return (basis @ evolved @ basis.T - evolved_pairs).astype(np.float32)

    def _pair_forces(self, sector: Sector, quanta: int) -> np.ndarray:
        """The sum over the three pairs, bare and evolved."""
        states, parentage = expansion(sector, quanta)
        images = np.zeros((2, *parentage.shape), np.float32)
        groups, group = np.unique(states[["s", "j", "t", "lam", "iota"]], return_inverse=True)
        for index, (s, j, t, lam, _) in enumerate(groups.tolist()):
            if (channel := Channel(s, j, t)) in self._pairs:
                (rows,) = np.nonzero(group == index)
                n, l, nu = (states[name][rows] for name in ("n", "l", "nu"))
                rows = rows[np.lexsort((nu, l, 2 * n + l))]
                images[:, rows] = self._beside_spectator(channel, lam, quanta) @ parentage[rows]
        return 3 * np.array([sparse.csr_array(parentage.T) @ each for each in images])

    def _evolved_pair(self, channel: Channel, lam: int, quanta: int) -> np.ndarray:
        """A pair's force, bare and evolved, in the states that a spectator of this `lam` leaves it.

        A pair that kept all the quanta would evolve otherwise than within the three nucleons. The
        difference would be a false three-body force, of several MeV in 16O.
        """
        n, l = channel.states(quanta - lam)
        nodes = np.arange((quanta - lam) // 2 + 1)
        pair, nu = np.nonzero((2 * n + l)[:, None] + 2 * nodes <= quanta - lam)
        of_pair, of_spectator = np.ix_(pair, pair), np.ix_(nu, nu)
        bare = self._pairs[channel][of_pair] * (nu[:, None] == nu)
        kinetic = oscillator.momentum_squared(n, l)[of_pair] * (nu[:, None] == nu)
        third = oscillator.momentum_squared(nodes, np.full(len(nodes), lam))[of_spectator]
        kinetic, basis = np.linalg.eigh((kinetic + third * (pair[:, None] == pair)) / 2)
        evolved = self._evolve(kinetic, basis.T @ bare @ basis, quanta, np.float64)
        return np.array([bare, basis @ evolved @ basis.T], np.float32)

    def _evolve(
        self, kinetic: np.ndarray, potential: np.ndarray, quanta: int, precision: type
    ) -> np.ndarray:
        """`kinetic` is in units of the parent's hw, and the potentials in MeV."""
        scale = self._parent.hw / self._unit
        stations = srg.stations(self._alpha, quanta * scale, _STEPS)
        start = (potential / self._unit).astype(precision, order="C")
        return self._unit * srg.evolve(kinetic * scale, start, stations)

    @cached_property
    def _pairs(self) -> dict[Channel, np.ndarray]:
        """The bare force in the parent's basis, where it does not vanish."""
        hw, quanta = self._parent.hw, max(self._parent.quanta)
        every = {
            channel: averaged_potential(self._bare, channel, _CHARGES[channel.t], hw, quanta)
            for channel in channels_up_to(quanta)
        }
        return {channel: matrix for channel, matrix in every.items() if matrix.any()}


@lru_cache(maxsize=48)
def _in_parent(force: ThreeBodyForce, sector: Sector, quanta: int) -> np.ndarray:
    @on_disk
    def three_body_force(*_key: object) -> np.ndarray:
        order = _by_harmonic(hyperradial.states(sector, quanta).K)
        return force.compute(sector, quanta)[np.ix_(order, order)]

    return three_body_force(force.content, sector, quanta)


def _by_harmonic(K: np.ndarray) -> np.ndarray:
    return np.argsort(K, kind="stable")


@on_disk
def _chiral_force(
    cutoff: float,
    couplings: tuple[float, ...],
    semilocal: bool,
    sector: Sector,
    quanta: int,
    length: float,
) -> np.ndarray:
    return (sms_force if semilocal else emn_force)(cutoff, couplings, sector, quanta, length)
