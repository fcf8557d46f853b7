"""The exponential extrapolation: "B" of Maris, Vary and Shirokov, Phys. Rev. C 79, 014308."""

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.classical.bars import below_bound, draws_below, propagated
from nucjax.ncsm.method import Answer, TargetRun, Targets, usable_nmax
from nucjax.ncsm.series import Series, variational_minimum

_LENGTH = 3
# Frequencies up to this factor above the minimum count as just above it. So does the next one.
_JUST_ABOVE = 1.3
# The frequencies of a forecast, relative to the best, and those that it keeps of a fine grid.
_LOWEST, _HIGHEST, _MOST_FREQUENCIES = 0.6, 2.0, 12
_SPACED = np.exp(0.2 * np.arange(-2, 4))


class Exponential:
    name = "exponential"
    observables: tuple[str, ...] = ("energy",)

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        return "the larger of the change from the previous Nmax and the spread over frequencies"

    def __call__(self, series: Series) -> list[Answer]:
        answers, estimates = [], {}
        windows = {n: series.window(n, _LENGTH) for n in usable_nmax(series, self.name, _LENGTH, 0)}
        if all(window.empty for window in windows.values()):
            raise InputError(
                f"{series.name} has no frequency with three consecutive Nmax. "
                "Supply them at one frequency or more."
            )
        for nmax, window in windows.items():
            if window.empty:
                doubt = f"no frequency has all of Nmax {nmax - 4} to {nmax}"
                answers.append(Answer(nmax, None, doubts=(doubt,)))
                continue
            limits, energies = three_point_limits(window), window.iloc[-1]
            corrections = (energies - limits)[_candidates(energies)].dropna()
            if corrections.empty:
                doubt = "near the best frequency the steps between Nmax do not shrink"
                doubt += ", or their errors hide it" if series.errors.any() else ""
                answers.append(Answer(nmax, None, doubts=(doubt,)))
                continue
            hw = corrections.idxmin()
            if pd.notna(limits.get(series.anchors.get(nmax))):
                hw, corrections = series.anchors[nmax], energies - limits
            value = estimates[nmax] = limits[hw]
            place = limits.index.get_loc(hw)
            others = [*limits.iloc[max(place - 1, 0) : place + 2].drop(hw), estimates.get(nmax - 2)]
            changes = [abs(other - value) for other in others if pd.notna(other)]
            # With nothing to compare, the whole correction is in doubt.
            sigma = max(changes, default=corrections[hw])
            errors = series.window_errors(nmax, _LENGTH)[:, place]
            sigma = np.hypot(sigma, propagated(_limits, window[hw].to_numpy(), errors))
            sigma = max(sigma, series.noise(nmax, _LENGTH)[place] / 2)
            answers.append(below_bound(series, nmax, value, sigma, (hw,))._replace(anchor=hw))
        return answers

    def forecast_uncertainty(self, labels: dict[str, str]) -> str:
        return "the change from the previous Nmax's forecast, a rule of thumb"

    def forecast(self, series: Series, targets: Targets) -> list[Answer]:
        answers = []
        for nmax in usable_nmax(series, self.name, _LENGTH, 0):
            if (window := series.window(nmax, _LENGTH)).empty:
                continue
            energies, earlier = window.iloc[-1], series.window(nmax - 2, _LENGTH)
            best = series.anchors.get(nmax, variational_minimum(energies))
            floor, frequencies = series.noise(nmax, _LENGTH) / 2, window.columns.to_numpy()
            now, before = window.to_numpy().T, earlier.reindex(columns=frequencies).to_numpy().T
            for target in targets(nmax):
                values = _later(now, (target - nmax) // 2)
                change = abs(_later(before, (target - nmax) // 2 + 1) - values)
                # With nothing to compare, half the fall is in doubt.
                bars = np.hypot(
                    np.where(np.isnan(change), (now[:, -1] - values) / 2, change), floor
                )
                for hw in _near(frequencies, best):
                    at = window.columns.get_loc(hw)
                    found = _forecast(nmax, hw, values[at], bars[at], now[at, -1] + floor[at])
                    answers.append(found._replace(anchor=best, point=TargetRun(hw, target)))
        return answers


def _near(hw: np.ndarray, best: float) -> list[float]:
    near = hw[(hw / best >= _LOWEST) & (hw / best <= _HIGHEST)]
    if len(near) > _MOST_FREQUENCIES:
        near = np.unique(near[abs(np.log(near / best / _SPACED[:, None])).argmin(axis=1)])
    return near.tolist()


def _later(energies: np.ndarray, steps: int) -> np.ndarray:
    """For each row of three, the energy so many steps on, or NaN where the steps do not shrink."""
    last, fall = energies[:, -1], energies[:, -2] - energies[:, -1]
    tail = last - _limits(energies)
    ratio = np.divide(tail, tail + fall, out=np.zeros_like(tail), where=tail != 0)
    return last - tail * (1 - ratio**steps)


def _forecast(nmax: int, hw: float, value: float, bar: float, ceiling: float) -> Answer:
    if np.isnan(value):
        return Answer(nmax, None, doubts=(f"at hw {hw:g} the steps between Nmax do not shrink",))
    return Answer(nmax, draws_below(ceiling, value, bar), (hw,), skewed=True)


def three_point_limits(window: pd.DataFrame) -> pd.Series:
    """E_inf of ``E = E_inf + a exp(-c Nmax)`` at each frequency, or NaN where c is not positive."""
    return pd.Series(_limits(window.to_numpy().T), window.columns)


def _limits(energies: np.ndarray) -> np.ndarray:
    """For each row of three energies."""
    # Rounding keeps equal steps from looking like shrinking ones, which would give a vast tail.
    earlier, later = np.maximum(-np.diff(energies).T, 0).round(10)
    shrinkage = np.where(earlier > later, earlier - later, np.nan)
    return energies[:, -1] - np.where(later == 0, 0, later**2 / shrinkage)


def _candidates(energies: pd.Series) -> pd.Index:
    above = energies.index[energies.index >= variational_minimum(energies)]
    return above[: max(2, np.sum(above <= _JUST_ABOVE * above[0]))]
