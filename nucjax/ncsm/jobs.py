"""Run each method on each quantity, and gather the answers and their warnings."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm.derived.formulas import Formulas
from nucjax.ncsm.derived.quantity import Answering, Quantity, main_series, state_of
from nucjax.ncsm.method import Answer, Method, is_impossible
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import Basis, Collector, Estimates
from nucjax.table import STATE, UNITS

Item = TypeVar("Item")
Result = TypeVar("Result")
# The fewest that a large job keeps of each forecast, of which it has dozens for each state.
_FORECAST_DRAWS = 1000


class Job(NamedTuple):
    """The work for one observable. `rows` is the tidy table of its quantities."""

    quantities: list[Quantity]
    methods: list[Method]
    rows: pd.DataFrame
    formulas: Formulas


class Question(NamedTuple):
    """What is asked of a method: the limit, or the values in larger spaces.

    Attributes:
        uncertainty: What its error bar means, for a quantity with these answers.
        most_answers: For each Nmax of a series.
    """

    answering: Callable[[Any], Answering]
    uncertainty: Callable[[Any, Job, Quantity, list[Answer]], str]
    most_answers: int = 1


def where_possible(
    work: Callable[[Item], Result], items: Iterable[Item], warnings: list[str]
) -> Iterator[tuple[Item, Result]]:
    """An item that is refused becomes a warning, unless every item is."""
    refusals, succeeded = [], False
    for item in items:
        try:
            result = work(item)
        except InputError as error:
            refusals.append(error)
            warnings.append(f"Left out: {error}")
        else:
            succeeded = True
            yield item, result
    if not succeeded:
        raise refusals[0]


def estimates_of(jobs: list[Job], question: Question, warnings: list[str]) -> Estimates:
    sizes = (len(job.methods) * len(main_series(x).grid) for job in jobs for x in job.quantities)
    rows = question.most_answers * sum(sizes)
    collector = Collector(rows) if question.most_answers == 1 else Collector(rows, _FORECAST_DRAWS)

    def collect(job: Job) -> None:
        for method in job.methods:
            work = question.answering(method)
            for quantity, answers in where_possible(work, job.quantities, warnings):
                meaning = question.uncertainty(method, job, quantity, answers)
                for answer in answers:
                    warnings.extend(_add(collector, quantity, method.name, meaning, answer))

    list(where_possible(collect, jobs, warnings))
    states = (state_of(quantity) for job in jobs for quantity in job.quantities)
    places = {labels: index for index, labels in enumerate(dict.fromkeys(states))}
    result = collector.estimates(warnings, order=lambda row: places[*(row[x] for x in STATE)])
    result.table.replace({"nucleus": {"": None}, "interaction": {"": None}}, inplace=True)
    used = pd.concat(job.rows for job in jobs).dropna(subset="value")
    used = used.drop(columns=["file", "place", "fault", "last_digit"], errors="ignore")
    return replace(result, table=without_unknown_levels(result.table), data=used)


def columns_of(quantity: Quantity) -> dict[str, Any]:
    """What says in a result which quantity a row is of."""
    labels, levels = quantity.labels, quantity.levels
    return {x: labels[x] for x in STATE} | {"level": levels["level"]} | labels | levels


def without_unknown_levels(table: pd.DataFrame) -> pd.DataFrame:
    levels = table.filter(["level", "reference_level"])
    return table.drop(columns=levels.columns[levels.isna().all()])


def _add(
    collector: Collector, quantity: Quantity, method: str, meaning: str, answer: Answer
) -> list[str]:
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
    return [f"{name}, {method} at Nmax {answer.nmax}: {text}." for text in doubts]
