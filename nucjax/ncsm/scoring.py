"""Set extrapolations beside known limits."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.estimates import Estimates, with_uncertainty
from nucjax.ncsm.method import is_impossible
from nucjax.ncsm.modes import MODES
from nucjax.ncsm.pool import sample_pool
from nucjax.ncsm.table import SERIES, read_ncsm
from nucjax.ncsm.training import PAPER, draw_sets, error_figures, train_extrapolator

SIZES = (8, 10, 12)


def reserved_tables() -> pd.DataFrame:
    """The energies of 2H, 3H and 4He with the unmodified forces of the reserved families."""
    plain = "design == 'plain' and state == 'gs' and observable == 'energy' and nucleus != '3He'"
    return pd.read_csv(pretrained.RESERVED_SET).query(plain)


def real_tables(folder: str | Path) -> pd.DataFrame:
    """Each NUCLEUS_INTERACTION.csv's energies, if it has three frequencies and is in limits.csv."""
    limits = pd.read_csv(Path(folder, "limits.csv")).query("observable == 'energy'")
    files = [Path(folder, f"{row.nucleus}_{row.interaction}.csv") for row in limits.itertuples()]
    table = read_ncsm(files).merge(limits[[*SERIES, "limit"]])
    return table[table.groupby(SERIES)["hw"].transform("nunique") >= 3]


def cases(result: Estimates) -> pd.DataFrame:
    """The estimates at `SIZES`, each with the `limit` from its data and its `error`."""
    assert result.data is not None
    limits = result.data[[*SERIES, "limit"]].drop_duplicates()
    table = result.table[result.table["nmax"].isin(SIZES)].merge(limits)
    return table.assign(error=abs(table["value"] - table["limit"]))


def scores(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Errors and bars in keV over the cases that have an answer, and counts among them."""
    groups = cases.assign(
        one=cases["error"] <= cases["sigma"],
        two=cases["error"] <= 2 * cases["sigma"],
        impossible=is_impossible(cases["value"], cases["bound"]),
        error=1000 * cases["error"],
        sigma=1000 * cases["sigma"],
    ).groupby(list(by), sort=False)
    return groups.agg(
        cases=("nmax", "size"),
        answered=("value", "count"),
        mean_error_kev=("error", "mean"),
        median_error_kev=("error", "median"),
        median_sigma_kev=("sigma", "median"),
        within_1_sigma=("one", "sum"),
        within_2_sigma=("two", "sum"),
        impossible=("impossible", "sum"),
    ).round()


def filter_shifts(cases: pd.DataFrame) -> pd.DataFrame:
    """How far a survey's filters move the estimates from filter (a), in keV and in its bars."""
    parts = cases["method"].str.extract(r"(?P<mode>.*) \((?P<filter>.)\)")
    table = cases.join(parts).dropna(subset="filter")
    table = table.merge(
        table[table["filter"] == "a"], on=[*SERIES, "nmax", "mode"], suffixes=("", "_a")
    ).query("filter != 'a'")
    shift = abs(table["value"] - table["value_a"])
    shifts = pd.DataFrame({"kev": 1000 * shift, "sigmas": shift / table["sigma_a"]})
    return shifts.groupby(table["method"]).agg(["median", "max"]).round(1)


def table1(cases: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 1: each state's bound, estimates and limit, against the largest Nmax."""
    rows = []
    for row in cases.itertuples():
        place = (row.nucleus, row.interaction, row.nmax)
        estimate = "none" if np.isnan(row.value) else with_uncertainty(row.value, row.sigma)
        known = {"bound": f"{row.bound:.3f}", "limit": f"{row.limit:.3f}"}
        rows += [(*place, *cell) for cell in (known | {row.method: estimate}).items()]
    cells = pd.DataFrame(rows, columns=["nucleus", "interaction", "nmax", "row", "cell"])
    index = ["nucleus", "interaction", "row"]
    return cells.pivot_table("cell", index, "nmax", aggfunc="first", sort=False)


def held_out_errors(
    mode: str, members: int, progress: Callable[[int, int], None] | None = None
) -> pd.DataFrame:
    """Errors on forces that training never saw, in three folds of the nine shipped ones.

    Each fold holds out one force of every chiral order and of every cutoff.
    """
    table = pd.read_csv(pretrained.SEQUENCES)
    order, cutoff = (table["interaction"].str.split("-").str[part] for part in (1, 2))
    folds, figures = (pd.factorize(order)[0] + pd.factorize(cutoff)[0]) % 3, []
    for fold in range(3):
        protocol = PAPER._replace(members=members)
        model = train_extrapolator(mode, protocol, data=[table[folds != fold]], progress=progress)
        unseen, _ = sample_pool([table[folds == fold]], per_nucleon=MODES[mode].per_nucleon)
        (samples,) = draw_sets(MODES[mode], unseen, PAPER.samples[2:])
        figures.append(error_figures(MODES[mode], model.params, *samples))
    return pd.DataFrame(figures)
