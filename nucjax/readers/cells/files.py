"""Open a user's file, within limits."""

import io
import os
import sys
import zipfile
from contextlib import nullcontext
from typing import IO

import chardet
from xopen import xopen

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import MOST_ROWS, Sheet
from nucjax.readers.cells.text import split_text

MOST_BYTES = 100_000_000
STANDARD_INPUT = "-"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ZIP = b"PK\x03\x04"


def name_of(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def load(path: str) -> str | list[Sheet]:
    """A text file's text, or a workbook's sheets."""
    name, data = name_of(path), _read(path)
    if data.startswith(_ZIP):
        from nucjax.readers.cells.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(name, data, MOST_BYTES)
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
        if path != STANDARD_INPUT:
            _check_size(name, os.path.getsize(path))
        with open(path, "rb") if path != STANDARD_INPUT else nullcontext(sys.stdin.buffer) as file:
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
