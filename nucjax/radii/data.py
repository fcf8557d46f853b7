"""The shipped tables, indexed by (Z, N). `tables/README.md` credits their authors."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

# A row of measurements: a radius in fm or, from the isotope with N = `reference`, a shift in fm^2.
ROW = ["Z", "N", "reference", "value", "error", "systematic", "source"]
NO_REFERENCE = -1
COMPILED, PRELIMINARY = "Angeli2013", "IAEA-preliminary"
# No choice in any model was made with these sources at hand, so they are a test of their own.
FRESH = ("Xie2019", "Minamisono2016", "arXiv:2106.10378")


def compiled() -> pd.DataFrame:
    """The radii of 2013, with a few preliminary ones. `measured` builds the current table."""
    return _read("measured")


@cache
def quoted() -> pd.DataFrame:
    """Every measured number of the shipped files, with the columns of `ROW`.

    A row of `later.csv` with both a radius and a shift counts as the shift.
    """
    later = _read("later").reset_index().rename(columns={"publication": "source"})
    radii = pd.concat(
        [compiled().query("source == @COMPILED").reset_index(), later.query("dr2.isna()")]
    )
    radii = radii.assign(reference=NO_REFERENCE, value=radii["radius"], systematic=0.0)
    shifts = later.dropna(subset="dr2").drop(columns="error")
    shifts = shifts.rename(
        columns={"dr2": "value", "dr2_error": "error", "dr2_systematic": "systematic"}
    )
    shifts["reference"] = (shifts["reference_A"] - shifts["Z"]).astype(int)
    return pd.concat([radii[ROW], shifts[ROW]], ignore_index=True)


def deformations() -> pd.DataFrame:
    return _read("deformations")


def masses() -> pd.DataFrame:
    return _read("masses")


def mass_models() -> pd.DataFrame:
    return _read("mass_models")


def functionals() -> pd.DataFrame:
    return _read("functionals")


def published() -> pd.DataFrame:
    """Nuclei with a published radius or shift, of which the table has no radius."""
    return _read("published")


def paper_predictions() -> pd.DataFrame:
    return _read("paper_table2")


def split(name: str) -> pd.DataFrame:
    """The measurements of the split ``train``, ``validation`` or ``light``."""
    return compiled()[compiled()["split"] == name]


def nuclei_of(table: pd.DataFrame) -> np.ndarray:
    """A table's nuclei as an array (rows, 2) of Z and N."""
    return table.index.to_frame().to_numpy()


def nuclei_in(rows: pd.DataFrame) -> np.ndarray:
    """The nuclei of rows as in `ROW`, and then the references of the shifts among them."""
    shifts = rows[rows["reference"] != NO_REFERENCE]
    return np.vstack([rows[["Z", "N"]], shifts[["Z", "reference"]]])


def is_among(nuclei: np.ndarray, others: Iterable) -> np.ndarray:
    known = set(map(tuple, others))
    return np.array([tuple(nucleus) in known for nucleus in nuclei], bool)


def rows_at(table: pd.DataFrame, nuclei: np.ndarray) -> pd.DataFrame:
    """A row for each of (rows, 2) nuclei, with NaN where the table lacks it."""
    return table.reindex(pd.MultiIndex.from_arrays(nuclei.T, names=["Z", "N"]))


@cache
def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("tables") / f"{name}.csv", index_col=["Z", "N"])
