"""A DataFrame, whose columns and index say what they hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.readers.cells.rows import MOST_ROWS, Row, Sheet
from nucjax.readers.points import Point
from nucjax.readers.tables.blocks import Block
from nucjax.readers.tables.headings import VALUES, axis_label, heading
from nucjax.readers.tables.long import read_long
from nucjax.readers.tables.sheet import read_sheet
from nucjax.readers.tables.values import Context

_NAME = "the table"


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
        return read_long(Block([], header, data=rows), context._replace(file=_NAME))
    # A pivoted table without names, or a file that pandas took in with its titles.
    return read_sheet(Sheet(_NAME, [header] * _has_header(frame) + rows), context)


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
