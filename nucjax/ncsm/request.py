"""From a user's table and options to the jobs that they ask for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm import selection
from nucjax.ncsm.derived import formulas
from nucjax.ncsm.derived.formulas import SOURCES, Formulas
from nucjax.ncsm.derived.quantity import Quantity
from nucjax.ncsm.jobs import Job, where_possible
from nucjax.ncsm.method import Method, check_observables
from nucjax.ncsm.preparation import Preparation
from nucjax.ncsm.registry import Model, find_method
from nucjax.ncsm.series import Series, split_series
from nucjax.readers.reading import Reading, Source, read
from nucjax.table import SERIES

Table = Source | Iterable[Source] | Reading
# The methods for the observables of a table's rows.
Methods = Callable[[Sequence[str]], list[Method]]


class Request(NamedTuple):
    """The arguments that `extrapolate` documents."""

    table: Table
    observable: str | Sequence[str] | None
    nmax: int | None
    hw: float | Sequence[float] | None
    nucleus: str | tuple[int, int] | None
    state: str | Sequence[str] | None
    columns: str | Sequence[str] | None
    minus: str | None = None

    @contextmanager
    def jobs(self, methods: Methods) -> Iterator[tuple[list[Job], list[str]]]:
        """The jobs, and the warnings so far. A refusal meanwhile names what the reader left out."""
        asked = _observables(self.observable)
        if isinstance(self.table, Reading):
            reading, causes = self.table, []
        else:
            reading = read(self.table, self.columns, hint_of(asked))
            causes = list(reading.warnings[:3])
        try:
            warnings = list(reading.warnings)
            yield self._jobs(reading.table, asked, methods, warnings), warnings
        except InputError as error:
            if not causes:
                raise
            raise InputError(" ".join([f"{error} While reading:", *causes])) from error

    def _jobs(
        self, data: pd.DataFrame, asked: list[str], methods: Methods, warnings: list[str]
    ) -> list[Job]:
        whole = data
        data = data if self.nmax is None else selection.up_to(data, self.nmax)
        chosen = data if self.nucleus is None else selection.of_nucleus(data, self.nucleus)
        data = pd.concat([chosen, data.drop(chosen.index)])
        if self.state:
            states = [self.state] if isinstance(self.state, str) else self.state
            chosen = selection.of_states(chosen, states)
        reference = None if self.minus is None else formulas.checked_reference(self.minus, asked)
        unlimited = Formulas(whole, Preparation(whole[:0], None, warnings), warnings)
        known = Formulas(data, Preparation(chosen, self.hw, warnings), warnings, unlimited)

        def job_for(name: str | None) -> Job:
            rows = selection.with_observable(chosen, name and SOURCES[name])
            usable = methods(list(rows["observable"].unique()))

            def quantity(series: Series) -> Quantity:
                observable = name or series.labels["observable"]
                if reference is None:
                    return known.of(series, observable)
                formulas.checked_reference(reference, [observable])
                return known.minus(series, observable, reference)

            subjects = _subjects(list(split_series(rows)), name, reference, known)
            found = [x for _, x in where_possible(quantity, subjects, warnings)]
            if reference or (name and SOURCES[name] != name):
                rows = pd.concat(x.rows for x in found)
            elif joined := [x.rows for x in found if x.labels["observable"] == "be2"]:
                added = pd.concat([rows, *joined]).drop_duplicates([*SERIES, "nmax", "hw"])
                rows = added[rows.columns]
            return Job(found, usable, rows, known)

        return [job for _, job in where_possible(job_for, asked or [None], warnings)]


def hint_of(observables: Sequence[str]) -> str | None:
    """Only a single observable can say what a column without a heading holds."""
    sources = {SOURCES.get(name.lower()) for name in observables}
    return sources.pop() if len(sources) == 1 else None


def named_methods(model: Model | Sequence[Model]) -> Methods:
    names = [model] if isinstance(model, Model) else model

    def methods(observables: Sequence[str]) -> list[Method]:
        found = list({method.name: method for method in map(find_method, names)}.values())
        if not found:
            raise InputError("No model was given. Name default, another model or a model file.")
        for method in found:
            check_observables(method, observables)
        return found

    return methods


def _observables(observable: str | Sequence[str] | None) -> list[str]:
    names = [observable] if isinstance(observable, str) else observable or []
    names = list(dict.fromkeys(name.lower() for name in names if name))
    for name in names:
        if name not in SOURCES:
            raise InputError(f"The observable {name!r} is unknown. Choose {', '.join(SOURCES)}.")
    return names


def _subjects(
    every: list[Series], name: str | None, reference: str | None, known: Formulas
) -> list[Series]:
    """All but those that the others are measured from."""
    if reference:
        found = [x for x in every if not formulas.is_among(x.labels["nucleus"], reference)]
        lack = f"has no nucleus besides {reference}. Give the results of both"
    elif name == "excitation":
        found = [x for x in every if x.labels["state"] != known.ground_state(*x.hamiltonian)]
        lack = (
            "has one usable state, and an excitation energy needs two. Give the total energies of "
            "both, told apart in the column state"
        )
    else:
        return every
    if not found:
        raise InputError(f"{every[0].name} {lack}.")
    return found
