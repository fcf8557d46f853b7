"""Charge radii, and their differences, for the nuclei that a user names."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.models.catalogue import ModelName
from nucjax.nuclide import SYMBOLS, Nuclide
from nucjax.radii import data as tables
from nucjax.radii.measured import Measured, measure
from nucjax.radii.models import RadiusDraws, RadiusModel, TheoryTable, find_radius_model
from nucjax.radii.own.reader import RadiusFile, read_own
from nucjax.radii.own.updating import Informed, update
from nucjax.radii.selection import (
    TITLES,
    Name,
    Names,
    Quantity,
    Selection,
    check_range,
    parse_quantity,
    select,
    some_names,
)
from nucjax.reporting.estimates import Basis, Collector, Estimates, with_draws_on_demand

ModelNames = ModelName | Iterable[ModelName]
RadiusFiles = RadiusFile | Iterable[RadiusFile] | None
_ByNuclide = dict[Nuclide, Sequence[float]]

# Held-out tests reach about this many nucleons from the nearest nucleus of the fit.
_TESTED_DISTANCE = 7


def charge_radius(
    nuclei: Names,
    model: ModelNames = "default",
    *,
    reference: Name | None = None,
    quantity: str = "radius",
    data: RadiusFiles = None,
    accept_surprises: bool = False,
) -> Estimates:
    """Predict rms charge radii in fm or, with `reference`, their change in mean square in fm^2.

    Args:
        nuclei: Names such as ``52Ca``, pairs (Z, N), an element for its whole chain, a range such
            as ``Ca48-60``, or isotones such as ``N=28``. ``all`` is every nucleus of the mass table
            in the model's range.
        model: ``default``, ``pstar``, ``p``, ``formula``, a theory table such as ``hfb24``, or a
            model file, or a list of them.
        reference: The nucleus whose mean-square radius is subtracted.
        quantity: ``radius``, ``staggering``, ``kink`` or ``mirror``.
        data: Your own measurements, in files or DataFrames. The default learns from them at once.
        accept_surprises: Take rows of `data` that lie over five standard errors from the model.

    Returns:
        A row for each model and nucleus. `value` is always the prediction, and `measured` is from
        the table or from `data`. A measured nucleus that no model reaches has no `value`.
    """
    asked = parse_quantity(quantity, reference)
    models = inform(model, data, accept_surprises)
    lowest_z = min(x.model.lowest_z for x in models)
    others = set(models[0].measured).union(
        *(x.model.radii.index for x in models if isinstance(x.model, TheoryTable))
    )
    if asked.reference and asked.reference not in others:
        check_range(asked.reference, lowest_z)
    return predict(models, select(nuclei, lowest_z, others), asked)


def inform(names: ModelNames, data: RadiusFiles, accept_surprises: bool) -> list[Informed]:
    """Load the models and give them a user's measurements."""
    listed = [names] if isinstance(names, str | os.PathLike) else list(names)
    models = list({(model := find_radius_model(name)).name: model for name in listed}.values())
    if not models:
        raise InputError("No model was given. Name one such as default.")
    own = read_own(data)
    return [update(model, own, accept_surprises) for model in models]


class _Part(NamedTuple):
    """One model's rows of a result, and the nuclides among them that it predicts."""

    model: RadiusModel
    served: list[Nuclide]
    rows: list[tuple[Nuclide, dict[str, Any]]]

    def statistics(self, quantity: Quantity) -> _ByNuclide | None:
        """If they are known in closed form."""
        model, served, _ = self
        if not served:
            return {}
        if isinstance(model, TheoryTable):
            values = draw_quantity(quantity, model.draw, served)[:, 0]
            return {x: [value, *[np.nan] * 5] for x, value in zip(served, values, strict=True)}
        distinct = sorted(set(served))
        found = model.statistics(np.array(distinct)) if len(quantity.weights) == 1 else None
        return None if found is None else dict(zip(distinct, found, strict=True))


def predict(
    models: Sequence[Informed], selections: list[Selection], quantity: Quantity
) -> Estimates:
    nuclides = _answerable(selections, quantity, models)
    reached = [{x for x in nuclides if not _lacking(quantity, x, each.model)} for each in models]
    only_measured = set(nuclides).difference(*reached)
    parts: list[_Part] = []
    warnings = [note for each in models for note in each.notes]
    for (model, measured, _), own in zip(models, reached, strict=True):
        if left_out := sorted(set(nuclides) - own):
            warnings.append(f"{model.name} does not reach {some_names(np.array(left_out))}.")
        shown = [
            x for x in nuclides if x in own or (x in only_measured and model is models[0].model)
        ]
        if served := [x for x in shown if x in own]:
            terms = [term for nuclide in served for term in quantity.terms(nuclide)]
            warnings += _warnings(model, np.unique(terms, axis=0))
        rows = _describe(model, measured, quantity, shown) if shown else []
        parts.append(_Part(model, served, [*zip(shown, rows, strict=True)]))
    exact = [part.statistics(quantity) for part in parts]
    collected = partial(_collected, parts, quantity, exact, warnings)
    if any(statistics is None for statistics in exact):
        return collected(with_draws=True)
    # Joint draws take most of the time, and the table does not need them.
    return with_draws_on_demand(collected(with_draws=False), partial(collected, with_draws=True))


def _collected(
    parts: list[_Part],
    quantity: Quantity,
    exact: list[_ByNuclide | None],
    warnings: list[str],
    with_draws: bool,
) -> Estimates:
    collector = Collector(sum(len(part.rows) for part in parts))
    for (model, served, rows), statistics in zip(parts, exact, strict=True):
        drawn = draw_quantity(quantity, model.draw, served) if with_draws and served else ()
        draws = dict(zip(served, drawn, strict=False))
        for x, row in rows:
            collector.add(row, draws.get(x), Basis(model.uncertainty), (statistics or {}).get(x))
    return collector.estimates(warnings)


def draw_quantity(
    quantity: Quantity, draw_radii: Callable[[np.ndarray], RadiusDraws], nuclides: list[Nuclide]
) -> np.ndarray:
    """Joint draws of the quantity, with a row for each of `nuclides`."""
    terms = np.array([quantity.terms(nuclide) for nuclide in nuclides])
    distinct, rows = np.unique(terms.reshape(-1, 2), axis=0, return_inverse=True)
    rows = rows.reshape(terms.shape[:2])
    radii, offsets = draw_radii(distinct)
    if len(quantity.weights) == 1:
        return radii[rows[:, 0]]
    if not quantity.reference:
        return np.einsum("t,rtd->rd", quantity.weights, radii[rows])
    # An isotope shift is measured directly, so the offset of its chain has no part in it.
    shifts, changes = (x[rows[:, 0]] ** 2 - x[rows[0, 1]] ** 2 for x in (radii - offsets, radii))
    return np.where(terms[:, :1, 0] == quantity.reference.Z, shifts, changes)


def _answerable(
    selections: list[Selection], quantity: Quantity, models: Sequence[Informed]
) -> list[Nuclide]:
    """Of a chain or a range, a nucleus without a prediction or a measurement is left out."""

    def has_answer(nuclide: Nuclide) -> bool:
        is_reached = any(not _lacking(quantity, nuclide, each.model) for each in models)
        return is_reached or not np.isnan(
            measure(models[0].measured, quantity, nuclide)["measured"]
        )

    nuclides = []
    for name, group in selections:
        if not (kept := list(filter(has_answer, group))):
            model = min((each.model for each in models), key=lambda x: isinstance(x, TheoryTable))
            raise _out_of_reach(name, quantity, _lacking(quantity, group[0], model)[0], model)
        nuclides += kept
    return nuclides


def _lacking(quantity: Quantity, nuclide: Nuclide, model: RadiusModel) -> list[Nuclide]:
    return [term for term in quantity.terms(nuclide) if not model.reaches(term)]


def _out_of_reach(name: str, quantity: Quantity, term: Nuclide, model: RadiusModel) -> InputError:
    label = term if 0 < term.Z <= len(SYMBOLS) else f"Z = {term.Z}, N = {term.N}"
    if isinstance(model, TheoryTable):
        even = " and has only even Z and N" * (not np.any(tables.nuclei_of(model.radii) % 2))
        return InputError(
            f"{model.name} lacks {label}: its table ends with the measured masses{even}. "
            "Add the model default."
        )
    return InputError(
        f"The {TITLES[quantity.name].lower()} of {name} needs {label}, which is outside the "
        "model's range. Choose a nucleus whose partners are bound."
    )


def _describe(
    model: RadiusModel, measured: Measured, quantity: Quantity, nuclides: list[Nuclide]
) -> list[dict[str, Any]]:
    in_training = tables.is_among(np.array(nuclides), model.fitted)
    shapes = tables.rows_at(tables.deformations(), np.array(nuclides))["model"]
    return [
        {"nucleus": str(nuclide), "Z": nuclide.Z, "N": nuclide.N, "A": nuclide.A}
        | {"quantity": quantity.name, "reference": quantity.reference and str(quantity.reference)}
        | measure(measured, quantity, nuclide)
        | {"in_training": fitted, "deformation_source": shape}
        | {"method": model.name, "unit": quantity.unit}
        for nuclide, fitted, shape in zip(nuclides, in_training, shapes, strict=True)
    ]


def _warnings(model: RadiusModel, nuclei: np.ndarray) -> list[str]:
    if len(model.fitted) == 0:
        return []
    older = tables.rows_at(tables.deformations(), nuclei)["model"].to_numpy() == "FRDM1995"
    distance = np.add(*(abs(nuclei[:, [n]] - model.fitted[:, n]) for n in range(2))).min(axis=1)
    texts = {
        "The deformation is from the older FRDM1995, where a step can look like a kink": older,
        f"The error bar is hardly tested more than {_TESTED_DISTANCE} nucleons from a "
        "measured nucleus, so take it as a guess": distance > _TESTED_DISTANCE,
    }
    return [f"{text}: {some_names(nuclei[which])}." for text, which in texts.items() if which.any()]
