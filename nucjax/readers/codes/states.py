"""Follow each state across runs, in which levels cross."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from nucjax.readers.codes.levels import State, named_levels
from nucjax.readers.codes.runs import Level, Run
from nucjax.readers.points import Log, Point
from nucjax.table import RISE_TOLERANCE_MEV

_RARE = 0.1


class _Spectrum(NamedTuple):
    run: Run
    levels: dict[State, Level]

    def energy(self, state: State) -> float:
        return self.levels[state].values["energy"] or 0.0


def follow_states(runs: Iterable[Run], log: Log) -> Iterator[Point]:
    hamiltonians: dict[tuple[str, str], list[_Spectrum]] = defaultdict(list)
    for run in runs:
        if levels := dict(named_levels(run, log)):
            hamiltonians[str(run.nuclide or ""), run.interaction].append(_Spectrum(run, levels))
    for names, spectra in hamiltonians.items():
        _drop_wrong_roots(spectra, log)
        ground, nuclide = _ground_state(spectra), spectra[0].run.nuclide
        isospins = [state.T for spectrum in spectra for state in spectrum.levels]
        lowest = Fraction(abs(nuclide.Z - nuclide.N), 2) if nuclide else min(isospins)
        if ground:
            log.remarks.append(
                f"{' '.join(filter(None, [*names, 'gs']))} is {ground.label(lowest)}."
            )
        for run, levels in spectra:
            for state, level in levels.items():
                label = "gs" if state == ground else state.label(lowest)
                for observable, value in level.values.items():
                    if value is None or (observable != "energy" and value <= 0):
                        log.leave_out(f"{observable} in {level.place}", "it is not a radius")
                    else:
                        space = (run.nmax, run.hw)
                        yield Point(*names, label, observable, *space, value, run.file, level.place)


def _ground_state(spectra: list[_Spectrum]) -> State | None:
    """The lowest state of natural parity, in the largest space that holds every candidate."""
    natural = [each for each in spectra if each.run.nmax % 2 == 0 and each.levels]
    if not natural:
        return None
    candidates = {min(each.levels, key=each.energy) for each in natural}

    def merit(each: _Spectrum) -> tuple[int, int, float]:
        return (
            len(candidates & set(each.levels)),
            each.run.nmax,
            -min(map(each.energy, each.levels)),
        )

    best = max(natural, key=merit)
    state, nuclide = min(best.levels, key=best.energy), best.run.nuclide
    # Runs with M > 0 do not hold the 0+ ground state of an even-even nucleus.
    is_missed = nuclide and nuclide.Z % 2 == nuclide.N % 2 == 0 and state.J > 0
    return None if is_missed or state.rank > 1 else state


def _drop_wrong_roots(spectra: list[_Spectrum], log: Log) -> None:
    """Where the eigensolver missed a level, the next one takes its rank and the energy rises.

    Frequent rises, or one that no other run contradicts, may be the Hamiltonian's own. They stay,
    and the series is refused later.
    """
    by_space = {(each.run.hw, each.run.nmax): each for each in spectra}
    for state in sorted({state for each in spectra for state in each.levels}):
        steps = {
            (each.run.nmax, each.run.hw): (each, each.energy(state) - below.energy(state))
            for each in spectra
            if (below := by_space.get((each.run.hw, each.run.nmax - 2)))
            and state in each.levels
            and state in below.levels
        }
        rises = {space: each for space, (each, step) in steps.items() if step > RISE_TOLERANCE_MEV}
        if len(rises) > max(1, _RARE * len(steps)):
            continue
        for (nmax, hw), spectrum in rises.items():
            if any(other[0] >= nmax and other not in rises for other in steps):
                log.leave_out(
                    spectrum.levels[state].place,
                    f"its energy lies above that at Nmax {nmax - 2} and hw {hw:g}, so it is a "
                    "wrong root. So are any higher levels of its J, parity and T",
                )
                for higher in [s for s in spectrum.levels if s[:3] == state[:3] and s >= state]:
                    del spectrum.levels[higher]
