"""A formula in some series, which serves their computed values and a method's draws alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from nucjax.ncsm.method import Answer, TargetRun, own_generator
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import LEVELS, equalised
from nucjax.table import STATE, title


@dataclass(frozen=True, eq=False)
class Derived:
    """`formula` takes a value of each of the `terms`. The last term sets the Nmax.

    Attributes:
        alike: Whether the terms converge alike, so that they share their Nmax and all take the
            first one's frequencies. Otherwise each of the others enters with its best estimate.
        fallback: The same quantity as a series of its own. It serves where its interval is the
            narrower one, and for an Nmax that the terms lack.
    """

    labels: dict[str, str]
    levels: dict[str, str | None]
    terms: tuple["Quantity", ...]
    formula: Callable[..., Any]
    alike: bool = False
    fallback: "Quantity | None" = None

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
        if "level" in rows:
            rows["level"] = self.levels["level"]
        rows[numbers] = self.formula(*aligned)
        return rows.dropna(subset="value")


Quantity = Series | Derived


class Answering:
    """Gives one method's limits for any quantity, from what `ask` gives for a series.

    Args:
        independent: Whether the method knows nothing of the errors that two series share.
    """

    def __init__(self, ask: Callable[[Series], list[Answer]], independent: bool = False) -> None:
        self._ask, self._independent = ask, independent
        # One ground state or fragment serves many states in a row.
        self._remembered = lru_cache(maxsize=8)(self)

    def __call__(
        self, quantity: Quantity, anchors: Mapping[int, float] | None = None
    ) -> list[Answer]:
        if isinstance(quantity, Series):
            found = self._ask(replace(quantity, anchors=anchors) if anchors else quantity)
            return self.ordered(found, quantity)
        *others, last = quantity.terms
        shared = {}
        if quantity.alike:
            leading = self(others[0], anchors) if anchors else self._remembered(others[0])
            anchors = {x.nmax + odd: x.anchor for x in leading for odd in (0, 1)}
            shared = {(x.nmax, x.point): x for x in leading}
        own = self(last, anchors)

        def part(term: Quantity, main: Answer) -> Answer:
            found = shared.get((main.nmax, main.point)) or shared.get(_one_nmax_less(main))
            found = found or self.part(term, main, quantity.alike, own[-1].anchor)
            is_repeated = not quantity.alike and found.draws is not None and main is not own[-1]
            return found._replace(doubts=()) if is_repeated else found

        combined = [
            x if x.draws is None else self.combined(quantity, [*(part(y, x) for y in others), x])
            for x in own
        ]
        if not quantity.fallback:
            return combined
        direct = {(x.nmax, x.point): x for x in self(quantity.fallback)}
        combined = [
            min(x, direct.get((x.nmax, x.point), x), key=width_of)
            for x in combined
            if x.draws is not None
        ]
        done = {answer.nmax for answer in combined}
        rest = [answer for answer in direct.values() if answer.nmax not in done]
        return sorted(combined + rest, key=lambda answer: answer.nmax)

    def part(self, term: Quantity, main: Answer, alike: bool, best_hw: float) -> Answer:
        """A term's answer to go with the `main` one, where it has none that they share."""
        return Answer(main.nmax, None) if alike else self.best(term)

    def best(self, term: Quantity) -> Answer:
        """That of its largest Nmax with an estimate."""
        found = self._remembered(term)
        best = next((x for x in reversed(found) if x.draws is not None), found[-1])
        return best._replace(parts=(f"{term.labels['nucleus']} from Nmax {best.nmax}",))

    def combined(self, quantity: Derived, answers: Sequence[Answer]) -> Answer:
        """From an answer for each term."""
        main, doubts = answers[-1], list(answers[-1].doubts)
        for term, part in zip(quantity.terms, answers, strict=True):
            name = title(term.labels[x] for x in ("nucleus", "state", "observable"))
            if part.draws is None:
                cause = f", since {part.doubts[0]}" if part.doubts else " at this Nmax"
                return main._replace(draws=None, doubts=(f"{name} has none{cause}",))
            doubts += [f"for {name}, {text}" for text in part.doubts if text not in main.doubts]
        terms = equalised([x.draws for x in answers])
        draws = quantity.formula(*terms)
        if self._independent:  # the formula's result stays the median
            draws = draws - np.median(draws) + quantity.formula(*np.median(terms, axis=1))
        parts = tuple(dict.fromkeys(text for x in answers for text in x.parts))
        return main._replace(draws=draws, doubts=tuple(doubts), parts=parts)

    def ordered(self, answers: list[Answer], series: Series) -> list[Answer]:
        """A classical method has one order of draws for all series, so each gets its own."""
        if not self._independent:
            return answers
        return [
            x if x.draws is None else x._replace(draws=own_generator(series).permutation(x.draws))
            for x in answers
        ]


def width_of(answer: Answer) -> float:
    """That of its 95% interval."""
    return np.inf if answer.draws is None else float(np.ptp(np.quantile(answer.draws, LEVELS[2:])))


def main_series(quantity: Quantity) -> Series:
    """The one that sets its Nmax."""
    return quantity if isinstance(quantity, Series) else main_series(quantity.terms[-1])


def columns_of(quantity: Quantity) -> dict[str, Any]:
    """What says in a result which quantity a row is of."""
    labels, levels = quantity.labels, quantity.levels
    return {x: labels[x] for x in STATE} | {"level": levels["level"]} | labels | levels


def state_of(quantity: Quantity) -> tuple[str, ...]:
    return tuple(quantity.labels[name] for name in STATE)


def _one_nmax_less(answer: Answer) -> tuple[int, TargetRun | None]:
    """A state of the other parity is measured from one of natural parity at the Nmax below."""
    point = answer.point and answer.point._replace(target_nmax=answer.point.target_nmax - 1)
    return answer.nmax - 1, point


def _at_points_of(rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    shift = (rows["nmax"].min() - table["nmax"].min()) % 2 if len(rows) and len(table) else 0
    return rows[["nmax", "hw"]].merge(table.assign(nmax=table["nmax"] + shift), "left")
