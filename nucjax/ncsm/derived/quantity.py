"""A formula in some series, which serves their computed values and a method's draws alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nucjax.ncsm.method import Answer, Point
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import equalised
from nucjax.table import STATE, title

Ask = Callable[[Series], list[Answer]]


@dataclass(frozen=True)
class Derived:
    """`formula` takes a value of each of the `terms`. The last term sets the Nmax.

    Attributes:
        alike: Whether the terms converge alike, so that all take the first one's frequencies.
        fallback: The same quantity as a series of its own, for an Nmax that the terms lack.
    """

    labels: dict[str, str]
    terms: tuple["Quantity", ...]
    formula: Callable[..., Any]
    alike: bool = False
    fallback: Series | None = None

    @property
    def name(self) -> str:
        return self.terms[-1].name

    @property
    def rows(self) -> pd.DataFrame:
        """The tidy table of its values in the finite spaces."""
        if self.fallback:
            return self.fallback.rows
        tables = [term.rows for term in self.terms]
        rows = tables[-1].drop(columns="error", errors="ignore")
        numbers = ["value", *["limit"] * all("limit" in table for table in tables)]
        aligned = [_at_points_of(rows, table)[numbers].to_numpy() for table in tables]
        rows = rows.drop(columns="limit", errors="ignore").assign(**self.labels)
        rows[numbers] = self.formula(*aligned)
        return rows.dropna(subset="value")


Quantity = Series | Derived


class Answering:
    """Gives one method's answers for any quantity.

    Args:
        independent: Whether equal places in the draws of two answers do not belong together.
    """

    def __init__(self, ask: Ask, independent: bool) -> None:
        self._ask, self._independent = ask, independent
        self._last: tuple[Quantity | None, list[Answer]] = None, []

    def __call__(
        self, quantity: Quantity, anchors: Mapping[int, float] | None = None
    ) -> list[Answer]:
        if isinstance(quantity, Series):
            return self._ask(replace(quantity, anchors=anchors) if anchors else quantity)
        first, *others = quantity.terms
        # One ground state serves many excited ones in a row.
        if anchors or first is not self._last[0]:
            found = self(first, anchors)
            self._last = None if anchors else first, found
        answers = [self._last[1]]
        led = {x.nmax + odd: x.anchor for x in answers[0] for odd in (0, 1)}
        answers += [self(term, led if quantity.alike else None) for term in others]
        combined = self._combined(quantity, answers)
        if not quantity.fallback:
            return combined
        combined = [answer for answer in combined if answer.draws is not None]
        done = {answer.nmax for answer in combined}
        rest = [answer for answer in self(quantity.fallback) if answer.nmax not in done]
        return sorted(combined + rest, key=lambda answer: answer.nmax)

    def _combined(self, quantity: Derived, answers: list[list[Answer]]) -> list[Answer]:
        lookups = [{(x.nmax, x.point): x for x in found} for found in answers[:-1]]

        def combine(main: Answer) -> Answer:
            if main.draws is None:
                return main
            parts, doubts = [], list(main.doubts)
            for term, lookup in zip(quantity.terms, lookups, strict=False):
                part = lookup.get((main.nmax, main.point)) or lookup.get(_one_nmax_less(main))
                name = title(term.labels[x] for x in ("nucleus", "state", "observable"))
                if part is None or part.draws is None:
                    cause = f", since {part.doubts[0]}" if part else " at this Nmax"
                    return main._replace(draws=None, doubts=(f"{name} has none{cause}",))
                parts.append(part.draws)
                doubts += [f"for {name}, {text}" for text in part.doubts if text not in main.doubts]
            draws = self._of_draws(quantity.formula, equalised([*parts, main.draws]))
            return main._replace(draws=draws, doubts=tuple(doubts))

        return list(map(combine, answers[-1]))

    def _of_draws(self, formula: Callable[..., Any], terms: np.ndarray) -> np.ndarray:
        if not self._independent:
            return formula(*terms)
        draws = formula(*(np.roll(row, place) for place, row in enumerate(terms)))
        return draws - np.median(draws) + formula(*np.median(terms, axis=1))


def size_of(quantity: Quantity) -> int:
    """How many Nmax it has at most."""
    return len(quantity.grid) if isinstance(quantity, Series) else size_of(quantity.terms[-1])


def state_of(quantity: Quantity) -> tuple[str, ...]:
    return tuple(quantity.labels[name] for name in STATE)


def _one_nmax_less(answer: Answer) -> tuple[int, Point | None]:
    """A state of the other parity is measured from one of natural parity at the Nmax below."""
    point = answer.point and answer.point._replace(target_nmax=answer.point.target_nmax - 1)
    return answer.nmax - 1, point


def _at_points_of(rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    shift = (rows["nmax"].min() - table["nmax"].min()) % 2 if len(rows) and len(table) else 0
    return rows[["nmax", "hw"]].merge(table.assign(nmax=table["nmax"] + shift), "left")
