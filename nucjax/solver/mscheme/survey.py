"""Choose the levels to follow, once for all spaces and frequencies."""

from collections.abc import Collection
from fractions import Fraction
from functools import partial

from nucjax.errors import InputError
from nucjax.solver.mscheme.basis.sizes import dimension
from nucjax.solver.mscheme.ladder import Hamiltonian, Ladder
from nucjax.solver.mscheme.levels import Level, lowest_isospin, signature_of

# The survey climbs while the order of the levels may still change, up to this dimension.
_LARGEST_DIMENSION = 2_000_000
_TOLERANCE_MEV = 1e-3
_SPARE_LEVELS = 2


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

    alone = spin is not None and count == 1
    signatures = [signature_of(spin)] if spin is not None and alone else spaces.signatures
    ladders = {each: Ladder(hamiltonian, each, _TOLERANCE_MEV) for each in signatures}
    energies: dict[Level, float] = {}
    for nmax in spaces.sizes:
        if energies and dimension(nuclide, nmax) > _LARGEST_DIMENSION:
            break
        before, energies = energies, {}
        for signature, ladder in ladders.items():
            depth = max(len(ladder.levels), count) if before else count + _SPARE_LEVELS
            found = ladder.step(nmax, depth, partial(missing, signature))
            energies |= {level: state.energy for level, state in found.items()}
        # Of a central force's multiplet the highest J comes first, as in nature's light nuclei.
        order = sorted(energies, key=lambda level: energies[level] - 4 * _TOLERANCE_MEV * level.J)
        leaders = [level for level in order if spin in (None, level.J)][:1]
        chosen = [*leaders, *(level for level in order if level not in leaders)][:count]
        rivals = [
            (level, other) for level in chosen[alone:] for other in order if other not in chosen
        ]
        rivals += [(level, other) for level in leaders for other in chosen[1:] if spin is None]
        if leaders and len(chosen) == count and (alone or _is_settled(rivals, before, energies)):
            break

    if not leaders:
        raise InputError(
            f"{nuclide} has no level with spin={spin} among its lowest up to Nmax {nmax}. "
            f"Those have the spins {', '.join(map(str, sorted({x.J for x in order})))}."
        )
    depths = (ladder.depth(set(chosen) & set(ladder.levels)) for ladder in ladders.values())
    return chosen, max(depths)


def _is_settled(
    rivals: list[tuple[Level, Level]], before: dict[Level, float], now: dict[Level, float]
) -> bool:
    """Whether each pair of levels is further apart than thrice the last change of their gap."""
    if len(before) < 2:
        return False
    for lower, upper in rivals:
        if lower not in before or upper not in before:
            return False
        gap = now[upper] - now[lower]
        if abs(gap) + 0.01 < 3 * abs(gap - before[upper] + before[lower]):
            return False
    return True
