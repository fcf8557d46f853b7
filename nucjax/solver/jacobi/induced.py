"""The three-body force after the SRG flow, in the oscillator basis of one parent frequency."""

import numpy as np
from scipy.integrate import solve_ivp

from nucjax.errors import InputError
from nucjax.solver.basis import oscillator
from nucjax.solver.basis.channel import Channel
from nucjax.solver.cache import on_disk
from nucjax.solver.forces import Force, srg
from nucjax.solver.forces.interaction import THREE_BODY_CHOICES, Interaction
from nucjax.solver.forces.pair import averaged_potential
from nucjax.solver.jacobi import hyperradial
from nucjax.solver.jacobi.chiral_3n import chiral_terms
from nucjax.solver.jacobi.nuclei import GroundState
from nucjax.solver.jacobi.space import Space
from nucjax.solver.jacobi.three_body_basis import Sector

# A flow starts from the last of these that it passes, so the usual alphas share their work.
_STATIONS = (0.0, 0.02, 0.04, 0.08)
_LARGEST_ALPHA = 0.16


def check_three_body(three_body: str, force: Force, alpha: float) -> None:
    """Refuse a choice of three-body force that this force or this flow does not have."""
    if three_body not in THREE_BODY_CHOICES:
        raise InputError(f"three-body={three_body!r} is unknown. Choose none, induced or full.")
    if three_body == "none":
        return
    if three_body == "full" and not force.three_nucleon:
        raise InputError(
            f"{force.name} has no three-nucleon force in nucjax. Choose three-body=none or "
            "induced, or an emn interaction of the order n2lo, n3lo or n4lo."
        )
    if force.hard_core:
        raise InputError(
            f"The core of {force.name} is too hard for the basis of the three-body flow. "
            "Choose three-body=none, or a softer interaction, such as sms with the cutoff 450."
        )
    if alpha > _LARGEST_ALPHA:
        raise InputError(
            f"srg={alpha:g} induces a three-body force too wide for the basis of its flow. "
            f"Give at most {_LARGEST_ALPHA} fm^4, or choose three-body=none."
        )


def parent_force(
    force: Force, three_body: str, alpha: float, nucleus: GroundState, sector: Sector
) -> np.ndarray:
    """W in MeV between the states of `sector` in `nucleus.parent`, in single precision.

    It is the evolved three-body Hamiltonian, less the kinetic energy and the evolved pair forces.
    """
    parent = nucleus.parent
    quanta = parent.quanta_in(sector)
    if alpha:
        return _evolved_force(force, three_body, alpha, nucleus.charges, sector, quanta, parent.hw)
    return _initial_force(force, three_body, sector, quanta, parent.hw)


def _initial_force(
    force: Force, three_body: str, sector: Sector, quanta: int, hw: float
) -> np.ndarray:
    if three_body != "full" or not force.three_nucleon:
        return np.zeros((len(hyperradial.states(sector, quanta).n),) * 2, np.float32)
    length = Interaction(force, 0.0, coulomb=False).length(hw)
    cutoff, couplings = force.three_nucleon
    terms = chiral_terms(cutoff, sector, quanta, length)
    return np.tensordot(np.array(couplings, np.float32), terms, axes=1)


@on_disk
def _evolved_force(
    force: Force,
    three_body: str,
    alpha: float,
    charges: dict[str, float],
    sector: Sector,
    quanta: int,
    hw: float,
) -> np.ndarray:
    start = max(station for station in _STATIONS if station < alpha)
    if start:
        initial = _evolved_force(force, three_body, start, charges, sector, quanta, hw)
    else:
        initial = _initial_force(force, three_body, sector, quanta, hw)
    space = Space(3, sector.J, sector.T, quanta)

    def pair_forces(alpha: float) -> np.ndarray:
        each = {
            c: _evolved_pair(force, alpha, c, charges if c.t else {"np": 1.0}, quanta, hw)[None]
            for c in space.channels
        }
        return 3 * space.apply(each, np.eye(len(space)))

    unit = force.hbar2_over_m
    kinetic, basis = hyperradial.kinetic_eigenbasis(sector, quanta)
    potential = basis.T @ (pair_forces(start) + initial) @ basis
    evolved = unit * _flow(kinetic * hw / unit, potential / unit, alpha - start)
    return (basis @ evolved @ basis.T - pair_forces(alpha)).astype(np.float32)


def _evolved_pair(
    force: Force, alpha: float, channel: Channel, charges: dict[str, float], quanta: int, hw: float
) -> np.ndarray:
    """The pair force evolved in the truncated basis, so that its truncation error cancels in W."""
    potential = averaged_potential(
        Interaction(force, 0.0, coulomb=False), channel, charges, hw, quanta
    )
    if not alpha or not potential.any():
        return potential
    unit = force.hbar2_over_m
    kinetic, basis = np.linalg.eigh(oscillator.momentum_squared(*channel.states(quanta)) * hw / 2)
    evolved = unit * srg.evolve(kinetic / unit, basis.T @ potential @ basis / unit, alpha)
    return basis @ evolved @ basis.T


def _flow(kinetic: np.ndarray, potential: np.ndarray, alpha: float) -> np.ndarray:
    """The flow of `srg.evolve`. A truncated basis is not stiff, so adaptive steps are fewer."""
    gap = kinetic[:, None] - kinetic
    rate = gap**2

    def slope(_: float, flat: np.ndarray) -> np.ndarray:
        v = flat.reshape(gap.shape)
        # Single precision doubles the speed. The offset keeps slow subnormal numbers out.
        product = (gap * v + 1e-15).astype(np.float32) @ (v + 1e-15).astype(np.float32)
        return (product + product.T - rate * v).ravel()

    flow = solve_ivp(slope, (0, alpha), potential.ravel(), t_eval=[alpha], rtol=1e-5, atol=1e-7)
    return flow.y.reshape(gap.shape)
