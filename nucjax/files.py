"""Write a file whole or not at all, and keep two runs from one output.

Drafts and claims are hidden files beside the output. Each is named for the process that made it,
so that the next run can tell what a killed one left, and delete that and nothing else.
"""

import os
import random
import re
import secrets
import shutil
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from nucjax.errors import InputError

# A claim from another host counts for as long as its run keeps rewriting it.
SECONDS_BETWEEN_BEATS, SECONDS_OF_SILENCE = 1.0, 15.0
_ATTEMPTS = 6


class WriteError(InputError, OSError):
    """An output that cannot be written, such as a read-only file or one on a full disk."""


def check_writable(path: Path) -> None:
    """Refuse an output before the work that it would hold."""
    with writing(path):
        if path.is_dir():
            raise OSError("it is a folder")
        if is_read_only(path):
            raise OSError("it is read-only")
        if not _resolved(path).parent.is_dir():
            raise OSError("its folder does not exist")
        if not _is_stream(path):
            trial = _own_file(_resolved(path), "draft")
            trial.touch()
            trial.unlink()


def is_read_only(path: Path) -> bool:
    # The mode is read too, since the superuser has access to everything.
    return path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a draft that then replaces `path` at once, so that no reader meets half a file.

    The draft ends as `path` does. A link is followed, and a replaced file keeps its permissions.
    """
    path = Path(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        check_writable(path)
        if _is_stream(path):
            yield path
            return
        target = _resolved(path)
        for old in _left_beside(target, "draft"):
            if old.is_local and not old.is_running():
                old.path.unlink(missing_ok=True)
        draft = _own_file(target, "draft", "".join(path.suffixes[-2:])[-16:])
        try:
            draft.touch()
            _copy_access(target, draft)
            yield draft
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def claimed(path: str | Path) -> Iterator[None]:
    """Be the only run that writes the file or folder `path`, or raise `InputError`.

    It takes no lock: many file systems of clusters have none, or one that other hosts cannot see.
    A lease would not do either, since it runs out while a run on this very host is suspended.
    """
    target = _resolved(Path(path))
    claim, finished = _own_file(target, "claim"), threading.Event()
    heart = threading.Thread(target=_beat, args=(claim, finished), daemon=True)
    heart.start()
    try:
        with writing(Path(path)):
            target.parent.mkdir(parents=True, exist_ok=True)
            if rival := _contend(target, claim):
                where = "this host" if rival.is_local else "another host"
                raise InputError(
                    f"Another run is writing {path} (process {rival.pid} on {where}). Wait for "
                    "it, or name another output."
                )
            for old in _left_beside(target, "draft"):
                if not (old.is_local and old.is_running()):
                    old.path.unlink(missing_ok=True)
        yield
    finally:
        finished.set()
        heart.join()
        with suppress(OSError):
            claim.unlink()


class _RunFile(NamedTuple):
    """A draft or a claim, and the process that made it."""

    path: Path
    is_local: bool
    pid: int
    started: int

    def is_running(self) -> bool:
        if not self.is_local:
            return _is_beating(self.path)
        try:
            process = psutil.Process(self.pid)
            # Process numbers are used again, and a correction of the clock shifts the start.
            is_same = abs(process.create_time() - self.started) < 3
            return is_same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.AccessDenied)


def _contend(target: Path, claim: Path) -> _RunFile | None:
    """Make the claim, or return the one in its way.

    Each run looks only after it has claimed, so of two at least one sees the other. If both do,
    both withdraw, and try again at different times.
    """
    for _ in range(_ATTEMPTS):
        claim.touch()
        for other in _left_beside(target, "claim"):
            if other.path != claim:
                if other.is_running():
                    break
                other.path.unlink(missing_ok=True)
        else:
            return None
        claim.unlink(missing_ok=True)
        time.sleep(random.SystemRandom().uniform(0, 0.1))
    return other


def _beat(claim: Path, finished: threading.Event) -> None:
    while not finished.wait(SECONDS_BETWEEN_BEATS):
        with suppress(OSError), claim.open("r+") as file:
            file.write(secrets.token_hex(4))


def _is_beating(claim: Path) -> bool:
    """Watch for a change, since the clocks of two hosts need not agree."""
    with suppress(FileNotFoundError):
        first, deadline = claim.read_bytes(), time.monotonic() + SECONDS_OF_SILENCE
        while time.monotonic() < deadline:
            time.sleep(SECONDS_BETWEEN_BEATS / 10)
            if claim.read_bytes() != first:
                return True
    return False


def _own_file(target: Path, kind: str, suffix: str = "") -> Path:
    maker = f"{_digest(socket.gethostname())}-{os.getpid()}-{psutil.Process().create_time():.0f}"
    return target.with_name(f"{_prefix(target, kind)}{maker}-{secrets.token_hex(4)}{suffix}")


def _left_beside(target: Path, kind: str) -> Iterator[_RunFile]:
    prefix, host = _prefix(target, kind), _digest(socket.gethostname())
    for path in target.parent.glob(f"{prefix}*"):
        if maker := re.match(r"(\w{8})-(\d+)-(\d+)-", path.name.removeprefix(prefix)):
            yield _RunFile(path, maker[1] == host, int(maker[2]), int(maker[3]))


def _prefix(target: Path, kind: str) -> str:
    return f".nucjax-{kind}-{_digest(target.name)}-"  # the name itself may be too long to extend


def _digest(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, and never replaced."""
    return path.exists() and not path.is_file()


def _copy_access(old: Path, new: Path) -> None:
    with suppress(OSError):  # there is no old file, or the file system has no such thing
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn what fails in the block into one line that names `path`."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. Name a file that you can write to, "
            "on a disk with room for it."
        ) from error
