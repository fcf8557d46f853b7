"""The shipped tables, indexed by (Z, N). `tables/README.md` credits their authors."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd


def measured() -> pd.DataFrame:
    return _read("measured")


def deformations() -> pd.DataFrame:
    return _read("deformations")


def masses() -> pd.DataFrame:
    return _read("masses")


def paper_predictions() -> pd.DataFrame:
    return _read("paper_table2")


def split(name: str) -> pd.DataFrame:
    """The measurements of the split ``train``, ``validation`` or ``light``."""
    return measured()[measured()["split"] == name]


def nuclei_of(table: pd.DataFrame) -> np.ndarray:
    """A table's nuclei as an array (rows, 2) of Z and N."""
    return table.index.to_frame().to_numpy()


def rows_at(table: pd.DataFrame, nuclei: np.ndarray) -> pd.DataFrame:
    """A row for each of (rows, 2) nuclei, with NaN where the table lacks it."""
    return table.reindex(pd.MultiIndex.from_arrays(nuclei.T, names=["Z", "N"]))


@cache
def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("tables") / f"{name}.csv", index_col=["Z", "N"])
