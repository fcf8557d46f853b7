"""Tables whose limits are known, and the estimates set beside those limits."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nucjax import pretrained
from nucjax.estimates import Estimates
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.ncsm.paper.extrapolator import DEEPEST_ABS_MEV
from nucjax.readers.reading import read_ncsm
from nucjax.table import SERIES

SIZES = (8, 10, 12)
# The real tables beyond A = 4 that have a limit.
P_SHELL = ("6He", "6Li")


def reserved_tables() -> pd.DataFrame:
    """The energies of 2H, 3H and 4He with the unmodified forces of the reserved families."""
    plain = "design == 'plain' and state == 'gs' and observable == 'energy' and nucleus != '3He'"
    return pd.read_csv(pretrained.RESERVED_SET).query(plain)


def real_tables(folder: str | Path, radii: bool = False) -> pd.DataFrame:
    """The series in NUCLEUS_INTERACTION.csv that have three frequencies and are in limits.csv."""
    limits = pd.read_csv(Path(folder, "limits.csv")).rename(columns={"uncertainty": "limit_error"})
    limits = limits[(limits["observable"] != "energy") == radii]
    files = {Path(folder, f"{row.nucleus}_{row.interaction}.csv") for row in limits.itertuples()}
    table = read_ncsm(sorted(files)).merge(limits[[*SERIES, "limit", "limit_error"]])
    return table[table.groupby(SERIES)["hw"].transform("nunique") >= 3]


def cases(result: Estimates) -> pd.DataFrame:
    """The estimates at `SIZES`, each with the `limit` from its data and its `error`."""
    assert result.data is not None
    limits = result.data[[*SERIES, "limit"]].drop_duplicates()
    table = result.table[result.table["nmax"].isin(SIZES)].merge(limits)
    return table.assign(error=abs(table["value"] - table["limit"]))


def extrapolated_cases(
    table: pd.DataFrame, methods: str | Sequence[str] = "default", observable: str | None = None
) -> pd.DataFrame:
    return cases(extrapolate(table, methods, observable=observable, nmax=max(SIZES)))


def energy_cases(table: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """`cases` of every method, where ABS is spared the states that it would refuse."""
    table = table.query("observable == 'energy'")
    shallow = table[table.groupby(SERIES)["value"].transform("min") >= DEEPEST_ABS_MEV]
    each = (extrapolated_cases(shallow if m == "abs" else table, m) for m in methods)
    return pd.concat(each, ignore_index=True)
