"""Sequences and limits of the truly bound states of some Hamiltonians."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from nucjax.fewbody.long_runs import PLANS, Goal, find_limits, tolerance
from nucjax.fewbody.tails import Limit
from nucjax.fewbody.thresholds import Threshold, lowest_thresholds
from nucjax.fewbody.tuning import rough_energies
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.ladder import Ladder
from nucjax.solver.jacobi.nuclei import GroundState

FREQUENCIES = (8.0, 10.0, 12.0, 14.0, 16.0, 20.0, 24.0, 28.0, 32.0, 40.0, 50.0)
LARGEST_NMAX = {2: 24, 3: 24, 4: 16}
REFERENCE_NMAX = 12
_RESIDUAL_MEV = 2e-4
# Thresholds are known to a few tens of keV, so a state closer than this may not be bound.
_LEAST_SEPARATION_MEV = 0.15
_SECOND_LEVEL = {3: "1/2+2", 4: "0+2"}


def bound_states(nucleus: GroundState, systems: Mapping[str, Interaction]) -> pd.DataFrame:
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
    nucleus: GroundState,
    systems: Mapping[str, Interaction],
    thresholds: Mapping[str, Threshold],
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


def _on_grid(nucleus: GroundState, interaction: Interaction, level: int) -> pd.DataFrame:
    largest, runs = LARGEST_NMAX[nucleus.nuclide.A], [(interaction, hw) for hw in FREQUENCIES]
    ladder = Ladder(nucleus, runs, largest, level=level, residual=_RESIDUAL_MEV)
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
