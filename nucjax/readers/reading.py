"""Read any mixture of sources into one tidy table."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

import pandas as pd

from nucjax.errors import InputError, InputWarning, UnknownFormat
from nucjax.readers.cells.files import as_sheets, load, name_of
from nucjax.readers.cells.rows import Sheet
from nucjax.readers.codes.mfdn import is_mfdn, read_mfdn
from nucjax.readers.codes.runs import Run
from nucjax.readers.codes.shell_model import is_shell_model, read_shell_model
from nucjax.readers.codes.states import follow_states
from nucjax.readers.headings import given_headings
from nucjax.readers.hints import Hints, hints_in_name
from nucjax.readers.points import Log, Point
from nucjax.readers.sources import files_in
from nucjax.readers.tables.sheet import frame_as_sheet, read_sheet
from nucjax.readers.values import Context
from nucjax.table import COLUMNS, RADII

Source: TypeAlias = str | os.PathLike | pd.DataFrame

MOST_VALUES = 1_000_000
# Result files print three decimals, and two runs can round either way.
_SAME = 1.1e-3
_MOST_QUOTED = 10


@dataclass(frozen=True)
class Reading:
    """The tidy table, with each row's `file` and `place` in it, and the readers' log."""

    table: pd.DataFrame
    warnings: tuple[str, ...]
    remarks: tuple[str, ...]


def read_ncsm(
    source: Source | Iterable[Source],
    *,
    columns: str | Sequence[str] | None = None,
    observable: str | None = None,
) -> pd.DataFrame:
    """Read tables and result files, and join them. An `InputWarning` names what is left out.

    Args:
        source: A file, a glob pattern, a folder, ``"-"`` for standard input or a DataFrame, or
            several of them.
        columns: The names of a table's columns in order, such as ``"hw,nmax,_,energy"``.
        observable: Which radius, ``rp``, ``rn`` or ``rm``, a table without a name for it holds.

    Returns:
        The columns nucleus, interaction, state, observable, nmax, hw and value, and `limit` where
        the source has it. A nucleus or interaction that is not given is an empty string.
    """
    reading = read(source, columns, observable)
    if reading.warnings:
        warnings.warn("\n".join(reading.warnings), InputWarning, stacklevel=2)
    return reading.table.drop(columns=["file", "place"])


def read_strictly(sources: Iterable[Source]) -> pd.DataFrame:
    """A `Reading`'s table for training, where no result would show a warning."""
    reading = read(sources)
    if reading.warnings:
        raise InputError(f"{reading.warnings[0]} Train on tables that are read as they stand.")
    return reading.table


def file_names(sources: Iterable[Source]) -> list[str]:
    """For a model's record, which holds no path."""
    return ["a table" if isinstance(s, pd.DataFrame) else os.path.basename(s) for s in sources]


def read(
    source: Source | Iterable[Source],
    columns: str | Sequence[str] | None = None,
    observable: str | None = None,
) -> Reading:
    """`read_ncsm`, with the place of each row and with what was left out."""
    items: list[str | pd.DataFrame] = []
    for each in [source] if isinstance(source, Source) else source:
        items += [each] if isinstance(each, pd.DataFrame) else files_in(each)
    radius = observable.lower() if observable and observable.lower() in RADII else None
    # Among files named for several radii, the names decide.
    if any(isinstance(item, str) and hints_in_name(item).role == radius for item in items):
        radius = None
    log = Log()
    context = Context("", Hints(), given_headings(columns) if columns else None, radius, log)
    points = _distinct(islice(_points(items, context), MOST_VALUES + 1), log)
    if not points:
        reasons = "".join(f"\n{warning}" for warning in log.warnings[:_MOST_QUOTED])
        raise InputError(f"There is no data to use. Give results at several Nmax.{reasons}")
    table = pd.DataFrame(points)
    table = table if table["limit"].notna().any() else table.drop(columns="limit")
    return Reading(table, tuple(dict.fromkeys(log.warnings)), tuple(dict.fromkeys(log.remarks)))


def _points(items: list[str | pd.DataFrame], context: Context) -> Iterator[Point]:
    runs: list[Run] = []
    for item in items:
        if isinstance(item, pd.DataFrame):
            yield from read_sheet(frame_as_sheet(item), context)
            continue
        try:
            content, name = load(item), name_of(item)
            if isinstance(content, str) and is_mfdn(content):
                runs.append(read_mfdn(name, content, context.log))
            elif isinstance(content, str) and is_shell_model(content):
                runs.append(read_shell_model(name, content, context.log))
            else:
                sheets = as_sheets(item, content)
                yield from _of_sheets(sheets, context._replace(hints=hints_in_name(item)))
        except UnknownFormat as error:
            _pass_over(error, len(items), context.log)
    yield from follow_states(runs, context.log)


def _of_sheets(sheets: list[Sheet], context: Context) -> Iterator[Point]:
    for sheet in sheets:
        try:
            yield from list(read_sheet(sheet, context))
        except UnknownFormat as error:
            _pass_over(error, len(sheets), context.log)


def _pass_over(error: UnknownFormat, among: int, log: Log) -> None:
    if among == 1:
        raise error
    log.warnings.append(f"Left out: {error}")


def _distinct(points: Iterable[Point], log: Log) -> list[Point]:
    """One of each point. Of two that agree, the one with more digits stays."""
    kept: dict[tuple, Point] = {}
    repeats: list[str] = []
    for count, point in enumerate(points, start=1):
        if count > MOST_VALUES:
            raise InputError(f"There are more than {MOST_VALUES:,} values. Give one nucleus's.")
        first = kept.setdefault(key := point[: len(COLUMNS) - 1], point)
        if first is point:
            continue
        if abs(first.value - point.value) > _SAME:
            raise InputError(
                f"{point.place}: nmax={point.nmax}, hw={point.hw:g} has the value {point.value}, "
                f"but {first.value} in {first.place}. Remove one of the two, or tell them apart by "
                "nucleus, interaction or state."
            )
        repeats.append(f"{point.place} repeats {first.place}")
        kept[key] = max(first, point, key=lambda each: (len(repr(each.value)), -each.value))
    if repeats:
        log.remarks.append(f"{len(repeats)} values came twice and count once: {repeats[0]}.")
    return list(kept.values())
