"""The memory that a run takes, found before it starts."""

from math import comb
from typing import NamedTuple

from nucjax.memory import check_fits
from nucjax.nuclide import Nuclide
from nucjax.solver.mscheme.basis.orbitals import twice_m_of
from nucjax.solver.mscheme.basis.space import count_space, dimension
from nucjax.solver.mscheme.compiled import cores, threads_for
from nucjax.solver.mscheme.eigensolver import (
    LARGEST_IN_MEMORY_BYTES,
    ROUNDS,
    STREAMED,
    VECTORS_PER_STATE,
)
from nucjax.solver.mscheme.ladder import FREQUENCIES_KEPT, LARGEST_KEPT_BYTES
from nucjax.solver.mscheme.product.lanes import LANES
from nucjax.solver.mscheme.product.product import most_quanta

_COMPILER_BYTES, _FLOW_BYTES, _DENSE_TRIPLES_BYTES = 3e8, 7e8, 2e8


class MemoryPlan(NamedTuple):
    """Where it `has_room`, the streamed vectors stay in memory, and `gigabytes` counts them."""

    threads: int
    has_room: bool
    gigabytes: float

    def __str__(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"The run needs about {self.gigabytes} GB of memory, on {threads}."


def plan_memory(
    nuclide: Nuclide,
    nmax: int,
    three_body: bool,
    usable: float,
    levels: int,
    spins: int,
    depth: int,
) -> MemoryPlan:
    """Use as many cores as the memory allows, and refuse a run that does not fit on one.

    The run reports on so many `levels`, of which `spins` have J > 0, and solves for at most
    `depth` states at once. So many bytes were `usable` before it began.
    """
    for size in range(nmax % 2, nmax + 1, 2):
        shared, each, streamed = _bytes(nuclide, size, three_body, levels, spins, depth)
        job = f"With {dimension(nuclide, size):,} basis states at Nmax {size}, {nuclide}"
        fewer = ", or fewer states" * (levels > 1)
        check_fits(shared + each, job, f"Choose nmax={max(size - 2, 0)}{fewer}.", usable)
    # Further threads leave a tenth of the memory to others.
    most = min(cores(), int((0.9 * usable - shared) // each))
    threads = threads_for(dimension(nuclide, nmax), most)
    # Files only cost a few percent of the time, so they go only where there is plenty of memory.
    needed = shared + threads * each
    has_room = needed + streamed <= 0.7 * usable
    return MemoryPlan(threads, has_room, round((needed + has_room * streamed) / 1e9, 1))


def _bytes(
    nuclide: Nuclide, nmax: int, three_body: bool, levels: int, spins: int, depth: int
) -> tuple[float, float, float]:
    """What all threads share, what each adds, and what can be streamed from files besides.

    The factors are rounded up from measurements.
    """
    sizes = count_space(nuclide, nmax, nuclide.A % 2)
    blocks = sizes.shapes.prod(axis=0)
    is_stored = (twice_m_of(sizes.sectors[0], nuclide.Z) >= 0) | bool(nuclide.A % 2)
    vector, unmirrored = 4.0 * blocks[is_stored].sum(), 4.0 * blocks.sum()
    # Besides, the states of the other signature stay, and those of the space below.
    solving = (VECTORS_PER_STATE + 0.1 + (levels > 1)) * depth * vector
    has_files = three_body and depth * vector > LARGEST_IN_MEMORY_BYTES
    streamed = has_files * len(STREAMED) * depth * vector
    solving += (three_body and not has_files) * 2 * ROUNDS * depth * vector - streamed
    image = unmirrored if spins else vector
    observing = (1 + (levels > 1)) * depth * vector + spins * unmirrored + image

    # Where Z = N, protons and neutrons share their tables.
    species = dict(zip(nuclide, sizes.determinants.sum(axis=1), strict=True))
    tables = sum(count * (12.0 * comb(n + 1, 2) + 260) for n, count in species.items())
    pairs = 4.0 * comb(most_quanta(nuclide, nmax, 2) + 6, 6)
    panels = 1.5 * sizes.determinants.max() + pairs
    kept = 1.2 * FREQUENCIES_KEPT * min(levels, 2) * depth * vector
    if depth * vector > LARGEST_KEPT_BYTES:
        kept = min(kept / 5, LARGEST_KEPT_BYTES)  # only those of smaller spaces
    # The first thread sums straight into one of the solver's vectors.
    shared = max(solving, observing) - vector + kept + tables + 1000 * pairs + _COMPILER_BYTES
    if three_body:
        triples = 4.0 * comb(most_quanta(nuclide, nmax, 3) + 9, 9)
        shared += sum(count * 16.0 * comb(n, 3) for n, count in species.items())
        shared += 250 * triples + _FLOW_BYTES + _DENSE_TRIPLES_BYTES
        panels += 5 * sizes.determinants.max() + triples / 3
    return float(shared), float(vector + 2 * 4 * LANES * panels), float(streamed)
