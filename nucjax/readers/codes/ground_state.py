"""Which of the states in a set of runs is the ground state."""

from nucjax.readers.codes.levels import Spectrum
from nucjax.readers.codes.runs import Run
from nucjax.readers.quantum_numbers import QuantumNumbers, likely_spins


def can_hold_ground_state(run: Run) -> bool:
    """Whether it has natural parity, and each J that the ground state is likely to have."""
    return run.has_natural_parity and (not run.nuclide or likely_spins(run.nuclide) <= run.spins)


def ground_state(spectra: list[Spectrum]) -> QuantumNumbers | None:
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
