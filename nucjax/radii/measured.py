"""One measured value for each nucleus, whether it was given as a radius or as a shift."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucjax.radii.data import NO_REFERENCE
from nucjax.radii.quantities import Quantity


class Value(NamedTuple):
    """A row as in `data.ROW`, placed in its chain.

    Attributes:
        square: The mean-square radius in fm^2, less that of the isotope with N = `origin` in a
            chain that has no measured radius. Otherwise `origin` is `NO_REFERENCE`.
        radius: In fm, or NaN in such a chain.
        radius_error: With the systematic error and that of the reference.
        pull: For a user's row, its distance from the prediction in standard errors.
    """

    reference: int
    value: float
    error: float
    systematic: float
    source: str
    square: float
    origin: int
    radius: float
    radius_error: float
    pull: float = np.nan


Measured = dict[tuple[int, int], Value]


def with_rows(table: Measured, rows: pd.DataFrame) -> Measured:
    """`rows` take the place of what `table` has. A shift builds on its reference's value."""
    table, pending = dict(table), list(rows.itertuples())
    while pending:
        awaited = {(row.Z, row.N) for row in pending}
        ready = [row for row in pending if (row.Z, row.reference) not in awaited] or pending[:1]
        for row in ready:
            value = _placed(row, table)
            if value.origin == NO_REFERENCE:
                table |= _anchored(table, (row.Z, row.N), value)
            table[row.Z, row.N] = value
        done = set(map(id, ready))
        pending = [row for row in pending if id(row) not in done]
    return table


def as_frame(table: Measured) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(table, names=["Z", "N"])
    return pd.DataFrame(table.values(), index).sort_index()


def _placed(row: Any, table: Measured) -> Value:
    given = row.reference, row.value, row.error, row.systematic, row.source
    own, pull = math.hypot(np.nan_to_num(row.error), row.systematic), getattr(row, "pull", np.nan)
    if row.reference == NO_REFERENCE:
        return Value(*given, row.value**2, NO_REFERENCE, row.value, own, pull)
    base = _value_from(table, (row.Z, row.reference), row.reference)
    assert base is not None
    square = base.square + row.value
    radius = math.sqrt(square) if base.origin == NO_REFERENCE else np.nan
    error = math.hypot(base.radius * base.radius_error, own / 2) / radius
    return Value(*given, square, base.origin, radius, error, pull)


def _anchored(table: Measured, nucleus: tuple[int, int], new: Value) -> Measured:
    """The isotopes that had only shifts, now that one of them has the radius `new`."""
    old = table.get(nucleus)
    origin, start = (old.origin, old.square) if old else (nucleus[1], 0.0)
    anchored = {}
    for key, x in table.items() if origin != NO_REFERENCE else ():
        if (key[0], x.origin) == (nucleus[0], origin):
            radius = math.sqrt(square := x.square - start + new.square)
            error = math.hypot(new.radius_error, math.hypot(x.error, x.systematic) / (2 * radius))
            anchored[key] = x._replace(
                square=square, origin=NO_REFERENCE, radius=radius, radius_error=error
            )
    return anchored


def _value_from(table: Measured, nucleus: tuple[int, int], origin: int) -> Value | None:
    """The isotope that a chain without a radius is counted from has no row of its own."""
    if nucleus in table or nucleus[1] != origin:
        return table.get(nucleus)
    return Value(origin, 0.0, 0.0, 0.0, "", 0.0, origin, np.nan, np.nan)


def measure(table: Measured, quantity: Quantity, nuclide: Any) -> dict[str, Any]:
    """The columns `measured`, `measured_error`, `measured_source` and `pull` of a result."""
    terms, weights = quantity.terms(nuclide), quantity.weights
    origin = next((table[term].origin for term in terms if term in table), NO_REFERENCE)
    values = [x for term in terms if (x := _value_from(table, term, origin))]
    number, error, is_chain = np.nan, np.nan, len({term.Z for term in terms}) == 1
    if len(values) == len(terms) and all(value.origin == origin for value in values):
        radii, errors = np.array([(x.radius, x.radius_error) for x in values]).T
        squares = [x.square for x in values] if is_chain else radii**2
        number = weights @ (squares if quantity.reference else radii)
        slopes = weights * (2 * radii if quantity.reference else 1)
        if len(terms) == 1 or not is_chain:
            error = math.hypot(*slopes * errors)
        elif len(set(terms)) > 1:
            on_squares = weights if quantity.reference else weights / (2 * radii)
            error = _error_in_chain(values, [term.N for term in terms], on_squares)
    found = not np.isnan(number)
    sources = [x.source for x in values if x.source]
    if quantity.reference and found and values[0].reference == quantity.reference.N:
        sources = sources[:1]
    is_own = found and quantity.name == "radius" and nuclide != quantity.reference
    return {
        "measured": number,
        "measured_error": error,
        "measured_source": ", ".join(dict.fromkeys(sources)) if found else None,
        "pull": values[0].pull if is_own else np.nan,
    }


def _error_in_chain(values: list[Value], neutrons: list[int], weights: np.ndarray) -> float:
    """Of a sum of mean squares. It is known only where all are shifts from one reference."""
    for reference in {x.reference for x in values} - {NO_REFERENCE}:
        shifts = [
            (x, N, w) for x, N, w in zip(values, neutrons, weights, strict=True) if reference != N
        ]
        if all(x.reference == reference for x, *_ in shifts):
            common = sum(w * np.sign(N - reference) * x.systematic for x, N, w in shifts)
            return float(np.linalg.norm([common, *(w * x.error for x, _, w in shifts)]))
    return np.nan
