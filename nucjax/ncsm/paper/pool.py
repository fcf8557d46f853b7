"""From sequences with known limits to the pool of samples that training draws from."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.checks import check_series
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.samples import Samples
from nucjax.ncsm.series import split_series
from nucjax.readers.reading import Source, read_strictly

# The paper's filters on the training data, by its letters.
FILTERS = {"a": "all data", "b": "Nmax up to 12", "c": "no bare interactions"}
_FEWEST_WINDOWS, _MOST_WINDOWS = 20, 2_000_000


def sample_pool(
    sources: Iterable[Source], filter: str = "a", per_nucleon: bool = False
) -> tuple[Samples, int]:
    """Every window of four Nmax above 0 at every three frequencies, and how many sequences."""
    limits: list[float] = []
    energies, sequences = [], 0
    table = read_strictly(sources).query("observable == 'energy'")
    for series in split_series(_filtered(table, filter)):
        check_series(series)
        limit = series.rows.get("limit")
        if limit is None or limit.isna().any() or limit.nunique() > 1:
            raise InputError(
                f"{series.name} needs one converged energy to train on. "
                "Give it in a column called limit, the same in each row of the state."
            )
        unit = series.nuclide("abs-per-nucleon").A if per_nucleon else 1
        sequences += series.grid.shape[1]
        for nmax in series.grid.index[series.grid.index >= samples.SMALLEST_NMAX]:
            window = series.window(nmax, samples.LENGTH).to_numpy().T
            count = math.comb(len(window), samples.FREQUENCIES)
            if len(limits) + count > _MOST_WINDOWS:
                raise InputError(
                    f"The training data gives more than {_MOST_WINDOWS:,} windows of three "
                    f"frequencies by four Nmax. Thin the frequencies of {series.name}."
                )
            if count:
                energies.append(samples.triples(window) / unit)
                limits += [limit.iloc[0] / unit] * count
    if len(limits) < _FEWEST_WINDOWS:
        raise InputError(
            f"The training data gives {len(limits)} windows of three frequencies by four "
            f"consecutive Nmax above 0, and {_FEWEST_WINDOWS} are needed. Supply more energies."
        )
    return Samples(np.concatenate(energies), np.array(limits)), sequences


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
