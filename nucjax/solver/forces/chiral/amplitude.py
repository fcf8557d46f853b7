"""The amplitude of a pion exchange, and its partial waves. Momenta are in MeV."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import eval_legendre

from nucjax.solver.basis.channel import Channel
from nucjax.solver.basis.quadrature import gauss_legendre
from nucjax.solver.constants import HBARC

# A term is named V (without tau1.tau2) or W (with it), then C, S, T or LS for central, spin-spin,
# tensor or spin-orbit.
Terms = dict[str, np.ndarray]

TO_MEV_FM3 = (HBARC / (2 * np.pi)) ** 3  # from an amplitude in MeV^-2
ANGLES = gauss_legendre(96, -1, 1)


class Amplitude(NamedTuple):
    """The factors of 1, s1.s2, (s1.q)(s2.q) and -i S.(p' x p), as functions of the transfer q."""

    central: np.ndarray
    spin: np.ndarray
    tensor: np.ndarray
    spin_orbit: np.ndarray


def momentum_transfer(p: np.ndarray) -> np.ndarray:
    """|p' - p| as an array (pair, angle). It is symmetric, so the pairs are those with p' <= p."""
    bra, ket = p[np.array(np.triu_indices(len(p))), None]
    return np.sqrt(bra**2 + ket**2 - 2 * bra * ket * ANGLES.points)


def interpolated(
    exchange: Callable[[np.ndarray], list[Terms]], isospin: int, q: np.ndarray
) -> Amplitude:
    """The sum of the parts of `exchange`, which are smooth in q but dear at a million points."""
    knots = np.linspace(1e-2, q.max(), 2000)
    kinds, factors = ("C", "S", "T", "LS"), {"V": 1, "W": 4 * isospin - 3}
    total = np.zeros((len(kinds), len(knots)))
    for terms in exchange(knots):
        for name, term in terms.items():
            total[kinds.index(name[1:])] += factors[name[0]] * term
    return Amplitude(*np.ascontiguousarray(CubicSpline(knots, total, axis=1)(q)))


def project(amplitude: Amplitude, channel: Channel, p: np.ndarray) -> np.ndarray:
    """<l' p'|U|l p> from an amplitude on `momentum_transfer(p)`, with one block for each wave."""
    central, spin, tensor, spin_orbit = amplitude
    J, size = channel.j, 2 * channel.j + 1
    bra, ket = p[:, None], p[None, :]
    squares, product = bra**2 + ket**2, bra * ket
    (rows, columns), pair = np.triu_indices(len(p)), np.empty(squares.shape, int)
    pair[rows, columns] = pair[columns, rows] = np.arange(len(rows))

    def moment(term: np.ndarray, l: int, power: int = 0) -> np.ndarray:
        """2 pi times the integral of term z^power P_l(z) over the cosine z."""
        legendre = (l >= 0) * eval_legendre(max(l, 0), ANGLES.points)
        return (term @ (2 * np.pi * ANGLES.weights * ANGLES.points**power * legendre))[pair]

    if channel.s == 0:
        tensor_part = squares * moment(tensor, J) - 2 * product * moment(tensor, J, 1)
        return moment(central, J) - 3 * moment(spin, J) - tensor_part

    below, same, above = (moment(tensor, l) for l in (J - 1, J, J + 1))
    if channel.waves == (J,):
        orbit = moment(spin_orbit, J + 1) - moment(spin_orbit, J - 1)
        mixed = orbit - 2 * (J * above + (J + 1) * below)
        return moment(central, J) + moment(spin, J) + squares * same + product * mixed / size

    def diagonal(l: int) -> np.ndarray:
        tensor_part = (J - l) * (squares * moment(tensor, l) - 2 * product * same) / size
        orbit = product * (moment(spin_orbit, l, 1) - moment(spin_orbit, J))
        return moment(central, l) + moment(spin, l) + tensor_part + orbit

    if J == 0:
        return diagonal(1)
    mixing = -2 * np.sqrt(J * (J + 1)) * (bra**2 * below + ket**2 * above - 2 * product * same)
    return np.block([[diagonal(J - 1), mixing.T / size], [mixing / size, diagonal(J + 1)]])
