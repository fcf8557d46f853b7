"""Spread a computation over members across the processes of `jax.distributed`."""

import math
from collections.abc import Callable

import jax
from jax.experimental import multihost_utils

from nucjax.ensemble.backends.devices import OverMembers, count, take_padded
from nucjax.ensemble.calling import PyTree
from nucjax.errors import InputError


def join_cluster() -> None:
    """Connect the tasks of a Slurm or MPI job, which JAX finds from their environment."""
    try:
        jax.distributed.initialize()
    except ValueError as error:
        raise InputError(
            "This process is not a task of a cluster job. Start it with srun or mpirun, or train "
            "on this host alone, without --distributed."
        ) from error


def is_first() -> bool:
    return jax.process_index() == 0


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
