"""From sequences with known limits to the pool of samples that training draws from."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.checks import check_series
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.modes import DIFF, InputMode
from nucjax.ncsm.paper.samples import Samples
from nucjax.ncsm.series import Series, split_series
from nucjax.readers.reading import Source, read_strictly

# The paper's filters on the training data, by its letters.
FILTERS = {"a": "all data", "b": "Nmax up to 12", "c": "no bare interactions"}
_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 2_000_000


def sample_pool(
    sources: Iterable[Source], filter: str = "a", mode: InputMode = DIFF
) -> tuple[Samples, int]:
    """Every window of four Nmax above 0 at every three frequencies, and how many sequences."""
    limits: list[float] = []
    energies, sequences = [], 0
    table = read_strictly(sources).query("observable == 'energy'")
    for series in split_series(_filtered(table, filter)):
        check_series(series)
        if math.isnan(limit := known_limit(series)):
            raise InputError(
                f"{series.name} needs one converged energy to train on. "
                "Give it in a column called limit, the same in each row of the state."
            )
        divisor = mode.divisor(series)
        sequences += series.grid.shape[1]
        for window in samples.windows(series).values():
            count = math.comb(window.shape[1], samples.FREQUENCIES)
            if len(limits) + count > _MOST_SAMPLES:
                raise InputError(
                    f"The training data gives more than {_MOST_SAMPLES:,} windows of three "
                    f"frequencies by four Nmax. Thin the frequencies of {series.name}."
                )
            if count:
                energies.append(samples.triples(window.to_numpy().T) / divisor)
                limits += [limit / divisor] * count
    if len(limits) < _FEWEST_SAMPLES:
        raise InputError(
            f"The training data gives {len(limits)} windows of three frequencies by four "
            f"consecutive Nmax above 0, and {_FEWEST_SAMPLES} are needed. Supply more energies."
        )
    return Samples(np.concatenate(energies), np.array(limits)), sequences


def known_limit(series: Series) -> float:
    """The converged value that each of its rows gives, or NaN."""
    limits = series.rows["limit"].unique() if "limit" in series.rows else []
    return limits[0] if len(limits) == 1 else math.nan


def _filtered(table: pd.DataFrame, filter: str) -> pd.DataFrame:
    if filter not in FILTERS:
        choices = ", ".join(f"{letter} ({meaning})" for letter, meaning in FILTERS.items())
        raise InputError(f"There is no filter {filter!r}. Choose {choices}.")
    if filter == "b":
        return table[table["nmax"] <= 12]
    if filter == "c":
        evolved = table["interaction"].str.contains("srg", case=False)
        if not evolved.any():
            raise InputError(
                "Filter c keeps the interactions with srg in their name, and the data has none. "
                "Name the evolved ones so, such as n3lo-srg0.04."
            )
        return table[evolved]
    return table
