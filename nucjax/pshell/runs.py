"""The solver's runs behind the p-shell set, each a part that is stored on its own."""

from fractions import Fraction
from functools import partial
from itertools import zip_longest
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from nucjax.fewbody.tails import limit_of
from nucjax.nuclide import parse_nuclide
from nucjax.pshell.families import RESERVED_FAMILIES, TRAINING_FAMILIES
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi import sequences as jacobi
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.parts import Parts
from nucjax.table import SERIES

FAMILIES = TRAINING_FAMILIES | RESERVED_FAMILIES
# In MeV. Each force moves the inner ones by a few percent, so that no one grid is learnt.
_FREQUENCIES, _JITTER = np.geomspace(8, 40, 9), 0.06
# This leaves 0.001 fm in a radius and 0.01 e fm^2 in a quadrupole moment.
_TOLERANCE_MEV = 2e-5
_SURVEY_NMAX = 6
# The fragments of thresholds, with the Nmax that converges them.
_FRAGMENTS = {"2H": 60, "3H": 32, "3He": 32, "4He": 20}
_KEPT_OF_FRAGMENTS = 14


class Run(NamedTuple):
    """The lowest `states` of a nucleus, led by that of this `spin`.

    Attributes:
        steps: The frequencies, as places on the grid beside the best one of Nmax 6, or all of them.
            The best frequency falls as Nmax grows, and radii need still lower ones.
    """

    nucleus: str
    spin: str
    nmax: int
    states: int = 1
    steps: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.nucleus}-n{self.nmax}-s{self.states}"


def _every(step: int, first: int = 0) -> list[int]:
    return list(range(first, 100, step))


_FOUR, _THREE = (-3, -2, -1, 0), (-2, -1, 0)
# Each run, with the forces that get it, by their `_turns`.
RUNS = {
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


def parts() -> Parts:
    """Every part, in an order that leaves a balanced set wherever the work stops."""
    found = {}
    for (family, member), turn in _turns().items():
        found[f"{family}-{member}-fragments"] = partial(_fragments, family, member)
        for run, turns in RUNS.items():
            if turn in turns:
                found[f"{family}-{member}-{run.name}"] = partial(_solve, family, member, run)
    return found


def _turns() -> dict[tuple[str, int], int]:
    """A number for each force. The skips keep a run from always falling to the same family."""
    rows = zip_longest(*([(x, n) for n in range(len(FAMILIES[x]))] for x in FAMILIES))
    forces = [force for row in rows for force in row if force]
    return {force: place + force[1] for place, force in enumerate(forces)}


def _grid(family: str, member: int) -> np.ndarray:
    rng = np.random.default_rng([crc32(family.encode()), member])
    shift = np.r_[0, rng.uniform(-_JITTER, _JITTER, len(_FREQUENCIES) - 2), 0]
    return np.round(2 * _FREQUENCIES * np.exp(shift)) / 2


def _fragments(family: str, member: int) -> pd.DataFrame:
    runs = [(FAMILIES[family][member](), hw) for hw in _grid(family, member).tolist()]
    tables = [
        jacobi.compute_sequences(find_ground_state(name), runs, nmax, radii=True)
        for name, nmax in _FRAGMENTS.items()
    ]
    table = pd.concat(tables).groupby(SERIES).apply(_with_limit).reset_index(SERIES)
    return _labelled(table[table["nmax"] <= _KEPT_OF_FRAGMENTS], family)


def _with_limit(rows: pd.DataFrame) -> pd.DataFrame:
    # Single steps are alternately large and small.
    grid = rows.pivot(index="hw", columns="nmax", values="value").iloc[:, ::2]
    limit, error = limit_of(rows.name[-1], grid.columns.to_numpy(), grid.to_numpy(), 1e-4)
    return rows.assign(limit=limit, limit_error=error)


def _solve(family: str, member: int, run: Run) -> pd.DataFrame:
    interaction, grid = FAMILIES[family][member](), _grid(family, member)
    if run.steps:
        survey = _sequences(interaction, grid, run._replace(nmax=_SURVEY_NMAX, states=1))
        energies = survey.query("observable == 'energy' and nmax == @_SURVEY_NMAX")["value"]
        best = max(int(np.argmin(energies)), -run.steps[0])
        grid = grid[best + np.array(run.steps)]
    return _labelled(_sequences(interaction, grid, run), family)


def _sequences(interaction: Interaction, grid: np.ndarray, run: Run) -> pd.DataFrame:
    from nucjax.solver.mscheme.sequences import compute_sequences

    return compute_sequences(
        parse_nuclide(run.nucleus),
        interaction,
        grid.tolist(),
        run.nmax,
        tolerance=_TOLERANCE_MEV,
        states=run.states,
        spin=Fraction(run.spin),
    )


def _labelled(table: pd.DataFrame, family: str) -> pd.DataFrame:
    return table.assign(family=family).round(4)
