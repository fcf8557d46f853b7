"""The solver's runs behind the p-shell set: which force gets which, and how one is computed."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import cycle, zip_longest
from time import process_time
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from nucjax.fewbody.tails import limit_of
from nucjax.nuclide import parse_nuclide
from nucjax.pshell.families import FAMILIES, THREE_BODY, is_reserved
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi import sequences as jacobi
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.table import SERIES

# In MeV. Each force moves the inner ones by a few percent, so that no one grid is learnt.
_FINE, _COARSE, _JITTER = tuple(np.geomspace(8, 40, 9)), (10, 14.5, 19, 24, 30.5, 40), 0.06
# In MeV. The first leaves 0.001 fm in a radius and 0.01 e fm^2 in a quadrupole moment.
_TIGHT, _LOOSE = 2e-5, 2e-4
_SURVEY_NMAX = 6
# The fragments of thresholds, with the Nmax that converges them.
_FRAGMENTS = {"2H": 60, "3H": 32, "3He": 32, "4He": 20}
_KEPT_OF_FRAGMENTS = 14
_FIRST_FAMILIES = ("chiral", "chiral-srg", "sms-srg", "projected", "weak", "rotated")

# Each nucleus with the spin to follow. Neighbours in a list differ in cost and in kind.
_HEAVY = [
    *[("10B", "3"), ("12C", "0"), ("9Be", "3/2"), ("16O", "0"), ("10Be", "0"), ("14C", "0")],
    *[("9Li", "3/2"), ("13C", "1/2"), ("10C", "0"), ("14N", "1"), ("12Be", "0"), ("15N", "1/2")],
    *[("9C", "3/2"), ("12B", "1"), ("14O", "0"), ("10B", "1"), ("12C", "0"), ("9B", "3/2")],
    ("13B", "3/2"),
]
_RESERVED_NUCLEI = [("11B", "3/2"), ("11Be", "1/2"), ("11C", "3/2"), ("11Li", "3/2")]
_MIDDLE = [
    *[("10B", "3", 8), ("8Li", "2", 8), ("9Be", "3/2", 8), ("10Be", "0", 8), ("8He", "0", 10)],
    *[("9Li", "3/2", 8), ("8B", "2", 8), ("10C", "0", 8), ("8Be", "0", 10), ("10B", "1", 8)],
    ("8Be", "0", 8),
]
_DEEP = {
    ("soft", 0): [("12C", "0"), ("11Li", "3/2")],
    ("hard", 0): [("12C", "0")],
    ("soft", 1): [("12Be", "0"), ("16O", "0")],
    ("projected", 1): [("12C", "0")],
    ("soft", 2): [("12C", "0")],
    ("sms-srg", 0): [("12C", "0")],
    ("soft", 3): [("12C", "0"), ("12Be", "0")],
    ("hard-rotated", 1): [("12Be", "0")],
    ("low-momentum", 0): [("12C", "0")],
    ("soft", 4): [("12C", "0")],
    ("chiral-srg", 3): [("12C", "0")],
    ("weak", 2): [("12Be", "0")],
    ("rotated", 1): [("12C", "0")],
    ("projected", 3): [("16O", "0")],
    ("hard-rotated", 0): [("12C", "0")],
    ("sms-srg", 1): [("16O", "0")],
    ("chiral-srg", 0): [("14N", "1")],
    ("hard-projected", 0): [("12C", "0")],
    ("low-momentum", 1): [("11B", "3/2")],
    (THREE_BODY, 4): [("10B", "3")],
    (THREE_BODY, 9): [("10B", "3")],
}

ForceKey = tuple[str, int]


class Run(NamedTuple):
    """The lowest `states` of a nucleus, led by that of this `spin`.

    Attributes:
        steps: The frequencies, as places on the `grid` beside the best one of Nmax 6, or all.
            The best frequency falls as Nmax grows, and radii need still lower ones.
    """

    nucleus: str
    spin: str
    nmax: int
    states: int = 1
    steps: tuple[int, ...] = ()
    grid: tuple[float, ...] = _FINE
    tolerance: float = _TIGHT


class Job(NamedTuple):
    """A run with one force. Without a run, it is the fragments of that force's thresholds."""

    family: str
    member: int
    run: Run | None = None

    @property
    def name(self) -> str:
        """It is unique within the family."""
        if not (run := self.run):
            return f"{self.member}-fragments"
        return f"{self.member}-{run.nucleus}-n{run.nmax}-s{run.states}"

    def compute(self) -> pd.DataFrame:
        """Its results, with the columns `family`, `run` and `cpu_seconds`."""
        start, interaction = process_time(), FAMILIES[self.family][self.member]()
        if self.run:
            table = _solve(interaction, self._jittered(self.run.grid), self.run)
        else:
            table = _fragments(interaction, self._jittered(_FINE))
        seconds = round(process_time() - start, 1)
        return table.round(4).assign(family=self.family, run=self.name, cpu_seconds=seconds)

    def _jittered(self, grid: tuple[float, ...]) -> np.ndarray:
        rng = np.random.default_rng([crc32(self.family.encode()), self.member])
        shift = np.r_[0, rng.uniform(-_JITTER, _JITTER, len(grid) - 2), 0]
        return np.round(2 * np.array(grid) * np.exp(shift)) / 2


def _every(step: int, first: int = 0) -> list[int]:
    return list(range(first, 100, step))


_FOUR, _THREE = (-3, -2, -1, 0), (-2, -1, 0)
# Each run of the `_FIRST_FAMILIES`, with the forces that get it, by their `_turns`.
_LIGHT_RUNS = {
    Run("6Li", "1", 10): _every(1),
    Run("6He", "0", 10): _every(1),
    Run("6Li", "1", 8, 3): _every(1),
    Run("6He", "0", 8, 2): _every(1),
    Run("6Be", "0", 8): _every(1),
    Run("6He", "0", 12, 1, _FOUR): _every(2),
    Run("6Li", "1", 12, 1, _FOUR): _every(2, 1),
    Run("6He", "0", 14, 1, (-2, -1)): [2, 4, 8, 10],
    Run("6He", "0", 14, 1, (-1, 0)): [0, 14, 16, 18, 22, 28, 30, 32, 42, 44, 46, 50],
    Run("6Li", "1", 14, 1, (-2, -1)): [3, 15, 29, 31, 37, 41],
    Run("6Li", "1", 14, 1, (-1, 0)): [1, 9, 10, 11, 12, 17, 21, 22, 23, 24, 35, 36, 39, 45, 49],
    Run("6Li", "1", 10, 3, _FOUR): _every(4),
    Run("6He", "0", 10, 2, _FOUR): _every(4, 2),
    Run("6Li", "2", 9): _every(12, 5),
    Run("7Li", "3/2", 8, 2): [3, *_every(6)],
    Run("7Be", "3/2", 8): _every(3, 2),
    Run("7Be", "3/2", 10, 1, _THREE): [11, 17, 23, 29, 35, 41, *_every(6, 2)],
    Run("7Li", "3/2", 10, 1, _THREE): [0, 3, 12, *_every(12, 6)],
    Run("7Li", "3/2", 12, 1, (-1, 0)): [18, 24, 30, 36, 42],
    Run("8He", "0", 8): _every(3, 1),
    Run("8He", "0", 10, 1, (-1, 0)): _every(6, 4),
    Run("9Be", "3/2", 6): _every(18, 3),
    Run("10Be", "0", 6): _every(18, 9),
    Run("12C", "0", 6, 1, (-1, 0)): _every(18, 15),
}


def jobs() -> list[Job]:
    """Every job, in an order that leaves a balanced set wherever the work stops."""
    later = [*_turns([x for x in FAMILIES if x not in (*_FIRST_FAMILIES, THREE_BODY)])]
    forces = _interleaved([[*_turns(_FIRST_FAMILIES)], later])
    groups = [_six_nucleons(later), _heavy(forces), _middle(forces), _deep(), _three_body()]
    unique: dict[tuple[str, str], Job] = {}
    leaders: dict[tuple[str, int, str], tuple[str, tuple[float, ...]]] = {}
    for job in [*light_jobs(), *_interleaved([[*group] for group in groups])]:
        # The runs of one force and nucleus join into one table, so they share `gs` and the grid.
        if (run := job.run) and run.nmax % 2 == 0:
            leader = leaders.setdefault((job.family, job.member, run.nucleus), (run.spin, run.grid))
            if leader != (run.spin, run.grid):
                continue
        unique.setdefault((job.family, job.name), job)
    return [*unique.values()]


def light_jobs() -> Iterator[Job]:
    """Those of the first families, for A = 6 to 8 and a few heavier nuclei."""
    for force, turn in _turns(_FIRST_FAMILIES).items():
        yield Job(*force)
        yield from (Job(*force, run) for run, takers in _LIGHT_RUNS.items() if turn in takers)


def _turns(families: list[str] | tuple[str, ...]) -> dict[ForceKey, int]:
    """A number for each force. The skips keep a run from always falling to the same family."""
    rows = zip_longest(*([(x, n) for n in range(len(FAMILIES[x]))] for x in families))
    forces = [force for row in rows for force in row if force]
    return {force: place + force[1] for place, force in enumerate(forces)}


def _interleaved(groups: list[list]) -> list:
    shares = [(place / len(group), x) for group in groups for place, x in enumerate(group)]
    return [x for _, x in sorted(shares, key=lambda each: each[0])]


def _six_nucleons(forces: list[ForceKey]) -> Iterator[Job]:
    for turn, force in enumerate(forces):
        yield Job(*force)
        deepest = ("6Li", "1") if turn % 2 else ("6He", "0")
        runs = [Run("6Li", "1", 10), Run("6He", "0", 10)]
        if force[0] == "soft":  # a few frequencies would misplace its small tail
            runs += [Run(*deepest, 12)]
        else:
            runs += [Run(*deepest, 12, 1, _FOUR), Run(*deepest, 14, 1, (-1, 0))]
        runs += [Run("6He", "0", 8, 2)] * (turn % 3 == 0)
        # These have the strong M1 transitions.
        runs += [Run("6Li", "1", 8, 3)] * (turn % 3 != 2)
        runs += [Run("7Li", "3/2", 8, 2, _THREE)] * (turn % 3 == 2)
        yield from (Job(*force, run._replace(tolerance=_LOOSE)) for run in runs)


def _heavy(forces: list[ForceKey]) -> Iterator[Job]:
    nuclei, reserved = cycle(_HEAVY), cycle(_RESERVED_NUCLEI)
    # The second round gives most forces a second nucleus.
    for turn, force in enumerate(forces + forces[: len(forces) * 2 // 3]):
        nucleus, spin = next(nuclei)
        # Beyond A = 10 a second level can cost ten times the first, so only a few runs have it.
        is_cheap = parse_nuclide(nucleus).A <= 10 or turn < 10
        yield from _coarse(force, nucleus, spin, _SURVEY_NMAX, 1 + (is_cheap and turn % 3 == 0))
        if turn % 10 == 4:
            yield from _coarse(force, *next(reserved), _SURVEY_NMAX)


def _middle(forces: list[ForceKey]) -> Iterator[Job]:
    chosen = [force for turn, force in enumerate(forces) if turn % 5 != 4 or is_reserved(*force, 0)]
    for force, (nucleus, spin, nmax) in zip(chosen, cycle(_MIDDLE)):
        yield from _coarse(force, nucleus, spin, nmax, steps=(-1, 0, 1))


def _deep() -> Iterator[Job]:
    for force, nuclei in _DEEP.items():
        for nucleus, spin in nuclei:
            yield from _coarse(force, nucleus, spin, 8, steps=(-1, 0))


def _three_body() -> Iterator[Job]:
    lighter = cycle([("9Be", "3/2"), ("8He", "0"), ("10Be", "0"), ("7Li", "3/2"), ("9Li", "3/2")])
    heavier = cycle([("12C", "0"), ("10B", "3"), ("16O", "0"), ("12C", "0"), ("10B", "3")])
    for member in range(len(FAMILIES[THREE_BODY])):
        force = THREE_BODY, member
        yield Job(*force)
        for nmax, steps in ((8, ()), (10, _FOUR), (12, (-1, 0))):
            yield Job(*force, Run("6Li", "1", nmax, 1, steps, tolerance=_LOOSE))
        yield from _coarse(force, *next(lighter), 8, steps=(-1, 0))
        yield from _coarse(force, *next(heavier), _SURVEY_NMAX)
        if member % 8 == 0:  # by turns, 16O falls to the reserved forces alone
            yield from _coarse(force, "16O", "0", _SURVEY_NMAX)


def _coarse(
    force: ForceKey,
    nucleus: str,
    spin: str,
    nmax: int,
    states: int = 1,
    steps: tuple[int, ...] = (),
) -> Iterator[Job]:
    """The run on the coarse grid. One at a few frequencies also gets all of them a step below."""
    if steps:
        yield from _coarse(force, nucleus, spin, nmax - 2)
    yield Job(*force, Run(nucleus, spin, nmax, states, steps, _COARSE, _LOOSE))


def _fragments(interaction: Interaction, grid: np.ndarray) -> pd.DataFrame:
    runs = [(interaction, hw) for hw in grid.tolist()]
    tables = [
        jacobi.compute_sequences(find_ground_state(name), runs, nmax, radii=True)
        for name, nmax in _FRAGMENTS.items()
    ]
    table = pd.concat(tables).groupby(SERIES).apply(_with_limit).reset_index(SERIES)
    return table[table["nmax"] <= _KEPT_OF_FRAGMENTS]


def _with_limit(rows: pd.DataFrame) -> pd.DataFrame:
    # Single steps are alternately large and small.
    grid = rows.pivot(index="hw", columns="nmax", values="value").iloc[:, ::2]
    limit, error = limit_of(rows.name[-1], grid.columns.to_numpy(), grid.to_numpy(), 1e-4)
    return rows.assign(limit=limit, limit_error=error)


def _solve(interaction: Interaction, grid: np.ndarray, run: Run) -> pd.DataFrame:
    if run.steps:
        survey = _sequences(interaction, grid, run._replace(nmax=_SURVEY_NMAX, states=1))
        energies = survey.query("observable == 'energy' and nmax == @_SURVEY_NMAX")["value"]
        best = np.clip(np.argmin(energies), -run.steps[0], len(grid) - 1 - run.steps[-1])
        grid = grid[best + np.array(run.steps)]
    return _sequences(interaction, grid, run)


def _sequences(interaction: Interaction, grid: np.ndarray, run: Run) -> pd.DataFrame:
    from nucjax.solver.mscheme.sequences import compute_sequences

    return compute_sequences(
        parse_nuclide(run.nucleus),
        interaction,
        grid.tolist(),
        run.nmax,
        tolerance=run.tolerance,
        states=run.states,
        spin=Fraction(run.spin),
    )
