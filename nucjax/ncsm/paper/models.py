"""Extrapolate with a trained ABS, ABS' or DIFF ensemble."""

from pathlib import Path

import pandas as pd

from nucjax import ensemble
from nucjax.ensemble.calling import PyTree
from nucjax.errors import InputError
from nucjax.estimates import count_peaks
from nucjax.modelfile import StoredModel, weights_fit
from nucjax.ncsm.method import Answer, listed, usable_nmax
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.frequencies import choose_frequencies
from nucjax.ncsm.paper.modes import MODES, Mode
from nucjax.ncsm.series import Series

# The samples grow with the cube of this: 10 frequencies give 720 for each network and Nmax.
MOST_CHOSEN_FREQUENCIES = 10
# Energies this close count as one flat minimum.
_FLAT_MEV = 1.5e-3
# Training takes ABS to about -140 MeV, and the paper uses it for 16O.
DEEPEST_ABS_MEV = -160


class PaperModel:
    """The draws are over all members, all triples of frequencies and their six orders."""

    takes_radii = False

    def __init__(self, name: str, path: Path, stored: StoredModel) -> None:
        self._params, record = stored
        self._mode = _checked_mode(self._params, record, path)
        self._network = ensemble.MLP(self._mode.layers[1:])
        self.name, self._members = name, record["members"]

    def uncertainty(self, labels: dict[str, str]) -> str:
        return (
            f"the spread of {self._members} networks. It is not a calibrated error: "
            "the converged value often lies outside it"
        )

    def __call__(self, series: Series, keep_frequencies: bool) -> list[Answer]:
        sizes = usable_nmax(series, self.name, samples.LENGTH, lowest=2)
        windows = {nmax: series.window(nmax, samples.LENGTH) for nmax in sizes}
        if all(window.shape[1] < samples.FREQUENCIES for window in windows.values()):
            widest = max(reversed(windows.values()), key=lambda window: window.shape[1])
            raise InputError(f"{series.name}: {_too_few(widest)}, or use exponential.")
        if keep_frequencies and series.grid.shape[1] > MOST_CHOSEN_FREQUENCIES:
            raise InputError(
                f"hw names {series.grid.shape[1]} frequencies. Name at most "
                f"{MOST_CHOSEN_FREQUENCIES}, around the lowest energy."
            )
        unit = series.nuclide(self.name).A if self._mode.per_nucleon else 1
        lowest = series.rows["value"].min()
        if not self._mode.differences and lowest / unit < DEEPEST_ABS_MEV:
            raise InputError(
                f"{series.name} reaches {lowest:g} MeV, and {self.name} has never seen energies "
                f"below {DEEPEST_ABS_MEV} MeV. Use diff, which needs only their differences."
            )
        return [self._answer(window, unit, keep_frequencies) for window in windows.values()]

    def _answer(self, window: pd.DataFrame, unit: int, keep_frequencies: bool) -> Answer:
        nmax = int(window.index[-1])
        if window.shape[1] < samples.FREQUENCIES:
            return Answer(nmax, None, doubts=(_too_few(window),))
        chosen = list(window.columns) if keep_frequencies else choose_frequencies(window.iloc[-1])
        energies = samples.in_every_order(samples.triples(window[chosen].to_numpy().T / unit))
        outputs = ensemble.predict(self._network, self._params, self._mode.inputs(energies))
        draws = unit * (self._mode.origin(energies) + outputs[..., 0]).ravel()

        doubts = []
        last = window[chosen].iloc[-1]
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
        return Answer(nmax, draws, tuple(chosen), tuple(doubts))


def _too_few(window: pd.DataFrame) -> str:
    found = f" (hw {listed(window.columns)})" if window.shape[1] else ""
    return (
        f"the networks need {samples.FREQUENCIES} frequencies with all of Nmax "
        f"{listed(window.index)}, and the table has {window.shape[1]}{found}; supply those Nmax at "
        f"{samples.FREQUENCIES - window.shape[1]} more hw"
    )


def _checked_mode(params: PyTree, record: dict, path: str | Path) -> Mode:
    """The record's mode, once the stored weights are known to fit it."""
    try:
        mode = MODES[record["model"]]
        if weights_fit(ensemble.MLP(mode.layers[1:]), mode.layers[0], params, record["members"]):
            return mode
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(
        f"{path} holds no usable extrapolation model. Make one with `nucjax train diff`."
    )
