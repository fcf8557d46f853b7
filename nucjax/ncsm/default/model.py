"""Extrapolate with a trained default model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from nucjax.errors import InputError
from nucjax.modelfile import StoredModel
from nucjax.ncsm.default import calibration, correlation, diagnosis, windows
from nucjax.ncsm.default.network import Forecast
from nucjax.ncsm.default.stored import design_of
from nucjax.ncsm.default.views import ENERGIES, RADII, Kind, View, kind_of
from nucjax.ncsm.method import Answer, usable_nmax
from nucjax.ncsm.rounding import FINEST
from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide
from nucjax.table import OBSERVABLES

_LARGEST_TESTED_A = 8


class DefaultModel:
    """The draws follow the errors that the networks made on families they had not seen."""

    observables: tuple[str, ...] = OBSERVABLES

    def __init__(self, name: str, path: Path, stored: StoredModel) -> None:
        self.name, self._params = name, stored.params
        self.design, _ = (design_of(stored, kind, path) for kind in (ENERGIES, RADII))
        self._real_counts = _real_counts(stored)

    def uncertainty(self, labels: dict[str, str]) -> str:
        text = "a 68% interval, calibrated on few-body nuclei"
        if labels["state"] != "gs":
            text += (
                ". No real table has tested it for excited states, and a state above a breakup "
                "threshold is a resonance, unlike any in training"
            )
        elif labels["observable"] != "energy":
            text += ". No real table with a known radius beyond A = 4 has tested it"
        else:
            text += self._real_counts
        if not labels["nucleus"] or parse_nuclide(labels["nucleus"]).A > _LARGEST_TESTED_A:
            text += f". For A > {_LARGEST_TESTED_A} no known limit has tested it"
        return text

    def __call__(self, series: Series, keep_frequencies: bool) -> list[Answer]:
        kind, sizes = kind_of(series.labels["observable"]), _sizes(series, self.name)
        answered, view = view_of(series, self.name)
        params = self._params[kind.name]
        forecast = self.design.forecast(kind, params["network"], view)
        settled = kind.looks_settled(view, forecast.centre)
        quantiles = params["quantiles"][
            calibration.stratum_of(view, settled, self.design.cutoff_edges)
        ]
        log_bars = correlation.log_bar(kind, view, forecast.centre, forecast.width)
        levels = correlation.levels_of(series.labels, log_bars, *params["correlation"])

        def answer(row: int, nmax: int) -> Answer:
            one = view.take([row])
            if obstacle := diagnosis.obstacle(kind, one, nmax, settled[row]):
                return Answer(nmax, None, doubts=(obstacle,))
            limit_at = partial(_limit_at, kind, one, forecast.take(row), quantiles[row])
            if kind is ENERGIES:
                draws = _below_bound(limit_at, levels[row], _ceiling(series, nmax))
            elif obstacle := diagnosis.too_wide(one, draws := limit_at(levels[row]), nmax):
                return Answer(nmax, None, doubts=(obstacle,))
            advice = diagnosis.advice(kind, one) if nmax == answered[-1] else ()
            return Answer(nmax, draws, tuple(one.hw[~np.isnan(one.hw)].tolist()), advice, True)

        return [
            answer(answered.index(nmax), nmax)
            if nmax in answered
            else Answer(nmax, None, doubts=(f"no frequency has all of Nmax {nmax - 4} to {nmax}",))
            for nmax in sizes
        ]


def view_of(series: Series, method: str) -> tuple[list[int], View]:
    """Each largest Nmax that has a window, and what the networks see of those windows."""
    every = windows.of_series(series, _sizes(series, method))
    usable = every.take(np.flatnonzero(every.usable.any(axis=1)))
    if not len(usable.nmax):
        raise InputError(
            f"{series.name} has no frequency with three consecutive Nmax. "
            "Supply them at one frequency or more."
        )
    view = kind_of(series.labels["observable"]).view(usable)
    # The finest resolution keeps the scale above zero, but is no noise.
    share = 1 - FINEST / view.noise
    view = view._replace(noise=share * view.noise, noise_share=share * view.noise_share)
    return usable.nmax.tolist(), view


def _sizes(series: Series, method: str) -> list[int]:
    return usable_nmax(series, method, windows.SHORTEST, 0)


def _limit_at(
    kind: Kind, view: View, forecast: Forecast, quantiles: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """The limit at each of `levels`. The table's own error widens every interval, on both sides."""
    limits = kind.limit(view, forecast.target(calibration.residuals_at(levels, quantiles)))
    noise = view.noise * (levels - 0.5)
    return limits - noise if kind is ENERGIES else limits + noise


def _ceiling(series: Series, nmax: int) -> float:
    """The variational bound, which rounding may have lowered."""
    rounding = np.nanmax(series.resolution[series.grid.index.get_loc(nmax)])
    return series.bounds[nmax] + (rounding - FINEST) / 2


def _below_bound(
    limit_at: Callable[[np.ndarray], np.ndarray], levels: np.ndarray, bound: float
) -> np.ndarray:
    """The draws, given that the limit is also below energies which the window does not hold."""
    draws = limit_at(levels)
    excluded = min(float(np.mean(draws > bound)), 0.9)
    if not excluded:
        return draws
    draws = limit_at(excluded + (1 - excluded) * levels)
    # Where the bound contradicts the forecast, move it down rather than squeeze it.
    gaps = max(draws.max(), bound) - draws
    # The energy that sets the bound may itself be all but converged.
    return bound - gaps * levels ** min(4 * excluded, 1)


def _real_counts(stored: StoredModel) -> str:
    """What `experiments/default_accuracy.py` has stored of this model's test on real tables."""
    try:
        return (
            ". On real tables it held in {within_68:d} of {answered:d} cases, "
            "and the 95% interval in {within_95:d}"
        ).format(**stored.record["real_tables"])
    except (KeyError, TypeError, ValueError):
        return ""
