"""A two-body force between the oscillator states of a pair."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import Mesh, gauss_legendre
from nucjax.solver.constants import HBARC, PAIR_MASS
from nucjax.solver.forces import LocalForce, MomentumForce, srg
from nucjax.solver.forces.interaction import Interaction

# The flow leaves the potential in higher waves, which the centrifugal barrier hides, as it is.
_LARGEST_EVOLVED_L = 8
_DISTANCES = gauss_legendre(400, 0, 22)  # in oscillator lengths


def pair_potential(
    interaction: Interaction, channel: Channel, charge: str, hw: float, quanta: int
) -> np.ndarray:
    """V in MeV between `channel.states(quanta)` of a pp, np or nn pair, with Coulomb for pp."""
    return averaged_potential(interaction, channel, {charge: 1.0}, hw, quanta)


def averaged_potential(
    interaction: Interaction, channel: Channel, charges: dict[str, float], hw: float, quanta: int
) -> np.ndarray:
    """V in MeV between `channel.states(quanta)`, averaged over pp, np and nn with `charges`."""
    force, length = interaction.force, interaction.length(hw)
    n, l = channel.states(quanta)
    # The momentum mesh must resolve the most extended state. Rounding up lets spaces share a mesh.
    reach_fm = 30 * np.ceil((length * np.sqrt(2 * quanta + 3) + 20) / 30)

    potential = np.zeros((len(n), len(n)))
    if not isinstance(force, LocalForce):
        if channel.j <= force.largest_j:
            mesh = _momentum_mesh(force.largest_momentum, reach_fm)
            alpha, size = interaction.alpha, len(mesh.points)
            each = [channel_on_mesh(force, channel, charge, alpha, size) for charge in charges]
            on_mesh = np.tensordot(list(charges.values()), each, axes=1)
            functions = _functions_on_mesh(n, l, mesh, length)
            overlap = np.hstack([functions * (l == wave)[:, None] for wave in channel.waves])
            potential = overlap @ on_mesh @ overlap.T
    else:
        for wave in np.unique(l):
            rows = l == wave
            potential[np.ix_(rows, rows)] = _local_wave(
                force, interaction.alpha, n[rows], int(wave), channel.s, length, reach_fm
            )
    changes = interaction.modification
    potential *= changes.scale_t1 if channel.t else changes.scale_t0
    if interaction.coulomb and "pp" in charges:
        strength = charges["pp"] * changes.coulomb_scale * force.e_squared
        potential += strength / length * _inverse_distance(channel, quanta)
    return potential


def _local_wave(
    force: LocalForce, alpha: float, n: np.ndarray, wave: int, s: int, length: float, reach: float
) -> np.ndarray:
    if not alpha or wave > _LARGEST_EVOLVED_L:
        return _by_quadrature(lambda r: force.potential(r, wave, s), len(n), wave, length)
    mesh = _momentum_mesh(force.largest_momentum(wave), reach)
    overlap = _functions_on_mesh(n, np.full_like(n, wave), mesh, length)
    return overlap @ local_on_mesh(force, wave, s, alpha, len(mesh.points)) @ overlap.T


@lru_cache(maxsize=512)
def channel_on_mesh(
    force: MomentumForce, channel: Channel, charge: str, alpha: float, size: int
) -> np.ndarray:
    """The evolved potential in MeV between the normalised states of a momentum mesh."""
    mesh = gauss_legendre(size, 0, force.largest_momentum)
    potential = force.in_momentum(channel, charge, mesh.points)
    return srg.evolve_on_mesh(potential, mesh, HBARC**2 / PAIR_MASS[charge], alpha)


@lru_cache(maxsize=64)
def local_on_mesh(force: LocalForce, l: int, s: int, alpha: float, size: int) -> np.ndarray:
    """The evolved potential in MeV between the normalised states of a momentum mesh."""
    mesh = gauss_legendre(size, 0, force.largest_momentum(l))
    return srg.evolve_on_mesh(force.in_momentum(l, s, mesh.points), mesh, force.hbar2_over_m, alpha)


def _momentum_mesh(largest_momentum: float, reach_fm: float) -> Mesh:
    return gauss_legendre(max(100, int(largest_momentum * reach_fm / 4)), 0, largest_momentum)


def _functions_on_mesh(n: np.ndarray, l: np.ndarray, mesh: Mesh, length: float) -> np.ndarray:
    return oscillator.radial_in_momentum(n, l, mesh.points, length) * mesh.radial_measure


@lru_cache(maxsize=512)
def _inverse_distance(channel: Channel, quanta: int) -> np.ndarray:
    _, l = channel.states(quanta)
    result = np.zeros((len(l), len(l)))
    for wave in np.unique(l).tolist():
        rows = l == wave
        result[np.ix_(rows, rows)] = _by_quadrature(np.reciprocal, rows.sum(), wave, 1.0)
    return result


def _by_quadrature(
    potential: Callable[[np.ndarray], np.ndarray], count: int, l: int, length: float
) -> np.ndarray:
    """A local potential between the lowest `count` states of one wave."""
    functions = _functions_of_distance(count, l)
    return (functions * potential(_DISTANCES.points * length)) @ functions.T


@lru_cache(maxsize=512)
def _functions_of_distance(count: int, l: int) -> np.ndarray:
    functions = oscillator.radial(np.arange(count), np.full(count, l), _DISTANCES.points, 1.0)
    return functions * _DISTANCES.radial_measure
