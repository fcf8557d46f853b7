"""The default extrapolator's scores on every set that its training never saw."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from nucjax import pretrained
from nucjax.studies import known, scoring

_METHODS = ["default", "diff", "abs", "exponential", "infrared"]


def reserved_scores() -> Iterator[tuple[str, pd.DataFrame]]:
    # A composite has no infrared length of a real nucleus.
    for name, path, methods in (
        ("few-body", pretrained.RESERVED_SET, _METHODS),
        ("composite", pretrained.RESERVED_COMPOSITES, _METHODS[:-1]),
    ):
        table = pd.read_csv(path)
        sets = {
            "energies": known.energy_cases(table, methods),
            "excitation energies": known.extrapolated_cases(table, observable="excitation"),
            "radii": known.extrapolated_cases(table.query("observable != 'energy'")),
        }
        for what, cases in sets.items():
            yield f"Reserved {name} {what}", scoring.interval_scores(cases)


def real_scores(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    energies = known.energy_cases(known.real_tables(folder), _METHODS)
    is_p_shell = energies["nucleus"].isin(known.P_SHELL)
    yield "Real energies, A <= 4", scoring.interval_scores(energies[~is_p_shell])
    yield "Real energies, A = 6", scoring.interval_scores(energies[is_p_shell])

    table = known.real_tables(folder, radii=True)
    radii = known.extrapolated_cases(table).merge(scoring.crossing_errors(table))
    beside_crossing = scoring.interval_scores(radii).assign(
        error_at_crossing=1000 * radii["crossing_error"].mean(),
        closer_than_crossing=sum(radii["error"] < radii["crossing_error"]),
    )
    yield "Real radii", beside_crossing


def real_counts(folder: Path) -> pd.Series:
    """How often the intervals hold on real energies, as the text output says."""
    scores = scoring.interval_scores(known.energy_cases(known.real_tables(folder), ["default"]))
    return scores.iloc[0][["cases", "within_68", "within_95"]].astype(int)
