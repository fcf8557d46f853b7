"""The runs that could follow one series, and what the default expects of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nucjax.ncsm.default import diagnosis
from nucjax.ncsm.default.kinds import View
from nucjax.ncsm.default.outlook import Outlook
from nucjax.ncsm.default.windows import SHORTEST, ultraviolet_cutoff

# In MeV. The training sets end there.
_HIGHEST_HW = 50
# In fm^-1. Below it, a force can hide much that the table does not show.
_LOW_CUTOFF = 3.4
# In log hw from the anchor: where the next Nmax should go, in this order.
_FIRST_PLACES, _FURTHER_PLACES = (0, 0.2, -0.2), (0.4, -0.4)


def layout_of(view: View) -> np.ndarray:
    return _layout(view.has_side(-1), view.has_side(1), view.cutoff)


def other_frequencies(outlook: Outlook, row: int) -> dict[float, list[int]]:
    """Those that a window lacks, each with the Nmax to compute there."""
    view, series = outlook.view.take([row]), outlook.series
    wanted = diagnosis.lacking_frequencies(view, series)
    high = 1.1 * (_LOW_CUTOFF / ultraviolet_cutoff(view.nmax, 1)[0]) ** 2
    if view.cutoff[0] < _LOW_CUTOFF and high <= _HIGHEST_HW:
        wanted.append(diagnosis.frequency_near(high, series))
    return {hw: sizes for hw in wanted if (sizes := diagnosis.lacking_nmax(view, series, hw))}


def narrowing(outlook: Outlook, row: int, hw: float) -> float:
    """The factor on the width. Its values cannot be foreseen, so it is that of the training."""
    view = outlook.view.take([row])
    lower, higher = (view.has_side(x) | (x * (hw - view.hw[:, 0]) > 0) for x in (-1, 1))
    cutoff = np.maximum(view.cutoff, ultraviolet_cutoff(view.nmax, hw))
    excess = outlook.ensemble.excess_widths[view.realm[0]]
    return np.exp(excess[_layout(lower, higher, cutoff)] - excess[layout_of(view)]).item()


def next_frequencies(outlook: Outlook, row: int) -> pd.Index:
    """Those for the next Nmax, the most useful first. The highest shows the ultraviolet."""
    hw = outlook.view.hw[row, outlook.view.usable[row]]
    first, further = (
        hw[abs(np.log(hw / hw[0]) - np.c_[list(places)]).argmin(axis=1)]
        for places in (_FIRST_PLACES, _FURTHER_PLACES)
    )
    return pd.Index([*first, hw.max(), *further]).unique()


def expected(outlook: Outlook, row: int, frequencies: Sequence[float]) -> pd.Series:
    """The values at the next Nmax, by frequency, where the window has that frequency."""
    _, earlier, latest = (
        x for _, x in outlook.series.window(outlook.sizes[row], SHORTEST).iterrows()
    )
    forecast = outlook.next_values(row)["median"].combine_first(latest + (latest - earlier) / 2)
    return forecast.reindex(frequencies).dropna()


def _layout(has_lower: np.ndarray, has_higher: np.ndarray, cutoff: np.ndarray) -> np.ndarray:
    return has_lower.astype(int) + has_higher + 3 * (cutoff < _LOW_CUTOFF)
