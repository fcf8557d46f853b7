"""Predict the results of larger spaces, and check such predictions on a table's own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from nucjax.errors import InputError
from nucjax.models.catalogue import ModelName
from nucjax.ncsm.method import Answer, Forecaster, Method, find_method, is_classical, own_generator
from nucjax.ncsm.quantity import Answering, Derived, Quantity, main_series
from nucjax.ncsm.request import Methods, Request, Table, named_methods
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import Estimates, normal_draws
from nucjax.table import listed

LARGEST_TARGET = 500
# The most steps of Nmax over which a table is tested.
_FARTHEST_CHECK = 8
_FREQUENCIES = 6
# In log hw: how far from its best frequency the default lets itself be centred.
_NEAR = 0.5


def forecast(
    table: Table,
    to: int,
    model: ModelName | Sequence[ModelName] = "default",
    *,
    observable: str | Sequence[str] | None = None,
    minus: str | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
) -> Estimates:
    """Predict what runs at the Nmax `to` will give.

    Args:
        model: ``default``, ``exponential`` or a file like the default's, or several of them. The
            other arguments are those of `extrapolate`.

    Returns:
        The columns of `extrapolate`, with `hw` and `target_nmax`. There is a row for each usable
        largest `nmax` below `to`, and each frequency near the best one.
    """
    if to not in range(LARGEST_TARGET + 1):
        raise InputError(f"to={to} is no Nmax. Give a whole number up to {LARGEST_TARGET}.")

    def answers(method: Forecaster, series: Series) -> list[Answer]:
        # A state of the other parity goes to the Nmax above, which its excitation energy needs.
        largest = int(series.grid.index[-1])
        target = int(to) + (largest - to) % 2 * (1 if largest % 2 else -1)
        if not (found := method.forecast(series, lambda nmax: [target] if nmax < target else [])):
            raise InputError(
                f"{series.name} has no three consecutive Nmax below {to} to forecast from. "
                f"Give a larger target, such as {largest + 2}."
            )
        return found

    methods = _forecasters(named_methods(model))
    request = Request(table, methods, observable, minus, nmax, hw, nucleus, state, columns)
    result = _forecasts(request, answers, hides=False)
    if to not in (reached := result.table["target_nmax"].unique()):
        raise InputError(f"to={to} has the other parity than the table. Give {reached[0]}.")
    return result


def backtest(
    table: Table,
    model: ModelName | Sequence[ModelName] | None = None,
    *,
    observable: str | Sequence[str] | None = None,
    minus: str | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
) -> Estimates:
    """Hide a table's larger Nmax, and forecast them from the smaller ones.

    Args:
        model: By default ``default``, and for energies ``exponential`` too. The other arguments
            are those of `extrapolate`.

    Returns:
        The columns of `forecast`, with `computed`, the table's own value. There is a row for each
        usable `nmax`, each `target_nmax` up to 16 above it, and each frequency near the best one
        that the table has there.
    """

    def answers(method: Forecaster, series: Series) -> list[Answer]:
        sizes, points = series.grid.index, series.grid.stack().dropna().index

        def targets(nmax: int) -> list[int]:
            return sizes[(sizes > nmax) & (sizes <= nmax + 2 * _FARTHEST_CHECK)].tolist()

        found = method.forecast(series, targets)
        if not (found := [x for x in found if x.point and x.point[::-1] in points]):
            raise InputError(
                f"{series.name} has nothing to hide: a check needs four consecutive Nmax at a "
                f"frequency near the best. Add Nmax {sizes[-1] + 2}, or a smaller one."
            )
        return found

    def every_method(observables: Sequence[str]) -> list[Method]:
        methods = map(find_method, ("default", "exponential"))
        return [method for method in methods if set(observables) <= set(method.observables)]

    methods = every_method if model is None else _forecasters(named_methods(model))
    request = Request(table, methods, observable, minus, nmax, hw, nucleus, state, columns)
    result = _forecasts(request, answers, hides=True)
    return replace(result, table=result.table.assign(computed=result.computed_at("target_nmax")))


def _forecasters(methods: Methods) -> Methods:
    def checked(observables: Sequence[str]) -> list[Method]:
        found = methods(observables)
        if others := [method.name for method in found if not isinstance(method, Forecaster)]:
            raise InputError(f"{others[0]} gives limits alone. Choose default or exponential.")
        return found

    return checked


def _forecasts(
    request: Request, answers: Callable[[Forecaster, Series], list[Answer]], hides: bool
) -> Estimates:
    return request.estimates(
        lambda method: _Forecasting(method, answers, hides),
        lambda method, quantity, _: method.forecast_uncertainty(quantity.labels),
        _FREQUENCIES * (_FARTHEST_CHECK // 2 if hides else 1),
    )


class _Forecasting(Answering):
    """A difference is that of two runs at one Nmax and frequency, wherever each term is best.

    Args:
        hides: Whether the results beyond the Nmax that a forecast starts from are to be guessed.
    """

    def __init__(
        self, method: Forecaster, answers: Callable[[Forecaster, Series], list[Answer]], hides: bool
    ) -> None:
        super().__init__(partial(answers, method), is_classical(method))
        self._method, self._hides = method, hides
        self._limits = Answering(method, is_classical(method))
        self._forecast = lru_cache(maxsize=16)(self._to)

    def part(self, term: Quantity, main: Answer, alike: bool, best_hw: float) -> Answer:
        frequencies = main_series(term).grid.columns
        if not (alike or self._hides) and (best_hw < frequencies[0] or best_hw > frequencies[-1]):
            limit = self._limits.best(term)
            if limit.draws is None:
                return limit
            doubt = f"the frequencies do not reach {best_hw:g} MeV, so its limit is subtracted"
            return limit._replace(doubts=(doubt,))
        return self._beside(term, main, alike)

    def _beside(self, term: Quantity, main: Answer, alike: bool) -> Answer:
        """The term in the run that the `main` forecast is for."""
        if isinstance(term, Derived):
            found = self.combined(term, [self._beside(x, main, alike) for x in term.terms])
            if found.draws is None and term.fallback:
                return self._beside(term.fallback, main, alike)
            return found
        assert main.point
        # A state of the other parity is measured from the Nmax below.
        hw, odd = main.point.hw, (main.nmax - term.grid.index[-1]) % 2
        target, largest = main.point.target_nmax - odd, main.nmax - odd
        if self._hides and (target, hw) not in term.grid.stack().dropna().index:
            return Answer(largest, None, doubts=(f"it lacks runs at Nmax {target}",))
        return self._at_run(term, hw, target, largest if alike or self._hides else target)

    def _at_run(self, series: Series, hw: float, target: int, largest: int) -> Answer:
        """The table's own value, or else a forecast from as near as it gets, up to `largest`."""
        frequencies = series.grid.columns
        series = series if hw in frequencies else series.interpolated(hw)
        sizes = series.grid.reindex(columns=[hw]).dropna().index
        if not len(sizes := sizes[sizes <= largest]):
            doubt = f"it has no results at hw {hw:g} or on both sides of it, but at "
            return Answer(largest, None, doubts=(doubt + listed(frequencies),))
        nmax = int(sizes[-1])
        if nmax == target:
            place = series.window(nmax, 1).columns.get_loc(hw)
            draws = normal_draws(series.grid.at[nmax, hw], series.window_scatter(nmax, 1)[0, place])
            return Answer(nmax, own_generator(series).permutation(draws))
        for part in _around(series, hw, nmax):
            for answer in self._forecast(part, nmax, target):
                if answer.point == (hw, target) and answer.draws is not None:
                    return answer
        doubt = f"its results at hw {hw:g} give no forecast; add Nmax {nmax + 2} there"
        return Answer(nmax, None, doubts=(doubt,))

    def _to(self, series: Series, nmax: int, target: int) -> list[Answer]:
        try:
            found = self._method.forecast(series, lambda start: [target] * (start == nmax))
        except InputError:
            return []
        return self.ordered(found, series)


def _around(series: Series, hw: float, nmax: int) -> Iterator[Series]:
    """A method forecasts only near its best frequency. These bring `hw` ever nearer to that."""
    yield series
    yield (anchored := replace(series, anchors={nmax: hw}))
    frequencies = series.grid.columns
    is_near = abs(np.log(frequencies / hw)) < _NEAR
    yield series.at(frequencies[~is_near | (frequencies == hw)])
    yield anchored.at(frequencies[is_near])
