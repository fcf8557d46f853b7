"""Read any mixture of sources into one tidy table."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias, cast

import pandas as pd

from nucjax.errors import InputError, InputWarning, UnknownFormat
from nucjax.readers.cells.files import as_sheets, files_in, load, name_of
from nucjax.readers.cells.rows import Sheet
from nucjax.readers.codes import bigstick, kshell, mfdn
from nucjax.readers.codes.runs import CodeRun
from nucjax.readers.codes.spectra import follow_states
from nucjax.readers.hints import Hints, hints_in_name
from nucjax.readers.joining import distinct, told_apart, with_one_spelling
from nucjax.readers.levels import one_level_a_state
from nucjax.readers.points import Log, Point
from nucjax.readers.tables.headings import given_headings
from nucjax.readers.tables.sheets import read_frame, read_sheet
from nucjax.readers.tables.values import Context
from nucjax.table import MOMENTS, RADII, STATE

Source: TypeAlias = str | os.PathLike | pd.DataFrame

MOST_VALUES = 1_000_000
_MOST_QUOTED = 10
_OPTIONAL = ("level", "limit", "error", "fault")

_MARKED_WITHIN = 2000
_READERS = {
    mfdn.MARK: mfdn.read_mfdn,
    bigstick.MARK: bigstick.read_bigstick,
    kshell.MARK: kshell.read_kshell,
}
# What the codes read, or write beside their results. Some would pass for tables.
_WORKING_FILE = re.compile(
    r".*\.(bigstick|lcoef|wfn|trwfn|dres|occres|sps|int|snt|ptn|wav)"
    r"|log_.*_([mj]\d+[pn]|tr\w*)\.txt|tbme-.*\.bin"
    r"|mfdn(\.input|\.out|_(alphabeta|orbitals|partitioning|smwf)\.(dat|info))"
)
_BIGSTICK_LOG = "BIGSTICK run log file"


@dataclass(frozen=True)
class Reading:
    """The tidy table, with each row's `file` and `place` in it, and the readers' log.

    A point that cannot be used has no value, and the refusal in the column `fault`, so that a user
    can still ask for the others. `level`, `limit`, `error` and `fault` are there only where some
    row has one.
    """

    table: pd.DataFrame
    warnings: tuple[str, ...]
    remarks: tuple[str, ...]

    def whole_table(self) -> pd.DataFrame:
        """For those who use every row, and so cannot pass over a fault."""
        if "fault" in self.table:
            raise InputError(self.table["fault"].dropna().iloc[0])
        return self.table


class _WorkingFile(InputError):
    """A code's file that is not its result. Beside others it is passed over without a warning."""

    def __init__(self, file: str):
        super().__init__(
            f"{file} is a log or a working file. Give the .res files of MFDn or BIGSTICK, or "
            "KSHELL's summaries."
        )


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
        observable: Which of ``rp``, ``rn``, ``rm``, ``q``, ``mu``, ``be2``, ``bm1`` and ``bgt`` a
            table without a name for its values holds.

    Returns:
        The columns nucleus, interaction, state, observable, nmax, hw and value, and `level`,
        `limit` and `error` where the source has them. A nucleus or interaction that is not given is
        an empty string. Each state has at most one level, and each level one state.
    """
    reading = read(source, columns, observable)
    table = reading.whole_table()
    if reading.warnings:
        warnings.warn("\n".join(reading.warnings), InputWarning, stacklevel=2)
    return table.drop(columns=["file", "place"])


def read_strictly(sources: Iterable[Source]) -> pd.DataFrame:
    """A `Reading`'s table for training, where no result would show a warning."""
    reading = read(sources)
    if reading.warnings:
        raise InputError(f"{reading.warnings[0]} Train on tables that are read as they stand.")
    return reading.whole_table()


def file_names(sources: Iterable[Source]) -> list[str]:
    """For a model's record, which holds no path."""
    return ["a table" if isinstance(s, pd.DataFrame) else os.path.basename(s) for s in sources]


def read(
    source: Source | Iterable[Source],
    columns: str | Sequence[str] | None = None,
    observable: str | None = None,
) -> Reading:
    """`read_ncsm`, with the place of each row and with what was left out."""
    items = list(_items(source))
    asked = observable.lower() if observable and observable.lower() in (*RADII, *MOMENTS) else None
    named = (hints_in_name(item) for item in items if isinstance(item, str))
    names_decide = bool(asked) and any(asked in (each.role, each.moment) for each in named)
    log = Log()
    headings = given_headings(columns) if columns else None
    context = Context("", Hints(), headings, asked, log, names_decide)
    points = list(islice(_points(items, context), MOST_VALUES + 1))
    if len(points) > MOST_VALUES:
        raise InputError(f"There are more than {MOST_VALUES:,} values. Give one nucleus's.")
    if not points:
        reasons = list(dict.fromkeys(log.warnings or log.remarks))[:_MOST_QUOTED]
        raise InputError("\n".join(["There are no energies, radii or moments to use.", *reasons]))
    table = pd.DataFrame(points)
    table.insert(len(STATE), "level", table.pop("level"))
    for step in (with_one_spelling, told_apart, one_level_a_state, distinct):
        table = step(table, log)
    table = table.drop(columns=[x for x in _OPTIONAL if table[x].isna().all()])
    return Reading(table, tuple(dict.fromkeys(log.warnings)), tuple(dict.fromkeys(log.remarks)))


def _items(source: Source | Iterable[Source]) -> Iterator[str | pd.DataFrame]:
    for each in [source] if isinstance(source, Source | Mapping) or _is_column(source) else source:
        if isinstance(each, pd.DataFrame):
            yield each
        elif _is_column(each):
            yield cast(pd.Series, each).to_frame(getattr(each, "name", None) or "value")
        elif isinstance(each, str | os.PathLike):
            yield from files_in(each)
        else:
            raise InputError(
                f"nucjax cannot read a {type(each).__name__}. Give file names, or a DataFrame with "
                "the columns nmax, hw and energy."
            )


def _is_column(source: object) -> bool:
    return isinstance(source, pd.Series) and pd.api.types.is_numeric_dtype(source)


def _points(items: list[str | pd.DataFrame], context: Context) -> Iterator[Point]:
    runs: list[CodeRun] = []
    for item in items:
        if isinstance(item, pd.DataFrame):
            yield from read_frame(item, context)
            continue
        try:
            if len(items) > 1 and _WORKING_FILE.fullmatch(os.path.basename(item)):
                raise _WorkingFile(item)
            content = load(item)
            if isinstance(content, str) and (own := _runs(name_of(item), content, context.log)):
                runs += own
            else:
                sheets = as_sheets(item, content)
                yield from _of_sheets(sheets, context._replace(hints=hints_in_name(item)))
        except _WorkingFile:
            if len(items) == 1:
                raise
            context.log.remarks.append("The codes' logs and working files are not read.")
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


def _runs(file: str, text: str, log: Log) -> list[CodeRun]:
    """The runs in a result file, and none for any other text."""
    if _BIGSTICK_LOG in text[:_MARKED_WITHIN]:
        raise _WorkingFile(file)
    for mark, reader in _READERS.items():
        if mark.search(text, 0, _MARKED_WITHIN):
            return reader(file, text, log)
    return []
