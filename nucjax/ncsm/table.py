"""The tidy table: one row for each computed value, checked cell by cell."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from nucjax.delimited import MOST_ROWS, Row, read_number, read_rows
from nucjax.errors import InputError
from nucjax.nuclide import parse_nuclide

SERIES = ["nucleus", "interaction", "state", "observable"]
REQUIRED = ("nmax", "hw", "value")
COLUMNS = [*SERIES, *REQUIRED]
OBSERVABLES = ("energy", "rp", "rn", "rm")
LARGEST_NMAX = 1000

# No nucleus is bound by this much, and even the deuteron is by this many keV.
_DEEPEST_ENERGY_MEV = -2000

Source: TypeAlias = str | os.PathLike | pd.DataFrame


def read_ncsm(source: Source | Iterable[Source]) -> pd.DataFrame:
    """Read tidy tables from paths, glob patterns or DataFrames, and join them.

    Returns:
        The columns nucleus, interaction, state, observable, nmax, hw and value, and `limit` where
        the source has it. A nucleus or interaction that is not given is an empty string.
    """
    return read_with_places(source).drop(columns=["file", "place"])


def read_with_places(source: Source | Iterable[Source], observable: str = "energy") -> pd.DataFrame:
    """`read_ncsm`, with each row's `file` and `place` in it, for messages.

    A table without the column observable holds `observable`.
    """
    points: dict[tuple, dict[str, Any]] = {}
    for file, rows in _sources([source] if isinstance(source, Source) else source):
        for place, cells in rows:
            where = f"{file}, {place}"
            point = _parse({"observable": observable} | cells, where) | {
                "file": file,
                "place": where,
            }
            first = points.setdefault(tuple(point[name] for name in COLUMNS[:-1]), point)
            if first["value"] != point["value"]:
                raise InputError(
                    f"{where}: nmax={point['nmax']}, hw={point['hw']:g} has the value "
                    f"{point['value']}, but {first['value']} in {first['place']}. Delete one of "
                    "the two, or tell them apart in the column nucleus, interaction or state."
                )
    if not points:
        raise InputError("There is no data. Give a table with the columns nmax, hw and value.")
    return pd.DataFrame(points.values())


def _sources(sources: Iterable[Source]) -> Iterator[tuple[str, list[Row]]]:
    for source in sources:
        if isinstance(source, pd.DataFrame):
            yield "the table", _frame_rows(source)
            continue
        name = os.fspath(source)
        for path in [name] if Path(name).exists() else sorted(glob(name)) or [name]:
            yield path, read_rows(path, REQUIRED)


def _frame_rows(frame: pd.DataFrame) -> list[Row]:
    names = [str(name).strip().lower() for name in frame.columns]
    for name in REQUIRED:
        if names.count(name) != 1:
            raise InputError(
                f"The table has {names.count(name)} columns called {name}. "
                "It needs one each of nmax, hw and value."
            )
    if len(frame) > MOST_ROWS:
        raise InputError(f"The table has more than {MOST_ROWS:,} rows. Split it by nucleus.")
    return [
        (f"row {index}", {n: "" if pd.isna(c) else str(c) for n, c in zip(names, row, strict=True)})
        for index, *row in frame.itertuples(name=None)
    ]


def _parse(cells: dict[str, str], where: str) -> dict[str, Any]:
    labels = (unicodedata.normalize("NFC", cells.get(name, "").strip()) for name in SERIES)
    nucleus, interaction, state, observable = labels
    observable = observable.lower() or "energy"
    if observable not in OBSERVABLES:
        raise InputError(
            f"{where}: the observable {observable!r} is unknown. Use {', '.join(OBSERVABLES)}."
        )
    nucleus = nucleus and str(parse_nuclide(nucleus, where))

    nmax, hw, value = (read_number(cells, name, where) for name in REQUIRED)
    if not 0 <= nmax <= LARGEST_NMAX or nmax % 1:
        raise InputError(f"{where}: nmax is {nmax:g}. Give a whole number, 0 to {LARGEST_NMAX}.")
    if hw <= 0:
        raise InputError(f"{where}: hw is {hw:g}. Give the oscillator energy in MeV, above 0.")
    if value < _DEEPEST_ENERGY_MEV:
        raise InputError(f"{where}: no nucleus has an energy of {value:g} MeV. Convert keV to MeV.")
    state = "gs" if state.lower() in ("", "gs") else state
    values = (nucleus, interaction, state, observable, int(nmax), hw, value)
    point = dict(zip(COLUMNS, values, strict=True))
    if cells.get("limit", "").strip():
        point["limit"] = read_number(cells, "limit", where)
    return point
