"""Spread a computation over members across the processes of `jax.distributed`."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from nucjax.ensemble.backends.devices import OverMembers
from nucjax.ensemble.trees import PyTree, count, take_padded
from nucjax.errors import InputError
from nucjax.files import claimed

_MESSAGE_BYTES = 2048


def join_cluster() -> None:
    """Connect the tasks of a Slurm or MPI job, which their environment describes."""
    options = _open_mpi_options()
    try:
        jax.distributed.initialize(local_device_ids=_own_gpus(), **options)
    except ValueError as error:
        raise InputError(
            "This process is not a task of a cluster job. Start it with srun or mpirun, or train "
            "on this host alone, without --distributed."
        ) from error


def _own_gpus() -> list[int] | None:
    """JAX gives task n of a node its GPU n, which a task that sees only its own GPUs lacks."""
    env = os.environ
    if "JAX_LOCAL_DEVICE_IDS" in env:
        return None
    visible = env.get("CUDA_VISIBLE_DEVICES") or env.get("ROCR_VISIBLE_DEVICES")
    per_task = env.get("SLURM_GPUS_PER_TASK", "").rpartition(":")[2]  # as in "a100:2"
    gpus = len(visible.split(",")) if visible else 1
    if per_task == str(gpus) or (visible and gpus == 1):
        return list(range(gpus))
    rank = env.get("OMPI_COMM_WORLD_LOCAL_RANK")
    return None if rank is None else [int(rank)]


def _open_mpi_options() -> dict[str, Any]:
    """Left alone, JAX overlooks Open MPI 5, or takes the Slurm step of its daemons for the job."""
    env = os.environ
    if "OMPI_COMM_WORLD_SIZE" not in env or "OMPI_MCA_orte_hnp_uri" in env:
        return {}
    if "JAX_COORDINATOR_ADDRESS" in env:
        size, rank = int(env["OMPI_COMM_WORLD_SIZE"]), int(env["OMPI_COMM_WORLD_RANK"])
        return {"num_processes": size, "process_id": rank, "cluster_detection_method": "deactivate"}
    if find_spec("mpi4py"):
        return {"cluster_detection_method": "mpi4py"}
    raise InputError(
        "By itself JAX detects only Open MPI 4 and older, and this is a task of a newer one. "
        "Install mpi4py, or set JAX_COORDINATOR_ADDRESS to HOST:PORT, the first task's host and "
        "a free port."
    )


def is_first() -> bool:
    return jax.process_index() == 0


@contextmanager
def failing_together() -> Iterator[None]:
    """Raise one process's `InputError` in all, where the others would wait for it for ever."""
    if jax.process_count() == 1:
        yield
        return
    try:
        yield
    except InputError as error:
        _first_message(str(error))
        raise
    if message := _first_message(""):
        raise InputError(message)


def _first_message(own: str) -> str:
    padded = own.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES, b"\0")
    gathered = multihost_utils.process_allgather(np.frombuffer(padded, np.uint8))
    messages = (each.tobytes().rstrip(b"\0").decode(errors="replace") for each in gathered)
    return next(filter(None, messages), "")


@contextmanager
def claimed_by_job(path: Path) -> Iterator[None]:
    """`files.claimed`, for all the processes of a job as one run."""
    with ExitStack() as stack:
        with failing_together():
            if is_first():
                stack.enter_context(claimed(path))
        yield


def on_all_hosts(
    function: OverMembers,
    each: PyTree,
    shared: PyTree,
    rows: int,
    chunk_size: int | None = None,
    advance: Callable[[int], None] | None = None,
) -> PyTree:
    """Call `function` on this process's share of the members. Every process gets all results."""
    processes, members = jax.process_count(), count(each)
    if processes == 1:
        return function(each, shared, rows, chunk_size, advance)
    size, left = math.ceil(members / processes), members

    def advance_all(finished: int) -> None:
        nonlocal left
        step = min(finished * processes, left)
        left -= step
        if advance:
            advance(step)

    own = take_padded(each, jax.process_index() * size, size)
    results = function(own, shared, rows, chunk_size, advance_all)
    gathered = multihost_utils.process_allgather(results, tiled=True)
    return jax.tree.map(lambda leaf: leaf[:members].copy(), gathered)
