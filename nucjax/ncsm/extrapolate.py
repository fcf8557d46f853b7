"""From results in finite spaces to estimates of the converged value."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from nucjax.errors import InputError
from nucjax.estimates import Estimates
from nucjax.ncsm import excitation, selection
from nucjax.ncsm.jobs import Job, estimates_of, where_possible
from nucjax.ncsm.method import Method, check_observables
from nucjax.ncsm.preparation import Preparation
from nucjax.ncsm.registry import Model, find_method
from nucjax.ncsm.series import split_series
from nucjax.readers.reading import Reading, Source, read
from nucjax.table import OBSERVABLES


def extrapolate(
    table: Source | Iterable[Source] | Reading,
    model: Model | Sequence[Model] = "default",
    *,
    observable: str | Sequence[str] | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
) -> Estimates:
    """Estimate the converged energy or radius of each state.

    Args:
        table: Whatever `read_ncsm` takes.
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``exponential``, ``infrared``
            or a model file, or several of them.
        observable: ``energy``, ``excitation``, ``rp``, ``rn`` or ``rm``, or several of them. By
            default the energies, or the radii of a table that has nothing else.
        nmax: Use the data up to this Nmax.
        hw: Use these frequencies, in place of a few around the lowest energy.
        nucleus: Take this nucleus from the table, or name that of a table without one.
        state: Take these states, such as ``gs`` or ``3+1``.
        columns: As for `read_ncsm`.

    Returns:
        A row for each state, model and usable largest Nmax. For an energy, `bound` is the lowest
        in the table up to that Nmax. Where some states can be used, the others are left out with a
        warning.
    """
    asked = _observables(observable)
    hint = asked[0] if len(asked) == 1 else None
    reading = table if isinstance(table, Reading) else read(table, columns, hint)
    with _explained_by([] if reading is table else reading.warnings):
        data = reading.table if nucleus is None else selection.of_nucleus(reading.table, nucleus)
        data = data if nmax is None else selection.up_to(data, nmax)
        warnings, states = list(reading.warnings), [state] if isinstance(state, str) else state
        chosen = selection.with_labels(data, "state", states) if states else data
        prepared = Preparation(chosen, hw, warnings)

        def job_for(name: str | None) -> Job:
            rows = selection.with_observable(chosen, name)
            methods = _methods(model, rows["observable"].unique())
            usable = [x for _, x in where_possible(prepared, split_series(rows), warnings)]
            job = Job(name, usable, methods, rows)
            return excitation.of(job, data, prepared, warnings) if name == "excitation" else job

        jobs = [job for _, job in where_possible(job_for, asked or [None], warnings)]
        return estimates_of(jobs, hw is not None, warnings)


@contextmanager
def _explained_by(warnings: Sequence[str]) -> Iterator[None]:
    """What the reader left out is often why a state or an Nmax is missing."""
    try:
        yield
    except InputError as error:
        if not warnings:
            raise
        raise InputError(" ".join([f"{error} While reading:", *warnings[:3]])) from error


def _observables(observable: str | Sequence[str] | None) -> list[str]:
    names = [observable] if isinstance(observable, str) else observable or []
    names = list(dict.fromkeys(name.lower() for name in names if name))
    for name in names:
        if name not in ("excitation", *OBSERVABLES):
            raise InputError(
                f"The observable {name!r} is unknown. "
                f"Choose {', '.join(OBSERVABLES)} or excitation."
            )
    return names


def _methods(model: Model | Sequence[Model], observables: Iterable[str]) -> list[Method]:
    names = [model] if isinstance(model, Model) else model
    methods = list({method.name: method for method in map(find_method, names)}.values())
    if not methods:
        raise InputError("No model was given. Name default, another model or a model file.")
    for method in methods:
        check_observables(method, observables)
    return methods
