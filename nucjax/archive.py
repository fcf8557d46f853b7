"""A tree of arrays and a JSON record in one .npz file, without pickles. Reading needs no JAX.

Each array's entry is its path, as in ``params/layer_0/kernel``. Where the paths do not tell the
whole tree, as with lists, None or bfloat16, the record holds an outline of it.
"""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nucjax import memory
from nucjax.errors import InputError
from nucjax.files import written_whole

# The record's own entry, and the names that `np.savez` keeps for itself.
RESERVED = ("record", "file", "allow_pickle")


def write(path: str | Path, tree: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    """The file appears whole or not at all. `tree` nests dicts, lists and tuples."""
    arrays: dict[str, Any] = {}
    entries: dict[int, str] = {}

    def outline(node: Any, *branches: str) -> Any:
        if isinstance(node, Mapping):
            return {"dict": {name: outline(part, *branches, name) for name, part in node.items()}}
        if isinstance(node, list | tuple):
            parts = [outline(part, *branches, str(place)) for place, part in enumerate(node)]
            return {"list" if isinstance(node, list) else "tuple": parts}
        if node is None or isinstance(node, bool):
            return node
        if id(node) not in entries:  # an array that stands in two places is stored once
            entry = "/".join(branches)
            entries[id(node)] = entry = f"{entry}#{len(arrays)}" if entry in arrays else entry
            arrays[entry] = np.asarray(node)
        return {"array": [entries[id(node)], arrays[entries[id(node)]].dtype.name]}

    def is_told_by_paths(node: Any, entry: str = "") -> bool:
        if not isinstance(node, Mapping):
            return entries.get(id(node)) == entry[1:] and arrays[entry[1:]].dtype.kind != "V"
        parts = (
            "/" not in n and is_told_by_paths(part, f"{entry}/{n}") for n, part in node.items()
        )
        return bool(node) and all(parts)

    shape = outline(tree)
    if not is_told_by_paths(tree):
        record = {**record, "outline": shape}
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, record=np.array(json.dumps(record)), **arrays)


class Archive(NamedTuple):
    file: np.lib.npyio.NpzFile

    def record(self) -> dict[str, Any]:
        # A saved fit of format 1 has the other name.
        return json.loads(str(self.file["record" if "record" in self.file else "outline"]))

    def tree(self, record: Mapping[str, Any]) -> dict[str, Any]:
        arrays = {entry: self.file[entry] for entry in self.file if entry != "record"}

        def filled(node: Any) -> Any:
            match node:
                case {"dict": parts}:
                    return {name: filled(part) for name, part in parts.items()}
                case {"list": parts}:
                    return [*map(filled, parts)]
                case {"tuple": parts}:
                    return (*map(filled, parts),)
                case {"array": [entry, dtype]}:
                    return arrays[entry].view(dtype)  # NumPy's files forget bfloat16
            return node

        return filled(record["outline"]) if "outline" in record else nested(arrays)


@contextmanager
def opened(path: str | Path, kind: str, cure: str, most_bytes: float = np.inf) -> Iterator[Archive]:
    """Whatever fails within the block shows that the file is damaged, or is no such `kind`."""
    try:
        with zipfile.ZipFile(path) as packed:
            size = sum(entry.file_size for entry in packed.infolist())
        if size > most_bytes:
            raise ValueError("it is larger than any such file")
        memory.check_fits(size, f"The {kind} {path}", "Open it where more memory is free.")
        with np.load(path, allow_pickle=False) as file:
            yield Archive(file)
    except (InputError, ImportError):
        raise
    except MemoryError as error:
        raise InputError(
            f"The arrays that {path} lists do not fit in memory. Open it where more is free."
        ) from error
    except Exception as error:  # a damaged file can fail anywhere in the zip, NumPy or JSON reader
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        raise InputError(f"{path} is damaged, or is not a nucjax {kind}. {cure}") from error


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The paths and arrays of nested dicts."""
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", np.asarray(value)


def nested(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Undo `flattened`."""
    tree: dict[str, Any] = {}
    for entry, array in arrays.items():
        *branches, leaf = entry.split("/")
        node = tree
        for branch in branches:
            if not isinstance(node := node.setdefault(branch, {}), dict):
                raise ValueError(f"{entry} lies inside another array")
        node[leaf] = array
    return tree
