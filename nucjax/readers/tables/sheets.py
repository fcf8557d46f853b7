"""Read a sheet or a DataFrame, by handing each of its tables to the reader of its layout."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import MOST_ROWS, Row, Sheet, as_number
from nucjax.readers.hints import Hints, hints_in
from nucjax.readers.points import Point
from nucjax.readers.tables.blocks import Block, find_blocks
from nucjax.readers.tables.headings import ERROR, VALUES, axis_label, heading
from nucjax.readers.tables.long import read_long
from nucjax.readers.tables.pivoted import read_pivoted
from nucjax.readers.tables.values import Context

_MOST_TITLES = 20

_FRAME = "the table"

_FEWEST_ABOVE, _MOST_ABOVE = 3, 40
# Where trailing zeros are not written, one number in ten is a digit short.
_USUAL_SHARE = 0.25


def read_sheet(sheet: Sheet, context: Context) -> Iterator[Point]:
    is_pivoted = bool(context.columns) and not any(h.role in VALUES for h in context.columns or [])
    blocks = list(find_blocks(sheet.rows, is_pivoted))
    if not blocks:
        start = f" (it starts with {sheet.rows[0].text[:60]!r})" if sheet.rows else ""
        raise UnknownFormat(
            f"{sheet.name} has no data{start}. Give a table with the columns nmax, hw and energy, "
            "or result files of MFDn, BIGSTICK or KSHELL."
        )
    context = context._replace(file=sheet.name)
    if sheet.ends_in_line and blocks[-1].data[-1].place == sheet.rows[-1].place:
        _drop_cut_off_end(blocks[-1], context)
    named = hints = hints_in(sheet.title).before(context.hints)
    for block in blocks:
        titles = hints_in(*(row.text for row in block.titles[-_MOST_TITLES:]))
        _compare_title(titles, named, block, context)
        # A title's labels hold for the tables below, until another title replaces them.
        local = titles.before(hints)
        hints = local._replace(role=hints.role, moment=hints.moment)
        reader = read_pivoted if block.is_pivoted else read_long
        yield from reader(block, context._replace(hints=local))


def _compare_title(titles: Hints, named: Hints, block: Block, context: Context) -> None:
    """A title is easily left over from the file that this one was copied from."""
    columns = context.columns or map(heading, block.header.cells if block.header else [])
    given = {each.role for each in columns}
    if block.is_pivoted or (len(block.data[0].cells) > 2 and not block.header):
        given |= {"nmax", "hw"}
    context.log.warnings += [
        f"{context.file}: its title says {what} {titled}, which is used, but its name says {other}."
        for what, titled, other in titles.differences(named)
        if what not in given
    ]


def read_frame(frame: pd.DataFrame, context: Context) -> Iterator[Point]:
    if len(frame) > MOST_ROWS:
        raise InputError(f"The table has more than {MOST_ROWS:,} rows. Split it by nucleus.")
    if not context.columns and any(map(_role, frame.columns.names)):
        frame = _unpivoted(frame)
    is_counted = not frame.index.is_unique and not any(frame.index.names)  # as after pd.concat
    places = [f"row {label}" for label in (range(len(frame)) if is_counted else frame.index)]
    frame = _with_index(frame, context)
    header = Row("header", [_heading(name) for name in frame.columns])
    cells = zip(*(_cells(frame.iloc[:, i]) for i in range(frame.shape[1])), strict=True)
    rows = [Row(place, list(row)) for place, row in zip(places, cells, strict=False) if any(row)]

    roles = set(map(_role, header.cells))
    if rows and roles & set(VALUES) and len(roles - {""}) > 1:
        return read_long(Block([], header, data=rows), context._replace(file=_FRAME))
    # A pivoted table without names, or a file that pandas took in with its titles.
    return read_sheet(Sheet(_FRAME, [header] * _has_header(frame) + rows), context)


def _role(name: object) -> str:
    return "" if name is None else heading(str(name)).role


def _has_header(frame: pd.DataFrame) -> bool:
    return not (isinstance(frame.columns, pd.RangeIndex) and frame.columns.start == 0)


def _heading(name: object) -> str:
    parts = name if isinstance(name, tuple) else [name]
    return " ".join(str(part) for part in parts if not str(part).startswith("Unnamed: ")).strip()


def _unpivoted(frame: pd.DataFrame) -> pd.DataFrame:
    """The long form of what `pivot` or `unstack` made. An unnamed level has the observables."""
    labels = [name for name in frame.columns if _role(_heading(name)) not in ("", *VALUES)]
    if labels:  # after reset_index
        frame = frame.set_index(labels)
        frame = frame.rename_axis(index=[_heading(name) for name in labels])
    elif frame.index.nlevels == 1 and not frame.index.name:
        others = {"nmax", "hw"} - set(map(_role, frame.columns.names))
        frame = frame.rename_axis(index=others.pop() if len(others) == 1 else None)
    levels = [name or "observable" for name in frame.columns.names]
    if "observable" in map(_role, levels) and frame.columns.nlevels == 1:
        return frame
    frame = frame.rename_axis(columns=levels)
    long = frame.melt(ignore_index=False, value_name="result").dropna(subset="result")
    if "observable" in long and (long["observable"].map(_role) == "value").all():
        return long.drop(columns="observable")
    return long


def _with_index(frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    """With the levels of the index that hold data as columns."""
    if not _has_header(frame):
        return frame
    names = [_heading(name) for name in frame.columns]
    is_pivoted = any(map(axis_label, names)) and not any(map(_role, names))
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]

    def holds_data(level: pd.Index) -> bool:
        if level.name is not None:
            return level.name not in frame.columns
        # Such as the keys of pd.concat. An unnamed level of whole numbers only counts the rows.
        is_key = level is not levels[-1] or not pd.api.types.is_integer_dtype(level)
        return is_pivoted or (is_key and not context.columns)

    frame = frame.reset_index(drop=True)
    for level in filter(holds_data, reversed(levels)):
        name = level.name or ("" if is_pivoted else "key")
        frame.insert(0, name, level.array, allow_duplicates=True)
    return frame


def _cells(column: pd.Series) -> list[str]:
    """A number's text is the shortest that gives it back, so single precision adds no digits."""
    present = column.notna().to_numpy()
    cells = np.full(len(column), "", object)
    cells[present] = [str(each).strip() for each in np.asarray(column[present].array)]
    return cells.tolist()


def _drop_cut_off_end(block: Block, context: Context) -> None:
    """For a block whose last line has no line end. Its last cell is compared with those above."""
    *rows, last = block.data[-_MOST_ABOVE:]
    cell, column = last.cells[-1], len(last.cells) - 1
    if block.is_pivoted:
        above, role = [x for row in rows for x in row.cells[1:]] + last.cells[1:-1], "value"
    else:
        above = [row.cells[column] for row in rows if column < len(row.cells)]
        headings = context.columns or [heading(x) for x in (block.header or last).cells]
        role = headings[column].role if column < len(headings) else ""
        if block.header and not role:
            return
    above = list(filter(None, above))
    if not cell or len(above) < _FEWEST_ABOVE or (cell in above and role not in VALUES):
        return
    is_label = role not in ("", ERROR, *VALUES) or (not role and len(set(above)) < len(above) / 2)
    if is_label:
        is_cut = is_short = any(each.startswith(cell) for each in above)
    else:
        is_short, is_cut = _shortness(cell, [x for x in above if as_number(x) is not None])

    where = f"{context.file}, {last.place}"
    doubt = f"ends in {cell[:40]!r}, shorter than the cells above it, so it"
    cure = "If that is the whole cell, end the line"
    if is_cut:
        context.log.leave_out(where, f"the file {doubt} seems cut off. {cure}")
        block.data[-1:] = [last._replace(cells=[*last.cells[:-1], ""])] * block.is_pivoted
    elif is_short:
        context.log.warnings.append(f"{where}: the file {doubt} may be cut off. {cure}.")


def _shortness(cell: str, above: list[str]) -> tuple[bool, bool]:
    """Whether a number has unusually few digits, and whether too few for a trailing zero."""
    counts = [[measure(x) for x in [*above, cell]] for measure in (_decimals, _digits)]
    # A table keeps either its decimals or its significant digits.
    *lengths, length = min(counts, key=lambda each: (not any(each), len(set(each[:-1]))))
    share = sum(each <= length for each in lengths) / max(len(lengths), 1)
    is_short = bool(lengths) and share < _USUAL_SHARE
    return is_short, is_short and (share == 0 or length < max(lengths) - 1)


def _decimals(cell: str) -> int:
    """With an exponent's characters, which can be cut too."""
    return len(cell.replace(",", ".").partition(".")[2])


def _digits(cell: str) -> int:
    return len(re.sub(r"\D", "", cell).lstrip("0"))
