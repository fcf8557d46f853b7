"""Spread members over the cores and devices of a host, and over the hosts of a cluster."""

import math
import os
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from threadpoolctl import ThreadpoolController

from nucjax.ensemble.tracing import bytes_bound
from nucjax.ensemble.trees import PyTree, count, is_traced, put, take, take_padded
from nucjax.errors import InputError
from nucjax.files import claimed
from nucjax.memory import usable_cores

# A chunk of this many rows, summed over its members, outweighs the cost of dispatching it.
_CPU_ROWS = 500_000
_BY_MEMBER, _EVERYWHERE = PartitionSpec("member"), PartitionSpec()
_BRIEF_ON_CPU = {"xla_backend_optimization_level": 0}
# By itself XLA fills only half of an AVX-512 register. Other processors ignore the width.
_LONG_ON_CPU = {"xla_cpu_prefer_vector_width": 512}
_PROGRAMS_KEPT = 64
_MESSAGE_BYTES = 2048


@dataclass(frozen=True)
class OverMembers:
    """`function(one member's arguments, shared arguments)`, compiled for chunks of members.

    On accelerators all members that fit in memory form one chunk, sharded over the devices. On a
    CPU one jitted call keeps only one core busy, so a thread for each core works through small
    chunks, a few members at a time.

    Attributes:
        identity: What `function` computes. Equal ones share their compiled programs.
        rows: About how many rows of data each member works through.
        chunk_size: The members in one compiled call, in place of what suits the device.
        is_brief: Whether it runs for less time than a CPU takes to optimise it.
        side_by_side: The members that a core takes at once. More than two of a usual size push
            each other's activations out of its cache.
    """

    function: Callable[[PyTree, PyTree], PyTree] = field(compare=False)
    identity: Hashable
    rows: int = field(default=0, compare=False)
    chunk_size: int | None = field(default=None, compare=False)
    is_brief: bool = False
    side_by_side: int = 2

    def compiling(self, each: PyTree, shared: PyTree) -> tuple[int, Future]:
        """The size of a call's chunks, and their program, which compiles in the background."""
        size = self._members_at_once(each, shared)
        return size, _compiling(self, _Signature.of(each, shared, size))

    def __call__(
        self, each: PyTree, shared: PyTree, advance: Callable[[int], None] | None = None
    ) -> PyTree:
        """Run every chunk, and join the results on the host. Under a transformation, run one.

        Args:
            each: Arrays with a leading member axis.
            shared: What all members read.
            advance: Told how many members each finished chunk held.
        """
        # Under `jit` even an operation on constants gives a tracer.
        if is_traced((each, shared, jax.device_put(0))):
            return _traceable(self)(each, shared)
        members, each, shared = count(each), jax.device_get(each), share(shared)
        size, compiling = self.compiling(each, shared)
        if compiling.exception():
            _compiling.cache_clear()  # it may have lacked only memory
        (compiled, libraries), x64 = compiling.result(), jax.enable_x64.value

        def run(start: int) -> PyTree:
            with jax.enable_x64(x64):  # a caller's `with` block does not reach other threads
                return jax.device_get(compiled(take_padded(each, start, size), shared))

        starts, joined = range(0, members, size), None
        pool = ThreadPoolExecutor(cpu_threads())
        # An optimizer's LAPACK calls would start threads of their own, which fight with these.
        limit = libraries.limit(limits=1 if len(starts) > 1 else None, user_api="blas")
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
            limit.restore_original_limits()
        return joined

    def chunk(self, each: PyTree, shared: PyTree) -> PyTree:
        if on_cpu() and count(each) > self.side_by_side:
            group = self._groups(count(each))[1]
            return jax.lax.map(lambda member: self.function(member, shared), each, batch_size=group)
        return jax.vmap(self.function, in_axes=(0, None))(each, shared)

    def jitted(self) -> Any:
        # XLA cannot split a custom kernel itself. Unchecked, `shard_map` never sums over devices.
        mesh, specs = _mesh(), (_BY_MEMBER, _EVERYWHERE)
        on_each_device = jax.shard_map(
            self.chunk, mesh=mesh, in_specs=specs, out_specs=_BY_MEMBER, check_vma=False
        )
        return jax.jit(on_each_device, in_shardings=[NamedSharding(mesh, spec) for spec in specs])

    def _groups(self, members: int) -> tuple[int, int]:
        """The number and the size of the equal groups in which a core takes so many members."""
        groups = math.ceil(members / self.side_by_side)
        return groups, math.ceil(members / groups)

    def _members_at_once(self, each: PyTree, shared: PyTree) -> int:
        devices, threads = jax.local_device_count(), cpu_threads()
        on_each = math.ceil(count(each) / devices)
        if self.chunk_size:
            return devices * min(on_each, math.ceil(self.chunk_size / devices))
        memory = device_memory()
        if memory is None:
            on_a_core = math.ceil(on_each / threads)
            rounds = math.ceil(on_each * max(self.rows, 1) / _CPU_ROWS / threads)
            rounds = min(rounds, self._groups(on_a_core)[0])
            groups, group = self._groups(max(math.ceil(on_a_core / rounds), 2))
            return devices * min(count(each), groups * group)
        needed = _bytes_needed(self, _Signature.of(each, shared, devices * on_each))
        return devices * math.ceil(on_each / math.ceil(needed / memory))


class _Signature(NamedTuple):
    """All that a compiled program depends on, beside its function."""

    structure: Any
    shapes: tuple[tuple[tuple[int, ...], Any], ...]
    settings: tuple

    @classmethod
    def of(cls, each: PyTree, shared: PyTree, members: int) -> "_Signature":
        canonical = partial(jax.dtypes.canonicalize_dtype, allow_extended_dtype=True)
        shapes = [((members, *x.shape[1:]), canonical(x.dtype)) for x in jax.tree.leaves(each)]
        shapes += [(x.shape, canonical(x.dtype)) for x in jax.tree.leaves(shared)]
        settings = (_mesh(), jax.enable_x64.value, jax.threefry_partitionable.value)
        return cls(jax.tree.structure((each, shared)), tuple(shapes), settings)

    def traced(self, program: OverMembers) -> Any:
        leaves = [jax.ShapeDtypeStruct(shape, dtype) for shape, dtype in self.shapes]
        return program.jitted().trace(*self.structure.unflatten(leaves))


@lru_cache(_PROGRAMS_KEPT)
def _compiling(program: OverMembers, signature: _Signature) -> Future:
    options = (_BRIEF_ON_CPU if program.is_brief else _LONG_ON_CPU) if on_cpu() else {}
    thread, lowered = ThreadPoolExecutor(1), signature.traced(program).lower()
    libraries = ThreadpoolController()  # lowering has loaded those that the program calls
    compiling = thread.submit(lambda: (lowered.compile(options), libraries))
    thread.shutdown(wait=False)
    return compiling


@lru_cache(_PROGRAMS_KEPT)
def _bytes_needed(program: OverMembers, signature: _Signature) -> int:
    return bytes_bound(signature.traced(program).jaxpr)


@lru_cache(_PROGRAMS_KEPT)
def _traceable(program: OverMembers) -> Callable:
    return jax.jit(program.chunk)


def share(tree: PyTree) -> PyTree:
    """Put what all members read on every device."""
    return jax.device_put(tree, NamedSharding(_mesh(), _EVERYWHERE))


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def device_memory() -> int | None:
    """The bytes that one chunk may take on each device, or None where the host holds them."""
    statistics = jax.local_devices()[0].memory_stats()
    return None if on_cpu() or not statistics else statistics["bytes_limit"] // 2


def _mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), ("member",))


def _empty_for(members: int, leaf: np.ndarray) -> np.ndarray:
    return np.empty((members, *leaf.shape[1:]), leaf.dtype)


def cpu_threads() -> int:
    return usable_cores() if on_cpu() and jax.local_device_count() == 1 else 1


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


def is_first_host() -> bool:
    return jax.process_index() == 0


def own_members(members: int) -> range:
    """Those that this host trains. The last hosts may get fewer, or none."""
    size = math.ceil(members / jax.process_count())
    return range(members)[jax.process_index() * size :][:size]


def from_all_hosts(own: np.ndarray, members: int) -> np.ndarray:
    """Join the hosts' arrays over their `own_members`. Every host gets the whole."""
    if jax.process_count() == 1:
        return own
    padded = np.zeros((math.ceil(members / jax.process_count()), *own.shape[1:]), own.dtype)
    padded[: len(own)] = own
    # As bytes, since JAX would cut numbers of 64 bits to 32.
    joined = multihost_utils.process_allgather(padded.ravel().view(np.uint8), tiled=True)
    rows = jax.process_count() * len(padded)
    return joined.view(own.dtype).reshape(rows, *own.shape[1:])[:members].copy()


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
    gathered = from_all_hosts(np.frombuffer(padded, np.uint8)[None], jax.process_count())
    messages = (each.tobytes().rstrip(b"\0").decode(errors="replace") for each in gathered)
    return next(filter(None, messages), "")


@contextmanager
def claimed_by_job(path: Path) -> Iterator[None]:
    """`files.claimed`, for all the processes of a job as one run."""
    with ExitStack() as stack:
        with failing_together():
            if is_first_host():
                stack.enter_context(claimed(path))
        yield
