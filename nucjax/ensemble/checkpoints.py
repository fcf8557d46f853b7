"""The checkpoint of a run, through Orbax, in a folder whose other contents are left alone.

Each host writes its own members as an Orbax checkpoint, `nucjax-checkpoint/SAVE/members-A-B-of-N`.
Orbax makes each appear whole or not at all. A save counts once its parts cover all members, and
only then does the one before it go. So no host waits inside Orbax for one that has failed.
"""

import os
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.traverse_util import unflatten_dict

from nucjax import files
from nucjax.ensemble import devices
from nucjax.ensemble.trees import PyTree
from nucjax.errors import InputError

SAVES = "nucjax-checkpoint"
_OF_FORMAT_1 = ("nucjax-checkpoint.npz", "nucjax-checkpoint.saved")


class _Part(NamedTuple):
    path: Path
    members: range
    of: int


@contextmanager
def opened(folder: Path, identity: str, names: list[str], members: int) -> Iterator["Checkpoint"]:
    """Claim the checkpoint of the run `identity`, whose arrays have these names and members."""
    if os.path.exists(folder) and not os.path.isdir(folder):  # these raise no PermissionError
        raise InputError(f"{folder} is a file, and the checkpoint needs a folder there. Move it.")
    with devices.claimed_by_job(folder / SAVES), ThreadPoolExecutor(1) as writer:
        with devices.failing_together():
            checkpoint = Checkpoint(folder, identity, names, members, writer)
        yield checkpoint
        checkpoint.wait()


class Checkpoint:
    """This host's members, as lists of arrays with a leading member axis."""

    def __init__(
        self,
        folder: Path,
        identity: str,
        names: list[str],
        members: int,
        writer: ThreadPoolExecutor,
    ):
        self._folder, self._saves, self._layout = folder, folder / SAVES, _layout(names)
        self._identity = np.frombuffer(identity.encode(), np.uint8)
        self._members, self._own = members, devices.own_members(members)
        self._writer = writer
        self._pending: list[Future] = []
        if any((folder / name).exists() for name in _OF_FORMAT_1):
            raise InputError(
                f"{folder} holds a checkpoint of nucjax 0.2 or older. Finish the run with that "
                f"version, or delete {' and '.join(_OF_FORMAT_1)} there to start afresh."
            )
        with files.writing(self._saves):
            self._saves.mkdir(exist_ok=True)
            if files.is_read_only(self._saves):
                raise OSError("it is read-only")
        numbers = self._numbers()
        self._last = max(filter(self._parts, numbers), default=0)
        # A purge takes files and leaves folders, and a second save follows only a whole first one.
        if not self._last and max(numbers, default=0) > 1:
            raise self._refusal("a checkpoint that has lost files, as in a purge")

    def read(self) -> list[np.ndarray] | None:
        """The last whole save, whichever hosts wrote it. What a kill has left beside it goes."""
        pieces = []
        for path, members, of in self._parts(self._last):
            start, stop = max(members.start, self._own.start), min(members.stop, self._own.stop)
            if start < stop or of != self._members:
                places = slice(start - members.start, stop - members.start)
                pieces.append([array[places] for array in self._restored(path)])
        if devices.is_first_host():
            self._remove(set(self._numbers()) - {self._last})
        return [np.concatenate(arrays) for arrays in zip(*pieces, strict=True)] or None

    def save(self, arrays: Sequence[np.ndarray]) -> None:
        """Write a copy in the background, since a save can take half a GPU's epoch."""
        self.wait()
        self._last += 1
        if self._own:
            copies = [array.copy() for array in arrays]
            self._pending.append(self._writer.submit(self._write, self._last, copies))

    def wait(self) -> None:
        with devices.failing_together():
            while self._pending:
                self._pending.pop().result()
        if jax.process_count() > 1:  # each host's part is written by now
            self._remove_before(self._last)

    def _write(self, number: int, arrays: list[np.ndarray]) -> None:
        tree = jax.tree.map(arrays.__getitem__, self._layout) | {"identity": self._identity}
        name = f"members-{self._own[0]}-{self._own[-1]}-of-{self._members}"
        path = self._saves.resolve() / str(number) / name
        with files.writing(self._saves):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                _checkpointer().save(path, tree | {"checksum": _checksum(tree)})
            except (OSError, ValueError) as error:
                for draft in path.parent.glob(f"{name}*"):
                    shutil.rmtree(draft, ignore_errors=True)
                if code := re.search(r"os_error_code='(\d+)'", str(error)):  # from TensorStore
                    raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
                raise
        if jax.process_count() == 1:
            self._remove_before(number)

    def _restored(self, path: Path) -> list[np.ndarray]:
        try:
            tree = _checkpointer().restore(path.resolve())
            if not np.array_equal(tree.pop("checksum"), _checksum(tree)):
                raise ValueError("the checksum differs")
        except (MemoryError, ImportError):
            raise
        except Exception as error:  # it can fail anywhere in Orbax, TensorStore or the JSON reader
            raise self._refusal("a checkpoint that is damaged, or has lost files") from error
        if not np.array_equal(tree.pop("identity"), self._identity):
            raise self._refusal("a run with other settings, data or JAX version")
        by_place = dict(zip(jax.tree.leaves(self._layout), jax.tree.leaves(tree), strict=True))
        return [by_place[place] for place in range(len(by_place))]

    def _numbers(self) -> list[int]:
        return [int(path.name) for path in self._saves.iterdir() if path.name.isdecimal()]

    def _parts(self, number: int) -> list[_Part]:
        """In the order of their members, or none unless they are all there."""
        parts = [
            _Part(path, range(int(name[1]), int(name[2]) + 1), int(name[3]))
            for path in self._saves.glob(f"{number}/*")
            if (name := re.fullmatch(r"members-(\d+)-(\d+)-of-(\d+)", path.name))
        ]
        is_whole = parts and sum(len(part.members) for part in parts) == parts[0].of
        return sorted(parts, key=lambda part: part.members.start) if is_whole else []

    def _remove_before(self, number: int) -> None:
        if devices.is_first_host():
            self._remove({number - 1})

    def _remove(self, numbers: set[int]) -> None:
        for number in numbers:
            shutil.rmtree(self._saves / str(number), ignore_errors=True)

    def _refusal(self, content: str) -> InputError:
        is_ours = all(p.name.lstrip(".").startswith("nucjax-") for p in self._folder.iterdir())
        cure = f"Delete {'the folder' if is_ours else f'{SAVES} there'} to start afresh."
        return InputError(f"{self._folder} holds {content}. {cure}")


def remove_all(folder: Path) -> None:
    """Delete the checkpoints in `folder` and its numbered folders, and any folder left empty."""
    numbered = [path.parent for path in folder.glob(f"*/{SAVES}") if path.parent.name.isdigit()]
    for each in (*numbered, folder):
        discarded = each / f"{SAVES}.discarded"
        shutil.rmtree(discarded, ignore_errors=True)
        with suppress(OSError):
            (each / SAVES).rename(discarded)  # half a checkpoint would pass for a purged one
            shutil.rmtree(discarded)
        with suppress(OSError):
            each.rmdir()


def _layout(names: list[str]) -> PyTree:
    """Each array's place in the list, nested by name if any file system can hold the names."""
    are_plain = all(len(n) < 200 and re.fullmatch(r"\w+(/\w+)*", n, re.ASCII) for n in names)
    if not are_plain or len({name.lower() for name in names}) < len(names):
        names = [f"arrays/{place}" for place in range(len(names))]
    return unflatten_dict({name: place for place, name in enumerate(names)}, sep="/")


def _checksum(tree: PyTree) -> np.ndarray:
    return np.array([zlib.crc32(a.ravel().view(np.uint8).data) for a in jax.tree.leaves(tree)])


@cache
def _checkpointer() -> Any:
    """One that involves this host alone. Orbax is imported late, as most calls need none."""
    import orbax.checkpoint as ocp
    import tensorstore

    class WithoutLocks(ocp.type_handlers.NumpyHandler):
        """Orbax's own writes only on the first host, and takes locks that many clusters lack."""

        async def serialize(self, values: Any, infos: Any, args: Any = None) -> list:
            writes = []
            for value, info in zip(values, infos, strict=True):
                await info.await_path_creation()
                place = {"driver": "file", "path": f"{info.parent_dir / info.name}/"}
                spec = {"driver": "zarr", "kvstore": place | {"file_io_locking": {"mode": "none"}}}
                spec["metadata"] = {"compressor": None, "chunks": [n or 1 for n in value.shape]}
                store = await tensorstore.open(
                    spec, dtype=value.dtype, shape=value.shape, create=True
                )
                writes.append(store.write(value, can_reference_source_data_indefinitely=True))
            for write in writes:
                await write
            return []

    host, kinds = jax.process_index(), ocp.type_handlers
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    handlers = [(np.ndarray, WithoutLocks()), (jax.Array, kinds.ArrayHandler())]
    registry = kinds.create_type_handler_registry(*handlers)
    trees = ocp.PyTreeCheckpointHandler(
        use_ocdbt=False, multiprocessing_options=alone, type_handler_registry=registry
    )
    trees.finalize = lambda folder: None  # it only merges OCDBT, and warns where there is none
    return ocp.Checkpointer(trees, multiprocessing_options=alone)
