"""The default extrapolator's scores on every set that its training never saw."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from nucjax import pretrained
from nucjax.models.catalogue import MODELS, ModelName
from nucjax.models.modelfile import read_model, save_model
from nucjax.ncsm.default.windows import is_p_shell, masses_of
from nucjax.pshell import dataset
from nucjax.pshell.families import THREE_BODY
from nucjax.pshell.limits import with_limits
from nucjax.readers.reading import read_ncsm
from nucjax.table import COLUMNS, HAMILTONIAN, MOMENTS, SERIES, STATE
from studies import differences, forecasts, known, sharpness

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


def held_out_scores(every: int = 1) -> Iterator[tuple[str, pd.DataFrame]]:
    """On the family `rotated`, by the members that never saw it."""
    table = _some_forces(known.rotated_tables(), every)
    with TemporaryDirectory() as folder:
        yield from p_shell_scores("Rotated", table, known.members_without("rotated", Path(folder)))


def p_shell_scores(
    name: str, table: pd.DataFrame, model: ModelName = "default"
) -> Iterator[tuple[str, pd.DataFrame]]:
    """On tables with `limit` and `scored_up_to`."""
    cases = known.gap_cases(table, [model, "exponential"]).replace({str(model): "default"})
    yield f"{name} p-shell energies, in gaps", known.gap_scores(cases)
    radii = table[is_p_shell(table) & table["observable"].isin(["rp", "rn"])]
    cases = known.extrapolated_cases(radii.dropna(subset="limit"), model, known.P_SHELL_SIZES)
    yield f"{name} p-shell radii", known.interval_scores(cases.assign(method="default"))
    yield from _forecasts(f"{name} p-shell", table[is_p_shell(table)], model)
    yield f"{name} p-shell differences", differences.scores(table, known.P_SHELL_SIZES, True, model)


def final_scores(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """On the reserved p-shell runs, and on the real tables in `folder`, which shaped nothing."""
    table = known.below_their_limits(dataset.read_reserved())
    yield from p_shell_scores("Reserved", table)
    heavier = table.loc[(masses_of(table) > 8) & (table["observable"] == "energy"), COLUMNS]
    yield "Reserved, beyond A = 8: forecasts", forecasts.each_energy_forecast(heavier)
    yield "Reserved, beyond A = 8: one more run", sharpness.heavier(heavier)

    table = read_ncsm(sorted(folder.glob("[0-9]*.csv")))[COLUMNS]
    is_natural = table["interaction"].str.endswith("natorb")
    yield from _forecasts("Fresh", table[~is_natural])
    yield from _forecasts("Natural orbitals:", table[is_natural])
    halos = table[table["nucleus"].isin(["6He", "8He"]) & ~is_natural]
    cases = known.gap_cases(known.below_their_limits(with_limits(halos)), ["default"])
    shown = ["limit", "bias", "width95", "within_68", "within_95"]
    yield "Fresh energies, in gaps", cases.set_index([*HAMILTONIAN, "nmax"])[shown]

    published = pd.read_csv(folder / "published.csv").rename(columns={"value": "limit"})
    table = read_ncsm(folder / "importance_truncated.csv").merge(published[[*SERIES, "limit"]])
    # Some of these energies lie below their published limits, so the gap is no unit here.
    cases = known.gap_cases(table, ["default"]).eval("""
        bias = 100 * (value - limit) / abs(limit)
        error = abs(bias)
        width95 = 100 * (high95 - low95) / abs(limit)
    """)
    scores = known.gap_scores(cases, ["nucleus", "nmax"])
    yield "Importance-truncated energies, in percent of the published limits", scores
    yield "Importance-truncated forecasts", forecasts.each_energy_forecast(table.query("nmax <= 8"))


def solved_scores() -> Iterator[tuple[str, pd.DataFrame]]:
    """On our solver's results with the paper's Hamiltonian, JISP16 and Daejeon16."""
    table = known.paper_energies("6Li", "12C", "16O")
    yield "The paper's Hamiltonian: forecasts", forecasts.each_energy_forecast(table)
    yield "The paper's Hamiltonian: beyond A = 8", sharpness.heavier(table)
    table = known.heavier_energies()
    yield "JISP16 and Daejeon16: forecasts", forecasts.each_energy_forecast(table)
    yield "JISP16 and Daejeon16: beyond A = 8", sharpness.heavier(table)


def own_record() -> Iterator[tuple[str, pd.DataFrame]]:
    """What the shipped model has seen, and how its intervals held on the forces left out."""
    record = read_model(MODELS["ncsm-default"].path).record
    yield "Seen in training", counts_of(dataset.read_runs(record["training_data"]["runs"]))
    for kind, figures in record["validation"].items():
        yield f"Within 68% and 95%, {kind}", pd.DataFrame(figures["within_68_and_95"]).T


def counts_of(table: pd.DataFrame) -> pd.DataFrame:
    """The states, nuclei and forces in the parts of a p-shell set."""
    energies = table[is_p_shell(table) & (table["observable"] == "energy")]
    states = energies.groupby(["family", *STATE], as_index=False)["nmax"].max()
    mass, nmax, family = masses_of(states), states["nmax"], states["family"]
    parts = {
        "All": mass > 4,
        "A = 9 to 16, to Nmax 6 or more": (mass > 8) & (nmax >= 6),
        "A = 8 to 10, to Nmax 8 or more": (mass >= 8) & (mass <= 10) & (nmax >= 8),
        "A = 11 to 16, to Nmax 8": (mass > 10) & (nmax >= 8),
        "Hard forces, A = 6 to Nmax 14": family.str.startswith("hard") & (nmax >= 14),
        "Three-body forces, 6Li to Nmax 12": (family == THREE_BODY) & (nmax >= 12),
        "Three-body forces, A = 7 to 16": (family == THREE_BODY) & (mass > 6),
    }
    counts = {"state": "size", "nucleus": "nunique", "interaction": "nunique"}
    return pd.DataFrame({name: states[rows].agg(counts) for name, rows in parts.items()}).T


def _some_forces(table: pd.DataFrame, every: int) -> pd.DataFrame:
    return table[table.groupby("interaction").ngroup() % every == 0]


def _forecasts(
    name: str, table: pd.DataFrame, model: ModelName = "default"
) -> Iterator[tuple[str, pd.DataFrame]]:
    for what, cases in _forecast_cases(table[COLUMNS], model).items():
        yield f"{name} forecasts of {what}", forecasts.forecast_scores(cases)


def _forecast_cases(table: pd.DataFrame, model: ModelName) -> dict[str, pd.DataFrame]:
    moments = sorted(set(MOMENTS) & set(table["observable"]))
    return {
        "energies": forecasts.energy_forecasts(table, model),
        "radii": forecasts.radius_forecasts(table, model),
        **{name: forecasts.moment_forecasts(table, name, model) for name in moments},
    }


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

    table = known.real_p_shell_tables(folder)
    yield from _forecasts("Real", table)
    yield "Real radii of A = 6 and 7", sharpness.radius_widths(table)
    yield "Real energies beyond A = 8", sharpness.heavier(table)

    table = known.real_tables(folder, radii=True)
    radii = known.extrapolated_cases(table, ["default", "crossover"])
    yield "Real radii, A <= 4", known.interval_scores(radii)


def real_tests(folder: Path, model: Path) -> dict[str, dict[str, Any]]:
    """How often a default model's intervals hold on real tables, as its record keeps it."""
    energies = known.extrapolated_cases(known.real_tables(folder), model, range(6, 13, 2))
    limits = {
        "few-body energies": energies[~is_p_shell(energies)],
        "p-shell energies": energies[is_p_shell(energies)],
        "few-body radii": known.extrapolated_cases(known.real_tables(folder, radii=True), model),
    }
    later = _forecast_cases(known.real_p_shell_tables(folder)[COLUMNS], model)
    return {
        "limit": {name: _counts(cases, "limit") for name, cases in limits.items()},
        "forecast": {name: _counts(cases, "computed") for name, cases in later.items()},
    }


def store_real_tests(folder: Path, model: Path) -> None:
    """Add them to the model's record, from which the text output quotes them."""
    stored, tests = read_model(model), {"real_tests": real_tests(folder, model)}
    save_model(model, stored._replace(record=stored.record | tests))


def _counts(cases: pd.DataFrame, truth: str) -> dict[str, Any]:
    cases = cases.dropna(subset="value")
    spans = {"masses": masses_of(cases), "nmax": cases["nmax"]}
    return {
        "observables": sorted(cases["observable"].unique()),
        **{name: [int(min(x)), int(max(x))] for name, x in spans.items()},
        "cases": len(cases),
        **known.within(cases, truth).sum().to_dict(),
    }
