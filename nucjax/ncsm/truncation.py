"""The error of stopping the chiral expansion at an order, added to that of the extrapolation.

This is the pointwise model of Furnstahl, Klco, Phillips and Wesolowski, Phys. Rev. C 92, 024005, in
its conjugate form. The orders have the powers k = 0, 2, 3, 4, 5, and each from NLO on gives

    c_k = (y_k - y_previous) / (y_ref Q^k),

where y_ref is the size of the highest order's value. With m of these, nu = nu_0 + m and
nu tau^2 = nu_0 tau_0^2 + sum c^2. The error of an order is Student's t with nu degrees of freedom
and the scale y_ref tau Q^n / sqrt(1 - Q^2), where n is the first power that it lacks.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import scipy  # loads a submodule on first use

from nucjax.errors import InputError
from nucjax.readers.quantum_numbers import parse_level
from nucjax.reporting.estimates import LEVELS, TOTALS, Estimates
from nucjax.table import ARROW, RADII, STRENGTHS, by_chiral_order, order_name, title

_PRIOR_DEGREES = _PRIOR_SCALE = 1.5
_DRAWS = 60_000
_POSITIVE = (*RADII, "rch", *STRENGTHS)
# In nuclear magnetons. The force moves the moment of one level by far less.
_JUMP_OF_MU = 0.5
_EXPANSION = ["nucleus", "force", "observable", "reference", "method"]


def checked_parameter(Q: float) -> float:
    if not 0 < Q < 1:
        raise InputError(
            f"truncation={Q:g} is no expansion parameter. Give Q between 0 and 1, such as 0.3."
        )
    return float(Q)


def total_draws(orders: np.ndarray, Q: float) -> np.ndarray:
    """From draws (orders, any) of the converged values at LO, NLO and so on, those of the sum."""
    orders = np.tile(orders, -(-_DRAWS // orders.shape[1]))
    lacking = np.arange(2, len(orders) + 2)[:, None]
    degrees = _PRIOR_DEGREES + len(orders) - 1
    # These are y_ref c, so that a value near zero divides nothing.
    terms = np.diff(orders, axis=0) / Q ** lacking[:-1]
    squares = _PRIOR_DEGREES * (_PRIOR_SCALE * orders[-1]) ** 2 + (terms**2).sum(axis=0)
    scale = np.sqrt(squares / degrees) * Q**lacking / np.sqrt(1 - Q**2)
    return orders + scale * _students_t(degrees, orders.shape[1])


def with_truncation(result: Estimates, Q: float, computed: pd.DataFrame) -> Estimates:
    """Add the columns `order` and `TOTALS`. `computed` is the whole tidy table."""
    rows = _labelled(result.table)
    totals = pd.DataFrame(np.nan, rows.index, TOTALS)
    refusals = [
        f"{name or 'An unnamed interaction'} names no chiral order, so it has no truncation error. "
        "Give forces whose names differ only in lo, nlo, n2lo and so on."
        for name in rows["interaction"][rows["order"].isna()].unique()
    ]
    remarks = []
    for _, expansion in rows.dropna(subset="order").groupby(_EXPANSION, sort=False):
        names = list(expansion.sort_values(["place", "order"])["interaction"].unique())
        for _, own in expansion.groupby(_matched_levels(expansion), sort=False):
            try:
                _check_orders(names)
                _check_levels(own, expansion, names, computed)
            except InputError as refusal:
                refusals.append(str(refusal))
                continue
            found = _totals(own, names, result.draws, Q)
            totals.loc[list(found)] = np.reshape(list(found.values()), (-1, len(TOTALS)))
            if not found:
                refusals.append(
                    f"{_name(own)} has no truncation error, as an order has no estimate."
                )
        if expansion["place"].max() == 0:
            remarks.append(f"{names[0]} stands alone, so its truncation error rests on the prior.")
    if totals.isna().all(axis=None):
        raise InputError(refusals[-1])
    table = result.table.assign(order=rows["order"]).join(totals)
    warnings = tuple(dict.fromkeys([*result.warnings, *refusals, *remarks]))
    basis = tuple(x._replace(truncation=Q) for x in result.basis)
    return replace(result, table=table, basis=basis, warnings=warnings)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    """With blanks for missing labels, and with each row's `force`, `order` and its `place`."""
    texts = ["nucleus", "interaction", "state", "level", "reference", "reference_level"]
    rows = table.assign(**table.reindex(columns=texts).astype(object).fillna(""))
    force, place, _ = zip(*map(by_chiral_order, rows["interaction"]), strict=True)
    # The three-nucleon force begins at N2LO, so below it the induced one is all that there is.
    higher = {name for name, order in zip(force, place, strict=True) if order > 1}
    full = {name: name.replace("-3ninduced", "-3nfull") for name in force if name not in higher}
    force = tuple(full[name] if full.get(name) in higher else name for name in force)
    return rows.assign(force=force, place=place, order=rows["interaction"].map(order_name))


def _matched_levels(rows: pd.DataFrame) -> pd.Series:
    """One name for a level in all orders: its own, unless some order gives only its state."""
    is_named = (rows["level"] != "").groupby(rows["state"]).transform("all")
    return rows["level"].where(is_named, rows["state"])


def _check_orders(names: Sequence[str]) -> None:
    for wanted, name in enumerate(names):
        place = by_chiral_order(name)[1]
        if place < wanted:
            raise InputError(
                f"{names[wanted - 1]} and {name} are of one order. Leave one of them out."
            )
        if place > wanted:
            raise InputError(
                f"The orders of {name} have a gap: a truncation error needs every order from LO "
                f"up, and {order_name('n' * wanted + 'lo')} is missing. Add its results, under a "
                "name that differs only in the order."
            )


def _check_levels(
    own: pd.DataFrame, every: pd.DataFrame, names: Sequence[str], computed: pd.DataFrame
) -> None:
    """`own` has the rows of one level, and `every` those of all levels."""
    cure = "Name the same levels at every order, as with --level in solve and --state here."
    state = own["state"].iloc[0]
    alike = every[every["state"] == state]
    is_whole = own["interaction"].nunique() == len(names)
    for rows, column, what in (
        (own if is_whole else alike, "level", f"{state} is"),
        (own, "reference_level", "the level that is subtracted is"),
    ):
        named = rows[rows[column] != ""].drop_duplicates(column)
        if len(named) > 1:
            each = " and ".join(f"{x[column]} at {x['order']}" for _, x in named.iterrows())
            raise InputError(
                f"{_name(own)} has no truncation error, as its levels differ between orders: "
                f"{what} {each}. {cure}"
            )
    if not is_whole:
        lacking = next(name for name in names if name not in set(own["interaction"]))
        raise InputError(f"{_name(own)} has no truncation error, as {lacking} lacks it. {cure}")
    first = own.iloc[0]
    unnamed = [x for x in state.split(ARROW) if not parse_level(x)] * any(own["level"] == "")
    unnamed += ["gs"] * (first["observable"] == "excitation" and any(own["reference_level"] == ""))
    moments = computed[(computed["nucleus"] == first["nucleus"]) & (computed["observable"] == "mu")]
    for label in unnamed:
        mu = moments[moments["state"] == label].groupby("interaction")["value"].median()
        if len(mu := mu.reindex(names).dropna()) and np.ptp(mu.to_numpy()) > _JUMP_OF_MU:
            raise InputError(
                f"{_name(own)} has no truncation error, as its levels differ between orders: "
                f"{label} has mu = {mu.min():.2f} with {mu.idxmin()}, and {mu.max():.2f} with "
                f"{mu.idxmax()}. {cure}"
            )


def _totals(
    rows: pd.DataFrame, names: Sequence[str], draws: np.ndarray, Q: float
) -> dict[int, np.ndarray]:
    """An order's last row takes the best of the others, and an earlier one those up to its Nmax."""
    rows = rows.dropna(subset="value").sort_values("nmax")
    orders = [rows[rows["interaction"] == name] for name in names]

    @cache
    def intervals(*chosen: int) -> np.ndarray:
        return np.quantile(total_draws(draws[list(chosen)], Q), LEVELS, axis=1).T

    found = {}
    for place, own in enumerate(orders):
        for row in own.itertuples():
            usable = [x if row.Index == own.index[-1] else x[x["nmax"] <= row.nmax] for x in orders]
            if all(map(len, usable)):
                ends = intervals(*(x.index[-1] for x in usable))[place]
                is_positive = row.observable in _POSITIVE and not row.reference
                found[row.Index] = np.maximum(ends, 0) if is_positive else ends
    return found


def _name(rows: pd.DataFrame) -> str:
    last = rows.loc[rows["place"].idxmax()]
    return title([last["nucleus"], last["level"] or last["state"], last["observable"]])


@cache
def _students_t(degrees: float, count: int) -> np.ndarray:
    """Evenly spaced quantiles, in the same order on every call."""
    levels = (np.random.default_rng(1).permutation(count) + 0.5) / count
    return scipy.special.stdtrit(degrees, levels)
