"""Charge radii and isotope shifts of the nuclei that a user names."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nucjax.errors import InputError
from nucjax.estimates import STATISTICS, Basis, Estimates, summarise
from nucjax.models import find_model
from nucjax.nuclide import SYMBOLS, Nuclide, parse_nuclide
from nucjax.radii import data
from nucjax.radii.model import RadiusDraws, RadiusModel, check_range, in_range

Name = str | tuple[int, int]
Names = Name | Iterable[Name]
Model = str | os.PathLike

MOST_NUCLEI = 20_000
# Held-out tests reach about this many nucleons from the nearest nucleus of the fit.
_TESTED_DISTANCE = 7


def charge_radius(
    nuclei: Names, model: Model = "default", *, reference: Name | None = None
) -> Estimates:
    """Predict rms charge radii in fm or, with `reference`, their change in mean square in fm^2.

    Args:
        nuclei: Names such as ``52Ca``, pairs (Z, N), or an element for its whole chain. ``all``
            is every nucleus of the mass table in the model's range.
        model: ``default``, ``pstar``, ``p``, ``formula`` or a model file.
        reference: The nucleus whose mean-square radius is subtracted.

    Returns:
        A row for each nucleus. `value` is always the prediction; `measured` is from the table.
    """
    fitted = find_radius_model(model)
    asked = expand(nuclei, fitted)
    measured = data.rows_at(data.measured(), np.array(asked))
    values, errors = measured["radius"].to_numpy(), measured["error"].to_numpy()
    if reference is None:
        base, unit = None, "fm"
        draws, _, exact = draw_jointly(fitted, asked)
    else:
        base, unit, exact = parse_nuclide(reference), "fm^2", None
        radii, offsets, _ = draw_jointly(fitted, [*asked, base])
        # An isotope shift is measured directly, so the offset of its chain has no part in it.
        isotope = np.array([[nuclide.Z == base.Z] for nuclide in asked])
        relative = radii - offsets
        draws = np.where(
            isotope, relative[:-1] ** 2 - relative[-1] ** 2, radii[:-1] ** 2 - radii[-1] ** 2
        )
        # The table does not give the errors of its differences.
        values, errors = (
            values**2 - data.measured()["radius"].get(base, np.nan) ** 2,
            errors * np.nan,
        )

    in_training = set(map(tuple, fitted.fitted))
    sources = data.rows_at(data.deformations(), np.array(asked))["model"]
    rows = [
        identify(nuclide)
        | {"reference": base and str(base), "measured": value, "measured_error": error}
        | {"in_training": nuclide in in_training, "deformation_source": source}
        for nuclide, value, error, source in zip(asked, values, errors, sources, strict=True)
    ]
    result = estimates(fitted, rows, draws, unit, [*asked, *([base] if base else [])])
    if exact is not None:
        result.table[STATISTICS] = exact
    return result


def find_radius_model(model: Model) -> RadiusModel:
    found = find_model(model, "radius")
    method = found.model.code("method")
    return method(found.label, found.read()) if found.path else method()


def expand(names: Names, model: RadiusModel) -> list[Nuclide]:
    """The nuclei behind names, elements and ``all``, in the order given."""
    is_pair = isinstance(names, tuple) and not any(isinstance(x, str | tuple) for x in names)
    listed: list[Any] = [names] if isinstance(names, str) or is_pair else list(names)
    known = [
        Nuclide(*pair) for pair in sorted(data.masses().index) if in_range(pair, model.lowest_z)
    ]
    nuclides: list[Nuclide] = []
    for name in listed:
        word = name.strip().capitalize() if isinstance(name, str) else ""
        if word == "All":
            nuclides += known
        elif word.isalpha():
            nuclides += _chain(word, known, model)
        else:
            nuclides.append(parse_nuclide(name))
        if len(nuclides) > MOST_NUCLEI:
            raise InputError(f"That is over {MOST_NUCLEI:,} nuclei. Name each one once.")
    if not nuclides:
        raise InputError("No nucleus was given. Name one such as 52Ca, or an element.")
    return nuclides


def draw_jointly(model: RadiusModel, nuclides: Sequence[Nuclide]) -> RadiusDraws:
    """Draws for each of `nuclides`, in which a repeated nucleus repeats its draws."""
    for nuclide in dict.fromkeys(nuclides):
        check_range(nuclide, model.lowest_z)
    distinct, rows = np.unique(np.array(nuclides), axis=0, return_inverse=True)
    radii, offsets, statistics = model.draw(distinct)
    offsets = np.broadcast_to(offsets, radii.shape)
    rows = rows.ravel()
    return RadiusDraws(radii[rows], offsets[rows], None if statistics is None else statistics[rows])


def identify(nuclide: Nuclide) -> dict[str, Any]:
    return {"nucleus": str(nuclide), "Z": nuclide.Z, "N": nuclide.N, "A": nuclide.A}


def estimates(
    model: RadiusModel, rows: list[dict], draws: np.ndarray, unit: str, used: Sequence[Nuclide]
) -> Estimates:
    """Summarise draws that rest on the nuclei `used`, with the warnings that those deserve."""
    labelled = [row | {"method": model.name, "unit": unit} for row in rows]
    basis = [Basis(model.uncertainty)] * len(rows)
    return summarise(labelled, list(draws), basis, _warnings(model, np.unique(used, axis=0)))


def _warnings(model: RadiusModel, nuclei: np.ndarray) -> list[str]:
    if len(model.fitted) == 0:
        return []
    older = data.rows_at(data.deformations(), nuclei)["model"].to_numpy() == "FRDM1995"
    distance = abs(nuclei[:, None] - model.fitted).sum(axis=2).min(axis=1)
    texts = {
        "The deformation is from the older FRDM1995, where a step can look like a kink": older,
        f"The error bar is hardly tested more than {_TESTED_DISTANCE} nucleons from a "
        "measured nucleus, so take it as a guess": distance > _TESTED_DISTANCE,
    }
    return [f"{text}: {_some(nuclei[which])}." for text, which in texts.items() if which.any()]


def _some(nuclei: np.ndarray, most: int = 12) -> str:
    names = ", ".join(str(Nuclide(*nucleus)) for nucleus in nuclei[:most])
    return names + (f" and {len(nuclei) - most} more" if len(nuclei) > most else "")


def _chain(symbol: str, known: list[Nuclide], model: RadiusModel) -> list[Nuclide]:
    if symbol not in SYMBOLS:
        raise InputError(f"{symbol!r} is not an element. Give a symbol such as Ca, or 52Ca.")
    chain = [nuclide for nuclide in known if SYMBOLS[nuclide.Z - 1] == symbol]
    if not chain:
        raise InputError(
            f"{symbol} is outside the range of the model's chains, from Z = {model.lowest_z} to "
            f"{known[-1].Z}."
        )
    return chain
