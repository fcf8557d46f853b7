"""Take bound states to model spaces large enough to know their energy and radii."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nucjax.fewbody.tails import Limit, limit_of
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.ladder import Ladder
from nucjax.solver.jacobi.nuclei import GroundState

_RESIDUAL_MEV = 5e-4
_PRECISION = 1e-4  # in MeV and fm
_FEWEST_STEPS = 4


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
    nucleus: GroundState, goals: Sequence[Goal], level: int, plan: Plan, *, stop_early: bool = True
) -> list[dict[str, Limit]]:
    """Each goal's limits. A goal ends early once they are known, or once it proves unbound."""
    runs = [
        (goal.interaction, factor * max(goal.hw, plan.least_hw))
        for goal in goals
        for factor in plan.factors
    ]
    ladder = Ladder(nucleus, runs, plan.sizes[-1], level=level, residual=_RESIDUAL_MEV, single=True)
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
