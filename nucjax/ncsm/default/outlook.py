"""What a trained default model expects of one series: its limit, and its later values."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from nucjax.errors import InputError
from nucjax.ncsm.default import calibration, correlation, diagnosis, windows
from nucjax.ncsm.default.kinds import ENERGIES, RADII, Kind, kind_of
from nucjax.ncsm.default.stored import Design
from nucjax.ncsm.default.views import ANCHOR, NEAR, View
from nucjax.ncsm.default.windows import AHEAD, FEW_BODY, P_SHELL, Windows
from nucjax.ncsm.grid import FINEST
from nucjax.ncsm.method import usable_nmax, with_own_part
from nucjax.ncsm.series import Series
from nucjax.table import STRENGTHS

_MEDIAN_AND_95 = np.array([0.5, 0.025, 0.975])
_MOST_WIDENING = 3
# Of a forecast that leans on Nmax 0 or 1. Fitted forces differ more there than our p-shell ones do.
_WIDENING_FROM_LOWEST = 2
# Of the strengths that the networks never saw: the least at which both intervals hold on the
# training forces' M1 forecasts, as `experiments/m1_strengths.py --calibrate` shows.
_WIDENING_OF_UNSEEN = dict.fromkeys(("bm1", "bgt"), 2.7)
# Beyond the networks' last step, what is left of the way shrinks by such a factor in each.
_SHRINKAGE = (0.3, 0.9)
# Noisy copies show what a table's own errors do, unless those are below this share of its steps.
_COPIES, _NEGLIGIBLE = 64, 3e-4


class Outlook:
    """Its methods take a `row`: the place of a largest Nmax in `sizes`, and in `view`."""

    def __init__(self, design: Design, params: Mapping[str, Any], series: Series, name: str):
        self.series, self.kind = series, kind_of(series.labels["observable"])
        self._windows = _usable_windows(series, name)
        self.sizes, self.view = self._windows.nmax.tolist(), _view(self.kind, self._windows)
        self._unseen = _WIDENING_OF_UNSEEN.get(series.labels["observable"], 1)
        self._design, self._params = design, params[self.kind.name]
        self._limits, self._later = design.predict(self.kind, self._params["network"], self.view)
        self._settled = self.kind.looks_settled(self.view, self._limits.centre)
        traits = correlation.traits_of(self.kind, self.view, self._limits, design.traits)
        self._levels = correlation.levels_of(
            series.labels, self.kind, traits, design.smoothness, self._of_realm("correlation")
        )
        self.widening, self._scatter = cache(self._widening), cache(self._propagated)

    def limit(self, row: int) -> np.ndarray | str:
        """The draws, or why there are none."""
        if isinstance(draws := self._limit(row), str) or not (scatter := self._scatter(row)):
            return draws
        return with_own_part(draws, scatter[0], self.series)

    def later(self, row: int, ahead: int) -> np.ndarray | str:
        """The draws (slots, any) so many steps of Nmax on, or why there are none."""
        if isinstance(draws := self._ahead(row, ahead), str) or not (scatter := self._scatter(row)):
            return draws
        each = scatter[1][:, ahead - 1] if ahead in AHEAD else np.full(len(draws), scatter[0])
        for slot in np.flatnonzero(~np.isnan(self.view.hw[row])):
            draws[slot] = with_own_part(draws[slot], each[slot], self.series)
        return draws

    def excess_width(self, row: int, view: View) -> float:
        """For a window laid out as `view`, the log of its usual width over that of a whole grid."""
        return self._of_realm("excess_widths")[self._stratum(row, view)]

    def cutoff_edge_above(self, row: int) -> float | None:
        """The next ultraviolet cutoff at which the calibration changes."""
        return min(
            (x for x in self._design.cutoff_edges if x > self.view.cutoff[row]), default=None
        )

    def _limit(self, row: int) -> np.ndarray | str:
        one, nmax = self.view.take([row]), self.sizes[row]
        if obstacle := diagnosis.obstacle(self.kind, one, nmax, self._settled[row]):
            return obstacle
        if self.kind is ENERGIES:
            return self._below_bound(row, self.series.ceiling(nmax))
        draws = self._limit_at(row, self._levels[row])
        return (self.kind is RADII and diagnosis.too_wide(one, draws, nmax)) or draws

    def _ahead(self, row: int, ahead: int) -> np.ndarray | str:
        levels, widening = self._levels[row], self.widening(row)
        if ahead in AHEAD:
            return self._later_at(row, ahead, levels, widening)
        if isinstance(limit := self._limit(row), str):
            return limit
        before, last = (self._later_at(row, n, levels, widening) for n in AHEAD[-2:])
        earlier, left = (np.median(limit - x, axis=1, keepdims=True) for x in (before, last))
        shrinkage = np.clip(left / np.where(earlier == 0, 1, earlier), *_SHRINKAGE)
        draws = limit + (last - limit) * shrinkage ** (ahead - AHEAD[-1])
        return np.minimum(draws, last) if self.kind is ENERGIES else draws

    def _propagated(self, row: int) -> tuple[float, np.ndarray] | None:
        """How far the table's rounding and errors move the limit, and each (slots, AHEAD) value.

        That is the scatter over noisy copies, which shows how the networks amplify them, and an
        error that all values share, as those of a converged table do when they are rounded.
        """
        one, nmax, hw = self.view.take([row]), self.sizes[row], self._windows.hw
        errors = np.zeros(len(hw))
        used = np.isin(hw, self.series.window(nmax, windows.SHORTEST).columns)
        errors[used] = self.series.window_scatter(nmax, windows.SHORTEST).max(axis=0)
        shared = errors[np.isin(hw, one.hw[0, NEAR])].max()
        if shared <= _NEGLIGIBLE * self.kind.size(one)[0]:
            return None
        copies = self._windows.take(np.full(_COPIES, row))
        noise = np.random.default_rng(0).normal(size=copies.values.shape)
        values = copies.values + errors[None, :, None] * noise
        is_positive = self.kind is RADII or self.series.labels["observable"] in STRENGTHS
        values = abs(values) if is_positive else values
        anchor = np.full(_COPIES, one.hw[0, ANCHOR])
        view = _view(self.kind, copies._replace(values=values, anchor=anchor))
        limits, later = self._design.predict(self.kind, self._params["network"], view)
        ahead = self.kind.later(view, later.centre, AHEAD[None, None, : later.centre.shape[-1]])
        # The rare copy whose frequencies take other slots says nothing about these.
        is_alike = (np.nan_to_num(view.hw) == np.nan_to_num(one.hw)).all(axis=1)
        moved = ahead[is_alike].std(axis=0) if is_alike.any() else np.zeros(ahead.shape[1:])
        of_limit = self.kind.limit(view, limits.centre).std()
        return float(np.hypot(of_limit, shared)), np.hypot(moved, shared)

    def _widening(self, row: int) -> float:
        """How far the largest Nmax fell from its forecast, in half-widths of the 95% interval."""
        nmax = self.sizes[row]
        if not self._design.knows_p_shell or nmax - 2 not in self.sizes:
            return 1.0
        computed = self.series.grid.loc[nmax].reindex(self.view.hw[row - 1]).to_numpy()
        median, *ends = self._later_at(row - 1, 1, _MEDIAN_AND_95, 1.0).T
        miss = computed - median
        reach = np.where(miss < 0, np.minimum(*ends), np.maximum(*ends)) - median
        misses = (abs(miss) / np.hypot(reach, self.view.noise[row] / 2 + FINEST))[~np.isnan(miss)]
        return float(np.clip(np.median(misses), 1, _MOST_WIDENING)) if len(misses) else 1.0

    def _limit_at(self, row: int, levels: np.ndarray) -> np.ndarray:
        one = self.view.take([row])
        strata = self._of_realm("quantiles")
        quantiles = strata[self._stratum(row, one)]
        # A false plateau can hide here even where the values do not look settled.
        if self._design.knows_p_shell and one.realm[0] != P_SHELL and diagnosis.stops_low(one):
            quantiles = calibration.with_tails_of([strata[-1]], quantiles)
        residuals = _residuals(levels, quantiles, self._unseen * self.widening(row))
        limits = self.kind.limit(one, self._limits.take(row).target(residuals))
        return self._with_noise(row, limits, levels)

    def _later_at(self, row: int, ahead: int, levels: np.ndarray, widening: float) -> np.ndarray:
        widening *= self._unseen
        if self.sizes[row] < 2 * windows.SHORTEST and self.view.realm[row] != FEW_BODY:
            widening *= _WIDENING_FROM_LOWEST
        residuals = _residuals(levels, self._of_realm("later_quantiles")[ahead - 1], widening)
        targets = self._later.take(np.s_[[row], :, ahead - 1 : ahead]).target(residuals)
        values = self.kind.later(self.view.take([row]), targets, np.array(ahead))[0]
        return self._with_noise(row, values, levels)

    def _with_noise(self, row: int, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The table's own error widens every interval, on both sides."""
        side = -1 if self.kind is ENERGIES else np.sign(self.view.scale[row])
        values = values + side * self.view.noise[row] * (levels - 0.5)
        return np.maximum(values, 0) if self.series.labels["observable"] in STRENGTHS else values

    def _below_bound(self, row: int, bound: float) -> np.ndarray:
        """The draws, given that the limit is also below energies which the window does not hold."""
        levels = self._levels[row]
        draws = self._limit_at(row, levels)
        excluded = min(float(np.mean(draws > bound)), 0.9)
        if not excluded:
            return draws
        draws = self._limit_at(row, excluded + (1 - excluded) * levels)
        # Where the bound contradicts the prediction, move it down rather than squeeze it.
        gaps = max(draws.max(), bound) - draws
        # The energy that sets the bound may itself be all but converged.
        return bound - gaps * levels ** min(4 * excluded, 1)

    def _stratum(self, row: int, view: View) -> int:
        return calibration.stratum_of(view, self._settled[[row]], self._design.cutoff_edges)[0]

    def _of_realm(self, name: str) -> np.ndarray:
        table = self._params[name]
        return table[self.view.realm[0]] if self._design.knows_p_shell else table


def view_of(series: Series, method: str) -> tuple[list[int], View]:
    """Each largest Nmax that has a window, and what the networks see of those windows."""
    usable = _usable_windows(series, method)
    return usable.nmax.tolist(), _view(kind_of(series.labels["observable"]), usable)


def _usable_windows(series: Series, method: str) -> Windows:
    every = windows.of_series(series, candidate_sizes(series, method))
    usable = every.take(np.flatnonzero(every.usable.any(axis=1)))
    if not len(usable.nmax):
        raise InputError(
            f"{series.name} has no frequency with three consecutive Nmax. "
            "Supply them at one frequency or more."
        )
    return usable


def _view(kind: Kind, usable: Windows) -> View:
    view = kind.view(usable)
    # The finest resolution keeps the scale above zero, but is no noise.
    share = 1 - FINEST / view.noise
    return view._replace(noise=share * view.noise, noise_share=share * view.noise_share)


def candidate_sizes(series: Series, method: str) -> list[int]:
    return usable_nmax(series, method, windows.SHORTEST, 0)


def _residuals(levels: np.ndarray, quantiles: np.ndarray, widening: float) -> np.ndarray:
    median = calibration.residuals_at(np.array(0.5), quantiles)
    return median + widening * (calibration.residuals_at(levels, quantiles) - median)
