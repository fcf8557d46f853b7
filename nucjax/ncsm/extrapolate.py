"""From results in finite spaces to estimates of the converged value."""

from collections.abc import Sequence

from nucjax.ncsm.jobs import Question, estimates_of
from nucjax.ncsm.registry import Model
from nucjax.ncsm.request import Request, Table, named_methods
from nucjax.reporting.estimates import Estimates


def extrapolate(
    table: Table,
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
    """Estimate the converged energy, radius or moment of each state.

    Energies are in MeV, radii in fm, ``q`` in e fm^2, ``mu`` in nuclear magnetons and ``be2`` in
    e^2 fm^4. ``exponential`` follows Maris et al., Phys. Rev. C 79, 014308, and ``infrared`` Wendt
    et al., Phys. Rev. C 91, 061301.

    Args:
        table: Whatever `read_ncsm` takes.
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``exponential``, ``infrared``,
            ``crossover`` or a model file, or several of them.
        observable: ``energy``, ``excitation``, ``rp``, ``rn``, ``rm``, ``skin``, ``rch``, ``q``,
            ``mu`` or ``be2``, or several of them. By default the energies, or all that a table
            without energies has.
        minus: Subtract the ground state of this nucleus, such as ``4He``, or from an energy those
            of a threshold, such as ``4He+2H``. They need the same interaction and Nmax.
        nmax: Use the data up to this Nmax.
        hw: Use these frequencies in MeV, in place of a few around the lowest energy.
        nucleus: Take this nucleus from the table, or name that of a table without one.
        state: Take these states, such as ``gs`` or ``3+1``.
        columns: As for `read_ncsm`.

    Returns:
        A row for each state, model and usable largest Nmax. For an energy, `bound` is the lowest
        in the table up to that Nmax. With `minus`, `reference` names what was subtracted, and
        `probability_bound` is the share of an energy's draws below zero. Where some states can be
        used, the others are left out with a warning.
    """
    request = Request(table, observable, nmax, hw, nucleus, state, columns, minus)
    question = Question(
        lambda method, series: method(series, keep_frequencies=hw is not None),
        lambda method, labels: method.uncertainty(labels),
    )
    with request.jobs(named_methods(model)) as (jobs, warnings):
        return estimates_of(jobs, question, warnings)
