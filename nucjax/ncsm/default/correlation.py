"""Order the draws of a Hamiltonian's states so that their errors move together.

Two states that converge alike are mispredicted alike. On held-out families their correlation falls
as peak * exp(-distance / reach), where the distance is between the logarithms of their error bars.
"""

from zlib import crc32

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from nucjax.ncsm.default.views import Kind, View
from nucjax.table import HAMILTONIAN

_DRAWS, _FEWEST_PAIRS = 6000, 30
_SHARED = [*HAMILTONIAN, "observable"]
_UNCORRELATED = np.array([0.0, 1.0])


def log_bar(kind: Kind, view: View, centre: np.ndarray, width: np.ndarray) -> np.ndarray:
    bar = abs(kind.limit(view, centre + width) - kind.limit(view, centre - width))
    return np.log(np.maximum(bar, 1e-12))


def fit(held_out: pd.DataFrame) -> np.ndarray:
    """The peak and reach, from the columns `log_bar` and `deviate`: errors as normal variables."""
    is_ground = held_out["state"] == "gs"
    pairs = held_out[is_ground].merge(held_out[~is_ground], on=[*_SHARED, "nmax"])
    if len(pairs) < _FEWEST_PAIRS:
        return _UNCORRELATED
    distance = abs(pairs["log_bar_x"] - pairs["log_bar_y"])
    # Matching the variance of the difference is what an excitation energy's bar needs.
    seen = 1 - (pairs["deviate_x"] - pairs["deviate_y"]) ** 2 / 2
    found = least_squares(
        lambda x: x[0] * np.exp(-distance / x[1]) - seen, [0.5, 1], bounds=([0, 0.01], [0.99, 100])
    )
    return found.x.round(3)


def levels_of(labels: dict[str, str], log_bar: np.ndarray, peak: float, reach: float) -> np.ndarray:
    """For each `log_bar`, evenly spaced levels in (0, 1), in the order of one state's draws."""
    shared = _generator(*(labels[name] for name in _SHARED))
    # A random wave for each draw. Cauchy wave numbers make the correlation fall exponentially.
    phase = shared.standard_cauchy(_DRAWS) * np.expand_dims(log_bar, -1) / reach
    even, odd = shared.standard_normal((2, _DRAWS))
    wave = even * np.cos(phase) + odd * np.sin(phase)
    own = _generator(*labels.values()).standard_normal(_DRAWS)
    order = np.sqrt(peak) * wave + np.sqrt(1 - peak) * own
    return (order.argsort().argsort() + 0.5) / _DRAWS


def _generator(*names: str) -> np.random.Generator:
    return np.random.default_rng([crc32(name.encode()) for name in names])
