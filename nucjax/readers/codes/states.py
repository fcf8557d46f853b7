"""Follow each state across runs, in which levels cross."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction

from nucjax.readers.codes.ground_state import can_hold_ground_state, ground_state
from nucjax.readers.codes.levels import Spectrum, named_levels
from nucjax.readers.codes.runs import Level, Run
from nucjax.readers.codes.spurious import with_evident_lawson_terms
from nucjax.readers.points import Log, Point
from nucjax.readers.quantum_numbers import QuantumNumbers, lowest_isospin
from nucjax.readers.repeats import SAME
from nucjax.table import ARROW, RISE_TOLERANCE_MEV, title

_RARE = 0.1
# A run, the state and the level of one of its eigenvalues, and that eigenvalue.
_Labelled = tuple[Run, str, str, Level]


def follow_states(runs: Iterable[Run], log: Log) -> Iterator[Point]:
    hamiltonians: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        hamiltonians[str(run.nuclide or ""), run.interaction].append(run)
    for names, own in hamiltonians.items():
        labelled = list(_labelled(with_evident_lawson_terms(own), title(names), log))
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
        for final in filter(states.__contains__, level.strengths):
            ends, levels = map(ARROW.join, zip((state, label), states[final], strict=True))
            values[ends, "be2", levels] = level.strengths[final]
        for (ends, observable, levels), value in values.items():
            point, energy = (ends, observable, run.nmax, run.hw), level.energy or 0
            if point not in energies or abs(energies[point] - energy) > SAME:
                energies[point] = energy
                yield Point(names[0], names[1], *point, value, run.file, level.place, levels)


def _labelled(runs: list[Run], name: str, log: Log) -> Iterator[_Labelled]:
    """The sound levels of one Hamiltonian, each with its state."""
    spectra = [Spectrum(run, dict(named_levels(run, log))) for run in runs if run.prints_spins]
    _drop_wrong_roots(spectra, log)
    ground, nuclide = ground_state(spectra), runs[0].nuclide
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


def _hidden_by(runs: list[Run]) -> str:
    if any(map(can_hold_ground_state, runs)):
        return "the ground state is not among the levels that were read"
    spins = frozenset().union(*(run.spins for run in runs))
    if min(spins) + 1 in spins:
        return f"M = {Fraction(min(spins), 2)} holds no lower J and can hide the ground state"
    return "runs for single J can hide the ground state"


def _starts_with_ground_state(
    run: Run, spectra: list[Spectrum], ground: QuantumNumbers | None, log: Log
) -> bool:
    """For a run without J and T. Where other runs show a crossing, its lowest level is unknown."""
    others = (each for each in spectra if each.lowest and can_hold_ground_state(each.run))
    if not can_hold_ground_state(run) or any(x.lowest != ground for x in others):
        log.leave_out(run.file, "it prints no J and T, which are needed to tell its states")
        return False
    if len(run.levels) > 1:
        log.warnings.append(f"{run.file} prints no J and T, so only its lowest level is read.")
    return True


def _drop_wrong_roots(spectra: list[Spectrum], log: Log) -> None:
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
