"""Order the draws of one force's results so that their errors move together.

Two series that converge alike are mispredicted alike, whatever their nucleus or state. So an error
is a random function of a few traits of the window, with the Matern correlation

    peak * matern(distance between the traits / reach).
"""

from functools import lru_cache
from zlib import crc32

import numpy as np
import pandas as pd
import scipy  # loads a submodule on first use

from nucjax.ncsm.default.windows import P_SHELL, REALMS
from nucjax.table import ARROW, RADII

TRAITS = ("log_bar", "centre", "log_hw", "last_step", "earlier_step")
# The waves' degrees of freedom. With 3, the error of a difference grows as the distance does.
SMOOTHNESS = 3
_DRAWS, _FEWEST_PAIRS = 6000, 30
_UNCORRELATED = np.array([0.0, 1.0])
_LEVEL, _DEVIATE, _UNLIKE_ERRORS = 0.95, 1.96, 1.8


def traits_of(bar: np.ndarray, centre: np.ndarray, hw: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(windows, TRAITS), from the estimate, the anchor and the inputs for its steps."""
    paces = 4 * (steps[:, -1] - steps[:, -2]), 2 * steps[:, -3]
    return np.column_stack([np.log(np.maximum(abs(bar), 1e-12)), centre, 2 * np.log(hw), *paces])


def is_valid(fitted: np.ndarray) -> bool:
    """Whether it has a peak and a reach for each realm."""
    peak, reach = np.reshape(fitted, (len(REALMS), 2)).T
    return bool(np.all((peak >= 0) & (peak <= 1) & (reach > 0)))


def fit(held_out: pd.DataFrame) -> np.ndarray:
    """The peak and reach, from the `TRAITS` and the column `deviate`: errors as normal variables.

    The column `hamiltonian` tells which share a force. The fit is to the 95th percentile of the
    differences, which the bar of a difference needs.
    """
    cases = held_out.assign(row=np.arange(len(held_out)))
    pairs = cases.merge(cases, on=["hamiltonian", "nmax"]).query("row_x < row_y")
    # Estimated limits of unlike depth differ by their own errors, rather than by the networks'.
    errors = pairs[["limit_error_x", "limit_error_y"]]
    unlike = errors.max(axis=1) > _UNLIKE_ERRORS * errors.min(axis=1)
    pairs = pairs[~(unlike & (pairs["realm_x"] == P_SHELL))]
    distance = np.sqrt(sum((pairs[f"{x}_x"] - pairs[f"{x}_y"]) ** 2 for x in TRAITS)).to_numpy()
    # Without Coulomb some series are equal, and say nothing.
    apart = abs(pairs["deviate_x"] - pairs["deviate_y"]).to_numpy()[distance > 0]
    if len(apart) < _FEWEST_PAIRS:
        return _UNCORRELATED

    def pinball(logs: np.ndarray) -> float:
        loss, reach = np.exp(logs)
        scaled = np.sqrt(SMOOTHNESS) * distance[distance > 0] / reach
        bar = _DEVIATE * np.sqrt(2 - 2 * (1 - loss) * (1 + scaled) * np.exp(-scaled))
        miss = np.log(np.maximum(apart, 1e-6) / bar)
        return float(np.mean(np.maximum(_LEVEL * miss, (_LEVEL - 1) * miss)))

    found = scipy.optimize.minimize(
        pinball, [-4, 0], method="Nelder-Mead", bounds=[(-9, 0), (-4, 1.6)]
    )
    loss, reach = np.exp(found.x)
    return np.array([1 - loss, reach]).round(4)


def levels_of(
    labels: dict[str, str], traits: np.ndarray, smoothness: int, fitted: np.ndarray
) -> np.ndarray:
    """For each row of `traits`, evenly spaced levels in (0, 1), in the order of its draws."""
    group = {"energy": "energy", **dict.fromkeys(RADII, "radius")}.get(
        labels["observable"], "moment"
    )
    peak, reach = fitted
    numbers, spread, (even, odd) = _waves(
        labels["interaction"], group, traits.shape[-1], smoothness
    )
    phase = traits @ numbers / spread / reach
    wave = even * np.cos(phase) + odd * np.sin(phase)
    # Both directions of a transition get the same draws.
    ends = ARROW.join(sorted(labels["state"].split(ARROW)))
    own = _generator(*(labels | {"state": ends}).values()).standard_normal(_DRAWS)
    order = np.sqrt(peak) * wave + np.sqrt(1 - peak) * own
    levels = np.empty_like(order)
    np.put_along_axis(levels, order.argsort(), (np.arange(_DRAWS) + 0.5) / _DRAWS, axis=-1)
    return levels


@lru_cache(8)
def _waves(interaction: str, group: str, traits: int, smoothness: int) -> tuple[np.ndarray, ...]:
    """A random wave for each draw. Wave numbers from Student's t give Matern's correlation."""
    shared = _generator(interaction, group)
    numbers = shared.standard_normal((traits, _DRAWS))
    spread = np.sqrt(shared.chisquare(smoothness, _DRAWS) / smoothness)
    return numbers, spread, shared.standard_normal((2, _DRAWS))


def _generator(*names: str) -> np.random.Generator:
    return np.random.default_rng([crc32(name.encode()) for name in names])
