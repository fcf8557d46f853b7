"""Differences as nucjax extrapolates them, beside two independent extrapolations subtracted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.catalogue import ModelName
from nucjax.ncsm.default.windows import is_p_shell
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.nuclide import fragments
from nucjax.reporting.estimates import Estimates
from nucjax.table import SERIES
from studies import known

KINDS: dict[str, list[dict[str, Any]]] = {
    "excitation": [{"observable": "excitation"}],
    "skin": [
        {"observable": "skin", "nucleus": x} for x in ("3H", "3He", "6He", "6Li", "7Be", "8He")
    ],
    "mirror": [{"nucleus": "3He", "minus": "3H"}],
    "isobar": [{"nucleus": "6Li", "minus": "6He"}],
    "threshold": [
        {"nucleus": nucleus, "minus": minus, "state": "gs"}
        for nucleus, minus in (("4He", "3H"), ("6He", "4He"), ("6Li", "4He+2H"), ("7Be", "4He+3He"))
    ],
    "isotope shift": [
        {"nucleus": nucleus, "minus": "4He", "observable": "rp", "state": "gs"}
        for nucleus in ("6He", "8He")
    ],
}


def scores(
    table: pd.DataFrame, sizes: tuple[int, ...], p_shell: bool, model: ModelName = "default"
) -> pd.DataFrame:
    """A row for each of the `KINDS` that `table` has. Errors and bars are in keV or 0.001 fm.

    It scores either the p-shell nuclei or the few-body ones. All can serve as fragments.
    """
    table = table[table["nmax"] <= max(sizes)]
    observables = ["energy", "rp", "rn"]
    apart = extrapolate(table, model, observable=observables).table.set_index([*SERIES, "nmax"])
    rows = {}
    for kind, requests in KINDS.items():
        if found := [known.cases(x, sizes=sizes) for x in _results(table, model, requests)]:
            cases = pd.concat(found).dropna(subset=["limit", "value"])
            rows[kind] = _score(cases[is_p_shell(cases) == p_shell], apart)
    return pd.DataFrame.from_dict({x: row for x, row in rows.items() if row}, "index")


def _results(table: pd.DataFrame, model: ModelName, requests: list[dict]) -> Iterator[Estimates]:
    for options in requests:
        try:
            yield extrapolate(table, model, **options)
        except InputError:
            continue


def _score(cases: pd.DataFrame, apart: pd.DataFrame) -> dict[str, float]:
    if cases.empty:
        return {}
    values, bars = np.transpose([_subtracted(case, apart) for case in cases.itertuples()])
    return {
        "cases": len(cases),
        "mean_error": 1000 * cases["error"].mean(),
        "subtracted": 1000 * abs(values - cases["limit"]).mean(),
        "median_sigma": 1000 * cases["sigma"].median(),
        "in_quadrature": 1000 * np.nanmedian(bars),
        **known.within(cases).mean(),
    }


def _subtracted(case: Any, apart: pd.DataFrame) -> tuple[float, float]:
    """The difference of the terms' own estimates, and their bars in quadrature."""
    nucleus, state, name = case.nucleus, case.state, case.observable
    terms = {
        "excitation": [(nucleus, state, "energy"), (nucleus, "gs", "energy")],
        "skin": [(nucleus, state, "rn"), (nucleus, state, "rp")],
    }.get(name) or [
        (nucleus, state, name),
        *((str(x), "gs", name) for x in fragments(case.reference)),
    ]
    found = apart.reindex([(x[0], case.interaction, *x[1:], case.nmax) for x in terms])
    first, *others = found["value"]
    return first - sum(others), float(np.hypot.reduce(found["sigma"].to_numpy()))
