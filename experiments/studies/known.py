"""Tables whose limits are known, and the estimates set beside those limits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.ncsm.registry import Model
from nucjax.readers.reading import read_ncsm
from nucjax.reporting.estimates import Estimates
from nucjax.table import COLUMNS, HAMILTONIAN, SERIES

SIZES = (8, 10, 12)
# The p-shell nuclei that the figures show.
P_SHELL = ("6He", "6Li")


def reserved_tables() -> pd.DataFrame:
    """The energies of 2H, 3H and 4He with the unmodified forces of the reserved families."""
    plain = "design == 'plain' and state == 'gs' and observable == 'energy' and nucleus != '3He'"
    return pd.read_csv(pretrained.RESERVED_SET).query(plain)


def real_tables(folder: str | Path, radii: bool = False) -> pd.DataFrame:
    """Every series in NUCLEUS_INTERACTION.csv that has a limit in limits.csv.

    A limit that was itself extrapolated "from Nmax N" tests only spaces up to N - 4, which the
    column `scored_up_to` holds.
    """
    limits = pd.read_csv(Path(folder, "limits.csv")).rename(columns={"uncertainty": "limit_error"})
    limits = limits[(limits["observable"] != "energy") == radii]
    source = limits["basis"].str.extract(r"from Nmax (\d+)")[0].astype(float)
    limits = limits.assign(scored_up_to=source.fillna(np.inf) - 4)
    files = {Path(folder, f"{row.nucleus}_{row.interaction}.csv") for row in limits.itertuples()}
    return read_ncsm(sorted(files)).merge(limits[[*SERIES, "limit", "limit_error", "scored_up_to"]])


def sample(table: pd.DataFrame, every: int) -> pd.DataFrame:
    """The rows of one Hamiltonian in `every`, up to the largest of `SIZES`."""
    is_kept = table.groupby(HAMILTONIAN).ngroup() % every == 0
    return table.loc[is_kept & (table["nmax"] <= max(SIZES)), [*COLUMNS, "limit"]]


def cases(
    result: Estimates, table: pd.DataFrame | None = None, sizes: Sequence[int] = SIZES
) -> pd.DataFrame:
    """Each method's estimates at `sizes`, with the `limit` and its `error`.

    Every series of `table`, or else of the result's data, has its cases, answered or not.
    """
    rows = result.data if table is None else table
    assert rows is not None
    is_scored = rows["nmax"].isin(sizes) & (rows["nmax"] <= rows.get("scored_up_to", np.inf))
    wanted = rows.loc[is_scored, [*SERIES, "nmax", "limit"]].drop_duplicates()
    found = wanted.merge(result.table[["method"]].drop_duplicates(), "cross").merge(
        result.table, "left"
    )
    return found.assign(error=abs(found["value"] - found["limit"]))


def extrapolated_cases(
    table: pd.DataFrame, methods: Model | Sequence[Model] = "default", sizes: Sequence[int] = SIZES
) -> pd.DataFrame:
    observables = list(table["observable"].unique())
    return cases(extrapolate(table, methods, observable=observables, nmax=max(sizes)), table, sizes)
