"""Open a user's file, within limits."""

import gzip
import sys
import zlib
from pathlib import Path

from bs4.dammit import UnicodeDammit

from nucjax.errors import InputError, UnknownFormat
from nucjax.readers.cells.rows import MOST_ROWS, Sheet
from nucjax.readers.cells.text import split_text

MOST_BYTES = 50_000_000
STANDARD_INPUT = "-"


def name_of(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def load(path: str) -> str | list[Sheet]:
    """A text file's text, or a workbook's sheets."""
    name, data = name_of(path), _read(path)
    if data.startswith(b"PK\x03\x04"):
        from nucjax.readers.cells.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(name, data, MOST_BYTES)
    text = UnicodeDammit(data or b" ", user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise UnknownFormat(f"{name} is neither text nor an xlsx workbook. Save it as CSV or xlsx.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MOST_ROWS:
        raise UnknownFormat(f"{name} has more than {MOST_ROWS:,} lines. Split it by nucleus.")
    return text


def as_sheets(path: str, content: str | list[Sheet]) -> list[Sheet]:
    return [split_text(name_of(path), content)] if isinstance(content, str) else content


def _read(path: str) -> bytes:
    too_large = UnknownFormat(
        f"{name_of(path)} is larger than {MOST_BYTES // 10**6} MB. Split it by nucleus."
    )
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MOST_BYTES + 1)
        elif Path(path).stat().st_size > MOST_BYTES:
            raise too_large
        else:
            with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
                data = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {reason}. Check the file and its path.") from error
    if len(data) > MOST_BYTES:
        raise too_large
    return data
