"""The sheets of an xlsx workbook."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from openpyxl import load_workbook

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import MOST_ROWS, Row, Sheet

_MOST_CELLS = 5_000_000


def read_workbook(name: str, data: bytes, most_bytes: int) -> list[Sheet]:
    """A formula gives the value that was saved with it."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
                raise UnknownFormat(
                    f"{name} unpacks to more than {most_bytes // 10**6} MB. Split it by nucleus."
                )
        # openpyxl warns of styles and extensions, which hold no values.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: list(_rows(name, sheet)) for sheet in book.worksheets}
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the zip and XML readers
        raise UnknownFormat(
            f"{name} is damaged, or is no xlsx workbook. Save it as xlsx or CSV."
        ) from error
    sheets = {title: rows for title, rows in sheets.items() if rows}
    return [
        Sheet(f"{name}, sheet {title}" if len(sheets) > 1 else name, rows, title)
        for title, rows in sheets.items()
    ]


def _rows(name: str, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs store wrong ones
    size = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        size += len(values)
        if size > _MOST_CELLS or (values and number > MOST_ROWS):
            raise UnknownFormat(
                f"{name} has more than {MOST_ROWS:,} rows or {_MOST_CELLS:,} cells in a sheet. "
                "Split it by nucleus."
            )
        cells = ["" if value is None else str(value).strip() for value in values]
        if any(cells):
            yield Row(f"row {number}", cells, is_comment=cells[0].startswith("# "))
