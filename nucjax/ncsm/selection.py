"""The part of a table that the user asked for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.method import listed
from nucjax.ncsm.series import Series, series_of
from nucjax.nuclide import parse_nuclide
from nucjax.readers.quantum_numbers import parse_level


def of_nucleus(data: pd.DataFrame, nucleus: str | tuple[int, int]) -> pd.DataFrame:
    """That nucleus's rows, or else those without a nucleus, which get its name."""
    name = str(parse_nuclide(nucleus))
    is_unnamed = name not in data["nucleus"].unique() and "" in data["nucleus"].unique()
    rows = data[data["nucleus"] == ""] if is_unnamed else with_labels(data, "nucleus", [name])
    return rows.assign(nucleus=name)


def with_observable(data: pd.DataFrame, name: str | None) -> pd.DataFrame:
    """The rows that `name` needs. Without one, the energies, or else whatever there is."""
    if not name and "energy" not in data["observable"].unique():
        return data
    return with_labels(data, "observable", [name or "energy"])


def of_states(data: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The rows whose `state` or `level` is one of these."""
    columns = data.filter(["state", "level"])
    present = columns.stack().dropna().unique().tolist()
    wanted = []
    for name in names:
        level = parse_level(name)  # so that 3+ finds 3+1
        found = [x for x in present if x == name or (level and level == parse_level(x))]
        if not found:
            raise InputError(
                f"{_source(data)} has no {name}. Choose among {', '.join(present[:30])}."
            )
        wanted += found
    return data[columns.isin(wanted).any(axis=1)]


def with_labels(data: pd.DataFrame, column: str, labels: Sequence[str]) -> pd.DataFrame:
    present = data[column].unique().tolist()
    for label in labels:
        if label not in present:
            raise InputError(
                f"{_source(data)} has no {label}. Choose among {', '.join(present[:30])}."
            )
    return data[data[column].isin(labels)]


def up_to(data: pd.DataFrame, nmax: int) -> pd.DataFrame:
    if nmax < data["nmax"].min():
        raise InputError(f"{_source(data)} starts at Nmax {data['nmax'].min()}. Raise nmax={nmax}.")
    return data[data["nmax"] <= nmax]


def at_frequencies(series: Series, hw: float | Sequence[float] | pd.Index) -> Series:
    """Each is matched to the six digits that messages print."""
    wanted, rows = np.atleast_1d(np.asarray(hw, float)), series.rows
    if len(wanted) == 0:
        raise InputError("hw is empty. Name some frequencies, or leave it out.")
    matches = matching(rows, wanted)
    if absent := listed(wanted[~matches.any(axis=0)]):
        raise InputError(
            f"{series.name} has no results at hw {absent}. "
            f"Choose among {listed(series.grid.columns)}."
        )
    return replace(series_of(rows[matches.any(axis=1)]), is_chosen=True)


def matching(rows: pd.DataFrame, hw: float | Sequence[float] | np.ndarray) -> np.ndarray:
    """(rows, frequencies): whether a row is at that frequency."""
    return np.isclose(rows["hw"].to_numpy()[:, None], np.asarray(hw, float), rtol=1e-5, atol=0)


def _source(data: pd.DataFrame) -> str:
    return data["file"].iloc[0] if data["file"].nunique() == 1 else "The data"
