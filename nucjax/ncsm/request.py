"""What `extrapolate`, `forecast`, `backtest` and `plan` share.

A request reads a table, selects from it and makes the quantities that were asked for. It then runs
each method on each of them. What is refused becomes a warning, as long as something is left.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from nucjax.errors import InputError
from nucjax.models.catalogue import ModelName
from nucjax.ncsm.checks import check_read
from nucjax.ncsm.derived import SOURCES, Formulas, checked_reference, is_among
from nucjax.ncsm.method import Answer, Method, check_observables, find_method, is_impossible
from nucjax.ncsm.quantity import Answering, Quantity, columns_of, main_series, state_of
from nucjax.ncsm.remarks import Remark, worded
from nucjax.ncsm.selection import Selection
from nucjax.ncsm.series import Series, split_series
from nucjax.readers.reading import Reading, Source, read
from nucjax.reporting.estimates import Basis, Collector, Estimates
from nucjax.table import SERIES, STATE, STRENGTHS, UNITS, by_chiral_order

Table = Source | Iterable[Source] | Reading
# The methods for the observables of a table's rows.
Methods = Callable[[Sequence[str]], list[Method]]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# The fewest that a large job keeps of each forecast, of which it has dozens for each state.
_FORECAST_DRAWS = 1000


class _Job(NamedTuple):
    """The work for one observable. `rows` is the tidy table of its quantities."""

    quantities: list[Quantity]
    methods: list[Method]
    rows: pd.DataFrame


class Request:
    """Takes the arguments that `extrapolate` documents, and `across_orders` of `Formulas`."""

    def __init__(
        self,
        table: Table,
        methods: Methods,
        observable: str | Sequence[str] | None,
        minus: str | None,
        nmax: int | None,
        hw: float | Sequence[float] | None,
        nucleus: str | tuple[int, int] | None,
        state: str | Sequence[str] | None,
        columns: str | Sequence[str] | None,
        across_orders: bool = False,
    ) -> None:
        asked = _observables(observable)
        reading = table if isinstance(table, Reading) else read(table, columns, hint_of(asked))
        # Whoever brings a reading has its warnings already.
        self._causes = () if reading is table else reading.warnings[:3]
        self.warnings, self._remarks = list(reading.warnings), list[Remark]()
        with self._explained():
            self._selection = Selection(reading.table, self._remarks, nmax, hw, nucleus, state)
            self._reference = None if minus is None else checked_reference(minus, asked)
            whole = Formulas(Selection(reading.table, self._remarks), None, across_orders)
            self.formulas = Formulas(self._selection, whole, across_orders)
            self.table = self._selection.table
            self._jobs = self._where_possible(lambda x: self._job(x, methods), asked or [None])

    def run(self, worker: Callable[[Any], Callable[[Quantity], None]]) -> None:
        """`worker` gives for a method what is to be done with each quantity."""

        def run_job(job: _Job) -> None:
            for method in job.methods:
                self._where_possible(worker(method), job.quantities)

        with self._explained():
            self._where_possible(run_job, self._jobs)
        self.warnings += worded(self._remarks)

    def estimates(
        self,
        answering: Callable[[Any], Answering],
        uncertainty: Callable[[Any, Quantity, list[Answer]], str],
        most_answers: int = 1,
    ) -> Estimates:
        """A row for each answer.

        Args:
            answering: Asks a method for the limit, or for the values in larger spaces.
            uncertainty: What a method's error bar means, for a quantity with these answers.
            most_answers: For each Nmax of a series.
        """
        quantities = [(x, len(job.methods)) for job in self._jobs for x in job.quantities]
        rows = most_answers * sum(len(main_series(x).grid) * count for x, count in quantities)
        collector = Collector(rows) if most_answers == 1 else Collector(rows, _FORECAST_DRAWS)

        def worker(method: Method) -> Callable[[Quantity], None]:
            answers_for = answering(method)

            def collect(quantity: Quantity) -> None:
                answers = answers_for(quantity)
                meaning = uncertainty(method, quantity, answers)
                for answer in answers:
                    self._remarks += _add(collector, quantity, method.name, meaning, answer)

            return collect

        self.run(worker)
        states = dict.fromkeys(state_of(quantity) for quantity, _ in quantities)
        places = {labels: index for index, labels in enumerate(states)}
        result = collector.estimates(self.warnings, lambda row: places[*(row[x] for x in STATE)])
        used = pd.concat(job.rows for job in self._jobs).dropna(subset="value")
        used = used.drop(columns=["file", "place", "fault", "last_digit"], errors="ignore")
        return replace(result, table=with_known_labels(result.table), data=used)

    def _job(self, observable: str | None, methods: Methods) -> _Job:
        rows, reference = (
            self._selection.rows_of(observable and SOURCES[observable]),
            self._reference,
        )
        usable = methods(list(rows["observable"].unique()))

        def quantity(series: Series) -> Quantity:
            name = observable or series.labels["observable"]
            if reference is None:
                return self.formulas.of(series, name)
            checked_reference(reference, [name])
            return self.formulas.minus(series, name, reference)

        every = list(split_series(rows))
        every.sort(key=lambda x: (x.labels["nucleus"], by_chiral_order(x.labels["interaction"])))
        found = self._where_possible(quantity, self._subjects(every, observable))
        if reference or (observable and SOURCES[observable] != observable):
            rows = pd.concat(x.rows for x in found)
        elif joined := [x.rows for x in found if x.labels["observable"] in STRENGTHS]:
            # A transition also has the points of its other direction.
            rows = pd.concat([rows, *joined]).drop_duplicates([*SERIES, "nmax", "hw"])[rows.columns]
        return _Job(found, usable, rows)

    def _subjects(self, every: list[Series], observable: str | None) -> list[Series]:
        """All but those that the others are measured from."""
        if self._reference:
            found = [x for x in every if not is_among(x.labels["nucleus"], self._reference)]
            lack = f"has no nucleus besides {self._reference}. Give the results of both"
        elif observable == "excitation":
            ground_state = self.formulas.ground_state
            found = [x for x in every if x.labels["state"] != ground_state(*x.hamiltonian)]
            lack = (
                "has one usable state, and an excitation energy needs two. Give the total energies "
                "of both, told apart in the column state"
            )
        else:
            return every
        if not found:
            # Two levels under one label are one state, whose values contradict each other.
            check_read(every[0])
            raise InputError(f"{every[0].name} {lack}.")
        return found

    def _where_possible(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> list[_Result]:
        """An item that is refused becomes a warning, unless every item is."""
        results, refusals = [], []
        for item in items:
            try:
                results.append(work(item))
            except InputError as error:
                refusals.append(error)
                self.warnings.append(f"Left out: {error}")
        if not results:
            raise refusals[0]
        return results

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """A refusal names what the reader left out, which may be its cause."""
        try:
            yield
        except InputError as error:
            if not self._causes:
                raise
            raise InputError(" ".join([f"{error} While reading:", *self._causes])) from error


def hint_of(observables: Sequence[str]) -> str | None:
    """Only a single observable can say what a column without a heading holds."""
    sources = {SOURCES.get(name.lower()) for name in observables}
    return sources.pop() if len(sources) == 1 else None


def named_methods(model: ModelName | Sequence[ModelName]) -> Methods:
    names = [model] if isinstance(model, ModelName) else model

    @cache  # or each observable would read their files again
    def distinct() -> list[Method]:
        return list({method.name: method for method in map(find_method, names)}.values())

    def methods(observables: Sequence[str]) -> list[Method]:
        if not distinct():
            raise InputError("No model was given. Name default, another model or a model file.")
        for method in distinct():
            check_observables(method, observables)
        return distinct()

    return methods


def with_known_labels(table: pd.DataFrame) -> pd.DataFrame:
    """A result has None for a name that is not given, and no column for levels that are not."""
    levels = table.filter(["level", "reference_level"])
    table = table.drop(columns=levels.columns[levels.isna().all()])
    return table.replace({"nucleus": {"": None}, "interaction": {"": None}})


def _observables(observable: str | Sequence[str] | None) -> list[str]:
    names = [observable] if isinstance(observable, str) else observable or []
    names = list(dict.fromkeys(name.lower() for name in names if name))
    for name in names:
        if name not in SOURCES:
            raise InputError(f"The observable {name!r} is unknown. Choose {', '.join(SOURCES)}.")
    return names


def _add(
    collector: Collector, quantity: Quantity, method: str, meaning: str, answer: Answer
) -> list[Remark]:
    """Collect an answer, and return its warnings."""
    labels, draws, doubts = quantity.labels, answer.draws, list(answer.doubts)
    observable, point = labels["observable"], answer.point._asdict() if answer.point else {}
    bound = quantity.bounds[answer.nmax] if isinstance(quantity, Series) else math.nan
    row = columns_of(quantity) | {"nmax": answer.nmax, **point, "bound": bound, "method": method}
    if "reference" in labels and observable == "energy":
        row["probability_bound"] = math.nan if draws is None else float((draws < 0).mean())
    basis = Basis(meaning, answer.frequencies, answer.skewed, answer.parts)
    collector.add(row | {"unit": UNITS[observable]}, draws, basis)

    if draws is None:
        doubts = [f"no estimate, as {reason}" for reason in doubts]
    elif not (point or answer.skewed) and is_impossible(draws.mean(), bound):
        doubts.append(f"the estimate is impossible, as it lies above the bound {bound:g}")
    name = quantity.name if observable == "energy" else f"{quantity.name}, {observable}"
    return [Remark(name, f"{text}.", method, answer.nmax) for text in doubts]
