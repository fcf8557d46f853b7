"""Rank the next runs by how much they would narrow an interval, for their cost."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucjax.errors import InputError, InputWarning
from nucjax.models.catalogue import ModelName
from nucjax.ncsm.default import planning
from nucjax.ncsm.default.model import DefaultModel
from nucjax.ncsm.method import Answer, Method
from nucjax.ncsm.quantity import Answering, Derived, Quantity, columns_of, width_of
from nucjax.ncsm.request import Request, Table, named_methods, with_known_labels
from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.solve import LARGEST_A, LARGEST_NMAX
from nucjax.table import OBSERVABLES, STATE, UNITS

_COLUMNS = [
    *(*STATE, "level", "observable", "rank", "nmax", "hw", "from_nmax", "dimension"),
    *("width95_now", "width95", "narrowing", "unit"),
]
# Beyond the spaces that the solver can count, each step in Nmax is taken to cost as much more as it
# does in the middle of the p shell.
_GROWTH = 8.0
_LEAST_NARROWING = 0.03


class Option(NamedTuple):
    """`runs` holds the Nmax to compute at each frequency. `width` is NaN where it is not known."""

    runs: dict[float, list[int]]
    width: float


def plan(
    table: Table,
    model: ModelName = "default",
    *,
    observable: str | Sequence[str] | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Rank the runs that would narrow each state's 95% interval most for their cost.

    Args:
        model: ``default``, or a file like it. The other arguments are those of `extrapolate`.

    Returns:
        A row for each run: the Nmax from `from_nmax` to `nmax` at the frequency `hw`. Runs of one
        `rank` help only together. `dimension` is that of the M-scheme basis at `nmax`. `width95`
        is the width that they would leave of `width95_now`, and `narrowing` the share that they
        take off. For the next Nmax, both include its runs of better rank.
    """
    methods = named_methods(model)
    request = Request(table, methods, observable, None, nmax, hw, nucleus, state, columns)
    records: list[dict[str, Any]] = []

    def worker(method: Method) -> Callable[[Quantity], None]:
        if not isinstance(method, DefaultModel):
            raise InputError(f"{method.name} cannot tell what a run would change. Omit the model.")
        return lambda quantity: records.extend(_ranked(method, quantity))

    request.run(worker)
    for note in dict.fromkeys(request.warnings):
        warnings.warn(note, InputWarning, stacklevel=2)
    return with_known_labels(pd.DataFrame(records, columns=_COLUMNS).astype({"dimension": "Int64"}))


class _Prospects:
    """The width that `extrapolate` reports for a quantity, today and after further runs."""

    def __init__(self, model: DefaultModel, quantity: Quantity) -> None:
        self._model, self._quantity = model, quantity
        self._nmax = model.outlook(_as_computed(quantity), of_later=True).sizes[-1]
        today = {x.nmax: x for x in Answering(model)(quantity) if x.draws is not None}
        self.now = width_of(today[max(today)]) if today else np.nan
        self.has_estimate = self._nmax in today
        anchors = {self._nmax: today[self._nmax].anchor} if self.has_estimate else {}
        self._windows = {}
        for series in self._reported(quantity):
            outlook = model.outlook(replace(series, anchors=anchors))
            self._windows[series] = outlook, outlook.sizes.index(self._nmax)

    def other_frequencies(self) -> Iterator[Option]:
        wanted: dict[float, list[int]] = {}
        for window in self._windows.values():
            wanted |= planning.other_frequencies(*window)
        for hw, sizes in wanted.items():
            yield Option({hw: sizes}, self._width_after(partial(self._narrowed, hw), self._nmax))

    def unfinished(self) -> Iterator[Option]:
        """The largest Nmax at frequencies that have stopped one step before it."""
        if all(self._nmax - 2 in outlook.sizes for outlook, _ in self._windows.values()):
            yield from self._runs_at(self._nmax, lambda wanted: ([hw] for hw in wanted))

    def next_nmax(self) -> Iterator[Option]:
        """Each includes the last."""
        return self._runs_at(self._nmax + 2, lambda wanted: accumulate([hw] for hw in wanted))

    def _runs_at(
        self, nmax: int, groups: Callable[[list[float]], Iterable[list[float]]]
    ) -> Iterator[Option]:
        """Extrapolate again, as if each group of frequencies had come out as forecast."""
        below = {x: (each, each.sizes.index(nmax - 2)) for x, (each, _) in self._windows.items()}
        order = planning.next_frequencies(*next(iter(below.values())))
        wanted = order.difference(_done(_as_computed(self._quantity), nmax), sort=False).tolist()
        expected = {x: planning.expected(*window, wanted) for x, window in below.items()}

        def longer(runs: list[float], series: Series) -> Series:
            new = expected[series].filter(runs).drop(_done(series, nmax), errors="ignore")
            values = pd.DataFrame({"nmax": nmax, "hw": new.index, "value": new.array})
            return series.with_values(values) if len(values) else series

        for runs in groups(wanted):
            width = self._width_after(partial(longer, runs), nmax)
            yield Option({hw: [nmax] for hw in runs}, width)

    def _reported(self, quantity: Quantity) -> list[Series]:
        """The series behind the estimate. A moment's radius comes first, and a run gives both."""
        if isinstance(quantity, Series):
            return [quantity]
        if direct := quantity.fallback:
            own, other = (
                self._at(x, self._nmax) for x in (replace(quantity, fallback=None), direct)
            )
            if not own or (other and width_of(other) < width_of(own)):
                return self._reported(direct)
        return [series for term in quantity.terms for series in self._reported(term)]

    def _narrowed(self, hw: float, series: Series) -> Derived:
        factor = planning.narrowing(*self._windows[series], hw)

        def scaled(draws: np.ndarray) -> np.ndarray:
            return np.median(draws) + factor * (draws - np.median(draws))

        return Derived(series.labels, series.levels, (series,), scaled)

    def _width_after(self, change: Callable[[Series], Quantity], nmax: int) -> float:
        def changed(old: Quantity) -> Quantity:
            if isinstance(old, Series):
                return change(old) if old in self._windows else old
            fallback = old.fallback and changed(old.fallback)
            return replace(old, terms=tuple(map(changed, old.terms)), fallback=fallback)

        answer = self._at(changed(self._quantity), nmax)
        return width_of(answer) if answer else np.nan

    def _at(self, quantity: Quantity, nmax: int) -> Answer | None:
        found = Answering(partial(self._model.at, nmax))(quantity)
        return next((x for x in found if x.draws is not None), None)


def _as_computed(quantity: Quantity) -> Series:
    if isinstance(quantity, Series):
        return quantity
    return _as_computed(quantity.fallback or quantity.terms[-1])


def _done(series: Series, nmax: int) -> pd.Index:
    return series.grid.reindex([nmax]).iloc[0].dropna().index


def _ranked(model: DefaultModel, quantity: Quantity) -> Iterator[dict[str, Any]]:
    if quantity.labels["observable"] not in OBSERVABLES:
        raise InputError(
            f"Runs cannot be planned for {quantity.labels['observable']}. Plan them for what it "
            f"follows from: {', '.join(OBSERVABLES)}."
        )
    prospects, series = _Prospects(model, quantity), _as_computed(quantity)
    frequencies = [*prospects.other_frequencies(), *prospects.unfinished()]
    larger, now = list(prospects.next_nmax()), prospects.now

    def cost(option: Option) -> float:
        sizes = [nmax for each in option.runs.values() for nmax in each]
        return sum(_dimension(series, nmax) or _GROWTH ** (nmax / 2) for nmax in sizes)

    def worth(option: Option, before: float) -> float:
        return math.log(before / option.width) / cost(option)

    def helps(option: Option, before: float) -> bool:
        return option.width < (1 - _LEAST_NARROWING) * before

    if not prospects.has_estimate:  # whatever could give the largest Nmax one, the cheapest first
        chosen = sorted([*frequencies, *larger[-1:]], key=cost)
    else:
        scored, before = [(worth(x, now), x) for x in frequencies if helps(x, now)], now
        while useful := [(worth(x, before), x) for x in larger if helps(x, before)]:
            score, best = max(useful, key=lambda pair: pair[0])
            # It comes after the runs that it builds on.
            scored.append((min(score, scored[-1][0]) if before != now else score, best))
            larger, before = _beyond(best, larger), best.width
        chosen = [option for _, option in sorted(scored, key=lambda pair: -pair[0])]
    for rank, (runs, width) in enumerate(chosen, start=1):
        for hw, sizes in runs.items():
            yield columns_of(quantity) | {
                "rank": rank,
                "nmax": sizes[-1],
                "hw": hw,
                "from_nmax": sizes[0],
                "dimension": _dimension(series, sizes[-1]),
                "width95_now": now,
                "width95": width,
                "narrowing": 1 - width / now,
                "unit": UNITS[series.labels["observable"]],
            }


def _beyond(done: Option, larger: list[Option]) -> list[Option]:
    """What each of the `larger` options adds to one that is `done`."""
    rests = ({hw: x.runs[hw] for hw in x.runs if hw not in done.runs} for x in larger)
    return [Option(rest, x.width) for rest, x in zip(rests, larger, strict=True) if rest]


def _dimension(series: Series, nmax: int) -> int | None:
    if not series.labels["nucleus"]:
        return None
    nuclide, largest = parse_nuclide(series.labels["nucleus"]), series.grid.index[-1] + 2
    is_counted = nuclide.A <= LARGEST_A and min(nuclide) > 0 and largest <= LARGEST_NMAX
    return dimension(nuclide, nmax) if is_counted else None
