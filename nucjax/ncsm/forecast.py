"""Predict the results of larger spaces, and check such predictions on a table's own."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nucjax.errors import InputError
from nucjax.ncsm.jobs import Question, estimates_of
from nucjax.ncsm.method import Answer, Forecaster, Method
from nucjax.ncsm.registry import Model, find_method
from nucjax.ncsm.request import Methods, Request, Table, named_methods
from nucjax.ncsm.series import Series
from nucjax.reporting.estimates import Estimates

LARGEST_TARGET = 500
# The most steps of Nmax over which a table is tested.
_FARTHEST_CHECK = 8
_FREQUENCIES = 6


def forecast(
    table: Table,
    to: int,
    model: Model | Sequence[Model] = "default",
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

    request = Request(table, observable, nmax, hw, nucleus, state, columns, minus)
    result = _forecasts(request, named_methods(model), answers, _FREQUENCIES)
    if to not in (reached := result.table["target_nmax"].unique()):
        raise InputError(f"to={to} has the other parity than the table. Give {reached[0]}.")
    return result


def backtest(
    table: Table,
    model: Model | Sequence[Model] | None = None,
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

    request = Request(table, observable, nmax, hw, nucleus, state, columns, minus)
    methods = every_method if model is None else named_methods(model)
    result = _forecasts(request, methods, answers, _FREQUENCIES * _FARTHEST_CHECK // 2)
    return replace(result, table=result.table.assign(computed=result.computed_at("target_nmax")))


def _forecasts(
    request: Request,
    methods: Methods,
    answers: Callable[[Forecaster, Series], list[Answer]],
    most_answers: int,
) -> Estimates:
    def forecasters(observables: Sequence[str]) -> list[Method]:
        found = methods(observables)
        if others := [method.name for method in found if not isinstance(method, Forecaster)]:
            raise InputError(f"{others[0]} gives limits alone. Choose default or exponential.")
        return found

    question = Question(answers, lambda method, x: method.forecast_uncertainty(x), most_answers)
    with request.jobs(forecasters) as (jobs, warnings):
        return estimates_of(jobs, question, warnings)
