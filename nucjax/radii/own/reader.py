"""A user's files of radii or isotope shifts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide
from nucjax.radii.own.columns import HEADERS, sort_columns
from nucjax.radii.own.row import SetAside, parse_row
from nucjax.readers.cells.records import Record, read_records
from nucjax.readers.cells.rows import is_placeholder

Source: TypeAlias = str | os.PathLike | pd.DataFrame

MOST_MEASUREMENTS = 3000


class OwnRows(NamedTuple):
    """Rows as in `data.ROW`, with `place`, `action` and `experiment`, and notes for the user."""

    rows: pd.DataFrame
    notes: list[str]


def read_own(sources: Source | Iterable[Source] | None) -> OwnRows | None:
    """Read files or DataFrames, each an experiment of its own."""
    listed = [sources] if isinstance(sources, Source) else list(sources or ())
    if not listed:
        return None
    distinct = {id(x) if isinstance(x, pd.DataFrame) else Path(x).resolve(): x for x in listed}
    tables, notes = zip(*(_read(source) for source in distinct.values()), strict=True)
    rows = pd.concat([x.assign(experiment=i) for i, x in enumerate(tables)], ignore_index=True)
    if len(rows) > MOST_MEASUREMENTS:
        raise InputError(f"The files have over {MOST_MEASUREMENTS} rows. Merge repeated ones.")
    return OwnRows(rows, [note for some in notes for note in some])


def _read(source: Source) -> tuple[pd.DataFrame, list[str]]:
    file = "the DataFrame" if isinstance(source, pd.DataFrame) else os.fspath(source)
    records = _records(source) if isinstance(source, pd.DataFrame) else read_records(file, *HEADERS)
    if len(records) > MOST_MEASUREMENTS:
        raise InputError(f"{file} has over {MOST_MEASUREMENTS} rows. Give each nucleus once.")
    filled = [(at, {k: x for k, x in row.items() if not is_placeholder(x)}) for at, row in records]
    columns = sort_columns(dict.fromkeys(name for _, cells in filled for name in cells), file)
    entries: dict[tuple[int, int, int], dict[str, Any]] = {}
    aside = []
    for line, cells in filled:
        where = f"{file}, {line}"
        try:
            row = parse_row(cells, columns, where)
        except SetAside as reason:
            aside.append(str(reason))
            continue
        if (key := (row["Z"], row["N"], row["reference"])) in entries:
            raise InputError(f"{where} repeats {Nuclide(*key[:2])}. Keep one row, or average them.")
        entries[key] = row | {"source": Path(file).name, "place": where}
    rows = pd.DataFrame(entries.values())
    if len(rows) == 0 or (rows["N"] == rows["reference"]).all():
        raise InputError(aside[0] if aside else f"{file} holds no measurement. Add a row for each.")
    notes = [f"Set aside: {reason}" for reason in aside]
    if columns.unused:
        notes.append(f"{file}: unused columns: {', '.join(map(repr, columns.unused))}.")
    return _with_common_systematic(rows).query("N != reference"), notes


def _records(table: pd.DataFrame) -> list[Record]:
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    text = table.astype(object).where(table.notna(), "").astype(str).rename(columns=str.lower)
    return [(f"row {i}", row) for i, row in zip(table.index, text.to_dict("records"), strict=True)]


def _with_common_systematic(rows: pd.DataFrame) -> pd.DataFrame:
    """One value, in any row, stands for the file. Else each row has its own size."""
    found = rows["systematic"]
    given, blank = found[found > 0].unique(), found.isna() & rows["value"].notna()
    if len(given) > 1 and blank.any():
        raise InputError(
            f"{rows['place'][blank].iloc[0]}: systematic is empty, and other rows differ. "
            "Give it once for the file, or in every row."
        )
    return rows.assign(systematic=found.fillna(given.sum()))
