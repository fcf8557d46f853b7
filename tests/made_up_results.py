"""Results built by hand, whose intervals and computed values are known exactly."""

import numpy as np
import pandas as pd

from nucjax.reporting.estimates import Basis, Estimates

UNITS = {"energy": "MeV", "excitation": "MeV", "q": "e fm^2", "be2": "e^2 fm^4"}
UNITS |= {"mu": "nuclear magnetons", "bm1": "nuclear magnetons^2"}
FREQUENCIES = (12.0, 16.0, 20.0, 24.0, 28.0)


def computed(limit, nmax, hw, observable="energy"):
    shape = 1 + 4 * np.log(hw / 20) ** 2 if observable == "energy" else np.log(16 / hw)
    return limit + 2 * shape * np.exp(-0.3 * nmax)


def series(value, nucleus="6Li", observable="energy", sizes=(4, 6, 8), **labels):
    """The 68% interval at the largest Nmax is +0.03 -0.05, and the 95% interval +0.06 -0.12."""
    names = {"nucleus": nucleus, "interaction": "soft", "state": "gs", "observable": observable}
    names |= {x: labels.pop(x) for x in ("interaction", "state", "reference") if x in labels}
    points = [(n, hw, computed(value, n, hw, observable)) for n in sizes for hw in FREQUENCIES]
    data = pd.DataFrame(points, columns=["nmax", "hw", "value"]).assign(**names)
    is_bounded = observable == "energy" and "reference" not in names
    rows = [
        names
        | {"nmax": n, "bound": computed(value, n, 20) if is_bounded else np.nan}
        | {"method": "default", "unit": UNITS.get(observable, "fm"), "value": x, "sigma": 0.04}
        | {"low68": x - 0.05, "high68": x + 0.03, "low95": x - 0.12, "high95": x + 0.06}
        | labels
        for n, x in zip(sizes[-2:], (value + 0.1, value), strict=True)
    ]
    return pd.DataFrame(rows), data


def result_of(*parts):
    table, data = (pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True))
    draws = table[["value"]].to_numpy() + 0.04 * np.random.default_rng(0).normal(size=500)
    basis = (Basis("made up", FREQUENCIES[1:4]),) * len(table)
    return Estimates(table, draws, basis, (), data.drop_duplicates())


def backtest():
    parts = [series(-31.0 - hw / 100, hw=hw, target_nmax=10, computed=-31.1) for hw in (16.0, 20.0)]
    return result_of(*((rows, series(-31.0)[1]) for rows, _ in parts))
