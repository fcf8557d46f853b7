"""Sequences of the truly bound states of some Hamiltonians, and their limits from longer runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.fewbody.tails import Limit, limit_of
from nucjax.fewbody.tuning import Breakup, lowest_thresholds, rough_energies
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import FewBodyState
from nucjax.solver.jacobi.sequences import JacobiLadder

_LONG_RUN_RESIDUAL_MEV = 5e-4
_PRECISION = 1e-4  # in MeV and fm
_FEWEST_STEPS = 4
FREQUENCIES = (8.0, 10.0, 12.0, 14.0, 16.0, 20.0, 24.0, 28.0, 32.0, 40.0, 50.0)
LARGEST_NMAX = {2: 24, 3: 24, 4: 16}
REFERENCE_NMAX = 12
_RESIDUAL_MEV = 2e-4
# Thresholds are known to a few tens of keV, so a state closer than this may not be bound.
_LEAST_SEPARATION_MEV = 0.15
_SECOND_LEVEL = {3: "1/2+2", 4: "0+2"}


class Plan(NamedTuple):
    """The model spaces of a long run.

    Attributes:
        sizes: Rising values of Nmax, 4 or more apart: single steps are alternately large and small.
        factors: The frequencies, relative to the best one for the energy. Radii need lower ones.
        least_hw: The least that the best frequency is taken to be, in MeV.
    """

    sizes: Sequence[int]
    factors: Sequence[float]
    least_hw: float


PLANS = {
    2: Plan(range(80, 201, 24), (1, 0.7, 0.5), 16),
    3: Plan(range(12, 61, 8), (1, 0.7, 0.5), 16),
    4: Plan(range(8, 29, 4), (1, 0.7), 12),
}


class Goal(NamedTuple):
    """One level whose limits are wanted.

    Attributes:
        hw: The frequency that gave it the lowest energy in a smaller space.
        references: Each observable's value in a small space, whose distance from the limit sets
            the error that is good enough.
        ceiling: The energy above which the level is of no use.
    """

    interaction: Interaction
    hw: float
    references: dict[str, float]
    ceiling: float


def tolerance(limit: float, reference: float) -> float:
    """The largest useful error of a limit, in MeV or fm, for a model that sees `reference`."""
    return max(0.001, 0.1 * abs(reference - limit))


def find_limits(
    nucleus: FewBodyState, goals: Sequence[Goal], level: int, plan: Plan, *, stop_early: bool = True
) -> list[dict[str, Limit]]:
    """Each goal's limits. A goal ends early once they are known, or once it proves unbound."""
    runs = [
        (goal.interaction, factor * max(goal.hw, plan.least_hw))
        for goal in goals
        for factor in plan.factors
    ]
    ladder = JacobiLadder(
        nucleus, runs, plan.sizes[-1], level=level, residual=_LONG_RUN_RESIDUAL_MEV, single=True
    )
    shape = (len(goals), len(plan.factors), len(plan.sizes))
    history = {name: np.empty(shape) for goal in goals for name in goal.references}
    limits: list[dict[str, Limit]] = [{} for _ in goals]
    active = np.arange(len(goals))
    for step, nmax in enumerate(plan.sizes, start=1):
        found = ladder.step(nmax)
        for name, values in history.items():
            values[active, :, step - 1] = found[name].reshape(len(active), -1)
        if step < _FEWEST_STEPS:
            continue
        sizes = np.array(plan.sizes[:step])
        for i in active.tolist():
            for name, values in history.items():
                limits[i][name] = limit_of(name, sizes, values[i, :, :step], _PRECISION)
        left = len(plan.sizes) - step
        going = np.array(
            [not stop_early or _worth_more(goals[i], limits[i], left) for i in active.tolist()]
        )
        if not going.any():
            break
        ladder.keep(going.repeat(len(plan.factors)))
        active = active[going]
    return limits


def _worth_more(goal: Goal, limits: dict[str, Limit], steps_left: int) -> bool:
    if limits["energy"].value - limits["energy"].error > goal.ceiling:
        return False
    excess = {
        name: error / tolerance(value, goal.references[name])
        for name, (value, error) in limits.items()
    }
    # The last step is the dearest by far, and seldom cuts an error to less than a third.
    reach = 3 if steps_left == 1 else np.inf
    return excess["energy"] <= reach and any(0.25 < each <= reach for each in excess.values())


def bound_states(nucleus: FewBodyState, systems: Mapping[str, Interaction]) -> pd.DataFrame:
    """The tidy table of each labelled system's ground state, and its next level of equal spin.

    It leaves out a state that is not bound, and an observable whose limit is not known well.
    """
    thresholds = dict(zip(systems, lowest_thresholds(nucleus, [*systems.values()]), strict=True))
    tables = dict(_level(nucleus, systems, thresholds, 0))
    found = list(tables.values())
    if tables and nucleus.nuclide.A in _SECOND_LEVEL:
        with_ground_state = {label: systems[label] for label in tables}
        found += [table for _, table in _level(nucleus, with_ground_state, thresholds, 1)]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def goal_from(interaction: Interaction, table: pd.DataFrame, ceiling: float) -> Goal:
    """What a long run needs to know of one state's tidy `table`."""
    energies = table[table["observable"] == "energy"].pivot(
        index="nmax", columns="hw", values="value"
    )
    best = energies.idxmin(axis=1)
    at_reference = table[(table["nmax"] == REFERENCE_NMAX) & (table["hw"] == best[REFERENCE_NMAX])]
    references = dict(zip(at_reference["observable"], at_reference["value"], strict=True))
    # Hard forces converge fastest above the grid.
    hw = best.iloc[-1] * (1.4 if best.iloc[-1] == max(FREQUENCIES) else 1)
    return Goal(interaction, hw, references, ceiling)


def _level(
    nucleus: FewBodyState,
    systems: Mapping[str, Interaction],
    thresholds: Mapping[str, Breakup],
    level: int,
) -> Iterator[tuple[str, pd.DataFrame]]:
    A = nucleus.nuclide.A
    ceilings = {label: thresholds[label].energy - _LEAST_SEPARATION_MEV for label in systems}
    if level:
        rough = rough_energies(nucleus, [*systems.values()], level=level)
        hopeful = [label for label, x in zip(systems, rough, strict=True) if x < ceilings[label]]
        systems = {label: systems[label] for label in hopeful}
    if not systems:
        return
    tables = {label: _on_grid(nucleus, each, level) for label, each in systems.items()}
    goals = [goal_from(systems[label], tables[label], ceilings[label]) for label in systems]
    all_limits = find_limits(nucleus, goals, level, PLANS[A])
    for label, goal, limits in zip(systems, goals, all_limits, strict=True):
        known = {
            name: limit
            for name, limit in limits.items()
            if limit.error <= tolerance(limit.value, goal.references[name])
        }
        if "energy" in known and sum(known["energy"]) < goal.ceiling:
            table = _with_limits(tables[label], known).assign(
                nucleus=str(nucleus.nuclide),
                interaction=label,
                state=_SECOND_LEVEL[A] if level else "gs",
                threshold=thresholds[label].energy,
                fragments=thresholds[label].fragments,
            )
            yield label, table


def _on_grid(nucleus: FewBodyState, interaction: Interaction, level: int) -> pd.DataFrame:
    largest, runs = LARGEST_NMAX[nucleus.nuclide.A], [(interaction, hw) for hw in FREQUENCIES]
    ladder = JacobiLadder(nucleus, runs, largest, level=level, residual=_RESIDUAL_MEV)
    # With isospin 0 the three radii are equal.
    observables = ["energy", "rm", *(["rp", "rn"] if nucleus.T else [])]
    tables = []
    # Nmax 0 holds a single state.
    for nmax in range(2 * level, largest + 1, 2):
        found = pd.DataFrame(ladder.step(nmax)).assign(nmax=nmax, hw=FREQUENCIES)
        tables.append(found.melt(["nmax", "hw"], observables, var_name="observable"))
    return pd.concat(tables, ignore_index=True)


def _with_limits(table: pd.DataFrame, limits: dict[str, Limit]) -> pd.DataFrame:
    """Join the limits, and end the table where the energy comes too close to its limit's error."""
    lowest = table[table["observable"] == "energy"].groupby("nmax")["value"].min()
    limit, error = limits["energy"]
    useful = [error <= 2 * tolerance(limit, value) for value in lowest]
    columns = pd.DataFrame(limits, index=["limit", "limit_error"]).T
    kept = table[table["nmax"] <= np.max(lowest.index[useful])]
    return kept.join(columns, on="observable", how="inner")
