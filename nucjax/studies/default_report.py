"""The default extrapolator's scores on every set that its training never saw."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from nucjax import pretrained
from nucjax.modelfile import load_model, save_model
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.studies import known, scoring
from nucjax.table import HAMILTONIAN

_METHODS = ["default", "diff", "abs", "exponential", "infrared"]


def reserved_scores(every: int = 1) -> Iterator[tuple[str, pd.DataFrame]]:
    # A composite has no infrared length of a real nucleus.
    for name, path, methods in (
        ("few-body", pretrained.RESERVED_SET, _METHODS),
        ("composite", pretrained.RESERVED_COMPOSITES, _METHODS[:-1]),
    ):
        whole = pd.read_csv(path)
        table = known.sample(whole, every)
        spectra = known.sample(
            whole[whole.groupby(HAMILTONIAN)["state"].transform("nunique") > 1], every
        )
        is_energy = table["observable"] == "energy"
        sets = {
            "energies": known.extrapolated_cases(table[is_energy], methods),
            "excitation energies": known.cases(extrapolate(spectra, observable="excitation")),
            "radii": known.extrapolated_cases(table[~is_energy]),
        }
        for what, cases in sets.items():
            yield f"Reserved {name} {what}", scoring.interval_scores(cases)


def real_scores(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    energies = known.extrapolated_cases(known.real_tables(folder), _METHODS)
    is_p_shell = known.is_p_shell(energies)
    yield "Real energies, A <= 4", scoring.interval_scores(energies[~is_p_shell])
    yield "Real energies, A = 6 to 8", scoring.interval_scores(energies[is_p_shell])
    each = energies[energies["method"] == "default"].set_index([*HAMILTONIAN, "nmax"])
    misses = each[["value", "low95", "high95"]].sub(each["limit"], axis=0)
    yield "Each real energy of the default, less its limit", 1000 * misses

    table = known.real_tables(folder, radii=True)
    radii = known.extrapolated_cases(table).merge(scoring.crossing_errors(table))
    beside_crossing = scoring.interval_scores(radii).assign(
        error_at_crossing=1000 * radii["crossing_error"].mean(),
        closer_than_crossing=sum(radii["error"] < radii["crossing_error"]),
    )
    yield "Real radii", beside_crossing


def real_counts(folder: Path, model: Path) -> dict[str, int]:
    """How often a default model's intervals hold on real energies."""
    cases = known.extrapolated_cases(known.real_tables(folder), model).assign(method="default")
    counts = scoring.interval_scores(cases).iloc[0][["cases", "answered", "within_68", "within_95"]]
    return {name: int(count) for name, count in counts.items()}


def store_real_counts(folder: Path, model: Path) -> None:
    """Add them to the model's record, from which the text output quotes them."""
    stored = load_model(model)
    counts = {"real_tables": real_counts(folder, model)}
    save_model(model, stored._replace(record=stored.record | counts))
