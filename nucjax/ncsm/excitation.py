"""Excitation energies, as the difference of two states' draws."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.estimates import equalised
from nucjax.ncsm.jobs import Job
from nucjax.ncsm.method import Answer, Method
from nucjax.ncsm.registry import CLASSICAL
from nucjax.ncsm.series import Series, split_series

# By nucleus and interaction.
Grounds = dict[tuple[str, str], Series]


def of(
    job: Job, table: pd.DataFrame, prepared: Callable[[Series], Series], warnings: list[str]
) -> Job:
    """The job for the excited states. `table`'s ground state is labelled gs, or is the lowest."""
    grounds: Grounds = {}
    for series in split_series(table[table["observable"] == "energy"]):
        grounds.setdefault(series.hamiltonian, series)
    excited = [x for x in job.states if x.labels != grounds[x.hamiltonian].labels]
    if not excited:
        raise InputError(
            f"{job.states[0].name} has one usable state, and an excitation energy needs two. Give "
            "the total energies of both, told apart in the column state."
        )
    warnings += [
        f"{lowest.name} is the lowest state, and none is labelled gs, so excitation energies "
        "count from it."
        for lowest in grounds.values()
        if lowest.labels["state"] != "gs"
    ]
    methods: list[Method] = [Excitation(method, grounds, prepared) for method in job.methods]
    rows = pd.concat(_computed(series, grounds[series.hamiltonian]) for series in excited)
    return Job(job.observable, excited, methods, rows)


class Excitation:
    """A method that gives another's answers for a state, less those for its ground state."""

    observables: tuple[str, ...] = ("energy",)

    def __init__(self, method: Method, grounds: Grounds, prepared: Callable[[Series], Series]):
        self.name, self._method = method.name, method
        self._grounds, self._prepared = grounds, prepared
        self._below: dict[tuple[str, str], dict[int, Answer]] = {}  # one serves many states

    def uncertainty(self, labels: dict[str, str]) -> str:
        return self._method.uncertainty(labels)

    def __call__(self, series: Series, keep_frequencies: bool) -> list[Answer]:
        if series.hamiltonian not in self._below:
            ground = self._prepared(self._grounds[series.hamiltonian])
            answers = self._method(ground, keep_frequencies)
            self._below[series.hamiltonian] = {answer.nmax: answer for answer in answers}
        below = self._below[series.hamiltonian]
        # A state of the other parity is measured from the ground state at one Nmax less.
        return [
            self._difference(upper, below.get(upper.nmax) or below.get(upper.nmax - 1))
            for upper in self._method(series, keep_frequencies)
        ]

    def _difference(self, upper: Answer, lower: Answer | None) -> Answer:
        if upper.draws is None:
            return upper
        if lower is None or lower.draws is None:
            return Answer(upper.nmax, None, doubts=("the ground state has none at this Nmax",))
        high, low = equalised([upper.draws, lower.draws])
        # Equal places in two classical answers do not belong together.
        low = np.roll(low, 1) if self.name in CLASSICAL else low
        doubts = (*upper.doubts, *(f"for the ground state, {text}" for text in lower.doubts))
        return upper._replace(draws=high - low, doubts=doubts)


def _computed(excited: Series, ground: Series) -> pd.DataFrame:
    """The tidy table of excitation energies in the finite spaces."""
    shift = (excited.grid.index[0] - ground.grid.index[0]) % 2
    lower = ground.rows[["nmax", "hw", "value"]].assign(nmax=ground.rows["nmax"] + shift)
    rows = excited.rows.merge(lower, on=["nmax", "hw"], suffixes=("", "_below"))
    rows = rows.assign(observable="excitation", value=rows["value"] - rows.pop("value_below"))
    if "limit" in rows:
        rows["limit"] -= ground.rows["limit"].iloc[0]
    return rows
