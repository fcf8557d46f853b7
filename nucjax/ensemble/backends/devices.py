"""Spread a computation over members across the devices of one host."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from nucjax.ensemble.calling import PyTree

# More members than this push each other's activations out of a core's cache.
_CPU_SIDE_BY_SIDE = 2
# A chunk of this many rows, summed over its members, outweighs the cost of dispatching it.
_CPU_ROWS = 500_000
_BY_MEMBER, _EVERYWHERE = PartitionSpec("member"), PartitionSpec()


class OverMembers:
    """`function(one member's arguments, shared arguments)`, compiled for chunks of members.

    On accelerators all members that fit in memory form one chunk, sharded over the devices. On a
    CPU one jitted call keeps only one core busy, so a thread for each core works through small
    chunks, two members at a time.
    """

    def __init__(self, function: Callable[[PyTree, PyTree], PyTree]) -> None:
        def chunk(each: PyTree, shared: PyTree) -> PyTree:
            if on_cpu() and count(each) > _CPU_SIDE_BY_SIDE:
                return jax.lax.map(
                    lambda member: function(member, shared), each, batch_size=_CPU_SIDE_BY_SIDE
                )
            return jax.vmap(function, in_axes=(0, None))(each, shared)

        self._mesh = _mesh()
        self._threads = _usable_cores() if on_cpu() and self._mesh.size == 1 else 1
        # XLA cannot split a custom kernel itself. Unchecked, `shard_map` never sums over devices.
        on_each_device = jax.shard_map(
            chunk,
            mesh=self._mesh,
            in_specs=(_BY_MEMBER, _EVERYWHERE),
            out_specs=_BY_MEMBER,
            check_vma=False,
        )
        self.compiled = jax.jit(on_each_device)

    def __call__(
        self,
        each: PyTree,
        shared: PyTree,
        rows: int,
        chunk_size: int | None = None,
        advance: Callable[[int], None] | None = None,
    ) -> PyTree:
        """Run every chunk, and join the results on the host.

        Args:
            each: NumPy arrays with a leading member axis.
            shared: What all members read.
            rows: About how many rows of data each member works through.
            advance: Told how many members each finished chunk held.
        """
        members, shared = count(each), share(shared)
        size = self._chunk_size(each, shared, rows, chunk_size)
        x64 = jax.dtypes.result_type(float) == np.float64

        def run(start: int) -> PyTree:
            with jax.enable_x64(x64):  # a caller's `with` block does not reach other threads
                chunk = jax.device_put(take_padded(each, start, size), self._sharding)
                return jax.device_get(self.compiled(chunk, shared))

        starts, joined = range(0, members, size), None
        pool = ThreadPoolExecutor(self._threads)
        try:
            for start, result in zip(starts, pool.map(run, starts), strict=True):
                if joined is None:
                    joined = jax.tree.map(partial(_empty_for, members), result)
                stop = min(start + size, members)
                put(joined, slice(start, stop), take(result, slice(stop - start)))
                if advance:
                    advance(stop - start)
        finally:
            pool.shutdown(cancel_futures=True)
        return joined

    @property
    def _sharding(self) -> NamedSharding:
        return NamedSharding(self._mesh, _BY_MEMBER)

    def _chunk_size(self, each: PyTree, shared: PyTree, rows: int, wanted: int | None) -> int:
        devices = self._mesh.size
        on_each = math.ceil(count(each) / devices)
        if wanted:
            return devices * min(on_each, math.ceil(wanted / devices))
        memory = device_memory()
        if memory is None:
            rounds = math.ceil(on_each * max(rows, 1) / _CPU_ROWS / self._threads)
            pairs = math.ceil(on_each / (rounds * self._threads * _CPU_SIDE_BY_SIDE))
            return devices * min(count(each), pairs * _CPU_SIDE_BY_SIDE)

        def shape(leaf: np.ndarray) -> jax.ShapeDtypeStruct:
            whole, dtype = (devices * on_each, *leaf.shape[1:]), jax.dtypes.result_type(leaf)
            return jax.ShapeDtypeStruct(whole, dtype, sharding=self._sharding)

        needed = _bytes_bound(self.compiled.trace(jax.tree.map(shape, each), shared).jaxpr)
        return devices * math.ceil(on_each / math.ceil(needed / memory))


def share(tree: PyTree) -> PyTree:
    """Put what all members read on every device."""
    return jax.device_put(tree, NamedSharding(_mesh(), _EVERYWHERE))


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def device_memory() -> int | None:
    """The bytes that one chunk may take on each device, or None where the host holds them."""
    statistics = jax.local_devices()[0].memory_stats()
    return None if on_cpu() or not statistics else statistics["bytes_limit"] // 2


def count(tree: PyTree) -> int:
    return len(jax.tree.leaves(tree)[0])


def take(tree: PyTree, members: Any) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[members], tree)


def take_padded(tree: PyTree, start: int, size: int) -> PyTree:
    """`size` members. The last one fills a short chunk, so that one program serves all chunks."""
    members = count(tree)
    if start + size <= members:
        return take(tree, slice(start, start + size))
    return take(tree, np.minimum(np.arange(start, start + size), members - 1))


def put(tree: PyTree, members: Any, values: PyTree) -> None:
    for whole, part in zip(jax.tree.leaves(tree), jax.tree.leaves(values), strict=True):
        whole[members] = part


def _mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), ("member",))


def _empty_for(members: int, leaf: np.ndarray) -> np.ndarray:
    return np.empty((members, *leaf.shape[1:]), leaf.dtype)


def _bytes_bound(program: Any) -> int:
    """The memory that a traced program would take if no value were ever freed or fused away."""
    total = 0
    for equation in program.eqns:
        inner = [part for part in jax.tree.leaves(equation.params) if hasattr(part, "eqns")]
        values = [out.aval for out in equation.outvars if hasattr(out.aval, "dtype")]
        total += sum(map(_bytes_bound, inner)) + sum(v.size * v.dtype.itemsize for v in values)
    return total


def _usable_cores() -> int:
    # On a cluster, a job's affinity is smaller than the node.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
