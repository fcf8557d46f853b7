"""The memory and the cores that a job may use. One that cannot fit is refused at its start."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from nucjax.errors import InputError

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which is blank in cgroup v2: the limit, the usage, and the prefix in memory.stat.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def usable_cores() -> int:
    # On a cluster, a job's affinity is smaller than the node.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_bytes() -> int:
    """The free memory, within the limits of a container, a batch job or ``ulimit``."""
    return max(0, min([psutil.virtual_memory().available, *_left_in_cgroups(), *_left_by_ulimit()]))


def check_fits(needed_bytes: float, job: str, cure: str, usable: float | None = None) -> None:
    """A job that already holds a part of what it needs gives the bytes `usable` before it began."""
    usable = usable_bytes() if usable is None else usable
    if needed_bytes > usable:
        raise InputError(
            f"{job} needs about {_written(needed_bytes)} of memory, and {_written(usable)} "
            f"are free. {cure}"
        )


def _written(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _left_in_cgroups() -> Iterator[int]:
    """Slurm limits a group above the task's own, and a container sees its own as the root."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controller, own in (line.split(":", 2) for line in lines):
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, prefix = _CGROUP_FILES[controller]
        group = PurePosixPath(own.lstrip("/"))
        for folder in (CGROUPS / controller / part for part in (group, *group.parents)):
            with suppress(OSError, ValueError):  # the group is hidden, or its limit is "max"
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                yield left + _cached_bytes(folder / "memory.stat", prefix)


def _cached_bytes(statistics: Path, prefix: str) -> int:
    """Cached files count as used, but the kernel drops them before it kills."""
    lines = statistics.read_text().splitlines() if statistics.exists() else []
    cached = (f"{prefix}active_file", f"{prefix}inactive_file")
    return sum(int(size) for name, size in map(str.split, lines) if name in cached)


def _left_by_ulimit() -> Iterator[int]:
    process = psutil.Process()
    if hasattr(process, "rlimit"):  # macOS and Windows enforce no such limits
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size
