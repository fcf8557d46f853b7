"""The memory that a run takes, found before it starts."""

from math import comb

from nucjax.memory import check_fits, usable_bytes
from nucjax.nuclide import Nuclide
from nucjax.solver.mscheme.basis.orbitals import twice_m_of
from nucjax.solver.mscheme.basis.sizes import count_space
from nucjax.solver.mscheme.compiled import cores, threads_for
from nucjax.solver.mscheme.eigensolver import VECTORS_PER_STATE
from nucjax.solver.mscheme.product.lanes import LANES
from nucjax.solver.mscheme.product.product import most_pair_quanta


def plan_memory(nuclide: Nuclide, nmax: int, levels: int, depth: int) -> tuple[int, float]:
    """The most threads that fit, and the bytes that the run then needs. Refuse it if one does not.

    It reports on so many `levels`, and solves for at most `depth` states at once.
    """
    for size in range(nmax % 2, nmax + 1, 2):
        shared, each = _bytes(nuclide, size, levels, depth)
        dimension = count_space(nuclide, size, nuclide.A % 2).dimension
        job = f"{nuclide} has {dimension:,} basis states at Nmax {size}, which"
        fewer = ", or fewer states" if levels > 1 else ""
        check_fits(shared + each, job, f"Choose nmax={max(size - 2, 0)}{fewer}.")
    threads = threads_for(dimension, min(cores(), int((usable_bytes() - shared) // each)))
    return threads, shared + threads * each


def _bytes(nuclide: Nuclide, nmax: int, levels: int, depth: int) -> tuple[float, float]:
    """What all threads share, and what each adds."""
    sizes = count_space(nuclide, nmax, nuclide.A % 2)
    blocks = sizes.shapes.prod(axis=0)
    is_stored = (twice_m_of(sizes.sectors[0], nuclide.Z) >= 0) | bool(nuclide.A % 2)
    vector = 4.0 * blocks[is_stored].sum()
    # The smaller spaces add a tenth to all that is kept.
    solving = (VECTORS_PER_STATE * depth + (levels > 1) * depth - 0.9) * vector
    observing = 2 * depth * vector + (levels + 1) * 4.0 * blocks.sum()
    species = dict(zip(nuclide, sizes.determinants.sum(axis=1), strict=True))
    tables = sum(count * (8 * comb(n + 1, 2) + 150.0) for n, count in species.items())
    pairs = 250.0 * comb(most_pair_quanta(nuclide, nmax) + 6, 6) * 4
    panels = 2 * 4 * LANES * 1.5 * sizes.determinants.max()
    return max(
        solving, observing - vector
    ) + 1.2 * tables + 2 * pairs + 5e7, vector + panels + pairs
