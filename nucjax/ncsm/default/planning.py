"""The runs that could follow one series, with the width of the interval after each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.ncsm.default import diagnosis
from nucjax.ncsm.default.model import DefaultModel
from nucjax.ncsm.default.outlook import Outlook
from nucjax.ncsm.default.views import ANCHOR, ultraviolet_cutoff
from nucjax.ncsm.default.windows import SHORTEST
from nucjax.ncsm.series import Series, split_series
from nucjax.reporting.estimates import LEVELS

# The slots in the order in which the next Nmax should reach them.
_FIRST_SLOTS, _FURTHER_SLOTS = ANCHOR + np.array([0, 1, -1]), ANCHOR + np.array([2, -2])
# In MeV. The training sets end there.
_HIGHEST_HW = 50


class Option(NamedTuple):
    """`runs` holds the Nmax to compute at each frequency. `width` is NaN where it is not known."""

    runs: dict[float, list[int]]
    width: float


def options(model: DefaultModel, series: Series) -> tuple[float, list[Option], list[Option]]:
    """Today's 95% width, the options of other frequencies, and those of the next Nmax.

    Each option of the next Nmax includes the runs of the one before it.
    """
    outlook = model.outlook(series, of_later=True)
    width = _width(outlook)
    return width, list(_other_frequencies(outlook, width)), list(_next_nmax(model, outlook))


def _width(outlook: Outlook) -> float:
    draws = outlook.limit(len(outlook.sizes) - 1)
    return np.nan if isinstance(draws, str) else float(np.ptp(np.quantile(draws, LEVELS[2:])))


def _other_frequencies(outlook: Outlook, width: float) -> Iterator[Option]:
    """Their values cannot be foreseen, so each narrows as such a frequency did in training."""
    row, series = len(outlook.sizes) - 1, outlook.series
    view = outlook.view.take([row])
    anchor, edge = view.hw[0, ANCHOR], outlook.cutoff_edge_above(row)
    wanted = diagnosis.lacking_frequencies(view, series)
    if edge and (high := 1.1 * view.highest_hw[0] * (edge / view.cutoff[0]) ** 2) <= _HIGHEST_HW:
        wanted.append(diagnosis.frequency_near(high, series))
    for hw in dict.fromkeys(wanted):
        slots = view.hw.copy()
        slots[0, 0 if hw < anchor else -1] = hw
        cutoff = np.maximum(view.cutoff, ultraviolet_cutoff(view.nmax, np.array(hw)))
        after = outlook.excess_width(row, view._replace(hw=slots, cutoff=cutoff))
        if sizes := diagnosis.lacking_nmax(view, series, hw):
            yield Option({hw: sizes}, width * np.exp(after - outlook.excess_width(row, view)))


def _next_nmax(model: DefaultModel, outlook: Outlook) -> Iterator[Option]:
    """Extrapolate again, as if the runs had come out as forecast."""
    row, series = len(outlook.sizes) - 1, outlook.series
    last, hw = outlook.sizes[row], outlook.view.hw[row]
    expected = pd.Series(np.median(np.asarray(outlook.later(row, 1)), axis=1), hw).dropna()
    # The highest frequency shows the ultraviolet. Outside the slots, its value plays no part.
    highest = outlook.view.highest_hw[row]
    if highest not in expected.index:
        earlier, latest = series.window(last, SHORTEST)[highest].iloc[-2:]
        expected[highest] = latest + (latest - earlier) / 2
    order = pd.Index([*hw[_FIRST_SLOTS], highest, *hw[_FURTHER_SLOTS]]).dropna().unique()
    done = series.grid.reindex([last + 2]).iloc[0].dropna().index
    wanted = order.difference(done, sort=False)
    for count in range(1, len(wanted) + 1):
        runs = expected[wanted[:count]]
        new = series.rows.iloc[[-1] * count].assign(nmax=last + 2, hw=runs.index, value=runs.array)
        (longer,) = split_series(pd.concat([series.rows, new], ignore_index=True))
        yield Option({x: [last + 2] for x in runs.index.tolist()}, _width(model.outlook(longer)))
