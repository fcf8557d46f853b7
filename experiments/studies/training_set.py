"""The shapes of convergence in the training sets, beside those of real nuclei."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_SYSTEM = ["nucleus", "interaction", "state"]
_REFERENCE_NMAX, _SHOWN_NMAX = 12, [6, 8, 10, 12, 14, 16]
# Smaller steps show the tables' rounding, and need no extrapolation.
_LEAST_STEP_MEV = 0.001


def convergence_shapes(
    wide: pd.DataFrame, p_shell: pd.DataFrame, paper: pd.DataFrame, real: pd.DataFrame
) -> Figure:
    """Compare tidy tables with limits, each system at its best frequency of Nmax 12."""
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    by_nmax, by_ratio = figure.subplots(1, 2)
    weak = (wide["design"] == "tuned") | (wide["state"] != "gs")
    groups = {
        "The paper's grid": (paper, "0.35"),
        "Wide set: plain and scaled": (wide[~weak], "tab:blue"),
        "Wide set: near a threshold, or excited": (wide[weak], "tab:orange"),
        "P-shell set: 6He and 6Li": (p_shell, "tab:green"),
    }
    for label, (table, colour) in groups.items():
        ratios = step_ratios(table)
        low, middle, high = (
            ratios.reindex(columns=_SHOWN_NMAX).quantile([0.25, 0.5, 0.75]).to_numpy()
        )
        by_nmax.fill_between(_SHOWN_NMAX, low, high, color=colour, alpha=0.18, lw=0)
        by_nmax.plot(_SHOWN_NMAX, middle, color=colour)
        steps_left, _ = _steps_left(table)
        by_ratio.plot(
            ratios[_REFERENCE_NMAX], steps_left, ".", c=colour, ms=3, alpha=0.5, label=label
        )

    ratios, (steps_left, error) = step_ratios(real), _steps_left(real)
    for system, marker in zip(ratios.index, "osD^v", strict=False):
        style = {"color": "darkred", "marker": marker, "markerfacecolor": "white"}
        by_nmax.plot(ratios.loc[system].reindex(_SHOWN_NMAX), **style)
        point = ratios.loc[system, _REFERENCE_NMAX], steps_left[system], error[system]
        by_ratio.errorbar(*point, ls="", label=", ".join(system[:2]), **style)

    ratio = np.linspace(0.02, 0.95)
    by_ratio.plot(ratio, ratio / (1 - ratio), "k--", lw=1, label="Exactly exponential")
    by_nmax.set(xlabel="Nmax", ylabel="Step to Nmax / step before", ylim=(0, 1))
    by_nmax.set_title("Median and quartiles", fontsize=10)
    by_ratio.set(
        xlabel="Step to Nmax 12 / step before", xlim=(0, 1.2), yscale="log", ylim=(0.05, 20)
    )
    by_ratio.set_ylabel("Energy still missing / step to Nmax 12")
    by_ratio.set_title("One point for each system", fontsize=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9, markerscale=1.6)
    return figure


def step_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """Each system's ratios of successive differences, with one column for each Nmax."""
    steps = _steps(table)
    return steps / steps.shift(axis=1)


def _steps_left(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The distance to the limit at Nmax 12, and its error, in units of the last step."""
    at_reference = _best_sequences(table).query(f"nmax == {_REFERENCE_NMAX}").set_index(_SYSTEM)
    step = _steps(table)[_REFERENCE_NMAX]
    missing = at_reference["value"] - at_reference["limit"]
    return missing / step, at_reference["limit_error"] / step


def _steps(table: pd.DataFrame) -> pd.DataFrame:
    energies = _best_sequences(table).pivot(index=_SYSTEM, columns="nmax", values="value")
    steps = -energies.diff(axis=1)
    return steps.where(steps > _LEAST_STEP_MEV)


def _best_sequences(table: pd.DataFrame) -> pd.DataFrame:
    energies = table[table["observable"] == "energy"]
    at_reference = energies[energies["nmax"] == _REFERENCE_NMAX].sort_values("value")
    return energies.merge(at_reference.drop_duplicates(_SYSTEM)[[*_SYSTEM, "hw"]])
