"""The infrared extrapolation, with the NCSM's length of Wendt et al., Phys. Rev. C 91, 061301."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import constants
from scipy.linalg import eigvalsh_tridiagonal
from scipy.optimize import brentq, minimize_scalar
from scipy.special import jv

from nucjax.errors import InputError
from nucjax.ncsm.classical.bars import below_bound
from nucjax.ncsm.method import Answer, usable_nmax
from nucjax.ncsm.series import Series, variational_minimum
from nucjax.nuclide import FILLING, Nuclide

_LENGTH, _FEWEST_POINTS = 3, 4
_HBARC = constants.value("reduced Planck constant times c in MeV fm")
_NUCLEON_MASS = np.mean(
    [constants.value(f"{kind} mass energy equivalent in MeV") for kind in ("proton", "neutron")]
)
_MOMENTA_PER_FM = np.geomspace(0.02, 5, 200)


class _Fit(NamedTuple):
    """`error` is the standard error, and `propagated` what the energies' own errors add."""

    limit: float
    error: float
    propagated: float


class Infrared:
    name = "infrared"
    observables: tuple[str, ...] = ("energy",)

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        return "the larger of the change from the previous Nmax and the fit's standard error"

    def __call__(self, series: Series) -> list[Answer]:
        nuclide = series.nuclide(self.name)
        if nuclide.A < 2 or max(nuclide) > len(FILLING):
            raise InputError(
                f"{series.name}: infrared needs two nucleons or more, and at most {len(FILLING)} "
                "protons or neutrons. Use another model."
            )
        points, answers, limits = _above_the_minimum(series, nuclide), [], {}
        rounding = np.nanmax(series.last_digit) / 2
        for nmax in usable_nmax(series, self.name, _LENGTH, 0):
            used = points[points["nmax"].between(nmax - 2 * _LENGTH + 2, nmax)]
            if len(used) < _FEWEST_POINTS or nmax not in used["nmax"].to_numpy():
                doubt = (
                    f"the fit needs {_FEWEST_POINTS} energies at frequencies above the lowest "
                    f"energy, one of them at Nmax {nmax}; add higher frequencies"
                )
                answers.append(Answer(nmax, None, doubts=(doubt,)))
            elif fit := _fit(used):
                limits[nmax] = fit.limit
                # With nothing to compare, the whole correction is in doubt.
                change = abs(limits.get(nmax - 2, used["energy"].min()) - fit.limit)
                bar = np.hypot(max(change, fit.error, rounding), fit.propagated)
                frequencies = tuple(np.unique(used["hw"]))
                answers.append(below_bound(series, nmax, fit.limit, bar, frequencies))
            else:
                doubt = "the energies do not fall exponentially with the infrared length"
                answers.append(Answer(nmax, None, doubts=(doubt,)))
        return answers


def infrared_length(nuclide: Nuclide, nmax: int, hw: float) -> float:
    """L in fm: the radius of the hyperspherical box with the model space's lowest momentum."""
    # Odd Nmax has the other parity, and so one more unit of angular momentum.
    K = nuclide.summed_l + nmax % 2
    oscillator_length = _HBARC / np.sqrt(_NUCLEON_MASS * hw)
    return float(oscillator_length * _box_size(K + 3 * (nuclide.A - 1) / 2, nmax // 2))


@cache
def _box_size(order: float, nodes: int) -> float:
    """X / sqrt(T), where `order` is K + D/2."""
    n = np.arange(nodes + 1)
    kinetic = eigvalsh_tridiagonal(2 * n + order, np.sqrt((n + 1) * (n + order))[:-1])[0]
    # The first zero of a Bessel function lies above its order, and the next more than 3 further.
    above = order
    while jv(order - 1, above) > 0:
        above += 1
    return float(brentq(lambda x: jv(order - 1, x), above - 1, above) / np.sqrt(kinetic))


def _above_the_minimum(series: Series, nuclide: Nuclide) -> pd.DataFrame:
    """The points that are converged in the ultraviolet."""
    errors = pd.DataFrame(series.errors, series.grid.index, series.grid.columns)
    points = [
        (nmax, hw, infrared_length(nuclide, nmax, hw), energy, errors.at[nmax, hw])
        for nmax, row in series.grid.iterrows()
        for hw, energy in row[row.index > variational_minimum(row)].dropna().items()
    ]
    return pd.DataFrame(points, columns=["nmax", "hw", "length", "energy", "error"])


def _fit(points: pd.DataFrame) -> _Fit | None:
    """Least squares for ``E = E_inf + a exp(-2 k L)``, which is linear at each k."""
    energies, beyond = (points[x].to_numpy() - points[x].min() for x in ("energy", "length"))
    errors = points["error"].to_numpy()
    if not energies.any():
        return _Fit(points["energy"].min(), 0, errors.max())
    # The formula's own error grows with a point's distance from the limit.
    weights = 1 / (energies + energies[energies > 0].min() + errors)
    energies = weights * energies

    def basis(k: float) -> np.ndarray:
        return np.column_stack([weights, weights * np.exp(-2 * k * beyond)])

    def misfit(k: float) -> float:
        return float(np.sum((basis(k) @ np.linalg.lstsq(basis(k), energies)[0] - energies) ** 2))

    best = int(np.argmin([misfit(k) for k in _MOMENTA_PER_FM]))
    if best in (0, len(_MOMENTA_PER_FM) - 1):
        return None
    around = _MOMENTA_PER_FM[[best - 1, best + 1]]
    k = minimize_scalar(misfit, bounds=around, options={"xatol": 1e-10}).x
    limit, amplitude = np.linalg.lstsq(basis(k), energies)[0]
    if amplitude <= 0:
        return None
    slopes = np.column_stack([basis(k), beyond * basis(k)[:, 1]])
    influence = np.linalg.pinv(slopes)[0]
    variance = misfit(k) / (len(energies) - 3) * np.sum(influence**2)
    propagated = float(np.linalg.norm(influence * weights * errors))
    return _Fit(points["energy"].min() + limit, np.sqrt(variance), propagated)
