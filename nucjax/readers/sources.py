"""The files that paths, glob patterns and folders stand for."""

import os
from collections.abc import Iterable, Iterator
from glob import iglob
from itertools import islice
from pathlib import Path

from nucjax.errors import InputError
from nucjax.readers.cells.files import STANDARD_INPUT

MOST_FILES = 20_000


def files_in(source: str | os.PathLike) -> list[str]:
    """A folder includes its subfolders, but nothing hidden."""
    name = os.path.expanduser(source)
    if name == STANDARD_INPUT or (os.path.exists(name) and not os.path.isdir(name)):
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
