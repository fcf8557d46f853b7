"""Find a user's files and open them, within limits, as text or as the sheets of a workbook."""

import io
import os
import sys
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from glob import iglob
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
from xopen import xopen

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import MOST_ROWS, Row, Sheet, split_text

MOST_BYTES = 100_000_000
_STANDARD_INPUT = "-"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ZIP = b"PK\x03\x04"

MOST_FILES = 20_000

_MOST_CELLS = 5_000_000


def name_of(path: str) -> str:
    return "standard input" if path == _STANDARD_INPUT else path


def load(path: str) -> str | list[Sheet]:
    """A text file's text, or a workbook's sheets."""
    name, data = name_of(path), _read(path)
    if data.startswith(_ZIP):
        return _workbook(name, data)
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=MOST_BYTES)["encoding"]
    if "\0" in (text := data.decode(encoding or "utf-8", "replace")):
        raise UnknownFormat(
            f"{name} is neither text nor an xlsx workbook. Save it as CSV or xlsx, or unpack it."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")
    if text.count("\n") > MOST_ROWS:
        raise UnknownFormat(f"{name} has more than {MOST_ROWS:,} lines. Split it by nucleus.")
    return text


def as_sheets(path: str, content: str | list[Sheet]) -> list[Sheet]:
    return [split_text(name_of(path), content)] if isinstance(content, str) else content


def _read(path: str) -> bytes:
    name = name_of(path)
    try:
        if path != _STANDARD_INPUT:
            _check_size(name, os.path.getsize(path))
        with open(path, "rb") if path != _STANDARD_INPUT else nullcontext(sys.stdin.buffer) as file:
            data = _within_limit(name, file)
        with xopen(io.BytesIO(data), "rb", threads=0) as file:
            data = _within_limit(name, file)
        if path.lower().endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                data = _only_member(name, archive)
    except InputError:
        raise
    except Exception as error:  # each compression library has its own for a damaged file
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: {reason}. Check the file and its path.") from error
    return data


def _only_member(name: str, archive: zipfile.ZipFile) -> bytes:
    members = [x for x in archive.namelist() if not x.endswith("/") and "__MACOSX" not in x]
    if len(members) != 1:
        raise UnknownFormat(f"{name} holds {len(members)} files. Unpack it, and give the folder.")
    with archive.open(members[0]) as file:
        return _within_limit(name, file)


def _within_limit(name: str, file: IO[bytes]) -> bytes:
    _check_size(name, len(data := file.read(MOST_BYTES + 1)))
    return data


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise UnknownFormat(f"{name} is larger than {MOST_BYTES // 10**6} MB. Split it by nucleus.")


def files_in(source: str | os.PathLike) -> list[str]:
    """A folder includes its subfolders, but nothing hidden."""
    name = os.path.expanduser(source)
    if name == _STANDARD_INPUT or (os.path.exists(name) and not os.path.isdir(name)):
        return [name]
    matches = [name] if os.path.isdir(name) else iglob(name, recursive=True)
    files = sorted(set(islice(_walk(matches), MOST_FILES + 1)))
    if len(files) > MOST_FILES:
        raise InputError(f"{name} holds more than {MOST_FILES:,} files. Name one nucleus's.")
    if not files:
        raise InputError(f"{name}: No such file, or an empty folder. Check the path.")
    return files


def _walk(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if os.path.isfile(path):
            yield path
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = filter(_is_visible, subfolders)
            files = (Path(folder, name) for name in filter(_is_visible, names))
            yield from (str(file) for file in files if file.is_file())


def _is_visible(name: str) -> bool:
    # Excel keeps ~$name.xlsx while a workbook is open, and editors keep name~.
    return not name.startswith((".", "~$")) and not name.endswith("~")


def _workbook(name: str, data: bytes) -> list[Sheet]:
    """A formula gives the value that was saved with it."""
    from openpyxl import load_workbook  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise UnknownFormat(
                    f"{name} unpacks to more than {MOST_BYTES // 10**6} MB. Split it by nucleus."
                )
        # openpyxl warns of styles and extensions, which hold no values.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: list(_sheet_rows(name, sheet)) for sheet in book.worksheets}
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


def _sheet_rows(name: str, sheet: Any) -> Iterator[Row]:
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
