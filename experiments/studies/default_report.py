"""The default extrapolator's scores on every set that its training never saw."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from nucjax import pretrained
from nucjax.models.modelfile import read_model, save_model
from nucjax.ncsm.default.windows import is_p_shell
from nucjax.table import COLUMNS, HAMILTONIAN, MOMENTS
from studies import differences, forecasts, known

_METHODS = ["default", "diff", "abs", "exponential", "infrared"]


def reserved_scores(every: int = 1) -> Iterator[tuple[str, pd.DataFrame]]:
    whole = pd.read_csv(pretrained.RESERVED_SET)
    table = known.sample(whole, every)
    is_energy = table["observable"] == "energy"
    energies = known.extrapolated_cases(table[is_energy], _METHODS)
    yield "Reserved few-body energies", known.interval_scores(energies)
    radii = known.extrapolated_cases(table[~is_energy])
    yield "Reserved few-body radii", known.interval_scores(radii)
    # Only unmodified forces are the same for all nuclei.
    has_spectrum = whole.groupby(HAMILTONIAN)["state"].transform("nunique") > 1
    related = _some_forces(whole[whole["design"] == "plain"], every)
    spectra = known.sample(whole[has_spectrum & (whole["design"] != "plain")], every)
    spectra = spectra[spectra["observable"] == "energy"]
    table = pd.concat([related[[*COLUMNS, "limit"]], spectra])
    yield "Reserved few-body differences", differences.scores(table, known.SIZES, p_shell=False)

    table = _some_forces(known.rotated_tables(), every)
    cases = known.gap_cases(table, ["default", "exponential"])
    yield "Rotated p-shell energies, in gaps", known.gap_scores(cases)
    radii = table[is_p_shell(table) & table["observable"].isin(["rp", "rn"])]
    cases = known.extrapolated_cases(radii.dropna(subset="limit"), sizes=known.P_SHELL_SIZES)
    yield "Rotated p-shell radii", known.interval_scores(cases)
    yield from _forecasts("Rotated p-shell", table[is_p_shell(table)])
    yield (
        "Rotated p-shell differences",
        differences.scores(table, known.P_SHELL_SIZES, p_shell=True),
    )


def _some_forces(table: pd.DataFrame, every: int) -> pd.DataFrame:
    return table[table.groupby("interaction").ngroup() % every == 0]


def _forecasts(name: str, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    table = table[COLUMNS]
    found = {
        "energies two steps ahead, beside the exponential": forecasts.energy_forecasts(table),
        "radii two steps ahead, beside the last value": forecasts.radius_forecasts(table),
    }
    for moment in sorted(set(MOMENTS) & set(table["observable"])):
        found[f"{moment}, beside the last value"] = forecasts.moment_forecasts(table, moment)
    for what, cases in found.items():
        yield f"{name} {what}", forecasts.forecast_scores(cases)


def real_scores(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    energies = known.extrapolated_cases(known.real_tables(folder), _METHODS)
    is_heavy = is_p_shell(energies)
    yield "Real energies, A <= 4", known.interval_scores(energies[~is_heavy])
    yield "Real energies, A = 6 to 8", known.interval_scores(energies[is_heavy])
    each = energies[energies["method"] == "default"].set_index([*HAMILTONIAN, "nmax"])
    misses = each[["value", "low95", "high95"]].sub(each["limit"], axis=0)
    yield "Each real energy of the default, less its limit", 1000 * misses

    cases = known.gap_cases(known.real_tables(folder), ["default", "exponential"])
    yield "Real energies, A = 6 to 8, in gaps", known.gap_scores(cases)
    each = cases[cases["method"] == "default"].set_index([*HAMILTONIAN, "nmax"])
    yield "Each of those, by the default", each[["bias", "width95", "within_68", "within_95"]]
    yield from _forecasts("Real", known.real_p_shell_tables(folder))

    table = known.real_tables(folder, radii=True)
    radii = known.extrapolated_cases(table, ["default", "crossover"])
    yield "Real radii, A <= 4", known.interval_scores(radii)


def real_counts(folder: Path, model: Path) -> dict[str, int]:
    """How often a default model's intervals hold on real energies."""
    cases = known.extrapolated_cases(known.real_tables(folder), model).assign(method="default")
    counts = known.interval_scores(cases).iloc[0][["cases", "answered", "within_68", "within_95"]]
    return {name: int(count) for name, count in counts.items()}


def store_real_counts(folder: Path, model: Path) -> None:
    """Add them to the model's record, from which the text output quotes them."""
    stored = read_model(model)
    counts = {"real_tables": real_counts(folder, model)}
    save_model(model, stored._replace(record=stored.record | counts))
