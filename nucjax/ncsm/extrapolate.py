"""From results in finite spaces to estimates of the converged value."""

from collections.abc import Sequence

import numpy as np

from nucjax.models.catalogue import ModelName
from nucjax.ncsm.derived import Formulas
from nucjax.ncsm.method import Answer, Method, is_classical
from nucjax.ncsm.quantity import Answering, Quantity
from nucjax.ncsm.request import Request, Table, named_methods
from nucjax.ncsm.truncation import checked_parameter, with_truncation
from nucjax.nuclide import can_break_up, fragments, parse_nuclide
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.ground_states import is_natures_ground_state, measured_ground_state
from nucjax.table import ARROW

_NO_SHARP_LIMIT = "a resonance above a breakup threshold has no sharp limit"


def extrapolate(
    table: Table,
    model: ModelName | Sequence[ModelName] = "default",
    *,
    observable: str | Sequence[str] | None = None,
    minus: str | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    truncation: float | None = None,
) -> Estimates:
    """Estimate the converged energy, radius or moment of each state.

    Energies are in MeV, radii in fm, ``q`` in e fm^2, ``mu`` in nuclear magnetons, ``bm1`` in
    their square and ``be2`` in e^2 fm^4. ``exponential`` follows Maris et al., Phys. Rev. C 79,
    014308, and ``infrared`` Wendt et al., Phys. Rev. C 91, 061301.

    Args:
        table: Whatever `read_ncsm` takes.
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``exponential``, ``infrared``,
            ``crossover`` or a model file, or several of them.
        observable: ``energy``, ``excitation``, ``rp``, ``rn``, ``rm``, ``skin``, ``rch``, ``q``,
            ``mu``, ``be2``, ``bm1`` or ``bgt``, or several of them. By default the energies, or all
            that a table without energies has.
        minus: Subtract the ground state of this nucleus, such as ``4He``, or from an energy those
            of a threshold, such as ``4He+2H``. They need the same interaction. A nucleus of
            another mass enters with its best estimate, whatever `nmax` and `hw` say.
        nmax: Use the data up to this Nmax.
        hw: Use these frequencies in MeV, in place of a few around the lowest energy.
        nucleus: Take this nucleus from the table, or name that of a table without one.
        state: Take these states, by their `state` or `level`, such as ``gs`` or ``3+1``.
        columns: As for `read_ncsm`.
        truncation: The expansion parameter Q, such as 0.3, of chiral forces whose names differ only
            in the order. It adds the column `order`, and `total_low68` to `total_high95`: the
            intervals with the error of stopping at that order. Each order's differences then start
            from the level that is lowest at the highest order.

    Returns:
        A row for each state, model and usable largest Nmax. For an energy, `bound` is the lowest
        in the table up to that Nmax. With `minus`, `reference` names what was subtracted, and
        `probability_bound` is the share of an energy's draws below zero. Where the table names
        its levels, `level` has that of the state, and `reference_level` those that a difference
        or an excitation energy starts from. Where some states can be used, the others are left out
        with a warning.
    """
    methods = named_methods(model)
    Q = None if truncation is None else checked_parameter(truncation)
    request = Request(table, methods, observable, minus, nmax, hw, nucleus, state, columns, bool(Q))

    def uncertainty(method: Method, quantity: Quantity, answers: list[Answer]) -> str:
        sign = _sign_of_resonance(request.formulas, quantity, answers)
        is_bound = quantity.labels["state"] == "gs" and not sign
        text = method.uncertainty(quantity.labels, is_bound)
        if sign:
            return f"{text}. {sign}, and {_NO_SHARP_LIMIT}"
        is_excited = ARROW not in quantity.labels["state"] and not is_bound
        return (
            f"{text}. An excited state may be unbound, and {_NO_SHARP_LIMIT}"
            if is_excited
            else text
        )

    result = request.estimates(lambda method: Answering(method, is_classical(method)), uncertainty)
    return with_truncation(result, Q, request.table) if Q else result


def _sign_of_resonance(formulas: Formulas, quantity: Quantity, answers: list[Answer]) -> str | None:
    """What suggests that a state, or one that is subtracted from it, is not bound."""
    labels, last = quantity.labels, answers[-1]
    if not labels["nucleus"]:
        return None
    nuclide, reference = parse_nuclide(labels["nucleus"]), labels.get("reference")
    parts = fragments(reference) if reference else []
    for each in (nuclide, *parts):
        if not measured_ground_state(each).is_bound:
            return f"{each} is unbound in nature"
    found = [x.draws for x in answers if x.draws is not None]
    if found and labels["observable"] == "energy":
        above, energy = "The state is unbound: its estimate lies above the energy of", found[-1]
        if not reference:
            threshold, nuclei = formulas.threshold(labels["nucleus"], labels["interaction"])
            if np.median(energy) > threshold:
                return f"{above} {'+'.join(nuclei) or 'free nucleons'}"
        elif can_break_up(nuclide, parts) and np.median(energy) > 0:
            return f"{above} {reference}"
    level = quantity.levels["level"]
    if labels["state"] == "gs" and not is_natures_ground_state(nuclide, "gs", level, last.nmax):
        return "In nature this level is an excited one"
    return None
