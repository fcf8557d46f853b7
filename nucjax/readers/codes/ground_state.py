"""Which of the states in a set of runs is the ground state."""

from nucjax.nuclide import Nuclide
from nucjax.readers.codes.levels import Spectrum, State
from nucjax.readers.codes.runs import Run

_P_SHELL = 8


def can_hold_ground_state(run: Run) -> bool:
    """Whether it has natural parity, and each J that the ground state is likely to have."""
    return run.has_natural_parity and (not run.nuclide or _likely_spins(run.nuclide) <= run.spins)


def ground_state(spectra: list[Spectrum]) -> State | None:
    """The lowest state of natural parity, in the largest space that holds every candidate."""
    able = [each for each in spectra if each.lowest and can_hold_ground_state(each.run)]
    if not able:
        return None
    candidates = {each.lowest for each in able}

    def merit(each: Spectrum) -> tuple[int, int, float]:
        return (
            len(candidates & set(each.levels)),
            each.run.nmax,
            -min(map(each.energy, each.levels)),
        )

    best = max(able, key=merit)
    state, nuclide = best.lowest, best.run.nuclide
    assert state
    # Not every file gives its M, but an even-even nucleus has J = 0.
    is_missed = nuclide and nuclide.Z % 2 == nuclide.N % 2 == 0 and state.J > 0
    return None if is_missed or state.rank > 1 else state


def _likely_spins(nuclide: Nuclide) -> set[int]:
    """Twice J. Up to the p shell the unpaired nucleons tell it, and beyond it any low J may win."""
    unpaired = [count for count in nuclide if count % 2]
    if not unpaired:
        return {0}
    if max(nuclide) > _P_SHELL:
        return set(range(nuclide.A % 2, 6, 2))
    if len(unpaired) == 1:
        return {3} if unpaired[0] in (3, 5) else {1}  # in 0p3/2, or else in 0s1/2 or 0p1/2
    is_like_deuteron = nuclide.Z == nuclide.N != 5
    return {2} if is_like_deuteron else {2, 4, 6}
