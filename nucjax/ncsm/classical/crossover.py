"""The radius where the curves of two successive Nmax cross, as a function of the frequency."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from nucjax.ncsm.classical.bars import propagated
from nucjax.ncsm.method import Answer, usable_nmax
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import normal_draws
from nucjax.table import RADII

_LENGTH, _POINTS = 2, 400


class Crossover:
    name = "crossover"
    observables: tuple[str, ...] = RADII

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        return "the change from the previous Nmax, a rule of thumb that is often too small"

    def __call__(self, series: Series) -> list[Answer]:
        answers, estimates = [], {}
        for nmax in usable_nmax(series, self.name, _LENGTH, 0):
            window = series.window(nmax, _LENGTH)
            if obstacle := _obstacle(window):
                answers.append(Answer(nmax, None, doubts=(obstacle,)))
                continue
            radii, x = window.to_numpy(), np.log(window.columns.to_numpy(float))
            (value,), (crossing,) = _crossings(x, radii[None])
            right = int(np.clip(x.searchsorted(crossing), 1, len(x) - 1))
            around, estimates[nmax] = [right - 1, right], value
            # With nothing to compare, the radius can be any at the frequencies on either side.
            bar = abs(estimates.get(nmax - 2, radii[:, around]) - value).max()
            moved = propagated(partial(_radii, x), radii, series.window_errors(nmax, _LENGTH))
            least = series.noise(nmax, _LENGTH)[around].max() / 2
            draws = normal_draws(value, max(np.hypot(bar, moved), least))
            answers.append(Answer(nmax, draws, tuple(window.columns[around])))
        return answers


def _obstacle(window: pd.DataFrame) -> str | None:
    sizes = "Nmax {} and {}".format(*window.index)
    if window.shape[1] < 2:
        return f"a crossing needs two frequencies with both {sizes}; add frequencies"
    steps = np.diff(window, axis=0)
    if steps.min() <= 0 <= steps.max():
        return None
    trend, side = ("grows", "lower") if steps.min() > 0 else ("falls", "higher")
    return (
        f"the curves of {sizes} do not cross: the radius {trend} at every hw from "
        f"{window.columns[0]:g} to {window.columns[-1]:g}; add {side} frequencies"
    )


def _crossings(x: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The radius and log hw of each copy's crossing, for `radii` (copies, 2, frequencies).

    Of several, it is the one where the radius depends least on the frequency. NaN without any.
    """
    fine = np.union1d(np.linspace(x[0], x[-1], _POINTS).round(9), x.round(9))
    before, last = CubicSpline(x.round(9), radii, axis=2)(fine).transpose(1, 0, 2)
    steps = (last - before).round(12)
    crosses = steps[:, :-1] * steps[:, 1:] <= 0
    left = np.where(crosses, abs(np.diff(last) / np.diff(fine)), np.inf).argmin(axis=1)
    copies = np.arange(len(radii))
    first, second = steps[copies, left], steps[copies, left + 1]
    share = first / np.where(first == second, 1, first - second)
    share[~crosses.any(axis=1)] = np.nan
    return (
        last[copies, left] + share * np.diff(last)[copies, left],
        fine[left] + share * np.diff(fine)[left],
    )


def _radii(x: np.ndarray, radii: np.ndarray) -> np.ndarray:
    return _crossings(x, radii)[0]
