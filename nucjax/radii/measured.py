"""One measured value for each nucleus, whether it was given as a radius or as a shift.

The shipped table is built from `measured.csv` and `later.csv`:

1. The IAEA's preliminary radii re-evaluate whole chains. They replace those of 2013 that differ.
2. A later radius or shift replaces both. Among shifts, a published one beats a preliminary one, and
   then the newer wins.
3. A shift on another scale than a larger later set of its chain is set aside.
4. Where later shifts show a 2013 chain to be on another scale, the rest of it is rescaled.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucjax.nuclide import Nuclide
from nucjax.radii import data
from nucjax.radii.data import COMPILED, NO_REFERENCE, PRELIMINARY
from nucjax.radii.selection import Quantity

# Two mean squares of a nucleus that differ by more than this, in fm^2, are on two scales.
OTHER_SCALE = 0.05
# How far the atomic factors may be off: the field shift's as a share, the mass shift's in fm^2 u.
_FACTOR_ERRORS = np.array([0.1, 100.0])
_SCATTER = 0.01


class MeasuredRadius(NamedTuple):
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


Measured = dict[tuple[int, int], MeasuredRadius]


@cache
def measured_radii() -> Measured:
    quoted = data.quoted()
    is_shift = quoted["reference"] != NO_REFERENCE
    radii = with_rows({}, _radii(quoted[~is_shift]))
    shifts = _best_shifts(_with_systematics(quoted[is_shift]), radii)
    rescaled = [_rescaled(chain, radii) for _, chain in shifts.groupby("Z")]
    joined = with_rows(radii, pd.concat([shifts, *(rows for rows in rescaled if len(rows))]))
    # The IAEA worked from the same shifts, and knew which errors they share with their reference.
    errors = {key: x.radius_error for key, x in radii.items() if x.source == PRELIMINARY}
    return joined | {key: joined[key]._replace(radius_error=x) for key, x in errors.items()}


@cache
def measured_table() -> pd.DataFrame:
    """`measured_radii`, indexed by (Z, N). `in_2013` marks the 2013 compilation's nuclei."""
    rows = _as_frame(measured_radii()).drop(columns="pull")
    return rows.assign(in_2013=rows.index.isin(data.compiled().query("source == @COMPILED").index))


def paper_split(name: str) -> pd.DataFrame:
    """The `radius` and `error` of the paper's ``train`` or ``validation`` nuclei.

    It trains on the values of 2013. It validates on nickel, and on later nuclei with Z >= 20 and
    A >= 40, but for those of `data.FRESH`.
    """
    if name == "train":
        return data.split("train")[["radius", "error"]]
    rows = measured_table().query("Z >= 20 and Z + N >= 40 and (Z == 28 or not in_2013)")
    rows = rows[~rows["source"].isin(data.FRESH)]
    return rows.dropna(subset="radius")[["radius"]].assign(error=rows["radius_error"])


def _radii(quoted: pd.DataFrame) -> pd.DataFrame:
    old, new = (
        quoted[quoted["source"] == x].set_index(["Z", "N"]) for x in (COMPILED, PRELIMINARY)
    )
    # An error of zero marks a chain whose radii are only relative to that isotope. They are hung
    # on the chain's best absolute radius, and their errors counted from there.
    for Z, origin in new.query("error == 0").index:
        anchor, chain = old.loc[[Z], "error"].idxmin(), new.loc[[Z]]
        signed = chain["error"] * np.sign(chain.index.get_level_values("N") - origin)
        squares = chain["value"] ** 2 - chain["value"][anchor] ** 2 + old["value"][anchor] ** 2
        new.loc[chain.index, "value"] = np.sqrt(squares).round(4)
        new.loc[chain.index, "error"] = np.hypot(signed - signed[anchor], old["error"][anchor])
    changed = new[new["value"] != old["value"].reindex(new.index)]
    published = quoted[~quoted["source"].isin([COMPILED, PRELIMINARY])].set_index(["Z", "N"])
    radii = pd.concat([old, changed, published])
    return radii[~radii.index.duplicated(keep="last")].reset_index()


def _with_systematics(shifts: pd.DataFrame) -> pd.DataFrame:
    """A shift without a systematic error shares that of its publication, in proportion."""
    size = shifts["value"].abs()
    share = (shifts["systematic"] / size).groupby(shifts["source"]).transform("median")
    return shifts.assign(systematic=shifts["systematic"].fillna(share * size).fillna(0))


def _best_shifts(shifts: pd.DataFrame, radii: Measured) -> pd.DataFrame:
    bases = [
        radii[x].square if x in radii else 0 for x in zip(shifts.Z, shifts.reference, strict=True)
    ]
    shifts = shifts.assign(square=shifts["value"] + bases)
    later = pd.concat([shifts, _as_frame(radii).query("source == @PRELIMINARY").reset_index()])
    later["size"] = later.groupby(["Z", "source"])["N"].transform("size")
    largest = later.sort_values("size").groupby(["Z", "N"])["square"].last().rename("largest")
    kept = shifts.join(largest, ["Z", "N"]).query("abs(square - largest) <= @OTHER_SCALE")
    # Publications go by author and year. A preliminary analysis has no year.
    year = kept["source"].str.extract(r"(\d{4})$")[0].astype(float).fillna(0)
    return kept.loc[year.groupby([kept["Z"], kept["N"]]).idxmax(), data.ROW]


def _rescaled(shifts: pd.DataFrame, radii: Measured) -> pd.DataFrame:
    """The 2013 radii that one chain's later `shifts` lack, as shifts on their scale if need be."""
    Z, reference = shifts["Z"].iloc[0], shifts["reference"].mode()[0]
    squares = {N: x.square for (z, N), x in radii.items() if z == Z and x.source == COMPILED}
    old = pd.Series(squares, dtype=float) - squares.get(reference, np.nan)
    both = shifts[shifts["N"].isin(old.index) & (shifts["reference"] == reference)].set_index("N")
    change, rest = (
        both["value"] - old[both.index],
        old.drop([reference, *shifts["N"]], errors="ignore"),
    )
    if not (abs(change) > OTHER_SCALE).any():
        return shifts[:0]

    def effects(N: pd.Index) -> np.ndarray:
        return np.column_stack([old[N], 1 / (Z + reference) - 1 / (Z + N)]) * _FACTOR_ERRORS

    def carried_over(known: pd.Series) -> np.ndarray:
        """To the other isotopes, through the most probable change of the two atomic factors."""
        design, noise = effects(both.index), _SCATTER**2 + both["error"].fillna(0) ** 2
        return (
            effects(rest.index)
            @ design.T
            @ np.linalg.solve(design @ design.T + np.diag(noise), known)
        )

    systematic = abs(carried_over(both["systematic"] * np.sign(both.index - reference)))
    columns = {"Z": Z, "N": rest.index, "reference": reference, "error": np.nan}
    columns |= {"value": rest.to_numpy() + carried_over(change), "systematic": systematic}
    return pd.DataFrame(columns).round(4).assign(source=f"{COMPILED} rescaled")


def with_rows(table: Measured, rows: pd.DataFrame) -> Measured:
    """`rows` take the place of what `table` has. A shift builds on its reference's value."""
    table, pending = dict(table), list(rows.itertuples())
    without_radius = {Z for (Z, _), x in table.items() if x.origin != NO_REFERENCE}
    while pending:
        awaited = {(row.Z, row.N) for row in pending}
        ready = [row for row in pending if (row.Z, row.reference) not in awaited] or pending[:1]
        for row in ready:
            value = _placed(row, table)
            if value.origin != NO_REFERENCE:
                without_radius.add(row.Z)
            elif row.Z in without_radius:
                table |= _anchored(table, (row.Z, row.N), value)
            table[row.Z, row.N] = value
        done = set(map(id, ready))
        pending = [row for row in pending if id(row) not in done]
    return table


def _as_frame(table: Measured) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(table, names=["Z", "N"])
    return pd.DataFrame(table.values(), index).sort_index()


def _placed(row: Any, table: Measured) -> MeasuredRadius:
    given = row.reference, row.value, row.error, row.systematic, row.source
    own, pull = math.hypot(np.nan_to_num(row.error), row.systematic), getattr(row, "pull", np.nan)
    if row.reference == NO_REFERENCE:
        return MeasuredRadius(*given, row.value**2, NO_REFERENCE, row.value, own, pull)
    base = _value_from(table, (row.Z, row.reference), row.reference)
    assert base is not None
    square = base.square + row.value
    radius = math.sqrt(square) if base.origin == NO_REFERENCE else np.nan
    error = math.hypot(base.radius * base.radius_error, own / 2) / radius
    return MeasuredRadius(*given, square, base.origin, radius, error, pull)


def _anchored(table: Measured, nucleus: tuple[int, int], new: MeasuredRadius) -> Measured:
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


def _value_from(table: Measured, nucleus: tuple[int, int], origin: int) -> MeasuredRadius | None:
    """The isotope that a chain without a radius is counted from has no row of its own."""
    if nucleus in table or nucleus[1] != origin:
        return table.get(nucleus)
    return MeasuredRadius(origin, 0.0, 0.0, 0.0, "", 0.0, origin, np.nan, np.nan)


def measure(table: Measured, quantity: Quantity, nuclide: Nuclide) -> dict[str, Any]:
    """The columns `measured`, `measured_error`, `measured_source`, `pull` and `published`."""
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
        "published": None if found else publications().get(nuclide),
    }


@cache
def publications() -> dict[tuple[int, int], str]:
    """Where a value that the table lacks stands. A range of isotopes may have gaps."""
    rows = data.published()
    return dict(rows["evidence"].map({"named": "", "range": "perhaps "}) + rows["publication"])


def _error_in_chain(
    values: list[MeasuredRadius], neutrons: list[int], weights: np.ndarray
) -> float:
    """Of a sum of mean squares. It is known only where all are shifts from one reference."""
    for reference in {x.reference for x in values} - {NO_REFERENCE}:
        shifts = [
            (x, N, w) for x, N, w in zip(values, neutrons, weights, strict=True) if reference != N
        ]
        if all(x.reference == reference for x, *_ in shifts):
            common = sum(w * np.sign(N - reference) * x.systematic for x, N, w in shifts)
            return float(np.linalg.norm([common, *(w * x.error for x, _, w in shifts)]))
    return np.nan
