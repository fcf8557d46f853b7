"""Count each point once, where sources repeat it."""

from collections import defaultdict

import numpy as np
import pandas as pd

from nucjax.readers.points import Log
from nucjax.readers.spelling import plain
from nucjax.table import COLUMNS, MOMENTS, RADII

POINT = COLUMNS[:-1]
# Result files print three decimals, and two runs can round either way.
SAME = 1.1e-3
# What two sound calculations may differ by, as an amount and a share of the value. Eigensolvers
# stop near a keV, matrix elements are stored in single precision, and a wave function converges
# more slowly than its energy.
_TOLERANCES = {
    "energy": (1e-3, 4e-5),
    **dict.fromkeys(RADII, (5e-4, 5e-4)),
    **dict.fromkeys(MOMENTS, (2e-3, 5e-3)),
}


def with_one_spelling(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """A file's labels that differ only as a slip of the hand does take its commonest spelling."""
    for column in ("interaction", "state"):
        spellings = defaultdict(list)
        for file, label in table[["file", column]].value_counts().index:
            spellings[file, plain(label).rstrip(".")].append(label)
        for (file, _), labels in spellings.items():
            if len(labels) == 1:
                continue
            rows = (table["file"] == file) & table[column].isin(labels)
            # Two values for one point show that the labels are meant to differ.
            if not table[rows].duplicated([x for x in (*POINT, "level") if x != column]).any():
                table.loc[rows, column] = labels[0]
                log.warnings.append(f"{file}: the {column} {labels[1]!r} is read as {labels[0]!r}.")
    return table


def half_digits(rows: pd.DataFrame) -> pd.Series:
    """What rounding can have moved each value by, going by the longest of its kind in its file."""
    decimals = rows["value"].map(lambda x: len(np.format_float_positional(x).partition(".")[2]))
    return 0.5 * 0.1 ** decimals.groupby([rows["file"], rows["observable"]]).transform("max")


def agree(observable: str, first: float, second: float, rounding: float) -> bool:
    amount, share = _TOLERANCES[observable]
    return not abs(first - second) > max(SAME, amount + share * abs(first) + rounding)


def distinct(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """One of each point. Of two that agree, the one with more digits and the larger error stay."""
    repeated = table[table.duplicated(POINT, keep=False)]
    if repeated.empty:
        return table
    repeated = repeated.assign(half_digit=half_digits(table[table["file"].isin(repeated["file"])]))
    kept: dict[tuple, tuple] = {}
    repeats: list[str] = []
    for point in repeated.itertuples():
        key = tuple(getattr(point, name) for name in POINT)
        row, best = kept.setdefault(key, (point.Index, point))
        if best is point or isinstance(best.fault, str):
            continue
        if not agree(point.observable, best.value, point.value, best.half_digit + point.half_digit):
            fault = (
                f"{point.place}: nmax={point.nmax}, hw={point.hw:g} has the value {point.value}, "
                f"but {best.value} in {best.place}. Remove one of the two, or tell them apart by "
                "nucleus, interaction, state or level."
            )
            point = point._replace(value=np.nan, fault=fault)
        if not isinstance(point.fault, str):
            repeats.append(f"{point.place} repeats {best.place}")
            error = np.fmax(best.error, point.error)
            point = max(
                best, point, key=lambda each: (-each.half_digit, len(repr(each.value)), -each.value)
            )
            point = point._replace(error=error)
        kept[key] = row, point
    if repeats:
        log.remarks.append(f"{len(repeats)} values came twice and count once: {repeats[0]}.")
    rows, points = zip(*kept.values(), strict=True)
    merged = pd.DataFrame(points, rows).drop(columns=["Index", "half_digit"])
    return pd.concat([table.drop(repeated.index), merged]).sort_index().reset_index(drop=True)
