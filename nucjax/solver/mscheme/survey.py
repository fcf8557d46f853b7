"""Choose the levels to follow, once for all spaces and frequencies."""

from collections.abc import Collection
from fractions import Fraction
from functools import partial
from itertools import product

from nucjax.errors import InputError
from nucjax.readers.quantum_numbers import lowest_isospin
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.mscheme.hamiltonian import Hamiltonian
from nucjax.solver.mscheme.ladder import Ladder
from nucjax.solver.mscheme.levels import Level, by_signature, signature_of

# The survey climbs while the order of the levels may still change, up to this dimension.
_LARGEST_DIMENSION = 2_000_000
_TOLERANCE_MEV = 1e-3

Energies = dict[Level, float]


def choose_levels(
    hamiltonian: Hamiltonian, count: int, spin: Fraction | None
) -> tuple[list[Level], int]:
    """The `count` lowest levels, led by the lowest of that `spin` if one is given.

    Also return the most states of one signature that it takes to reach them.
    """
    spaces = hamiltonian.spaces
    nuclide = spaces.nuclide
    if spin is None and not any(x % 2 for x in (*nuclide, spaces.sizes[0])):
        spin = Fraction(0)
        if count == 1:
            return [Level(spin, lowest_isospin(nuclide), 1)], 1

    def missing(signature: int, found: Collection[Level]) -> int:
        lacks_spin = spin is not None and signature_of(spin) == signature
        return max(count - len(found), lacks_spin and all(spin != x.J for x in found))

    signatures = [signature_of(spin)] if spin is not None and count == 1 else spaces.signatures
    ladders = {each: Ladder(hamiltonian, each, _TOLERANCE_MEV) for each in signatures}
    energies: Energies = {}
    contenders: set[Level] = set()
    for nmax in spaces.sizes:
        if energies and dimension(nuclide, nmax) > _LARGEST_DIMENSION:
            break
        before, energies = energies, {}
        for signature, ladder in ladders.items():
            if contenders:
                depth = ladder.depth(contenders.intersection(ladder.levels))
                found = ladder.step(nmax, depth, lambda _: 0) if depth else {}
            else:
                # No level of a new J can enter later, and the tenth of 9Be soon becomes the fifth.
                depth = max(len(ladder.levels), count) if before else 2 * count + 4
                found = ladder.step(nmax, depth, partial(missing, signature))
            energies |= {level: state.energy for level, state in found.items()}

        # Of a central force's multiplet the highest J comes first, as in nature's light nuclei.
        order = sorted(energies, key=lambda level: energies[level] - 4 * _TOLERANCE_MEV * level.J)
        leaders = [level for level in order if spin in (None, level.J)][:1]
        chosen = [*leaders, *(level for level in order if level not in leaders)][:count]
        contests = [*product(chosen[1:], set(order).difference(chosen))]
        contests += product(leaders, order if spin is None else ())
        challengers = {b for a, b in contests if _may_cross(a, b, before, energies)}
        is_complete = bool(leaders) and len(chosen) == count
        if is_complete and not challengers:
            break
        contenders = challengers.union(chosen) if is_complete else set()

    if not leaders:
        raise InputError(
            f"{nuclide} has no level with spin={spin} among its lowest up to Nmax {nmax}. "
            f"Those have the spins {', '.join(map(str, sorted({x.J for x in order})))}."
        )
    return chosen, max(each.depth(set(chosen) & set(each.levels)) for each in ladders.values())


def depth_of(hamiltonian: Hamiltonian, levels: Collection[Level]) -> int:
    """The most states of one signature that it takes to reach the `levels` in the small spaces."""
    spaces, depths = hamiltonian.spaces, []
    sizes = [x for x in spaces.sizes if dimension(spaces.nuclide, x) <= _LARGEST_DIMENSION]
    for signature, wanted in by_signature(levels).items():
        ladder = Ladder(hamiltonian, signature, _TOLERANCE_MEV)
        for nmax in sizes:
            if not (absent := wanted.difference(ladder.reach(nmax, wanted, lambda _: None))):
                break
        if absent:
            names = " or ".join(sorted(x.label(spaces.nuclide, nmax) for x in absent))
            raise InputError(
                f"{spaces.nuclide} has no level {names} among its lowest {len(ladder.levels)} "
                f"states up to Nmax {nmax}. Choose a lower level, or more states."
            )
        depths.append(ladder.depth(wanted))
    return max(depths)


def _may_cross(lower: Level, upper: Level, before: Energies, now: Energies) -> bool:
    """Whether two levels have just crossed, or would in three more steps like the last."""
    if lower not in before or upper not in before:
        return True
    gap, earlier = now[upper] - now[lower], before[upper] - before[lower]
    return min(earlier, gap + 3 * (gap - earlier)) < -10 * _TOLERANCE_MEV
