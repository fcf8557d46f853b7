"""Order the draws of one force's results so that their errors move together.

Two series that converge alike are mispredicted alike, whatever their nucleus or state. So an error
is a random function of a few traits of the window, with the Matern correlation

    peak * matern(distance between the traits / reach).
"""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
import pandas as pd
import scipy  # loads a submodule on first use

from nucjax.ncsm.default.kinds import Kind
from nucjax.ncsm.default.network import Prediction
from nucjax.ncsm.default.views import ANCHOR, SLOT_INPUTS, View
from nucjax.ncsm.default.windows import LENGTH, P_SHELL

TRAITS = ("log_bar", "centre", "log_hw", "last_step", "earlier_step")
# The waves' degrees of freedom. With 3, the error of a difference grows as the distance does.
SMOOTHNESS = 3
_DRAWS, _FEWEST_PAIRS = 6000, 30
_UNCORRELATED = np.array([0.0, 1.0])
_LEVEL, _DEVIATE, _UNLIKE_ERRORS = 0.95, 1.96, 1.8


def traits_of(kind: Kind, view: View, found: Prediction, names: Sequence[str]) -> np.ndarray:
    """(windows, names)."""
    low, high = (kind.limit(view, found.centre + side * found.width) for side in (-1, 1))
    steps = view.shape[:, ANCHOR * SLOT_INPUTS :][:, LENGTH - 2 : LENGTH + 1]
    traits = {
        "last_step": 4 * (steps[:, 2] - steps[:, 1]),
        "earlier_step": 2 * steps[:, 0],
        "log_bar": np.log(np.maximum(abs(high - low), 1e-12)),
        "centre": found.centre,
        "log_hw": 2 * np.log(view.hw[:, ANCHOR]),
    }
    return np.column_stack([traits[name] for name in names])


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
    labels: dict[str, str], kind: Kind, traits: np.ndarray, smoothness: int, fitted: np.ndarray
) -> np.ndarray:
    """For each row of `traits`, evenly spaced levels in (0, 1), in the order of its draws."""
    (peak, reach), shared = fitted, _generator(labels["interaction"], kind.name)
    # A random wave for each draw. Wave numbers from Student's t give Matern's correlation.
    numbers = shared.standard_normal((traits.shape[-1], _DRAWS))
    phase = traits @ numbers / np.sqrt(shared.chisquare(smoothness, _DRAWS) / smoothness) / reach
    even, odd = shared.standard_normal((2, _DRAWS))
    wave = even * np.cos(phase) + odd * np.sin(phase)
    own = _generator(*labels.values()).standard_normal(_DRAWS)
    order = np.sqrt(peak) * wave + np.sqrt(1 - peak) * own
    return (order.argsort().argsort() + 0.5) / _DRAWS


def _generator(*names: str) -> np.random.Generator:
    return np.random.default_rng([crc32(name.encode()) for name in names])
