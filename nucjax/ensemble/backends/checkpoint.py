"""The checkpoint of a run: one file in a folder, whose other contents are left alone."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from nucjax.ensemble.backends import archive, hosts
from nucjax.errors import InputError
from nucjax.files import check_writable

# A purge of a scratch file system takes files and leaves folders, so an empty one marks a save.
STATE, MARK = "nucjax-checkpoint.npz", "nucjax-checkpoint.saved"
_FORMAT = "nucjax checkpoint 1"

State = dict[str, Any]


@contextmanager
def opened(folder: Path, identity: str) -> Iterator[tuple[State | None, Callable[[State], None]]]:
    """Claim the checkpoint of the run `identity`. Yield its state if any, and a function to save.

    A copy is written in the background, since a save can take half a GPU's epoch. In a cluster all
    processes read, and the first one writes.
    """
    if os.path.exists(folder) and not os.path.isdir(folder):  # these raise no PermissionError
        raise InputError(f"{folder} is a file, and the checkpoint needs a folder there. Move it.")
    pending: list[Future] = []

    def write(state: State) -> None:
        archive.write(folder / STATE, _FORMAT, {"identity": identity, "state": state})
        with suppress(OSError):
            (folder / MARK).mkdir()

    def wait() -> None:
        with hosts.failing_together():
            while pending:
                pending.pop().result()

    def save(state: State) -> None:
        wait()
        if hosts.is_first():
            pending.append(writer.submit(write, jax.tree.map(np.copy, state)))

    with hosts.claimed_by_job(folder / STATE), ThreadPoolExecutor(1) as writer:
        with hosts.failing_together():
            saved = [_read(folder, identity)]
            check_writable(folder / STATE)
        yield saved.pop(), save
        wait()


def remove(folder: Path) -> None:
    """Delete the checkpoint, and then its folder if that holds nothing else."""
    with suppress(OSError):
        (folder / MARK).rmdir()
    with suppress(OSError):
        (folder / STATE).unlink(missing_ok=True)
        folder.rmdir()


def remove_all(folder: Path) -> None:
    """`remove`, for the runs in `folder`'s numbered folders too."""
    for state in [*folder.glob(f"*/{STATE}")]:
        if state.parent.name.isdigit():
            remove(state.parent)
    remove(folder)


def _read(folder: Path, identity: str) -> State | None:
    ours = all(path.name.lstrip(".").startswith("nucjax-") for path in folder.iterdir())
    cure = f"Delete {'the folder' if ours else f'{STATE} and {MARK} there'} to start afresh."
    if not (folder / STATE).exists():
        if (folder / MARK).exists():
            raise InputError(f"The checkpoint in {folder} has lost its file, as in a purge. {cure}")
        return None
    saved = archive.read(folder / STATE, _FORMAT, cure)
    if saved["identity"] != identity:
        raise InputError(
            f"{folder} holds a run with other settings, data or JAX version, and resumes only "
            f"with that run's. {cure}"
        )
    return saved["state"]
