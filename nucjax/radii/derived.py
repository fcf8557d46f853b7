"""Differences of radii, each with its interval from the joint draws. All are in fm.

`nuclei` and `model` are as in `charge_radius`. For an element, the isotopes whose partners lie
outside the model's range are left out.
"""

from collections.abc import Callable

import numpy as np

from nucjax.estimates import Estimates
from nucjax.nuclide import Nuclide
from nucjax.radii import data
from nucjax.radii.model import in_range
from nucjax.radii.predict import (
    Model,
    Names,
    draw_jointly,
    estimates,
    expand,
    find_radius_model,
    identify,
)

Weights = list[tuple[Nuclide, float]]


def odd_even_staggering(nuclei: Names, model: Model = "default") -> Estimates:
    """The three-point difference ``R(N) - (R(N-1) + R(N+1)) / 2``.

    Normal staggering makes it negative at odd N and positive at even N.
    """
    return _combine(nuclei, model, lambda Z, N: _three_points(Z, N, 1, (-0.5, 1, -0.5)))


def kink(nuclei: Names, model: Model = "default") -> Estimates:
    """The change of slope ``R(N+2) - 2 R(N) + R(N-2)``, as at a closed neutron shell."""
    return _combine(nuclei, model, lambda Z, N: _three_points(Z, N, 2, (1, -2, 1)))


def mirror_difference(nuclei: Names, model: Model = "default") -> Estimates:
    """``R(Z, N) - R(N, Z)``: the radius of each nucleus less that of its mirror."""
    return _combine(nuclei, model, lambda Z, N: [(Nuclide(Z, N), 1), (Nuclide(N, Z), -1)])


def _three_points(Z: int, N: int, step: int, weights: tuple[float, float, float]) -> Weights:
    return [(Nuclide(Z, N + k * step), w) for k, w in zip((-1, 0, 1), weights, strict=True)]


def _combine(nuclei: Names, model: Model, terms: Callable[[int, int], Weights]) -> Estimates:
    fitted = find_radius_model(model)
    asked = expand(nuclei, fitted)

    def reachable(nuclide: Nuclide) -> bool:
        return all(in_range(partner, fitted.lowest_z) for partner, _ in terms(*nuclide))

    if isinstance(nuclei, str) and nuclei.strip().isalpha():
        asked = list(filter(reachable, asked)) or asked
    used = [partner for nuclide in asked for partner, _ in terms(*nuclide)]
    weights = np.array([[weight for _, weight in terms(*nuclide)] for nuclide in asked])
    radii = draw_jointly(fitted, used).radii.reshape(*weights.shape, -1)
    measured = data.rows_at(data.measured(), np.array(used))["radius"].to_numpy()
    totals = np.sum(weights * measured.reshape(weights.shape), axis=1)
    rows = [identify(n) | {"measured": total} for n, total in zip(asked, totals, strict=True)]
    return estimates(fitted, rows, np.einsum("rt,rtd->rd", weights, radii), "fm", used)
