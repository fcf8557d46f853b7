import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_results import FREQUENCIES, backtest, computed, result_of, series
from matplotlib.figure import Figure
from matplotlib.legend import Legend

import nucjax as nj
from nucjax.reporting.figures.plot import KINDS
from nucjax.reporting.measured import with_experiment


def levels_in(axes):
    """Each line of a level scheme, as its column and height."""
    lines = [x for each in axes.collections for x in getattr(each, "get_segments", list)()]
    return {(round(line[:, 0].mean()), round(line[0, 1], 6)) for line in lines}


def legend_of(axes):
    return [text.get_text().strip() for text in axes.figure.findobj(Legend)[0].get_texts()]


def test_against_hw_there_is_a_curve_for_each_nmax_and_the_last_band():
    (axes,) = nj.plot(with_experiment(result_of(series(-32.0))), "hw").axes
    *curves, centre, measured = axes.lines
    for curve, nmax in zip(curves, (4, 6, 8), strict=True):
        np.testing.assert_allclose(curve.get_ydata(), computed(-32, nmax, np.array(FREQUENCIES)))
    bands = [(x.get_y(), x.get_y() + x.get_height()) for x in axes.patches]
    np.testing.assert_allclose(bands, [(-32.05, -31.97), (-32.12, -31.94)])
    assert centre.get_ydata()[0] == -32 and measured.get_ydata()[0] == -31.993987
    assert legend_of(axes)[3:] == ["extrapolated", "68%", "95%", "measured"]


def test_excitation_energies_make_a_level_scheme_with_both_parities():
    natural = series(2.0, observable="excitation", state="3+1")
    other = series(2.01, observable="excitation", state="2-1", sizes=(5, 7, 9))
    (axes,) = nj.plot(result_of(natural, other)).axes
    assert [x.get_text() for x in axes.get_xticklabels()] == ["4/5", "6/7", "8/9", r"$\infty$"]
    expected = {(i, 0) for i in range(4)} | {(3, 2.0), (3, 2.01)}
    for limit, sizes in ((2.0, (4, 6, 8)), (2.01, (5, 7, 9))):
        expected |= {(i, round(computed(limit, n, 20, ""), 6)) for i, n in enumerate(sizes)}
    assert levels_in(axes) == expected and "20 MeV" in axes.get_xlabel()
    heights = {text.get_text(): text.get_position()[1] for text in axes.texts}
    assert list(heights) == ["gs", "$3^+_{1}$", "$2^-_{1}$"]
    assert min(np.diff(list(heights.values()))) > 0.05


def test_total_energies_make_a_level_scheme_for_each_nucleus():
    parts = series(-32.0), series(-30.0, state="3+1"), series(-28.0, "4He"), series(2, "4He", "rp")
    lithium, helium = nj.plot(with_experiment(result_of(*parts)), "levels").axes
    assert {(3, -32), (3, -30), (4, -31.993987)} <= levels_in(lithium)
    assert helium.get_title() == "$^{4}$He soft"
    with pytest.raises(nj.InputError, match="needs the observable excitation or energy"):
        nj.plot(result_of(parts[-1]), "levels")


def test_nuclei_stand_side_by_side_in_the_order_of_their_mass():
    parts = series(2.4, "10Be", "rch"), series(1.7, "4He", "rch"), series(-28.0, "4He")
    radii, energies = nj.plot(with_experiment(result_of(*parts)), "nuclei").axes
    assert [x.get_text() for x in radii.get_xticklabels()] == ["$^{4}$He", "$^{10}$Be"]
    np.testing.assert_allclose(radii.lines[0].get_xydata(), [(0, 1.7), (1, 2.4)])
    np.testing.assert_allclose(radii.collections[0].get_segments()[0][:, 1], [1.58, 1.76])
    assert (0, 1.6755) in levels_in(radii) and energies.get_ylabel() == "$E$ (MeV)"


def test_a_forecast_is_drawn_as_points_from_the_largest_nmax():
    axes, residuals = nj.plot(backtest()).axes
    np.testing.assert_allclose(residuals.lines[-1].get_xydata(), [(16, -0.06), (20, -0.1)])
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), [(16, -31.16), (20, -31.2)])
    assert legend_of(axes)[-1] == "10 from 8" and axes.get_ylim()[0] < -31.32
    with pytest.raises(nj.InputError, match="Choose hw"):
        nj.plot(backtest(), "levels")


@pytest.mark.parametrize("kind", [None, "nmax", "hw", "levels", "nuclei"])
def test_a_figure_goes_into_the_users_axes_and_nowhere_else(kind):
    figure = Figure()
    used, other = figure.subfigures(1, 2)[0].subplots(2)
    assert nj.plot(result_of(series(-32.0)), kind, ax=used) is figure
    assert used.get_ylabel() == "$E$ (MeV)" and not other.has_data() and len(figure.axes) == 2


@pytest.mark.parametrize("kind", [None, "chart"])
def test_charge_radii_go_into_the_users_axes(kind):
    axes = Figure().subplots()
    assert nj.plot(nj.charge_radius("Ca40-44", "formula"), kind, ax=axes) is axes.figure
    assert axes.has_data() and "Neutron" in axes.get_xlabel()


def test_axes_that_do_not_fit_are_refused_with_the_number_needed():
    result, axes = result_of(series(-32.0), series(-28.0, "4He")), Figure().subplots(2)
    with pytest.raises(nj.InputError, match="2 panels, one for each state and observable"):
        nj.plot(result, ax=axes[0])
    with pytest.raises(nj.InputError, match="whole figure"):
        nj.plot(result, "overview", ax=axes)
    with pytest.raises(nj.InputError, match="takes Matplotlib Axes"):
        nj.plot(result, ax=Figure())
    nj.plot(result, ax=axes)
    assert [x.get_title() for x in axes] == ["$^{6}$Li soft", "$^{4}$He soft"]


@pytest.mark.parametrize("kind", ["overview", "nmax", "hw"])
@pytest.mark.parametrize(("observable", "value"), [("rp", 2.3), ("q", -4.0), ("skin", -0.01)])
def test_values_without_a_bound_stay_in_the_frame(kind, observable, value):
    result = result_of(series(value, observable=observable))
    low, high = nj.plot(result, kind).axes[0].get_ylim()
    assert result.data["value"].between(low, high).all()


def test_an_overview_without_an_estimate_shows_the_computed_energies():
    table = pd.DataFrame({"nmax": [2, 4, 6, 8], "hw": 20, "value": [-20, -30, -35, -37.0]})
    result = nj.extrapolate(table, "exponential")
    empty = result.table.assign(**dict.fromkeys(["value", "sigma"], np.nan))
    low, high = nj.plot(replace(result, table=empty), "overview").axes[0].get_ylim()
    assert low < -37 and high > -30


def test_a_grid_of_fixed_cutoff_gets_no_lines_between_chance_neighbours():
    rows, _ = series(-32.0)
    points = [(n, cutoff / (n + 4)) for n in (4, 6, 8) for cutoff in (160, 200, 240, 280)]
    data = pd.DataFrame(points, columns=["nmax", "hw"]).assign(**rows.iloc[0, :4])
    data["value"] = computed(-32, data["nmax"], data["hw"])
    assert data["hw"].duplicated().any()
    axes = nj.plot(result_of((rows, data))).axes[0]
    assert not axes.lines and len(axes.collections[0].get_offsets()) == len(points)


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"orders"}))
def test_differences_odd_labels_and_missing_estimates_are_drawn(kind):
    labels = {"reference": "4He+2H", "interaction": r"$\oops$ _50%", "probability_bound": 0.9}
    rows, data = series(-1.0, state="$x", **labels)
    rows[["value", "sigma", "low68", "high68", "low95", "high95"]] = np.nan
    figure = nj.plot(with_experiment(result_of(series(-1.5, **labels), (rows, data))), kind)
    assert figure.axes[0].get_ylabel() == r"$\Delta E$ from $^{4}$He+$^{2}$H (MeV)"
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    assert nj.plot(result_of((rows, data)), kind).axes


ORDERS = ("lo", "nlo", "n2lo", "n3lo")


def lithium(count, observable="excitation"):
    """Two levels of 7Li for each of so many forces, with truncation errors."""
    forces = [f"own-{x}-{cutoff}-srg0.08" for cutoff in (450, 500, 550) for x in ORDERS]
    parts = [
        series(value + place / 10, "7Li", observable, interaction=force, state=level, level=level)
        for place, force in enumerate(forces[:count])
        for level, value in (("1/2-1", 0.4), ("7/2-1", 5.0))
    ]
    result = result_of(*parts)
    table = result.table.assign(order=result.table["interaction"].str.split("-").str[1].str.upper())
    for name, distance in {"low68": -0.5, "high68": 0.5, "low95": -1, "high95": 1}.items():
        table[f"total_{name}"] = table["value"] + distance
    if observable == "excitation":
        table["reference_level"] = "3/2-1"
    return with_experiment(replace(result, table=table))


def test_a_level_scheme_has_forces_side_by_side_experiment_and_thresholds():
    (axes,) = nj.plot(lithium(4)).axes
    ticks = [x.get_text() for x in axes.get_xticklabels()]
    assert ticks == ["4", "6", "8", r"$\infty$"] * 4 + ["expt."]
    above = [x.get_text() for x in axes.child_axes[0].get_xticklabels()]
    assert above == ["LO", "NLO", "N2LO", "N3LO"] and "own-450-srg0.08" in axes.get_title()
    last = round(axes.get_xticks()[-1])
    assert {y for x, y in levels_in(axes) if x == last} == {0, 0.477612, 4.63}
    (threshold,) = [x.get_ydata()[0] for x in axes.lines if x.get_linestyle() == "--"]
    assert threshold == pytest.approx(39.245 - 28.296 - 8.482, abs=0.002)
    assert "$^{4}$He+$^{3}$H" in [text.get_text() for text in axes.texts]
    assert nj.plot(lithium(4), ax=Figure().subplots(4)).axes[1].get_title().count("own-nlo")


def test_the_orders_stand_in_a_row_with_their_total_intervals():
    lower, _ = nj.plot(lithium(4), "orders").axes
    assert [x.get_text() for x in lower.get_xticklabels()] == ["LO", "NLO", "N$^2$LO", "N$^3$LO"]
    np.testing.assert_allclose(lower.collections[0].get_segments()[3], [(3, -0.3), (3, 1.7)])
    with pytest.raises(nj.InputError, match="Extrapolate with truncation"):
        nj.plot(result_of(series(-32.0)), "orders")


def test_bars_that_would_vanish_are_shown_again_as_residuals():
    result = with_experiment(result_of(series(-32.0), series(-28.3, "4He"), series(-92.2, "12C")))
    _, below = nj.plot(result, "nuclei").axes
    assert below.get_ylabel() == "minus measured"
    np.testing.assert_allclose(below.lines[1].get_ydata(), [-0.004, -0.006, -0.038], atol=1e-3)


def test_a_frequency_has_one_colour_in_all_panels():
    rows, data = series(2.3, observable="rp")
    figure = nj.plot(result_of(series(-32.0), (rows, data.query("hw >= 20"))), "nmax")
    first, second = (
        {x.get_label(): tuple(x.get_color()) for x in axes.lines if "MeV" in x.get_label()}
        for axes in figure.axes
    )
    assert len(second) == 3 and second.items() <= first.items() and len(set(first.values())) == 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "count"),
    [*((x, 1) for x in KINDS), *((x, 12) for x in ("levels", "nuclei", "orders"))],
)
def test_legends_are_whole_and_clear_of_the_data(kind, count):
    figure = nj.plot(lithium(count), kind)
    figure.draw_without_rendering()
    (legend,) = figure.findobj(Legend)
    box = legend.get_window_extent()
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not any(box.overlaps(axes.bbox) for axes in figure.axes)
