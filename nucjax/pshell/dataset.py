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
_TWINS = {"6He": "6Li", "6Li": "6He"}
# The share of a limit's error that its twin does not have too.
_UNSHARED = 0.35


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
    heavier = heavier.merge(_beside_deeper_states(limits, heavier, best))
    deepest = heavier.groupby(SERIES)["nmax"].transform("max")
    has_twin = heavier["nucleus"].isin(_TWINS) & (heavier["state"] == "gs")
    is_guided = has_twin & (heavier["observable"] == "energy")  # one of the two reaches Nmax 12
    is_circular = (heavier["nmax"] == deepest) & (deepest < _SELF_SUFFICIENT_NMAX) & ~is_guided
    heavier.loc[is_circular, ["limit", "limit_error"]] = np.nan
    return pd.concat([table[is_fragment], heavier], ignore_index=True)


def _beside_deeper_states(limits: pd.DataFrame, table: pd.DataFrame, best: Best) -> pd.DataFrame:
    """Correct each energy by what a like state of the same force has taught in larger spaces.

    6He and 6Li converge alike, and so do the states of one nucleus.
    """
    limits, energies = limits.set_index(SERIES), table[table["observable"] == "energy"]
    series = dict(iter(energies.groupby(SERIES)))
    depths = {key: rows["nmax"].max() for key, rows in series.items()}
    # Ground states come first, so that they pass their correction on.
    for key in sorted(series, key=lambda key: key[2] != "gs"):
        nucleus, interaction, state, _ = key
        guide = (_TWINS.get(nucleus) if state == "gs" else nucleus, interaction, "gs", "energy")
        if depths[key] % 2 == 0 and depths[key] < depths.get(guide, 0):
            shallow = _limit(series[guide][series[guide]["nmax"] <= depths[key]], best)
            (own, own_error), (deep, deep_error) = limits.loc[key], limits.loc[guide]
            if np.isfinite(moved := own + deep - shallow.value):
                share = _UNSHARED if state == "gs" else 1
                error = np.hypot(deep_error / shallow.error, share) * own_error
                limits.loc[key] = moved, min(error, own_error)
    return limits.reset_index()


def _limit(rows: pd.DataFrame, best: Best) -> Limit:
    (nucleus, interaction, _, observable), depth = rows[SERIES].iloc[0], rows["nmax"].max()
    if depth < _LEAST_NMAX:
        return UNKNOWN
    grid = rows.pivot(index="nmax", columns="hw", values="value")
    return limit_of(observable, grid, parse_nuclide(nucleus).A, best[nucleus, interaction, depth])
