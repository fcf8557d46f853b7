import pickle
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import nucjax as nj
from nucjax.radii import data
from nucjax.radii.features import FUNCTIONALS, formula_radius


def test_spellings_and_company_do_not_change_a_radius():
    table = nj.charge_radius(["52Ca", "Ca-52", "ca52", (20, 32)]).table
    assert len(table.drop_duplicates()) == 1
    chain = nj.charge_radius("ca").table.set_index("nucleus")
    assert chain["N"].is_monotonic_increasing and {"36Ca", "60Ca"} <= set(chain.index)
    columns = ["value", "sigma", "low95"]
    assert chain.loc["52Ca", columns].tolist() == pytest.approx(table.loc[0, columns].tolist())


def test_a_row_tells_its_measurement_and_its_deformation():
    result = nj.charge_radius(["208Pb", "137Sn"])
    lead, tin = result.table.iloc
    assert lead.measured == data.compiled().loc[(82, 126), "radius"] and lead.in_training
    assert np.isnan(tin.measured) and not tin.in_training
    assert (lead.deformation_source, tin.deformation_source) == ("FRDM2012", "FRDM1995")
    assert [text[-6:] for text in result.warnings] == ["137Sn."]


def test_the_reference_has_no_shift_from_itself():
    row = nj.charge_radius("48Ca", reference="Ca-48").table.iloc[0]
    assert (row.value, row.sigma, row.reference) == (0, 0, "48Ca")


def test_derived_quantities_are_their_definitions_draw_by_draw():
    radii = nj.charge_radius([(82, n) for n in range(124, 129)], "pstar").draws
    kink, staggering = nj.kink("208Pb", "pstar"), nj.odd_even_staggering("207Pb", "pstar")
    shift = nj.charge_radius("210Pb", "pstar", reference="208Pb")
    np.testing.assert_allclose(kink.draws[0], radii[4] - 2 * radii[2] + radii[0], atol=1e-6)
    np.testing.assert_allclose(staggering.draws[0], radii[1] - (radii[0] + radii[2]) / 2, atol=1e-6)
    np.testing.assert_allclose(shift.draws[0], radii[4] ** 2 - radii[2] ** 2, atol=1e-5)


def test_the_default_has_leads_kink_and_staggering():
    kink = nj.kink("208Pb").table.iloc[0]
    assert 0 < kink.low95 < kink.measured < kink.high95
    chain = nj.odd_even_staggering("Pb").table.set_index("A")["value"]
    assert chain[199] < 0 < chain[200]


def test_mirror_differences_are_antisymmetric():
    values = nj.mirror_difference(["54Ni", "54Fe"], "formula").table["value"]
    expected = np.subtract(*formula_radius(np.array([(28, 26), (26, 28)])))
    assert values.tolist() == pytest.approx([expected, -expected])
    assert values.sum() == pytest.approx(0)


@pytest.mark.parametrize("model", ["default", "pstar"])
def test_the_far_corners_of_the_deformation_table_have_answers(model):
    corners = data.deformations().query("Z in (20, 136)").groupby("Z").nth([0, -1])
    table = nj.charge_radius(list(corners.index), model).table
    assert table["Z"].tolist() == [20, 20, 136]
    assert (table["low95"] < table["high95"]).all()


def test_a_nucleus_beyond_all_tests_is_flagged():
    assert "take it as a guess: 160Sn" in nj.charge_radius("160Sn").warnings[-1]


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("Xx", "default", "'Xx' is not an element"),
        ("52Xx", "default", "'52Xx' is not a nucleus"),
        ("7He", "default", "7He is outside"),
        ("Be13-14", "default", "Be13-14 is outside"),
        ("53K", "pstar", "53K is outside .* Z = 20"),
        ("53Ca", "sly4", "sly4 lacks 53Ca: .* only even"),
        ("200Ca", "default", "200Ca .* Choose from"),
        ("52Ca", "diff", "Choose default, pstar"),
        ([], "default", "No nucleus"),
    ],
)
def test_what_is_out_of_range_is_refused_by_name(name, model, message):
    with pytest.raises(nj.InputError, match=message):
        nj.charge_radius(name, model)


def test_a_chain_is_drawn_with_its_band_measurements_and_magic_numbers():
    result = nj.charge_radius("Ca", "formula")
    (axes,) = nj.plot(result).axes
    assert {"68%", "95%", "measured"} <= {text.get_text() for text in axes.get_legend().get_texts()}
    np.testing.assert_allclose(axes.lines[0].get_ydata(), result.table["value"])
    assert [28, 28] in [list(line.get_xdata()) for line in axes.lines]


@pytest.mark.parametrize(
    ("function", "name", "message"),
    [
        (nj.mirror_difference, "238U", "238U needs Z = 146, N = 92"),
        (nj.mirror_difference, "U", "of U needs"),
        (nj.mirror_difference, "132Sn", "132Sn needs 132Pb"),
        (nj.mirror_difference, "21Mg", "21Mg needs 21F"),
        (nj.kink, "18Ne", "18Ne needs 16Ne"),
    ],
)
def test_a_partner_out_of_range_is_named(function, name, message):
    with pytest.raises(nj.InputError, match=message):
        function(name)


@pytest.mark.parametrize("name", ["Ca48-50", "48-50Ca", "48Ca-50Ca", "ca-50-48", "Ca 48..50"])
def test_a_range_has_both_its_ends(name):
    assert nj.charge_radius(name, "formula").table["A"].tolist() == [48, 49, 50]


def test_isotones_are_drawn_against_the_proton_number():
    result = nj.charge_radius(["Ca48-60", "N=28"], ["formula", "pstar"])
    assert {"50Ti", "56Ni"} <= set(result.table.query("N == 28")["nucleus"])
    chain, isotones = nj.plot(result).axes
    assert "Neutron" in chain.get_xlabel() and "Proton" in isotones.get_xlabel()
    (legend,) = chain.figure.legends
    assert {"formula", "pstar"} <= {x.get_text().strip() for x in legend.get_texts()}


def test_a_nucleus_below_the_range_has_its_measured_value_alone():
    result = nj.charge_radius(["He4-8", "52Ca", "17Ne"])
    table = result.table.set_index("nucleus")
    assert table["value"].isna().to_dict() == {
        name: name != "52Ca" for name in ("4He", "6He", "8He", "52Ca", "17Ne")
    }
    assert table.loc["6He", "measured"] == data.compiled().loc[(2, 4), "radius"]
    assert result.draws[3].mean() == pytest.approx(table.loc["52Ca", "value"])
    assert "does not reach 4He, 6He, 8He, 17Ne" in result.warnings[0]
    lithium = data.compiled().loc[3, "radius"] ** 2
    shift = nj.charge_radius("11Li", reference="7Li").table.iloc[0]
    assert shift.measured == pytest.approx(lithium[8] - lithium[4], abs=0.01)


def test_a_published_value_that_the_table_lacks_is_named_and_not_proposed():
    published = nj.charge_radius("Pd98-102", "formula").table["published"]
    assert published[0].startswith("Geldhof") and published[1].startswith("perhaps Geldhof")
    assert published.isna()[4]
    # 41Mg is unbound by its mass alone, and no table has 44Mg.
    result = nj.measure_next(["Mg37-41", "44Mg", "33Al"], 0.01)
    assert set(result.table["nucleus"]) == {"37Mg", "38Mg", "40Mg"}
    assert "33Al" in result.warnings[-2] and "39Mg, 41Mg, 44Mg" in result.warnings[-1]


@pytest.mark.parametrize("name", FUNCTIONALS)
def test_a_theory_table_gives_its_own_radii_without_an_interval(name):
    radii = data.functionals()[f"radius_{name}"][82]
    (row,) = nj.charge_radius("210Pb", name, reference="208Pb").table.iloc
    assert row.value == pytest.approx(radii[128] ** 2 - radii[126] ** 2)
    assert row[["sigma", "low68", "high95"]].isna().all()


def test_theory_tables_stand_beside_the_prediction():
    result = nj.charge_radius("Sn131-133", ["sly4", "formula", "hfb24"])
    table = result.table.groupby("method")
    assert table["A"].agg(list).to_dict() == {
        "sly4": [132],
        "formula": [131, 132, 133],
        "hfb24": [131, 132, 133],
    }
    expected = data.mass_models()["radius"][50].loc[81:83]
    assert table.get_group("hfb24")["value"].tolist() == expected.tolist()
    assert len(nj.plot(result, "chart").axes) > len(nj.plot(result).axes)


@pytest.mark.parametrize("step", [(0, 1), (0, 2), (0, 4), (0, 8), (0, 12), (1, 0), (2, 0), (6, 0)])
def test_the_formulas_bar_of_a_difference_is_the_scatter_at_that_distance(step):
    train = data.split("train")
    residuals = train["radius"] - formula_radius(data.nuclei_of(train))
    partners = data.rows_at(residuals, np.add(data.nuclei_of(train), step)).to_numpy()
    scatter = np.sqrt(np.nanmean((partners - residuals) ** 2))
    draws = nj.charge_radius([(50, 66), (50 + step[0], 66 + step[1])], "formula").draws
    assert np.std(draws[1] - draws[0]) == pytest.approx(scatter, rel=0.2)


def test_a_legend_in_the_users_axes_leaves_the_pulls_free():
    own = nj.charge_radius("Sn133-140", "formula").table[["nucleus", "value"]].assign(error=0.01)
    result = nj.charge_radius("Sn", "formula", data=own.rename(columns={"value": "radius"}))
    axes = Figure().subplots()
    nj.plot(result, ax=axes).draw_without_rendering()
    (strip,) = axes.child_axes
    assert len(strip.lines[-1].get_xdata()) == 8
    assert not strip.bbox.overlaps(axes.get_legend().get_window_extent())
    assert strip.bbox.y1 < axes.transData.transform((0, result.table["low95"].min()))[1]


def test_a_result_whose_draws_are_still_to_be_made_can_be_stored_and_changed():
    def result():
        return nj.charge_radius(["52Ca", "4He", "50Ca"], ["default", "formula", "hfb24"])

    for other in (pickle.loads(pickle.dumps(result())), replace(result(), warnings=())):
        np.testing.assert_allclose(other.draws.mean(axis=1), other.table["value"], atol=1e-9)
        np.testing.assert_array_equal(other.draws, result().draws)
