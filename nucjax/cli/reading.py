"""Read the files of a command that takes NCSM results, and say what was read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nucjax import pretrained
from nucjax.cli.options import parse_frequencies
from nucjax.cli.output import note, warn
from nucjax.errors import InputError
from nucjax.table import ARROW, by_chiral_order, listed, title

if TYPE_CHECKING:
    import pandas as pd

    from nucjax.readers.reading import Reading

_MOST_LISTED = 12


@contextmanager
def reading_of(
    files: Sequence[str | Path] | None,
    columns: str | None,
    observable: list[str] | None,
    hw: list[str] | None,
) -> Iterator[tuple["Reading", list[float] | None]]:
    """The reading and the chosen frequencies. What was read is told once the work has succeeded."""
    if not files:
        raise InputError("Give a FILE of results, or a folder of them.")
    frequencies = parse_frequencies(" ".join(hw)) if hw else None
    from nucjax.ncsm.request import hint_of
    from nucjax.readers.reading import read

    reading = read(files, columns, hint_of(observable or []))
    try:
        yield reading, frequencies
        if files != [pretrained.EXAMPLE]:
            note(_as_text(reading))
    finally:
        warn(reading.warnings)  # they can explain a refusal


def _as_text(reading: "Reading") -> str:
    table = reading.table
    files = table["file"].unique()
    lines = [
        f"Read {len(table)} values from {files[0] if len(files) == 1 else f'{len(files)} files'}."
    ]
    groups = table.groupby(["nucleus", "interaction"])
    for names, rows in sorted(groups, key=lambda x: (x[0][0], by_chiral_order(x[0][1]))):
        lines.append(f"  {title(names) or 'Unnamed nucleus'}")
        lines += [f"    {line}" for line in _describe(rows)]
    remarks = [f"  {remark}" for remark in reading.remarks]
    if len(remarks) > _MOST_LISTED:
        remarks[_MOST_LISTED:] = [f"  and {len(remarks) - _MOST_LISTED} more such remarks."]
    return "\n".join([*lines, *remarks, ""])


def _describe(rows: "pd.DataFrame") -> Iterator[str]:
    energies = rows["value"].where(rows["observable"] == "energy")
    labels = energies.groupby(rows["state"], sort=False).min().sort_values(kind="stable").index
    if states := [label for label in labels if ARROW not in label]:
        levels = rows.dropna(subset="level").set_index("state")["level"] if "level" in rows else {}
        named = {state: f"{state} ({x})" for state, x in levels.items() if state != x}
        yield f"states: {_first([named.get(x, x) for x in states], _MOST_LISTED)}"
    if transitions := [label for label in labels if ARROW in label]:
        yield f"transitions: {_first(transitions, _MOST_LISTED // 2)}"
    yield f"observables: {', '.join(rows['observable'].unique())}"
    if "error" in rows and (count := rows["error"].count()):
        yield f"errors: given for {count} of {len(rows)} values"
    spaces = rows[["nmax", "hw"]].drop_duplicates()
    nmax, hw = sorted(set(spaces["nmax"])), sorted(set(spaces["hw"]))
    yield f"grid: Nmax {_span(nmax)} by hw {_span(hw)} MeV"
    missing = len(nmax) * len(hw) - len(spaces)
    # As at a fixed ultraviolet cutoff: such a grid was never meant to be a rectangle.
    if spaces.groupby("nmax").size().max() <= len(hw) / 2:
        yield f"points: {len(spaces)}, at frequencies that differ between Nmax"
    elif missing > _MOST_LISTED:
        yield f"missing: {missing} of its {len(nmax) * len(hw)} points"
    elif missing:
        absent = {n: sorted(set(hw) - set(part["hw"])) for n, part in spaces.groupby("nmax")}
        yield "missing: " + "; ".join(f"Nmax {n} at hw {listed(x)}" for n, x in absent.items() if x)


def _first(labels: list[str], most: int) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(labels[:most]) + more


def _span(numbers: list[float]) -> str:
    if len(numbers) <= _MOST_LISTED // 2:
        return listed(numbers)
    return f"{numbers[0]:g} to {numbers[-1]:g} ({len(numbers)} values)"
