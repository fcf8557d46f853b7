"""Nested dicts, lists and tuples of arrays in one .npz file, without pickles."""

import json
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from nucjax.errors import InputError
from nucjax.files import written_whole


def write(path: Path, kind: str, contents: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    numbers: dict[int, str] = {}

    def outline(node: Any) -> Any:
        if isinstance(node, dict):
            return {"dict": {name: outline(part) for name, part in node.items()}}
        if isinstance(node, list | tuple):
            return {type(node).__name__: [outline(part) for part in node]}
        if node is None or isinstance(node, str | bool):
            return node
        number = numbers.setdefault(id(node), str(len(numbers)))  # an array is stored only once
        arrays[number] = np.asarray(node)
        return {"array": [number, node.dtype.name]}  # NumPy itself forgets bfloat16

    text = json.dumps({kind: outline(contents)})
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, outline=np.array(text), **arrays)


def read(path: Path, kind: str, cure: str) -> dict[str, Any]:
    def filled(node: Any) -> Any:
        match node:
            case {"dict": parts}:
                return {name: filled(part) for name, part in parts.items()}
            case {"list": parts}:
                return [*map(filled, parts)]
            case {"tuple": parts}:
                return (*map(filled, parts),)
            case {"array": [number, dtype]}:
                return arrays[number].view(jnp.dtype(dtype))
        return node

    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            text = str(stored["outline"])
            arrays = dict(stored)
        return filled(json.loads(text)[kind])
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {cure}") from error
    except MemoryError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the zip, NumPy or JSON reader
        raise InputError(f"{path} is damaged, or is another kind of file. {cure}") from error
