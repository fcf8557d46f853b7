"""Spread a computation over members across the machine."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from nucjax.ensemble.calling import PyTree

# More members than this push each other's activations out of a core's cache.
_CPU_CHUNK = 2


class Layout:
    """Chunks of members, and where they run.

    On accelerators all members form one chunk, sharded over the devices. On a CPU one jitted call
    keeps only one core busy, so a thread for each core works through small chunks.
    """

    def __init__(self, members: int, chunk_size: int | None = None) -> None:
        devices = jax.local_devices()[:members]
        on_cpu = devices[0].platform == "cpu"
        wanted = min(chunk_size or (_CPU_CHUNK * len(devices) if on_cpu else members), members)
        self.chunk_size = -(-wanted // len(devices)) * len(devices)
        self._threads = _usable_cores() if on_cpu and len(devices) == 1 else 1
        mesh = Mesh(np.array(devices), ("member",))
        self._by_member = NamedSharding(mesh, PartitionSpec("member"))
        self._everywhere = NamedSharding(mesh, PartitionSpec())

    def share(self, tree: PyTree) -> PyTree:
        """Put what all members read on every device."""
        return jax.device_put(tree, self._everywhere)

    def map(
        self,
        function: Callable[[PyTree, PyTree], PyTree],
        each: PyTree,
        shared: PyTree,
        advance: Callable[[int], None] | None = None,
    ) -> PyTree:
        """Run a function from `over_members` on every chunk, and join the results on the host.

        Args:
            each: NumPy arrays with a leading member axis.
            shared: What all members read.
            advance: Told how many members each finished chunk held.
        """
        members, shared = len(jax.tree.leaves(each)[0]), self.share(shared)
        x64 = jax.dtypes.result_type(float) == np.float64

        def run(start: int) -> PyTree:
            # The last member fills a short chunk, so that one compiled program serves them all.
            chosen = np.minimum(np.arange(start, start + self.chunk_size), members - 1)
            with jax.enable_x64(x64):  # a caller's `with` block does not reach other threads
                result = function(jax.device_put(take(each, chosen), self._by_member), shared)
            return take(jax.device_get(result), slice(members - start))

        starts, results = range(0, members, self.chunk_size), []
        pool = ThreadPoolExecutor(self._threads)
        try:
            for start, result in zip(starts, pool.map(run, starts), strict=True):
                results.append(result)
                if advance:
                    advance(min(self.chunk_size, members - start))
        finally:
            pool.shutdown(cancel_futures=True)
        return jax.tree.map(lambda *parts: np.concatenate(parts), *results)


def over_members(function: Callable[[PyTree, PyTree], PyTree]) -> Callable:
    """Compile `function(one member's arguments, shared arguments)` for a chunk of members."""
    return jax.jit(jax.vmap(function, in_axes=(0, None)))


def take(tree: PyTree, members: Any) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[members], tree)


def _usable_cores() -> int:
    # On a cluster, a job's affinity is smaller than the node.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
