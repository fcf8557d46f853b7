"""Level schemes: each force's levels at each Nmax and in the limit, and then the measured ones."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.optimize import isotonic_regression

from nucjax.errors import InputError
from nucjax.nuclide import parse_nuclide
from nucjax.reporting import latex
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures import panels
from nucjax.reporting.figures.panels import SHADES, Part, Target, known, plain
from nucjax.reporting.measured import measured_energy, measured_thresholds
from nucjax.reporting.notation import at_largest_nmax
from nucjax.table import HAMILTONIAN

_HALF_WIDTH, _BETWEEN_FORCES = 0.32, 0.6
# Several forces share so many columns, and show only their largest Nmax.
_MOST_COLUMNS, _MOST_THRESHOLDS = 22, 3
# In inches: a column, a label's height, and the room for the axis and the labels beside it.
_COLUMN, _LINE, _MARGINS = 0.36, 0.19, 2.0
_COLOURS = [*colormaps["tab10"](range(10)), *colormaps["tab20b"](range(0, 20, 2))]
_THRESHOLD: dict[str, Any] = {"color": "0.4", "ls": "--", "lw": 0.8, "zorder": 0}
_TOTAL: dict[str, Any] = {"lw": 0.8, "marker": "_", "ms": 4}


class _Force(NamedTuple):
    """Its levels by `name` and `column`. `zero` is the one that excitation energies start from."""

    computed: pd.DataFrame
    final: pd.DataFrame
    ticks: dict[float, str]
    zero: str | None


def levels_figure(result: Estimates, ax: Target = None) -> Figure:
    """A panel for each nucleus, of excitation energies or else of energies.

    Its forces stand side by side, unless `ax` has an axes for each.
    """
    present = set(result.table["observable"])
    observable = next((name for name in ("excitation", "energy") if name in present), None)
    if observable is None:
        raise InputError("A level scheme needs the observable excitation or energy. Ask for one.")
    parts = panels.parts_of(result, [*HAMILTONIAN, "observable"])
    parts = [part for part in parts if part.rows["observable"].iloc[0] == observable]
    is_apart = ax is not None and np.size(np.array(ax, object)) == len(parts)
    schemes: dict[Any, list[Part]] = {}
    for place, part in enumerate(parts):
        schemes.setdefault(place if is_apart else part.rows["nucleus"].iloc[0], []).append(part)
    forces = list(map(_side_by_side, schemes.values()))
    width = max(5, _MARGINS + _COLUMN * (max(max(x[-1].ticks) for x in forces) + 2))
    names = max(len({name for x in each for name in x.final["name"]}) for each in forces)
    height = max(4.2, 1.4 + _LINE * (names + _MOST_THRESHOLDS + 1))
    every = panels.axes_for(len(forces), ax, "nucleus", (width, height), max(int(15 / width), 1))
    keys = [_draw_scheme(*each) for each in zip(every, schemes.values(), forces, strict=False)]
    if ax is None:
        panels.add_legends(every, keys, is_below=True)
    return panels.figure_of(every[0])


def _side_by_side(parts: list[Part]) -> list[_Force]:
    forces: list[_Force] = []
    for part in parts:
        start = max(forces[-1].ticks) + 1 + _BETWEEN_FORCES if forces else 0
        names = {row.state: panels.level_of(row) for row in part.rows.itertuples()}
        computed, final = _at_one_frequency(part), at_largest_nmax(part.rows)
        methods = list(final["method"].unique())
        # A state of the other parity stands beside those of one Nmax less.
        pairs = computed["nmax"] // 2
        shown = np.unique(pairs)[-max(_MOST_COLUMNS // len(parts) - len(methods), 1) :]
        computed = computed[pairs.isin(shown)]
        computed = computed.assign(column=start + (computed["nmax"] // 2).rank(method="dense") - 1)
        ticks = {x: "/".join(map(str, np.unique(n))) for x, n in computed.groupby("column")["nmax"]}
        columns = {method: start + len(ticks) + place for place, method in enumerate(methods)}
        for method, column in columns.items():
            ticks[column] = r"$\infty$" if len(methods) == 1 else panels.method_name(method)
        is_excitation = final["observable"].iloc[0] == "excitation"
        forces.append(
            _Force(
                computed.assign(name=computed["state"].map(names)).dropna(subset="name"),
                final.assign(name=final["state"].map(names), column=final["method"].map(columns)),
                ticks,
                next(iter(known(final, "reference_level")), "gs") if is_excitation else None,
            )
        )
    return forces


def _draw_scheme(axes: Axes, parts: list[Part], forces: list[_Force]) -> list[Any]:
    """Returns what a legend should name."""
    zero, final = forces[-1].zero, pd.concat(x.final for x in forces)
    names = dict.fromkeys(x for each in forces[::-1] for x in (each.zero, *each.final["name"]) if x)
    others = enumerate(name for name in names if name != zero)
    colours = {name: _COLOURS[i % len(_COLOURS)] for i, name in others} | {zero or "": "black"}
    ends: dict[str, float] = {}
    for force in forces:
        ends |= _draw_force(axes, force, colours)
    ticks = {column: text for force in forces for column, text in force.ticks.items()}
    # An excitation energy from another level than the last force's is another quantity.
    alike = pd.concat(x.final for x in forces if x.zero == zero)
    if len(known(alike, "measured")):
        ticks[column := max(ticks) + 1 + _BETWEEN_FORCES * (len(forces) > 1)] = "expt."
        ends |= _draw_measured(axes, alike, column, zero, ends, colours)
    values = [x.computed["value"] for x in forces]
    core = np.concatenate([*values, final["low68"], final["high68"], list(ends.values())])
    thresholds = _thresholds(alike, core[np.isfinite(core)])
    axes.set_ylim(_frame(np.r_[core, list(thresholds.values())], final))
    labels = [(latex.state(name, plain), height, colours[name]) for name, height in ends.items()]
    for name, height in thresholds.items():
        axes.axhline(height, **_THRESHOLD)
        labels.append((latex.nuclei(name, plain), height, _THRESHOLD["color"]))
    _name_lines(axes, labels)
    _label_columns(axes, parts, forces, ticks)
    axes.set_ylabel(panels.quantity_of(final))
    axes.ticklabel_format(axis="y", useOffset=False)
    key: list[Any] = [
        Patch(color="black", alpha=alpha, lw=0, label=plain(f"{level}%"))
        for level, alpha in reversed(SHADES.items())
    ]
    if len(known(final, "total_low68")):
        style: dict[str, Any] = _TOTAL | {"marker": "|", "ms": 9, "ls": "", "color": "black"}
        key.append(Line2D([], [], label=plain("68% with truncation"), **style))
    return key + [Line2D([], [], label="threshold", **_THRESHOLD)] * bool(thresholds)


def _draw_force(axes: Axes, force: _Force, colours: dict[str, Any]) -> dict[str, float]:
    """Returns the height at which each level ends."""
    ends, final = {}, force.final.dropna(subset="value")
    if force.zero:
        ends[force.zero], columns = 0.0, np.array(list(force.ticks))
        axes.hlines([0] * len(columns), *_edges(columns), color=colours[force.zero], lw=1.5)
    for name in force.final["name"].unique():
        own = force.computed[force.computed["name"] == name].sort_values("nmax")
        bands = final[final["name"] == name]
        axes.hlines(own["value"], *_edges(own["column"].to_numpy()), color=colours[name], lw=1.5)
        columns, values = (np.r_[own[x], bands[x][:1]] for x in ("column", "value"))
        _link(axes, columns, values, colours[name])
        if heights := [*own["value"], *bands["value"]]:
            ends[name] = heights[-1]
    for _, bands in final.groupby("column"):
        _draw_bands(axes, bands, colours)
    return ends


def _draw_measured(
    axes: Axes,
    rows: pd.DataFrame,
    column: float,
    zero: str | None,
    ends: dict[str, float],
    colours: dict[str, Any],
) -> dict[str, float]:
    """Each is joined to its estimate in the column before. Returns their heights."""
    last = rows["column"].max()
    before = rows[rows["column"] == last].dropna(subset="value")["name"].tolist()
    measured = rows.dropna(subset="measured").groupby("name")[["measured", "measured_error"]].last()
    for name, (value, error) in measured.iterrows():
        axes.fill_between(_edges(column), value - error, value + error, color="0.85", lw=0)
        if name in before:
            _link(axes, np.array([last, column]), np.array([ends[name], value]), colours[name])
    heights = measured["measured"].to_dict() | ({zero: 0.0} if zero else {})
    axes.hlines(list(heights.values()), *_edges(column), [colours[x] for x in heights], lw=1.5)
    return heights


def _thresholds(rows: pd.DataFrame, levels: np.ndarray) -> dict[str, float]:
    """That which was subtracted, or else the lowest measured ones, if they lie near the levels."""
    first = rows.iloc[0]
    if len(references := known(rows, "reference")):
        return {references[0]: 0.0} if len(known(rows, "probability_bound")) else {}
    if not (len(known(rows, "measured")) and len(levels)):
        return {}
    nuclide, origin = parse_nuclide(first["nucleus"]), 0.0
    if first["observable"] == "excitation":
        origin = measured_energy(nuclide, next(iter(known(rows, "reference_level")), "gs"))
    heights = {name: energy - origin for name, energy in measured_thresholds(nuclide).items()}
    # The lowest one may stretch the frame, as it tells which levels are bound.
    reach = [np.ptp(levels) + 1, *[0] * (_MOST_THRESHOLDS - 1)]
    pairs = zip(heights.items(), reach, strict=False)
    return {name: height for (name, height), extra in pairs if height < levels.max() + extra}


def _frame(core: np.ndarray, final: pd.DataFrame) -> tuple[float, float]:
    """The long tail of one estimate must not flatten the rest."""
    if not np.isfinite(core).any():
        return 0, 1
    low, high = panels.padded(core)
    tails = final.filter(["low95", "high95", "total_low68", "total_high68"]).to_numpy(float)
    room = (high - low) / 8
    return panels.padded(np.r_[core, np.clip(tails.ravel(), low - room, high + room)])


def _label_columns(
    axes: Axes, parts: list[Part], forces: list[_Force], ticks: dict[float, str]
) -> None:
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(-0.6, max(ticks) + 0.6)
    if any(force.final["method"].nunique() > 1 for force in forces):
        for tick in axes.get_xticklabels():
            tick.set_rotation(90 * (not tick.get_text()[0].isdigit()))
    nucleus = parts[0].rows["nucleus"].iloc[0]
    shared, names = panels.force_names([part.rows["interaction"].iloc[0] for part in parts])
    axes.set_title(panels.name_of(nucleus, shared))
    spans = [_frequencies(force.computed["hw"]) for force in forces]
    at = rf", at $\hbar\Omega$ = {spans[0]}" if len(set(spans)) == 1 and spans[0] else ""
    axes.set_xlabel(latex.NMAX + (at or r", at the $\hbar\Omega$ above" * any(spans)))
    if len(forces) > 1:
        width = min(len(force.ticks) + _BETWEEN_FORCES for force in forces) * _COLUMN
        names = [panels.wrapped(name, int(width / 0.075)) for name in names]
        names = names if at else [f"{x}\n{y}" for x, y in zip(names, spans, strict=True)]
        above = axes.secondary_xaxis("top")
        above.set_xticks([np.mean(list(x.ticks)) for x in forces], list(map(plain, names)))
        above.tick_params(length=0, labelsize=8.5)
        for force in forces[: None if max(ticks) > max(forces[-1].ticks) else -1]:
            axes.axvline(max(force.ticks) + (1 + _BETWEEN_FORCES) / 2, color="0.85", lw=0.6)


def _at_one_frequency(part: Part) -> pd.DataFrame:
    """The levels at the best frequency, or at the nearest one that a state has at an Nmax."""
    data = part.data.reset_index(drop=True)
    if data.empty:
        return data
    last = data[data["nmax"] >= data["nmax"].max() - 1]
    if part.rows["bound"].notna().any():
        best = last["hw"][last["value"].idxmin()]
    else:
        best = last["hw"][abs(last["hw"] - np.median(part.frequencies or last["hw"])).idxmin()]
    distance = abs(np.log(data["hw"] / best))
    return data.loc[distance.groupby([data["state"], data["nmax"]]).idxmin()]


def _frequencies(hw: pd.Series) -> str:
    if hw.empty:
        return ""
    return f"{hw.min():.3g}" + f" to {hw.max():.3g}" * (hw.nunique() > 1) + " MeV"


def _edges(columns: Any) -> tuple[Any, Any]:
    return columns - _HALF_WIDTH, columns + _HALF_WIDTH


def _link(axes: Axes, columns: np.ndarray, values: np.ndarray, colour: Any) -> None:
    left, right = _edges(columns)
    links = np.array([right[:-1], left[1:]]), np.array([values[:-1], values[1:]])
    axes.plot(*links, color=colour, ls=":", lw=0.8)


def _draw_bands(axes: Axes, bands: pd.DataFrame, colours: dict[str, Any]) -> None:
    """Bands that overlap share the column's width, and so do the bars of the total intervals."""
    for row, left, right in _in_lanes(bands, "low95", "high95"):
        colour = colours[row["name"]]
        for level, alpha in SHADES.items():
            ends = row[f"low{level}"], row[f"high{level}"]
            axes.fill_between([left, right], *ends, color=colour, alpha=alpha, lw=0)
        axes.hlines(row["value"], *_edges(row["column"]), color=colour, lw=1.5)
    if len(known(bands, "total_low68")):
        for row, left, right in _in_lanes(bands, "total_low68", "total_high68"):
            ends = row["total_low68"], row["total_high68"]
            axes.plot([(left + right) / 2] * 2, ends, color=colours[row["name"]], **_TOTAL)


def _in_lanes(bands: pd.DataFrame, low: str, high: str) -> list[tuple[pd.Series, float, float]]:
    bands, lanes = bands.dropna(subset=low).sort_values(low), []
    is_apart = bands[low] > bands[high].cummax().shift()
    for _, crowd in bands.groupby(is_apart.cumsum()):
        edges = np.linspace(*_edges(crowd["column"].iloc[0]), len(crowd) + 1)
        lanes += [(row, edges[i], edges[i + 1]) for i, (_, row) in enumerate(crowd.iterrows())]
    return lanes


def _name_lines(axes: Axes, labels: list[tuple[str, float, Any]]) -> None:
    """Right of the frame, each as near to its line as its neighbours allow."""
    if not labels:
        return
    (low, high), labels = axes.get_ylim(), sorted(labels, key=lambda label: label[1])
    usual = _LINE / (axes.bbox.height / axes.figure.dpi)
    gap = min(usual, 1 / len(labels))
    steps = gap * np.arange(len(labels))
    wanted = (np.array([height for _, height, _ in labels]) - low) / (high - low) - steps
    heights = np.clip(isotonic_regression(wanted).x, gap / 2, 1 - gap / 2 - steps[-1]) + steps
    for (text, _, colour), height in zip(labels, heights, strict=True):
        style = {"color": colour, "size": 9 * gap / usual, "va": "center"}
        axes.text(1.01, height, text, style, transform=axes.transAxes)
