"""The runs that could follow one series, and what the default expects of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nucjax.ncsm.default import diagnosis
from nucjax.ncsm.default.outlook import Outlook
from nucjax.ncsm.default.views import ANCHOR, ultraviolet_cutoff
from nucjax.ncsm.default.windows import SHORTEST

# The slots in the order in which the next Nmax should reach them.
_FIRST_SLOTS, _FURTHER_SLOTS = ANCHOR + np.array([0, 1, -1]), ANCHOR + np.array([2, -2])
# In MeV. The training sets end there.
_HIGHEST_HW = 50


def other_frequencies(outlook: Outlook, row: int) -> dict[float, list[int]]:
    """Those that a window lacks, each with the Nmax to compute there."""
    view, series = outlook.view.take([row]), outlook.series
    wanted, edge = diagnosis.lacking_frequencies(view, series), outlook.cutoff_edge_above(row)
    if edge and (high := 1.1 * view.highest_hw[0] * (edge / view.cutoff[0]) ** 2) <= _HIGHEST_HW:
        wanted.append(diagnosis.frequency_near(high, series))
    return {hw: sizes for hw in wanted if (sizes := diagnosis.lacking_nmax(view, series, hw))}


def narrowing(outlook: Outlook, row: int, hw: float) -> float:
    """The factor on the width. Its values cannot be foreseen, so it is that of the training."""
    view = outlook.view.take([row])
    slots = view.hw.copy()
    slots[0, 0 if hw < view.hw[0, ANCHOR] else -1] = hw
    cutoff = np.maximum(view.cutoff, ultraviolet_cutoff(view.nmax, np.array(hw)))
    after = outlook.excess_width(row, view._replace(hw=slots, cutoff=cutoff))
    return float(np.exp(after - outlook.excess_width(row, view)))


def next_frequencies(outlook: Outlook, row: int) -> pd.Index:
    """Those for the next Nmax, the most useful first. The highest shows the ultraviolet."""
    hw, highest = outlook.view.hw[row], outlook.view.highest_hw[row]
    return pd.Index([*hw[_FIRST_SLOTS], highest, *hw[_FURTHER_SLOTS]]).dropna().unique()


def expected(outlook: Outlook, row: int, frequencies: Sequence[float]) -> pd.Series:
    """The values at the next Nmax, by frequency, where the window has that frequency."""
    medians = np.median(np.asarray(outlook.later(row, 1)), axis=1)
    forecast = pd.Series(medians, outlook.view.hw[row]).dropna()
    # Outside the slots, a value plays no part.
    _, earlier, latest = (
        x for _, x in outlook.series.window(outlook.sizes[row], SHORTEST).iterrows()
    )
    return forecast.combine_first(latest + (latest - earlier) / 2).reindex(frequencies).dropna()
