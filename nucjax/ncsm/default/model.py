"""Extrapolate with a trained default model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.errors import InputError
from nucjax.modelfile import StoredModel, weights_fit
from nucjax.models import MODELS
from nucjax.ncsm.default import calibration, correlation, network
from nucjax.ncsm.default.views import (
    ANCHOR,
    ENERGIES,
    LENGTH,
    RADII,
    SHORTEST,
    STRATA,
    Kind,
    View,
    Windows,
    kind_of,
)
from nucjax.ncsm.method import Answer, usable_nmax
from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide

# A sequence whose last step is at least this share of its first shows no sign of convergence.
_STALLED = 0.95
_NEXT_FREQUENCY, _LARGEST_TESTED_A = 1.25, 6


class DefaultModel:
    """The draws follow the errors that the networks made on families they had not seen."""

    takes_radii = True

    def __init__(self, name: str, path: Path, stored: StoredModel) -> None:
        self.name, self._params = name, stored.params
        self._is_shipped = path == MODELS["ncsm-default"].path
        if not all(_is_usable(stored, kind) for kind in (ENERGIES, RADII)):
            raise InputError(
                f"{path} holds no usable extrapolation model. "
                "Make one with `nucjax train ncsm-default`."
            )

    def uncertainty(self, labels: dict[str, str]) -> str:
        text = "a 68% interval, calibrated on few-body nuclei"
        if labels["observable"] == "energy" and labels["state"] == "gs" and self._is_shipped:
            counts = json.loads(pretrained.REAL_TABLE_COUNTS.read_text(encoding="utf-8"))
            text += ". On real tables it held in {within_68} of {cases} cases, ".format(**counts)
            text += f"and the 95% interval in {counts['within_95']}"
        if labels["state"] != "gs":
            text += (
                ". No real table has tested it for excited states, and a state above a breakup "
                "threshold is a resonance, unlike any in training"
            )
        elif labels["observable"] != "energy":
            text += ". No real table with a known radius beyond A = 4 has tested it"
        if not labels["nucleus"] or parse_nuclide(labels["nucleus"]).A > _LARGEST_TESTED_A:
            text += f". For A > {_LARGEST_TESTED_A} no known limit has tested it"
        return text

    def __call__(self, series: Series, keep_frequencies: bool) -> list[Answer]:
        kind = kind_of(series.labels["observable"])
        windows = {n: _window(series, n) for n in usable_nmax(series, self.name, SHORTEST, 0)}
        views = {n: kind.view(_batch_of(w)) for n, w in windows.items() if not w.empty}
        if not views:
            raise InputError(
                f"{series.name} has no frequency with three consecutive Nmax. "
                "Supply them at one frequency or more."
            )
        params = self._params[kind.name]
        inputs = np.vstack([view.inputs for view in views.values()])
        forecasts = zip(*network.forecast(params["network"], inputs), strict=True)

        answers = {
            n: Answer(n, None, doubts=(f"no frequency has all of Nmax {n - 4} to {n}",))
            for n in windows
        }
        for (nmax, view), (centre, width) in zip(views.items(), forecasts, strict=True):
            used = windows[nmax][view.hw[~np.isnan(view.hw)]]
            if kind is ENERGIES and _is_stalled(used):
                doubt = f"the steps between Nmax do not shrink; compute Nmax {nmax + 2}"
                answers[nmax] = Answer(nmax, None, doubts=(doubt,))
                continue
            quantiles = centre + width * params["quantiles"][view.stratum[0]]
            log_bar = correlation.log_bar(kind, view, centre, width)[0]
            levels = correlation.levels_of(series.labels, log_bar, *params["correlation"])
            draws = _draws(kind, used, view, quantiles, levels, series.bounds[nmax])
            advice = _advice(kind, view) if nmax == max(views) else ()
            answers[nmax] = Answer(nmax, draws, tuple(used.columns), advice, skewed=True)
        return list(answers.values())


def _draws(
    kind: Kind,
    window: pd.DataFrame,
    view: View,
    quantiles: np.ndarray,
    levels: np.ndarray,
    bound: float,
) -> np.ndarray:
    """The limit at each of `levels`. The table's own rounding widens every interval."""
    rounding = _resolution(window) * levels
    is_converged = not np.ptp(window.iloc[-SHORTEST:].to_numpy())
    if kind is ENERGIES:
        draws = bound if is_converged else _below_bound(view, quantiles, levels, bound)
        return np.minimum(draws - rounding + rounding.mean(), bound - rounding)
    target = np.zeros(1) if is_converged else calibration.residuals_at(levels, quantiles)
    return kind.limit(view, target) + rounding - rounding.mean()


def _window(series: Series, nmax: int) -> pd.DataFrame:
    """The longest window that keeps the frequencies which a shorter one has around its anchor."""
    kind, best = kind_of(series.labels["observable"]), series.window(nmax, SHORTEST)
    if best.empty:
        return best
    near = kind.view(_batch_of(best)).hw[0, ANCHOR - 1 : ANCHOR + 2]
    # The smallest space is far from the pattern, and serves only where the window needs it.
    for length in range(SHORTEST + 1, min(LENGTH, nmax // 2) + 1):
        longer = series.window(nmax, length)
        if not set(near[~np.isnan(near)]) <= set(longer.columns):
            break
        best = longer
    return best


def _batch_of(window: pd.DataFrame) -> Windows:
    values = np.full((1, window.shape[1], LENGTH), np.nan)
    values[0, :, -len(window) :] = window.to_numpy().T
    from_lowest, resolution = np.array([window.index[0] < 2]), np.array([_resolution(window)])
    return Windows(values, window.columns.to_numpy(float), from_lowest, resolution)


def _resolution(window: pd.DataFrame) -> float:
    """A rounded table can look converged while it still moves."""
    # Where all values are equal, trailing zeros say nothing of their rounding.
    values = window.to_numpy()
    for decimals in (2, 3) if np.ptp(values) else (3,):
        if abs(values - values.round(decimals)).max() < 1e-9:
            return 10.0**-decimals
    return 1e-6


def _is_stalled(window: pd.DataFrame) -> bool:
    falls, noise = -np.diff(window, axis=0), 2.5 * max(_resolution(window), 1e-3)
    return bool(np.all((falls[-1] >= _STALLED * falls[:-1].max(axis=0)) & (falls[-1] > noise)))


def _below_bound(view: View, quantiles: np.ndarray, levels: np.ndarray, bound: float) -> np.ndarray:
    """The draws, given that the limit is also below energies which the window leaves out."""
    if bound >= view.origin[0]:
        return ENERGIES.limit(view, calibration.residuals_at(levels, quantiles))
    excluded = min(calibration.level_of(ENERGIES.target(view, np.array(bound))[0], quantiles), 0.9)
    draws = ENERGIES.limit(
        view, calibration.residuals_at(excluded + (1 - excluded) * levels, quantiles)
    )
    # Where the bound contradicts the forecast, move it down rather than squeeze it.
    return draws - max(draws.max() - bound, 0)


def _advice(kind: Kind, view: View) -> tuple[str, ...]:
    hw = view.hw[0]
    wanted = [hw[ANCHOR] / _NEXT_FREQUENCY] * bool(np.isnan(hw[:ANCHOR]).all())
    wanted += [hw[ANCHOR] * _NEXT_FREQUENCY] * bool(np.isnan(hw[ANCHOR + 1 :]).all())
    if not wanted:
        return ()
    best = "lowest energy" if kind is ENERGIES else "steadiest radius"
    cause = f"the {best} is at the edge of the frequencies"
    cause = "there is only one usable frequency" if len(wanted) == 2 else cause
    runs = " and ".join(f"{value:.0f}" for value in wanted)
    return (f"{cause}, which widens the interval; the same Nmax at hw {runs} would help most",)


def _is_usable(stored: StoredModel, kind: Kind) -> bool:
    try:
        params, members = stored.params[kind.name], stored.record["members"]
        peak, reach = params["correlation"]
        return (
            weights_fit(network.Network(), kind.inputs, params["network"], members)
            and params["quantiles"].shape == (STRATA, len(calibration.LEVELS))
            and bool(np.all(np.diff(params["quantiles"]) >= 0))
            and 0 <= peak <= 1
            and reach > 0
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return False
