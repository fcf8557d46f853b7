"""Extrapolate with a trained default model."""

from pathlib import Path

import numpy as np

from nucjax.errors import InputError
from nucjax.modelfile import StoredModel
from nucjax.ncsm.default import calibration, correlation, diagnosis, network, windows
from nucjax.ncsm.default.stored import design_of
from nucjax.ncsm.default.views import ENERGIES, RADII, Kind, View, kind_of
from nucjax.ncsm.method import Answer, usable_nmax
from nucjax.ncsm.rounding import FINEST
from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide

_LARGEST_TESTED_A = 8


class DefaultModel:
    """The draws follow the errors that the networks made on families they had not seen."""

    takes_radii = True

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
        params, (module, further, edges) = self._params[kind.name], self.design
        centres, widths = network.forecast(module, params["network"], view.inputs(further))
        settled = kind.looks_settled(view, centres)
        strata = calibration.stratum_of(view, settled, edges)
        quantiles = centres[:, None] + widths[:, None] * params["quantiles"][strata]
        log_bars = correlation.log_bar(kind, view, centres, widths)
        levels = correlation.levels_of(series.labels, log_bars, *params["correlation"])

        def answer(nmax: int) -> Answer:
            if nmax not in answered:
                return Answer(
                    nmax, None, doubts=(f"no frequency has all of Nmax {nmax - 4} to {nmax}",)
                )
            i = answered.index(nmax)
            one = view.take([i])
            draws = _draws(kind, one, quantiles[i], levels[i], series.bounds[nmax])
            obstacle = diagnosis.obstacle(kind, one, nmax, settled[i])
            if obstacle := obstacle or diagnosis.too_wide(kind, draws, nmax):
                return Answer(nmax, None, doubts=(obstacle,))
            advice = diagnosis.advice(kind, one) if nmax == answered[-1] else ()
            return Answer(
                nmax, draws, tuple(one.hw[~np.isnan(one.hw)].tolist()), advice, skewed=True
            )

        return [answer(nmax) for nmax in sizes]


def view_of(series: Series, method: str) -> tuple[list[int], View]:
    """Each largest Nmax that has a window, and what the networks see of those windows."""
    every = windows.of_series(series, _sizes(series, method))
    usable = every.take(np.flatnonzero(every.usable.any(axis=1)))
    if not len(usable.nmax):
        raise InputError(
            f"{series.name} has no frequency with three consecutive Nmax. "
            "Supply them at one frequency or more."
        )
    return usable.nmax.tolist(), kind_of(series.labels["observable"]).view(usable)


def _sizes(series: Series, method: str) -> list[int]:
    return usable_nmax(series, method, windows.SHORTEST, 0)


def _draws(
    kind: Kind, view: View, quantiles: np.ndarray, levels: np.ndarray, bound: float
) -> np.ndarray:
    """The limit at each of `levels`. The table's own error widens every interval, on both sides."""
    noise = (view.noise - FINEST) * (levels - 0.5)
    if kind is ENERGIES:
        return _below_bound(view, quantiles, levels, bound) - noise
    return kind.limit(view, calibration.residuals_at(levels, quantiles)) + noise


def _below_bound(view: View, quantiles: np.ndarray, levels: np.ndarray, bound: float) -> np.ndarray:
    """The draws, given that the limit is also below energies which the window leaves out."""
    if bound >= view.origin[0]:
        return ENERGIES.limit(view, calibration.residuals_at(levels, quantiles))
    excluded = min(calibration.level_of(ENERGIES.target(view, np.array(bound))[0], quantiles), 0.9)
    draws = ENERGIES.limit(
        view, calibration.residuals_at(excluded + (1 - excluded) * levels, quantiles)
    )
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
