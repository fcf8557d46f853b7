"""The p-shell set as one tidy table, with limits."""

from pathlib import Path

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.fewbody.tails import Limit
from nucjax.nuclide import parse_nuclide
from nucjax.pshell.families import RESERVED_FAMILIES
from nucjax.pshell.limits import UNKNOWN, limit_of
from nucjax.table import COLUMNS, HAMILTONIAN, SERIES

# The frequency of the lowest energy, by nucleus, interaction and Nmax.
Best = dict[tuple[str, str, int], float]

# From Nmax 8, the tails of A = 7 and 8 come out far too long.
_LEAST_NMAX = 10
# Below this, the space that a limit comes from knows no more than the limit does.
_SELF_SUFFICIENT_NMAX = 12


def read_training() -> pd.DataFrame:
    """The training families, with the columns `family`, `limit` and `limit_error`.

    A row has no limit where the largest spaces of its series do not say enough.
    """
    return _read(part_files(reserved=False))


def read_reserved() -> pd.DataFrame:
    """The test family, in the same form. Never train, select or calibrate a model on it."""
    return _read(part_files(reserved=True))


def part_files(reserved: bool) -> list[Path]:
    files = sorted(pretrained.P_SHELL.glob("[a-z]*.csv.xz"))
    return [x for x in files if x.name.startswith(tuple(RESERVED_FAMILIES)) == reserved]


def _read(files: list[Path]) -> pd.DataFrame:
    table = pd.concat(map(pd.read_csv, files), ignore_index=True).drop_duplicates(COLUMNS[:-1])
    # Those of the fragments come from longer runs, and are stored with them.
    is_fragment = table["limit"].notna()
    heavier = table[~is_fragment].drop(columns=["limit", "limit_error"])
    lowest = heavier[heavier["observable"] == "energy"].sort_values("value")
    best = lowest.groupby([*HAMILTONIAN, "nmax"])["hw"].first().to_dict()
    limits = pd.DataFrame(
        [(*labels, *_limit(rows, best)) for labels, rows in heavier.groupby(SERIES)],
        columns=[*SERIES, "limit", "limit_error"],
    )
    heavier = heavier.merge(_beside_ground_states(limits, heavier, best))
    deepest = heavier.groupby(SERIES)["nmax"].transform("max")
    is_circular = (heavier["nmax"] == deepest) & (deepest < _SELF_SUFFICIENT_NMAX)
    heavier.loc[is_circular, ["limit", "limit_error"]] = np.nan
    return pd.concat([table[is_fragment], heavier], ignore_index=True)


def _beside_ground_states(limits: pd.DataFrame, table: pd.DataFrame, best: Best) -> pd.DataFrame:
    """Where a ground state reaches further, move its excited states by what that has taught."""
    limits, energies = limits.set_index(SERIES), table[table["observable"] == "energy"]
    for names, rows in energies.groupby(HAMILTONIAN):
        ground, deep = rows[rows["state"] == "gs"], limits.loc[(*names, "gs", "energy"), "limit"]
        for state, depth in rows.groupby("state")["nmax"].max().drop("gs").items():
            if depth % 2 == 0 and depth < ground["nmax"].max():
                shallow, _ = _limit(ground[ground["nmax"] <= depth], best)
                limits.loc[(*names, state, "energy"), "limit"] += np.nan_to_num(deep - shallow)
    return limits.reset_index()


def _limit(rows: pd.DataFrame, best: Best) -> Limit:
    (nucleus, interaction, _, observable), depth = rows[SERIES].iloc[0], rows["nmax"].max()
    if depth < _LEAST_NMAX:
        return UNKNOWN
    grid = rows.pivot(index="nmax", columns="hw", values="value")
    return limit_of(observable, grid, parse_nuclide(nucleus).A, best[nucleus, interaction, depth])
