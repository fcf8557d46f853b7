"""Levels with an excited centre of mass, in runs that do not report its motion."""

from collections import defaultdict
from collections.abc import Iterator

from nucjax.readers.codes.runs import Level, Run

# A spurious state can be built on the other parity, whose lowest state may lie this much deeper.
_OTHER_PARITY_MEV = 15
# Two energies of three decimals agree to the first. A shift that is not known needs the second.
_SAME_MEV, _SAME_SHIFT_MEV = 1.1e-3, 2e-4
_UNCONVERGED_MEV = 0.02


def why_maybe_spurious(level: Level, run: Run) -> str | None:
    """A level is safe if it lies less far above the lowest than the Lawson term lifts."""
    lowest = run.levels[0]
    if run.lawson is None or run.nmax == 0 or level.centre_of_mass is not None:
        return None
    if level.energy is None or lowest.energy is None or (level is lowest and run.nmax % 2 == 0):
        return None
    if level.energy - lowest.energy < run.lawson - _OTHER_PARITY_MEV * (run.nmax % 2):
        return None
    if run.lawson:
        return f"it may be spurious, with a Lawson term of only {run.lawson:.3g} MeV"
    return "it may be spurious, as no Lawson term lifts such states above the levels listed"


def with_evident_lawson_terms(runs: list[Run]) -> list[Run]:
    """The runs of one Hamiltonian, with the Lawson term that their spurious levels betray.

    The lowest energy at Nmax - 2 comes back at Nmax, lifted by two quanta of the centre of mass.
    It is not lifted at all without a Lawson term, or by KSHELL, which takes the term off again.
    """
    steps = defaultdict(list)
    by_space = {(run.hw, run.nmax): run for run in runs}
    for (hw, nmax), run in by_space.items():
        below = by_space.get((hw, nmax - 2))
        if below and run.levels[0].centre_of_mass is None:
            steps[hw, nmax % 2].append((below.levels[0], run.levels))
    if any(_comes_back_unlifted(each) for each in steps.values()):
        return [run._replace(lawson=0.0) for run in runs]
    terms = {hw: shift / 2 for (hw, _), each in steps.items() if (shift := _common_shift(each))}
    return [x if x.lawson is not None else x._replace(lawson=terms.get(x.hw)) for x in runs]


# The lowest level at one Nmax, and the levels at the next.
_Step = tuple[Level, list[Level]]


def _shifts(step: _Step) -> Iterator[tuple[float, bool]]:
    """How far each excited level lies above that lowest one, and whether it has its J."""
    lowest, levels = step
    for level in levels[1:]:
        if level.energy is not None and lowest.energy is not None:
            is_alike = level.J is not None and abs(level.J - (lowest.J or 0)) < 0.1
            yield level.energy - lowest.energy, is_alike


def _comes_back_unlifted(steps: list[_Step]) -> bool:
    """One match can be chance, unless the J is the same."""
    matches = [[alike for shift, alike in _shifts(x) if abs(shift) < _SAME_MEV] for x in steps]
    return sum(map(bool, matches)) > 1 or any(map(any, matches))


def _common_shift(steps: list[_Step]) -> float | None:
    """Where the lowest energy has converged, so has every level's distance from it."""
    moving = [x for x in steps if (x[0].energy or 0) - (x[1][0].energy or 0) > _UNCONVERGED_MEV]
    shifts = [[shift for shift, is_alike in _shifts(x) if is_alike and shift > 0] for x in moving]
    for shift in shifts[0] if len(shifts) > 1 else []:
        if all(any(abs(shift - other) < _SAME_SHIFT_MEV for other in each) for each in shifts):
            return shift
    return None
