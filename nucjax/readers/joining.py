"""Join the points of all sources: tell calculations apart, and count each point once."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from nucjax.readers.cells.rows import as_number
from nucjax.readers.points import SAME, Log
from nucjax.readers.spelling import as_label, plain
from nucjax.table import COLUMNS, HAMILTONIAN, MOMENTS, RADII, SERIES, STATE

_POINT = COLUMNS[:-1]
# What two sound calculations may differ by, as an amount and a share of the value. Eigensolvers
# stop near a keV, matrix elements are stored in single precision, and a wave function converges
# more slowly than its energy.
_TOLERANCES = {
    "energy": (1e-3, 4e-5),
    **dict.fromkeys(RADII, (5e-4, 5e-4)),
    **dict.fromkeys(MOMENTS, (2e-3, 5e-3)),
}

_SERIES = [*SERIES, "level"]
# What an unused column's heading suggests, word by word.
_OF_FORCE = re.compile(
    r"pot(ential)?|int|inter\w+|forces?|model|alpha|\N{GREEK SMALL LETTER ALPHA}|lam(bda)?|λ|srg"
    r"|flow|cutoff|reg\w*|order|coul\w*|3nf?|nn|nnn|c[de]|kappa|κ|basis|scheme"
)
_SPIN = re.compile(r"2?[jt]|[jt]x?2|spin|isospin|par|prty|parity|pi|π")
_RANK = re.compile(r"n|seq|rank|root")
_OF_NO_ACCOUNT = re.compile(
    r"d?time\w*|date|day|sec\w*|min\w*|hours?|wall\w*|runtime|cpu\w*|gpus?|cores?|nodes?|ranks"
    r"|threads?|mem\w*|gb|machine|host|cluster|user|author|by|code|version|notes?|comments?"
    r"|remarks?|status|flag|check\w*|ok|conv\w*|source|ref\w*|file\w*|path|run\w*|job\w*|id|index"
    r"|unnamed|row|dim\w*|size|nnz|iter\w*|its|lanczos|tol\w*|err\w*|unc\w*|sigma|de|lawson|beta"
    r"|[hn]?cm|2?mj?|twomj|q|mu|μ|be2|bm1|bgt|ex|exc\w*|exp\w*|method|solver|algorithm|diag\w*"
)


def with_one_spelling(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Labels that differ only in case, width or a final point take their file's commonest form."""
    for column in ("interaction", "state"):
        spellings = defaultdict(list)
        for file, label in table[["file", column]].value_counts().index:
            spellings[file, plain(label).rstrip(".")].append(label)
        for (file, _), labels in spellings.items():
            if len(labels) == 1:
                continue
            rows = (table["file"] == file) & table[column].isin(labels)
            # Two values for one point show that the labels are meant to differ.
            if not table[rows].duplicated([x for x in (*_POINT, "level") if x != column]).any():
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
    repeated = table[table.duplicated(_POINT, keep=False)]
    if repeated.empty:
        return table
    repeated = repeated.assign(half_digit=half_digits(table[table["file"].isin(repeated["file"])]))
    kept: dict[tuple, tuple] = {}
    repeats: list[str] = []
    for point in repeated.itertuples():
        key = tuple(getattr(point, name) for name in _POINT)
        row, best = kept.setdefault(key, (point.Index, point))
        if best is point or isinstance(best.fault, str):
            continue
        if not agree(point.observable, best.value, point.value, best.half_digit + point.half_digit):
            fault = (
                f"{point.place}: nmax={point.nmax}, hw={point.hw:g} has the value {point.value}, "
                f"but {best.value} in {best.place}. Remove one of the two, or tell them apart by "
                "nucleus, interaction, state or level."
            )
            fault += f" Both call their state {point.state}, but it may be two levels." * (
                point.file != best.file and pd.isna(point.level)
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


def told_apart(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The table of points without `others`, of which any that split a series join its labels."""
    codes, distinct_cells = pd.factorize(table.pop("others"))
    others = pd.DataFrame([dict(cells) for cells in distinct_cells])
    unused = {}
    for name in sorted(others, key=lambda name: (not _is_telling(name), others[name].nunique())):
        cells = pd.Series(_normalised(name, others[name]).to_numpy()[codes], table.index)
        if (is_split := _splits(name, cells, table)).any():
            _add_to_labels(name, cells, is_split, table, log)
        elif name:
            unused[name] = set(table["file"][cells.notna()])
    for file in table["file"].unique() if unused else []:
        if names := [name for name in others if file in unused.get(name, ())]:
            log.remarks.append(f"{file}: columns not used: {', '.join(names)}.")
    return table


def _add_to_labels(
    name: str, cells: pd.Series, is_split: pd.Series, table: pd.DataFrame, log: Log
) -> None:
    is_of_state = _SPIN.fullmatch(plain(name)) or _RANK.fullmatch(plain(name))
    label, key = ("state", [*STATE, "level"]) if is_of_state else ("interaction", HAMILTONIAN)
    rows = is_split.groupby([table[x] for x in key]).transform("any") & (cells.fillna("") != "")
    is_name = re.match("pot|model|key|$", plain(name)) and not _are_numbers(cells)
    added = (" " if is_name else f" {name}=") + cells[rows]
    table.loc[rows, label] = (table.loc[rows, label].replace("gs", "") + added).str.strip()
    text = (
        f"{table['file'][is_split].iloc[0]}: the column {name!r} splits the table, so each of its "
        f"values is another {label}. If it makes no difference, remove it, or name the columns in "
        "order with _ in its place, such as --columns _,nmax,hw,energy."
    )
    (log.remarks if _is_telling(name) else log.warnings).append(text)


def _is_telling(name: str) -> bool:
    return _says(_OF_FORCE, name) or bool(_SPIN.fullmatch(plain(name)))


def _says(words: re.Pattern[str], name: str) -> bool:
    return any(map(words.fullmatch, re.findall(r"[^\W_]+", plain(name))))


def _are_numbers(cells: pd.Series) -> bool:
    return all(as_number(cell) is not None for cell in cells.dropna().unique() if cell)


def _normalised(name: str, cells: pd.Series) -> pd.Series:
    """2 and 2.0 are one value, and so are a computed J of 0.999 and 1."""
    is_spin = _SPIN.fullmatch(plain(name))

    def text(cell: str) -> str:
        if (number := as_number(cell)) is None:
            return as_label(cell)
        return f"{round(2 * number) / 2 + 0 if is_spin and abs(number) < 10 else number:.12g}"

    return cells.map(text, na_action="ignore")


def _splits(name: str, cells: pd.Series, table: pd.DataFrame) -> pd.Series:
    """For each row, whether this column parts its series into different calculations."""
    is_telling = _is_telling(name)
    is_idle = _says(_OF_NO_ACCOUNT, name) or _RANK.fullmatch(plain(name))
    is_numeric = _are_numbers(cells)
    # A blank is a value of its own only under a telling heading, such as 3N.
    rows = table.assign(cell=cells if is_telling else cells.replace("", None)).dropna(subset="cell")
    key = HAMILTONIAN if _says(_OF_FORCE, name) and not is_numeric else _SERIES
    rows = rows[rows.groupby(key)["cell"].transform("nunique") > 1]

    def count(*columns: str) -> int:
        return rows.groupby([*_SERIES, *columns]).ngroups

    values = count("cell")
    # Another result, such as a kinetic energy, has a value for nearly each row.
    if values > len(rows) / 2 and (is_numeric or not is_telling):
        splits = False
    elif is_telling or _conflicts(rows) - _conflicts(rows, "cell") > 1:
        splits = True
    elif is_idle or (is_numeric and (not name or values > len(rows) / 3)):
        splits = False
    else:
        # The dimension goes with Nmax, and the oscillator length with the frequency.
        follows_axis = any(values == count(x) == count(x, "cell") for x in ("nmax", "hw"))
        splits = not (follows_axis and (is_numeric or values > 3 * count()))
    return pd.Series(table.index.isin(rows.index) & splits, table.index)


def _conflicts(rows: pd.DataFrame, *columns: str) -> int:
    values = rows.groupby([*_POINT, "level", *columns])["value"]
    return int((values.max() - values.min() > SAME).sum())
