"""From the codes' runs to points: name each eigenstate's level, and follow it through crossings.

An eigenstate that is spurious, unconverged or a wrong root is left out, and with it every one
whose rank it puts in doubt.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from nucjax.readers.codes.runs import CodeRun, Eigenstate
from nucjax.readers.points import SAME, Log, Point
from nucjax.readers.quantum_numbers import QuantumNumbers, likely_spins, lowest_isospin
from nucjax.table import ARROW, RISE_TOLERANCE_MEV, title

# A run, the state and the level of one of its eigenstates, and that eigenstate.
_Labelled = tuple[CodeRun, str, str, Eigenstate]

_J_TOLERANCE, _T_TOLERANCE, _LARGEST_ERROR_MEV = 0.02, 0.1, 0.01
# The share of steps that wrong roots can account for.
_RARE = 0.1
# A spurious state can be built on the other parity, whose lowest state may lie this much deeper.
_OTHER_PARITY_MEV = 15
# A shift that is not known must recur more closely than one that is.
_SAME_SHIFT_MEV = 2e-4
_UNCONVERGED_MEV = 0.02


class _Spectrum(NamedTuple):
    """A run's sound levels."""

    run: CodeRun
    levels: dict[QuantumNumbers, Eigenstate]

    def energy(self, state: QuantumNumbers) -> float:
        return self.levels[state].energy or 0.0

    @property
    def lowest(self) -> QuantumNumbers | None:
        """That of the run's lowest real level, unless it was left out."""
        first = next((level for level in self.run.levels if not level.is_spurious), None)
        return next((state for state, level in self.levels.items() if level is first), None)


def follow_states(runs: Iterable[CodeRun], log: Log) -> Iterator[Point]:
    hamiltonians: dict[tuple[str, str], list[CodeRun]] = defaultdict(list)
    for run in runs:
        hamiltonians[str(run.nuclide or ""), run.interaction].append(run)
    for names, own in hamiltonians.items():
        labelled = list(_labelled(_with_evident_lawson_terms(own), title(names), log))
        for run, state, label, level in labelled:
            for observable, value in level.values.items():
                if value is None or (observable != "energy" and value <= 0):
                    log.leave_out(f"{observable} in {level.place}", "it is not a radius")
                else:
                    point = (state, observable, run.nmax, run.hw, value)
                    yield Point(names[0], names[1], *point, run.file, level.place, label)
        yield from _moments(names, labelled)


def _moments(names: tuple[str, str], labelled: list[_Labelled]) -> Iterator[Point]:
    """Where runs repeat a level, its moments come from the one that converged best.

    They converge more slowly than the energy, so two sound runs can differ in their last digits.
    """
    states = {level.place: (state, label) for _, state, label, level in labelled}
    energies: dict[tuple[str, str, int, float], float] = {}
    for run, state, label, level in sorted(labelled, key=lambda each: each[3].error or 0):
        values = {(state, name, label): value for name, value in level.moments.items()}
        for (name, final), strength in level.strengths.items():
            if final in states:
                ends, levels = map(ARROW.join, zip((state, label), states[final], strict=True))
                values[ends, name, levels] = strength
        for (ends, observable, levels), value in values.items():
            point, energy = (ends, observable, run.nmax, run.hw), level.energy or 0
            if point not in energies or abs(energies[point] - energy) > SAME:
                energies[point] = energy
                yield Point(names[0], names[1], *point, value, run.file, level.place, levels)


def _labelled(runs: list[CodeRun], name: str, log: Log) -> Iterator[_Labelled]:
    """The sound levels of one Hamiltonian, each with its state."""
    spectra = [_Spectrum(run, dict(_named_levels(run, log))) for run in runs if run.prints_spins]
    _drop_wrong_roots(spectra, log)
    ground, nuclide = _ground_state(spectra), runs[0].nuclide
    isospins = [state.T or 0 for spectrum in spectra for state in spectrum.levels]
    lowest = lowest_isospin(nuclide) if nuclide else min(isospins, default=0)
    natural = [each.run for each in spectra if each.levels and each.run.has_natural_parity]
    if natural and not ground:
        log.warnings.append(
            f"{natural[0].file}: no state of {name or 'these runs'} is labelled gs, as "
            f"{_hidden_by(natural)}. Add runs that hold it, or pick a state by its J."
        )
    for run, levels in spectra:
        for state, level in levels.items():
            yield run, "gs" if state == ground else state.label(lowest), state.label(lowest), level
    for run in runs:
        if not run.prints_spins and _starts_with_ground_state(run, spectra, ground, log):
            yield run, "gs", ground.label(lowest) if ground else "", run.levels[0]


def _hidden_by(runs: list[CodeRun]) -> str:
    if any(map(_can_hold_ground_state, runs)):
        return "the ground state is not among the levels that were read"
    spins = frozenset().union(*(run.spins for run in runs))
    if min(spins) + 1 in spins:
        return f"M = {Fraction(min(spins), 2)} holds no lower J and can hide the ground state"
    return "runs for single J can hide the ground state"


def _starts_with_ground_state(
    run: CodeRun, spectra: list[_Spectrum], ground: QuantumNumbers | None, log: Log
) -> bool:
    """For a run without J and T. Where other runs show a crossing, its lowest level is unknown."""
    others = (each for each in spectra if each.lowest and _can_hold_ground_state(each.run))
    if not _can_hold_ground_state(run) or any(x.lowest != ground for x in others):
        log.leave_out(run.file, "it prints no J and T, which are needed to tell its states")
        return False
    if len(run.levels) > 1:
        log.warnings.append(f"{run.file} prints no J and T, so only its lowest level is read.")
    return True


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


def _named_levels(run: CodeRun, log: Log) -> Iterator[tuple[QuantumNumbers, Eigenstate]]:
    """The sound levels, from the lowest up."""
    ranks: Counter[tuple[Fraction, int, Fraction]] = Counter()
    unranked: set[tuple[Fraction, int]] = set()
    least_isospin = abs(run.nuclide.Z - run.nuclide.N) / 2 if run.nuclide else 0
    for index, level in enumerate(run.levels):
        if level.is_spurious:
            log.leave_out(level.place, "it is a spurious state, with an excited centre of mass")
            continue
        if fault := _unknown_rank(level, run):
            above = len(run.levels) - index - 1
            rest = f". So are the {above} above it, whose ranks are then unknown" if above else ""
            log.leave_out(level.place, fault + rest)
            return
        assert level.J is not None and level.parity
        J = Fraction(round(2 * level.J), 2)
        if (J, level.parity) in unranked:
            continue
        # KSHELL writes T = -1 for a level of mixed isospin.
        if level.T is None or least_isospin > level.T + _T_TOLERANCE:
            unranked.add((J, level.parity))
            log.leave_out(
                level.place,
                "its isospin is mixed or cannot be read. So are any higher levels of its J and "
                "parity, whose ranks are then unknown",
            )
            continue
        ranks[kind := (J, level.parity, _isospin(level.T, J))] += 1
        if level.energy is None:
            log.leave_out(level.place, "its energy is not a number")
        elif level.error is None or level.error > _LARGEST_ERROR_MEV:
            log.leave_out(level.place, "the eigenvalue has not converged")
        else:
            yield QuantumNumbers(*kind, ranks[kind]), level


def _unknown_rank(level: Eigenstate, run: CodeRun) -> str | None:
    """Why this level may or may not count among those of some J."""
    if level.J is None or level.parity is None:
        return "its J or parity cannot be read"
    if reason := _why_maybe_spurious(level, run):
        return reason
    twice = round(2 * level.J)
    is_allowed = twice >= 0 and (run.nuclide is None or twice % 2 == run.nuclide.A % 2)
    if abs(level.J - twice / 2) > _J_TOLERANCE or not is_allowed:
        return f"its J is {level.J:g}, so the eigenvalue has not converged"
    return None


def _isospin(T: float, J: Fraction) -> Fraction:
    """The larger part of a mixed state. T(T + 1) is linear in the mixing, and T is not."""
    below = max(math.floor(T - J % 1), 0) + J % 1
    return below + ((below + 1) ** 2 < T * (T + 1))


def _can_hold_ground_state(run: CodeRun) -> bool:
    """Whether it has natural parity, and each J that the ground state is likely to have."""
    return run.has_natural_parity and (not run.nuclide or likely_spins(run.nuclide) <= run.spins)


def _ground_state(spectra: list[_Spectrum]) -> QuantumNumbers | None:
    """The lowest state of natural parity, in the largest space that holds every candidate."""
    able = [each for each in spectra if each.lowest and _can_hold_ground_state(each.run)]
    if not able:
        return None
    candidates = {each.lowest for each in able}

    def merit(each: _Spectrum) -> tuple[int, int, float]:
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


def _why_maybe_spurious(level: Eigenstate, run: CodeRun) -> str | None:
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


def _with_evident_lawson_terms(runs: list[CodeRun]) -> list[CodeRun]:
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
_Step = tuple[Eigenstate, list[Eigenstate]]


def _shifts(step: _Step) -> Iterator[tuple[float, bool]]:
    """How far each excited level lies above that lowest one, and whether it has its J."""
    lowest, levels = step
    for level in levels[1:]:
        if level.energy is not None and lowest.energy is not None:
            is_alike = level.J is not None and abs(level.J - (lowest.J or 0)) < 0.1
            yield level.energy - lowest.energy, is_alike


def _comes_back_unlifted(steps: list[_Step]) -> bool:
    """One match can be chance, unless the J is the same."""
    matches = [[alike for shift, alike in _shifts(x) if abs(shift) < SAME] for x in steps]
    return sum(map(bool, matches)) > 1 or any(map(any, matches))


def _common_shift(steps: list[_Step]) -> float | None:
    """Where the lowest energy has converged, so has every level's distance from it."""
    moving = [x for x in steps if (x[0].energy or 0) - (x[1][0].energy or 0) > _UNCONVERGED_MEV]
    shifts = [[shift for shift, is_alike in _shifts(x) if is_alike and shift > 0] for x in moving]
    for shift in shifts[0] if len(shifts) > 1 else []:
        if all(any(abs(shift - other) < _SAME_SHIFT_MEV for other in each) for each in shifts):
            return shift
    return None
