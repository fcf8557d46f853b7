"""The tables that the default is trained on."""

import hashlib
from collections.abc import Sequence
from typing import Any

import pandas as pd

from nucjax import pretrained
from nucjax.errors import InputError
from nucjax.ncsm.default.fitting.folds import FOLDS
from nucjax.ncsm.default.kinds import MOMENTS, Kind
from nucjax.ncsm.default.windows import is_p_shell
from nucjax.pshell import dataset, runs
from nucjax.readers.reading import Source, file_names, read_strictly
from nucjax.table import ARROW, COLUMNS, POWERS_OF_RADIUS


class TrainingSets:
    """The shipped sets, and any tables with a `limit` column as one more family."""

    def __init__(self, data: Sequence[Source]) -> None:
        self._data, heavier = data, _p_shell()
        # The wide set covers the fragments of the p-shell set, with better limits.
        tables = [pd.read_csv(pretrained.WIDE_SET), heavier[is_p_shell(heavier)], *_own(data)]
        self._table = pd.concat(tables, ignore_index=True)
        self.families = sorted(self._table["family"].unique())

    def of(self, kind: Kind) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The few-body nuclei, and the p shell."""
        table = self._table
        if kind is MOMENTS:
            table = pd.concat([table, _squared_radii(table), _ratios(table)], ignore_index=True)
        is_heavy = is_p_shell(table)
        return table[~is_heavy], table[is_heavy]

    def as_record(self) -> dict[str, Any]:
        return {
            "files": [pretrained.WIDE_SET.name, pretrained.P_SHELL.name, *file_names(self._data)],
            "families": self.families,
            "sha256": digest(),
        }


def digest() -> str:
    rows = _p_shell().sort_values(COLUMNS).round(6).to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(pretrained.WIDE_SET.read_bytes() + rows.encode()).hexdigest()


def _p_shell() -> pd.DataFrame:
    """The part of that set which the folds cover."""
    families = {family for fold in FOLDS for family in fold.families}
    table = dataset.read_jobs(job for job in runs.light_jobs() if job.family in families)
    return table.drop(columns=["run", "cpu_seconds"])


def _squared_radii(table: pd.DataFrame) -> pd.DataFrame:
    """They converge as quadrupole moments do, and reach larger Nmax and exact limits."""
    is_own = table["observable"] == is_p_shell(table).map({True: "rp", False: "rm"})
    radii = table[is_own]
    return radii.assign(
        observable="r2",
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
