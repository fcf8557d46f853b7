"""The tables that the default is trained on, and the fold that holds out each force."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.errors import InputError
from nucjax.ncsm.default.fitting.curves import Curves, curves_of
from nucjax.ncsm.default.kinds import ENERGIES, Kind
from nucjax.ncsm.default.windows import is_p_shell
from nucjax.pshell import dataset
from nucjax.readers.reading import Source, file_names, read_strictly
from nucjax.table import ARROW, COLUMNS, POWERS_OF_RADIUS

# Each holds out whole families, of both sets. The hard cores are held out one by one.
FOLDS = (
    ("chiral", "gaussian-srg", "hard-projected"),
    ("chiral-srg", "chiral-3n", "hard-rotated"),
    ("sms-srg", "gaussian", "rotated"),
    ("projected", "contact", "hard"),
    ("weak", "wells", "own"),
)
# No other p-shell family is like these, so their forces are held out by turns.
_BY_FORCE = ("chiral", "soft", "three-body")


class TrainingSets:
    """The shipped sets, and any tables with a `limit` column as one more family."""

    def __init__(self, data: Sequence[Source]) -> None:
        self._data, self._p_shell = data, dataset.read_training()
        wide = pd.read_csv(pretrained.WIDE_SET)
        wide["fold"] = _folds(wide).fillna(wide["member"] % len(FOLDS))
        # Of the fragments, only energies have good limits, and the wide set has better ones.
        rest = self._p_shell.assign(is_fragment=~is_p_shell(self._p_shell))
        is_new = (rest["observable"] == "energy") & ~rest["interaction"].isin(wide["interaction"])
        rest = pd.concat([rest[~rest["is_fragment"] | is_new], *_own(data)], ignore_index=True)
        by_force = rest[rest["family"].isin(_BY_FORCE)].groupby(["family", "interaction"])
        rest["fold"] = (by_force.ngroup() % len(FOLDS)).combine_first(_folds(rest))
        table = pd.concat([wide, rest], ignore_index=True)
        # The fragments' forces are all alike, so they would make the intervals look too good.
        self._table = table[[*COLUMNS, "limit", "limit_error", "family", "design"]].assign(
            fold=table["fold"].astype(int), calibrates=table["is_fragment"].ne(True)
        )

    def of(self, kind: Kind) -> Curves:
        """Its cases say whether the set gives a limit, and which mass the network is told."""
        is_energy = self._table["observable"] == "energy"
        energies, sizes = self._table[is_energy], self._table[~is_energy]
        if kind is not ENERGIES:
            sizes = pd.concat([sizes, _squared_radii(sizes), _ratios(sizes)], ignore_index=True)
        values, cases = curves_of(energies if kind is ENERGIES else sizes, energies)
        return Curves(
            values, cases.assign(has_limit=cases["limit"].notna(), named_mass=cases["mass"])
        )

    def as_record(self) -> dict[str, Any]:
        runs = self._p_shell.groupby("family")["run"].agg(lambda x: " ".join(sorted(set(x))))
        return {
            "files": [pretrained.WIDE_SET.name, pretrained.P_SHELL.name, *file_names(self._data)],
            "families": sorted(self._table["family"].unique()),
            "sha256": digest(runs.to_dict()),
            "runs": runs.to_dict(),
        }


def digest(runs: Mapping[str, str]) -> str:
    """Of the wide set, and of the values of these p-shell runs, which are named by family."""
    rows = dataset.read_runs(runs)[COLUMNS].sort_values(COLUMNS)
    text = rows.to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(pretrained.WIDE_SET.read_bytes() + text.encode()).hexdigest()


def _folds(table: pd.DataFrame) -> pd.Series:
    return table["family"].map({name: n for n, fold in enumerate(FOLDS) for name in fold})


def _squared_radii(table: pd.DataFrame) -> pd.DataFrame:
    """They converge as quadrupole moments do, and reach larger Nmax and exact limits."""
    radii = table[table["observable"] == np.where(is_p_shell(table), "rp", "rm")]
    return radii.assign(
        state=radii["state"] + f"{ARROW}squared",
        observable="q",
        value=radii["value"] ** 2,
        limit=radii["limit"] ** 2,
        limit_error=2 * radii["limit"] * radii["limit_error"],
    )


def _ratios(table: pd.DataFrame) -> pd.DataFrame:
    """Q / rp^2 and B(E2) / rp^4, as tables with radii have them extrapolated. They lack limits."""
    point = ["nucleus", "interaction", "nmax", "hw"]
    radii = table.loc[table["observable"] == "rp", [*point, "state", "value"]]
    moments = table[table["observable"].isin(POWERS_OF_RADIUS)].drop(columns="limit")
    moments = moments.assign(initial=moments["state"].str.split(ARROW).str[0])
    both = moments.merge(radii.rename(columns={"state": "initial", "value": "rp"}))
    powers = both["observable"].map(POWERS_OF_RADIUS).astype(int)
    ratios = both["value"] / both.pop("rp") ** powers
    return both.assign(value=ratios, state=both["state"] + f"{ARROW}ratio").drop(columns="initial")


def _own(data: Sequence[Source]) -> list[pd.DataFrame]:
    if not data:
        return []
    table = read_strictly(data)
    lacking = table[table["limit"].isna()] if "limit" in table else table
    if len(lacking):
        raise InputError(
            f"{lacking['place'].iloc[0]} has no converged value to train on. "
            "Give it in a column called limit."
        )
    table["interaction"] = "own " + table["interaction"]
    return [table.drop(columns=["file", "place"]).assign(family="own", limit_error=1e-4)]
