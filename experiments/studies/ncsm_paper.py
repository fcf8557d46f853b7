"""The extrapolation paper rerun: its survey of modes and filters, its scores, table and figures."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nucjax import pretrained
from nucjax.ensemble.trees import take
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import StoredModel, read_model, save_model
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.ncsm.method import is_impossible
from nucjax.ncsm.paper.samples import ABS, DIFF, MODES
from nucjax.ncsm.paper.training import (
    FILTERS,
    PAPER,
    PaperProtocol,
    draw_sets,
    error_figures,
    sample_pool,
    train_extrapolator,
)
from nucjax.readers.reading import Source
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures.overview import overview_figure
from nucjax.reporting.notation import with_uncertainty
from nucjax.table import SERIES

CLASSICAL = ("exponential", "infrared")
# The methods of a survey's rows, by mode.
METHODS = {mode: [f"{mode} ({letter})" for letter in FILTERS] for mode in ("abs", "diff")}


def survey(
    table: Source | Iterable[Source],
    folder: str | Path,
    members: int = 100,
    progress: Callable[[int, int], None] | None = None,
    **selection: Any,
) -> Estimates:
    """Extrapolate with `METHODS` and the classical methods.

    Args:
        folder: Keeps the models. Those that it lacks are trained, and `progress` follows each.
        selection: `nmax`, `hw` or `nucleus`, as for `extrapolate`.
    """
    extrapolate(table, [*METHODS, *CLASSICAL], **selection)  # refuses a table before any training
    names = {
        str(_model(mode, letter, members, Path(folder), progress)): f"{mode} ({letter})"
        for mode, letter in product(METHODS, FILTERS)
    }
    result = extrapolate(table, [*names, *CLASSICAL], **selection)
    result.table.replace({"method": names}, inplace=True)
    return result


def _model(
    mode: str, letter: str, members: int, folder: Path, progress: Callable[[int, int], None] | None
) -> Path:
    # Models of other sequences must not pass for these.
    digest = hashlib.sha256(pretrained.SEQUENCES.read_bytes()).hexdigest()[:8]
    path = folder / f"{mode}-{letter}-{members}-{digest}.npz"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    params, record = read_model(MODELS[mode].path)
    if letter == "a" and members <= record["members"]:
        # A smaller run would train these very members.
        record = {key: value for key, value in record.items() if key != "validation"}
        model = StoredModel(take(params, slice(members)), record | {"members": members})
    else:
        protocol = PAPER._replace(members=members)
        model = train_extrapolator(mode, protocol, filter=letter, progress=progress)
    save_model(path, model)
    return path


def held_out_errors(
    mode: str, protocol: PaperProtocol, progress: Callable[[int, int], None] | None = None
) -> pd.DataFrame:
    """Errors on forces that training never saw, in three folds of the nine shipped ones.

    Each fold holds out one force of every chiral order and of every cutoff.
    """
    table = pd.read_csv(pretrained.SEQUENCES)
    order, cutoff = (table["interaction"].str.split("-").str[part] for part in (1, 2))
    folds, figures = (pd.factorize(order)[0] + pd.factorize(cutoff)[0]) % 3, []
    for fold in range(3):
        model = train_extrapolator(mode, protocol, data=[table[folds != fold]], progress=progress)
        unseen, _ = sample_pool([table[folds == fold]], mode=MODES[mode])
        (samples,) = draw_sets(MODES[mode], unseen, protocol.samples[2:])
        figures.append(error_figures(MODES[mode], model.params, *samples))
    return pd.DataFrame(figures)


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
        known = {k: f"{x:.3f}" for k in ("bound", "limit") if not np.isnan(x := getattr(row, k))}
        rows += [(*place, *cell) for cell in (known | {row.method: estimate}).items()]
    cells = pd.DataFrame(rows, columns=["nucleus", "interaction", "nmax", "row", "cell"])
    index = ["nucleus", "interaction", "row"]
    return cells.pivot_table("cell", index, "nmax", aggfunc="first", sort=False)


def one_sample(data: pd.DataFrame, frequencies: tuple[float, ...], nmax: int) -> Figure:
    """Figure 1a: one state's sequences, and in colour the sample that ends at `nmax`."""
    figure = Figure(figsize=(5.6, 4), layout="constrained")
    axes, limit = figure.subplots(), data["limit"].iloc[0]
    energies = data.pivot(index="nmax", columns="hw", values="value")
    axes.plot(energies, "o-", ms=3, lw=0.8, color="0.75")
    sample = energies.loc[nmax - 6 : nmax, list(frequencies)]
    axes.plot(sample, "o-", label=[rf"$\hbar\Omega$ = {hw:g} MeV" for hw in frequencies])
    axes.axhline(limit, color="C3", lw=1, label="limit")
    height = sample.max(axis=None) - limit
    axes.set(ylim=(limit - 0.1 * height, limit + 1.4 * height), xticks=energies.index[::2])
    axes.set(xlabel=r"$N_\mathrm{max}$", ylabel="$E$ (MeV)")
    axes.set_title(" ".join(data[["nucleus", "interaction"]].iloc[0]))
    axes.legend(frameon=False)
    return figure


def targets() -> Figure:
    """Figure 2: the targets of the training samples, after scaling and shifting."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    pool, _ = sample_pool([pretrained.SEQUENCES])
    labels = {ABS: r"$E^\infty$ (MeV)", DIFF: r"$\Delta^\infty$ (MeV)"}
    for axes, (mode, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        axes.hist(draw_sets(mode, pool, PAPER.samples)[0][1], 100, log=mode.differences)
        axes.set(title=mode.name.upper(), xlabel=label, ylabel="Training samples")
    return figure


def histograms(result: Estimates) -> Figure:
    """Figure 3: each method's predictions at the largest Nmax, with their Gaussians."""
    assert result.data is not None
    rows = result.table[result.table["nmax"] == result.table["nmax"].max()]
    methods, nuclei = (list(rows[column].unique()) for column in ("method", "nucleus"))
    figure = Figure(figsize=(3.4 * len(nuclei), 2.8 * len(methods)), layout="constrained")
    grid = figure.subplots(len(methods), len(nuclei), sharex="col", squeeze=False)
    for row in rows.itertuples():
        axes = grid[methods.index(row.method), nuclei.index(row.nucleus)]
        energies = row.value + row.sigma * np.linspace(-4, 4, 61)
        axes.hist(result.draws[row.Index], energies, density=True, alpha=0.6, label="predictions")
        gaussian = list(map(NormalDist(row.value, row.sigma).pdf, energies))
        axes.plot(energies, gaussian, "k", lw=1, label="Gaussian")
        limit = result.data.loc[result.data["nucleus"] == row.nucleus, "limit"].iloc[0]
        axes.axvline(limit, color="C2", label="converged")
        estimate = with_uncertainty(row.value, row.sigma)
        axes.set(title=f"{row.nucleus}, {row.method}: {estimate}", xlabel="$E$ (MeV)", yticks=[])
        axes.locator_params(axis="x", nbins=4)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def survey_figure(result: Estimates, credit: str = "") -> Figure:
    """Figures 4 and 5, from `survey`. `credit` names those who computed the data."""
    filters = [f"({letter}) {meaning}" for letter, meaning in FILTERS.items()]
    panels = {mode.upper(): methods for mode, methods in METHODS.items()}
    figure = overview_figure(result, panels, filters, bands=list(CLASSICAL))
    if credit:
        figure.suptitle(credit, fontsize="small", parse_math=False)
    return figure
