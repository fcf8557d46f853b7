"""Extrapolate with a trained ABS, ABS' or DIFF ensemble."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nucjax.dense import relu_network
from nucjax.errors import InputError
from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel
from nucjax.ncsm.method import Answer, listed, own_generator, usable_nmax
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.frequencies import choose_frequencies
from nucjax.ncsm.paper.modes import MODES
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import count_peaks

# The samples grow with the cube of this: 10 frequencies give 720 for each network and Nmax.
MOST_CHOSEN_FREQUENCIES = 10
# Energies this close count as one flat minimum.
_FLAT_MEV = 1.5e-3
# Training takes ABS to about -140 MeV, and the paper uses it for 16O.
DEEPEST_ABS_MEV = -160


class PaperExtrapolator:
    """The draws are over all members, all triples of frequencies and their six orders."""

    observables: tuple[str, ...] = ("energy",)

    def __init__(self, name: str, path: Path, stored: StoredModel) -> None:
        self.name, self.params, self._members = name, stored.params, stored.record.get("members")
        self.mode = MODES[stored.record["model"]]
        inputs = self.mode.layers[0]
        match stored.record.get("architecture"):
            case {"layers": [first, *widths, 1], "activation": "relu"} if first == inputs and all(
                isinstance(width, int) and width > 0 for width in widths
            ):
                self.widths = (*widths, 1)
                self._network = relu_network(self.widths)
                if self._network.fits(inputs, self.params, self._members):
                    return
        raise unusable(path, "extrapolation")

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        return (
            f"the spread of {self._members} networks. It is not a calibrated error: "
            "the converged value often lies outside it"
        )

    def __call__(self, series: Series) -> list[Answer]:
        return [self._answer(series, window) for window in self.windows(series).values()]

    def windows(self, series: Series) -> dict[int, pd.DataFrame]:
        """The windows at the frequencies that the networks see. Some may have too few."""
        usable_nmax(series, self.name, samples.LENGTH, samples.LOWEST_NMAX)  # or it is too short
        windows = samples.windows(series)
        if all(window.shape[1] < samples.FREQUENCIES for window in windows.values()):
            widest = max(reversed(windows.values()), key=lambda window: window.shape[1])
            raise InputError(f"{series.name}: {_too_few(widest)}, or use exponential.")
        if series.is_chosen and series.grid.shape[1] > MOST_CHOSEN_FREQUENCIES:
            raise InputError(
                f"hw names {series.grid.shape[1]} frequencies. Name at most "
                f"{MOST_CHOSEN_FREQUENCIES}, around the lowest energy."
            )
        divisor, lowest = self.mode.divisor(series), series.rows["value"].min()
        if not self.mode.differences and lowest / divisor < DEEPEST_ABS_MEV:
            raise InputError(
                f"{series.name} reaches {lowest:g} MeV, and {self.name} has never seen energies "
                f"below {DEEPEST_ABS_MEV} MeV. Use diff, which needs only their differences."
            )
        if series.is_chosen:
            return windows
        return {n: window[choose_frequencies(window.iloc[-1])] for n, window in windows.items()}

    def predictions(self, window: Any, divisor: float, predict: Callable) -> Any:
        """In MeV, as (members, triples), from energies (frequencies, Nmax). JAX can trace this."""
        inputs, origin = self.mode.encode(window, divisor)
        return origin[None] + divisor * predict(self.params, inputs)[..., 0]

    def _answer(self, series: Series, window: pd.DataFrame) -> Answer:
        nmax = int(window.index[-1])
        if window.shape[1] < samples.FREQUENCIES:
            return Answer(nmax, None, doubts=(_too_few(window),))
        energies, divisor = window.to_numpy().T, self.mode.divisor(series)
        draws = self.predictions(energies, divisor, self._network.predict).ravel()

        doubts = []
        last = window.iloc[-1]
        if last.iloc[1:-1].min() > last.min() + _FLAT_MEV:
            doubts.append(
                "the lowest energy is at the edge of the frequencies used, where the networks are "
                "less reliable; add a frequency beyond it"
            )
        if count_peaks(draws) > 1:
            doubts.append(
                "the predictions have several peaks, so their mean and spread describe them "
                "poorly; try frequencies closer to the lowest energy"
            )
        draws = _with_errors(draws, series, window)
        return Answer(nmax, draws, tuple(window.columns), tuple(doubts))


def _with_errors(draws: np.ndarray, series: Series, window: pd.DataFrame) -> np.ndarray:
    """Add a normal error: the root mean square of the largest scatter at each frequency used."""
    nmax = int(window.index[-1])
    is_used = series.window(nmax, samples.LENGTH).columns.isin(window.columns)
    errors = series.window_scatter(nmax, samples.LENGTH)[:, is_used].max(axis=0)
    if not errors.any():
        return draws
    normal = own_generator(series).normal(size=len(draws))
    return draws + np.sqrt(np.mean(errors**2)) * (normal - normal.mean())


def _too_few(window: pd.DataFrame) -> str:
    found = f" (hw {listed(window.columns)})" if window.shape[1] else ""
    return (
        f"the networks need {samples.FREQUENCIES} frequencies with all of Nmax "
        f"{listed(window.index)}, and the table has {window.shape[1]}{found}; supply those Nmax at "
        f"{samples.FREQUENCIES - window.shape[1]} more hw"
    )
