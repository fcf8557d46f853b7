"""Count each point once, where sources repeat it."""

import numpy as np
import pandas as pd

from nucjax.readers.points import Log
from nucjax.table import COLUMNS

POINT = COLUMNS[:-1]
# Result files print three decimals, and two runs can round either way.
SAME = 1.1e-3


def distinct(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """One of each point. Of two that agree, the one with more digits and the larger error stay."""
    repeated = table[table.duplicated(POINT, keep=False)]
    kept: dict[tuple, tuple] = {}
    repeats: list[str] = []
    for point in repeated.itertuples():
        row, best = kept.setdefault(key := point[1 : len(POINT) + 1], (point.Index, point))
        if best is point or isinstance(best.fault, str):
            continue
        if abs(best.value - point.value) > SAME:
            fault = (
                f"{point.place}: nmax={point.nmax}, hw={point.hw:g} has the value {point.value}, "
                f"but {best.value} in {best.place}. Remove one of the two, or tell them apart by "
                "nucleus, interaction or state."
            )
            point = point._replace(value=np.nan, fault=fault)
        if not isinstance(point.fault, str):
            repeats.append(f"{point.place} repeats {best.place}")
            error = np.fmax(best.error, point.error)
            point = max(best, point, key=lambda each: (len(repr(each.value)), -each.value))
            point = point._replace(error=error)
        kept[key] = row, point
    if repeats:
        log.remarks.append(f"{len(repeats)} values came twice and count once: {repeats[0]}.")
    if not kept:
        return table
    rows, points = zip(*kept.values(), strict=True)
    merged = pd.DataFrame(points, rows).drop(columns="Index")
    return pd.concat([table.drop(repeated.index), merged]).sort_index().reset_index(drop=True)
