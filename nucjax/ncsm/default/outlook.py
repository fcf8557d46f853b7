"""What a default model expects of one series, as draws: its limit, and its later values."""

from functools import cache

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.default import correlation, diagnosis, windows
from nucjax.ncsm.default.kinds import AHEAD
from nucjax.ncsm.default.predictor import Ensemble
from nucjax.ncsm.default.windows import SHORTEST
from nucjax.ncsm.grid import FINEST
from nucjax.ncsm.method import with_own_part
from nucjax.ncsm.series import Series

_MEDIAN, _MEDIAN_AND_95 = np.array([[0.5]]), np.array([[0.5, 0.025, 0.975]])
# Forecasts are reported at so many frequencies around the anchor.
_MOST_FORECASTS = 6
# Beyond the networks' last step, what is left of the way shrinks by such a factor in each.
_SHRINKAGE = (0.3, 0.9)
# Noisy copies show what a table's own errors do, unless those are below this share of its steps.
_COPIES, _NEGLIGIBLE = 24, 5e-4


class Outlook:
    """Its methods take a `row`: the place of a largest Nmax in `sizes`, and in `view`."""

    def __init__(self, ensemble: Ensemble, series: Series, sizes: list[int]) -> None:
        self.ensemble, self.series = ensemble, series
        every = windows.of_series(series, sizes, ensemble.is_ragged)
        self._windows = every.take(np.flatnonzero(every.usable.any(axis=1)))
        if not len(self._windows.nmax):
            raise InputError(
                f"{series.name} has no frequency with three consecutive Nmax. "
                "Supply them at one frequency or more."
            )
        self.prediction = ensemble(self._windows)
        self.sizes, self.view = self._windows.nmax.tolist(), self.prediction.view
        fitted, traits = ensemble.correlation[self.view.realm[0]], self.prediction.traits()
        self._levels = correlation.levels_of(series.labels, traits, ensemble.smoothness, fitted)
        self._scatter = cache(self._propagated)

    def limit(self, row: int) -> np.ndarray | str:
        """The draws, or why there are none."""
        if isinstance(draws := self._limit(row), str) or not (scatter := self._scatter(row)):
            return draws
        return with_own_part(draws, scatter[0], self.series)

    def later(self, row: int, ahead: int) -> dict[float, np.ndarray | str]:
        """By frequency, the draws so many steps of Nmax on, or why there are none."""
        hw, nearest = self.view.hw[row], np.flatnonzero(self.view.usable[row])[:_MOST_FORECASTS]
        places = nearest[hw[nearest].argsort()]
        if isinstance(draws := self._ahead(row, ahead), str):
            return dict.fromkeys(hw[places].tolist(), draws)
        if scatter := self._scatter(row):
            each = scatter[1][ahead - 1] if ahead in AHEAD else np.full(len(hw), scatter[0])
            for place in places:
                draws[place] = with_own_part(draws[place], each[place], self.series)
        return dict(zip(hw[places].tolist(), draws[places], strict=True))

    def next_values(self, row: int) -> pd.DataFrame:
        """By frequency, the median at the next Nmax, and the ends of its 95% interval."""
        usable, values = self.view.usable[row], self.prediction.take([row]).later(_MEDIAN_AND_95, 1)
        values = np.sort(values[0, usable])
        return pd.DataFrame(values, self.view.hw[row, usable], ["low", "median", "high"])

    def doubts(self, row: int) -> tuple[str, ...]:
        """What would narrow the interval, and what the Nmax below did not let one expect."""
        advice, nmax = diagnosis.advice(self.view.take([row]), self.series), self.sizes[row]
        if not self.ensemble.forecasts or nmax - 2 not in self.sizes:
            return advice
        expected = self.next_values(row - 1)
        miss = self.series.grid.loc[nmax].reindex(expected.index) - expected["median"]
        reach = expected["low"].where(miss < 0, expected["high"]) - expected["median"]
        misses = (miss / np.hypot(reach, self.view.noise[row] / 2 + FINEST)).dropna()
        return (*advice, *diagnosis.surprises(misses, nmax)) if len(misses) else advice

    def _limit(self, row: int) -> np.ndarray | str:
        one, next_nmax = self.prediction.take([row]), self.sizes[-1] + 2
        if obstacle := diagnosis.obstacle(one, next_nmax):
            return obstacle
        draws = one.limit(self._levels[[row]])[0]
        return (self.series.is_radius and diagnosis.too_wide(one.view, draws, next_nmax)) or draws

    def _ahead(self, row: int, ahead: int) -> np.ndarray | str:
        one, levels = self.prediction.take([row]), self._levels[[row]]
        if ahead in AHEAD:
            return one.later(levels, ahead)[0]
        if isinstance(limit := self._limit(row), str):
            return limit
        before, last = (one.later(levels, n)[0] for n in AHEAD[-2:].tolist())
        earlier, left = (np.median(limit - x, axis=1, keepdims=True) for x in (before, last))
        shrinkage = np.clip(left / np.where(earlier == 0, 1, earlier), *_SHRINKAGE)
        draws = limit + (last - limit) * shrinkage ** (ahead - AHEAD[-1])
        return np.minimum(draws, last) if self.series.is_energy else draws

    def _propagated(self, row: int) -> tuple[float, np.ndarray] | None:
        """How far the table's rounding and errors move the limit, and each step's values.

        That is the scatter over noisy copies, which shows how the networks amplify them, and an
        error that all values share, as those of a converged table do when they are rounded.
        """
        one, nmax, hw = self.view.take([row]), self.sizes[row], self._windows.hw[row]
        scatter = self.series.window_scatter(nmax, SHORTEST).max(axis=0)
        errors = np.interp(hw, self.series.window(nmax, SHORTEST).columns, scatter)
        shared = errors[abs(np.log(hw / one.hw[0, 0])) < windows.NEAR].max()
        if shared <= _NEGLIGIBLE * self.prediction.kind.size(one)[0]:
            return None
        copies = self._windows.take(np.full(_COPIES, row))
        noise = np.random.default_rng(0).normal(size=copies.values.shape)
        changes = {"anchor": np.full(_COPIES, one.hw[0, 0]), "bound": np.full(_COPIES, np.inf)}
        values = copies.values + errors[None, :, None] * noise
        found = self.ensemble(
            copies._replace(values=abs(values) if self.series.is_radius else values, **changes)
        )
        # The rare copy with other frequencies says nothing about these.
        is_alike = (found.view.places == one.places).all(axis=1)
        moved = np.zeros((len(AHEAD), one.hw.shape[1]))
        if self.ensemble.forecasts and is_alike.any():
            moved = np.std(
                [found.later(_MEDIAN, n)[is_alike, :, 0] for n in AHEAD.tolist()], axis=1
            )
        return float(np.hypot(found.limit(_MEDIAN).std(), shared)), np.hypot(moved, shared)
