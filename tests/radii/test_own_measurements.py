"""The numbers in these files are test inputs, not measurements."""

import re

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax.models.modelfile import save_model
from nucjax.radii.models import find_radius_model
from nucjax.radii.own.reader import read_own
from nucjax.radii.own.updating import Comparison, _surprises, add_measurements


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "own.csv").write_text(text, encoding="utf-8")
        return tmp_path / "own.csv"

    return write


@pytest.fixture
def refit(tmp_path):
    def run(text):
        (tmp_path / "new.csv").write_text(text)
        save_model(tmp_path / "new.npz", add_measurements([tmp_path / "new.csv"]))
        return tmp_path / "new.npz"

    return run


def test_a_new_radius_moves_its_neighbours_and_not_the_rest(refit):
    nuclei = ["138Sn", "137Sn", "208Pb"]
    before = nj.charge_radius(nuclei).table
    target = before["value"][0] + 0.02
    after = nj.charge_radius(nuclei, refit(f"nucleus,radius,error\nSn-138,{target},0.001\n")).table
    moved = after["value"] - before["value"]
    assert moved[0] == pytest.approx(0.02, abs=0.001) and moved[1] > 0.005 and abs(moved[2]) < 1e-4
    assert after["sigma"][0] < 0.002 < before["sigma"][0] and after["in_training"][0]


def test_an_absolute_radius_settles_its_chains_offset(refit):
    table = nj.charge_radius(
        ["159Tb", "150Tb"], refit("nucleus,radius,error\n150Tb,5.04,0.003")
    ).table
    assert table["value"][1] == pytest.approx(5.04, abs=0.003)
    assert table["sigma"].max() < 0.02


def test_shifts_fix_differences_and_not_the_offset(refit):
    model = refit(
        "nucleus;reference;dr2;error\n58Ni;60Ni;-0,27;0,002\n60Ni;60Ni;0;0\n70Ni;60Ni;0,9;0,005"
    )
    shift = nj.charge_radius("70Ni", model, reference="60Ni").table.iloc[0]
    assert shift.value == pytest.approx(0.9, abs=0.01) and shift.sigma < 0.015

    astatine = refit("nucleus,reference,dr2,error\n207At,205At,0.115,0.002")
    assert nj.charge_radius("207At", astatine).table["sigma"][0] > 0.002


def test_a_common_systematic_error_does_not_average_away(refit):
    def sigma(systematic):
        rows = "".join(f"{a}Ca,48Ca,{0.5 + 0.1 * (a - 53)},0.002,\n" for a in (53, 54, 55))
        model = refit(f"nucleus,reference,dr2,error,systematic\n{rows[:-1]}{systematic}\n")
        return [
            nj.charge_radius("54Ca", model, reference=r).table["sigma"][0] for r in ("48Ca", "53Ca")
        ]

    (plain, _), (common, between) = sigma(""), sigma(0.03)
    assert common > 0.025 > plain and between < common / 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,size\n52Ca,3.55", "nucleus,radius,error or nucleus,reference,dr2,error"),
        ("nucleus,radius,error\n52Xx,3.55,0.002", "line 2: '52Xx'"),
        ("nucleus,radius,error\n6He,2.06,0.002", "line 2: 6He is outside"),
        ("nucleus,radius,error\n52Ca,3.55,0", "line 2: error is 0"),
        ("nucleus,radius,error\n52Ca,3.55,21", "line 2: error is 21"),
        ("nucleus,radius,error\n52Ca,12.6,0.01", "line 2: .* radius in fm"),
        ("nucleus,radius,error\n52Ca,3.55,0.01\nca52,3.56,0.01", "line 3 repeats 52Ca"),
        ("nucleus,reference,dr2,error\n52Ca,48Ti,0.5,0.01", "another of its isotopes"),
        ("nucleus,radius\n52Ca,3.55", "line 2 has no error"),
        ("nucleus,radius,error\n52Ca,3.55,1e-30", "line 2: error is 1e-30"),
        ("nucleus,radius,error\n52Ca,3.55(2),0.01", "line 2 has two errors"),
        ("nucleus,radius,error,total_error\n52Ca,3.55,0.01,0.02", "'total_error' looks like"),
        ("nucleus,radius,error,sys (%)\n52Ca,3.55,0.01,2", "looks like an error"),
        ("nucleus,radius,error\n52Ca,3.55,0.01\n120Sn,4.5619,0.002", "line 3: 120Sn lies"),
        ("nucleus,radius,error\n44Ca,3.4771,0.002", "line 2: 44Ca lies"),
        ("nucleus,reference,dr2,error\n212Pb,208Pb,-0.41,0.01", "line 2: 212Pb lies"),
        ("nucleus,reference,dr2,error\n136Sn,120Sn,-0.9,0.01", "line 2: 136Sn lies"),
        ("nucleus,radius,error\n98mRb,4.43,0.01", "98mRb is an isomer"),
        ("nucleus,dr2,error\n54Ca,0.8,0.01", "line 2 has dr2 and no reference"),
        ("nucleus,radius,error,radius_unc\n52Ca,3.55,0.01,0.02", "line 2 has two errors"),
        ("nucleus,action\n60Ca,exclude", "60Ca has no tabulated value"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(refit, text, message):
    with pytest.raises(nj.InputError, match=message):
        refit(text)


def test_a_row_of_units_is_no_measurement(refit):
    model = refit("nucleus,radius,error\n,[fm],fm\n54Ca,3.6,0.001\n")
    assert nj.charge_radius("54Ca", model).table["value"][0] == pytest.approx(3.6, abs=0.002)


@pytest.mark.parametrize(
    "text",
    [
        "nucleus,reference,dr2,error,systematic\n54Ca,40Ca,0.731,0.005,0.015",
        "nucleus,reference,dr2,stat,error_sys\n54Ca,40Ca,0.731,0.005,0.015",
        "nucleus,reference,dr2,error,sys_f,sys_k\n54Ca,40Ca,0.731,0.005,0.009,0.012",
        "nucleus,reference,dr2,error,sys\n40Ca,40Ca,0,0,0.015\n54Ca,40Ca,0.731,0.005,",
        "isotope,reference,dr2\nCa-54,40,0.731(5)[15]",
        "nucleus,reference,dr2,syst\n54Ca,40Ca,0.731 ± 0.005,0.015",
        "Z,A,reference_A,dr2,dr2_error,dr2_systematic\n20,54,40,0.731,0.005,0.015",
    ],
)
def test_spellings_of_one_shift(file, text):
    (row,) = (
        read_own(file(text)).rows[["Z", "N", "reference", "value", "error", "systematic"]].values
    )
    assert row == pytest.approx([20, 34, 20, 0.731, 0.005, 0.015])


def test_the_iaeas_header_is_read_and_its_known_rows_count_once(file):
    path = file(
        "z,symbol,n,a,radius_val,radius_unc,radius_preliminary_val,radius_preliminary_unc\n"
        "10,Ne,7,17,3.04,0.01,,\n20,Ca,28,48,3.4771,0.0020,,\n50,Sn,86,136,,,4.75,0.003\n"
    )
    result = nj.charge_radius(["48Ca", "136Sn"], data=path)
    assert result.table["measured"].tolist() == [3.4771, 4.75]
    assert result.table["sigma"][0] == pytest.approx(
        nj.charge_radius("48Ca").table["sigma"][0], 1e-3
    )
    assert "counted once: 48Ca" in result.warnings[1]


@pytest.mark.parametrize(
    "row", ["98mRb,,", "Rb-98m,,", "98Rb*,,", "98m2Rb,,", "98Rb,yes,", "98Rb,,the isomer"]
)
def test_an_isomer_is_set_aside_by_name(file, row):
    own = read_own(file(f"nucleus,isomer,note,radius,error\n{row},4.43,0.01\n24mg,,x,3.06,0.01"))
    assert own.rows["Z"].tolist() == [12]
    assert "line 2" in own.notes[0] and "98" in own.notes[0] and "'note'" in own.notes[1]


def test_own_rows_show_as_measured_with_their_pulls():
    before = nj.charge_radius("138Sn").table.iloc[0]
    own = pd.DataFrame({"nucleus": ["138Sn"], "radius": before.value + 0.02, "error": 0.003})
    result = nj.charge_radius(["138Sn", "120Sn"], data=own)
    ours, tabulated = result.table.iloc
    assert (ours.measured, ours.measured_error) == pytest.approx((before.value + 0.02, 0.003))
    assert ours.pull == pytest.approx(0.02 / np.hypot(before.sigma, 0.003))
    assert np.isnan(tabulated.pull) and tabulated.measured_source == "Angeli2013"
    (strip,) = nj.plot(result).axes[0].child_axes
    assert strip.lines[-1].get_xydata().tolist() == [[88, ours.pull]]


def test_a_row_out_of_line_with_the_others_is_refused():
    own = nj.charge_radius("Sn142-150").table[["nucleus", "value"]].assign(error=0.001)
    own.loc[4, "value"] += 0.05
    with pytest.raises(nj.InputError, match=r"row 4: 146Sn .* your other rows"):
        nj.charge_radius("Sn", data=own.rename(columns={"value": "radius"}))


def test_an_accepted_surprise_is_met_and_leaves_its_chain_alone(file):
    path = file("nucleus,radius,error\n44Ca,3.62,0.002")
    table = nj.charge_radius(["44Ca", "40Ca", "43Ca"], data=path, accept_surprises=True).table
    np.testing.assert_allclose(table["value"], table["measured"], atol=0.003)


def test_a_row_replaces_or_excludes_a_tabulated_value(file):
    path = file("nucleus,radius,error,action\n74Se,4.12,0.02,replace\n110Sn,,,exclude")
    selenium, tin = nj.charge_radius(["74Se", "110Sn"], data=path).table.iloc
    assert selenium.measured == 4.12 and selenium.value == pytest.approx(4.12, abs=0.02)
    assert np.isnan(tin.measured) and not tin.in_training


def test_the_promised_narrowing_is_what_the_measurement_brings():
    region = "Sn134-142"
    ranked, before = nj.measure_next(region, 0.002).table, nj.charge_radius(region).table
    assert ranked["narrowing_alone"].idxmax() == 0
    assert ranked["narrowing_together"].is_monotonic_increasing
    own = ranked[:1].rename(columns={"value": "radius"})[["nucleus", "radius"]].assign(error=0.002)
    after = nj.charge_radius(region, data=own).table
    narrowing = 1 - np.linalg.norm(after["sigma"]) / np.linalg.norm(before["sigma"])
    assert narrowing == pytest.approx(ranked["narrowing_alone"][0], abs=0.05)


def test_a_radius_anchors_a_chain_of_shifts(file):
    table = nj.charge_radius(["219At", "205At"], data=file("nucleus,radius\n205At,5.53(1)")).table
    assert table["measured"].tolist() == pytest.approx([(5.53**2 + 1.435) ** 0.5, 5.53])


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("dr2,error (2 sigma),sys (2\N{GREEK SMALL LETTER SIGMA})", "0.731,0.01,0.03"),
        ("dr2,error_3sigma,sys (1 sigma)", "0.731,0.015,0.015"),
        ("dr2,2sigma,sys (k=2)", "0.731,0.01,0.03"),
        ("dr2,error (95% CL),sys (68%)", "0.731,0.0098,0.015"),
        ("dr2,error (10^-3),sys [1e-3 fm^2]", "0.731,5,15"),
        ("dr2 (fm²),error (10⁻⁴ fm²),sys (0.001 fm2)", "0.731,50,15"),
        ("dr2 / fm^2,error (x10^-3),sys in units of 10^{-3}", "0.731,5,15"),
        ("dr2_fm2,stat (2 sigma; 10^-3 fm^2),sys", "0.731,10,0.015"),
        ("dr2 (10^-3 fm^2)", "731(5)[15]"),
        ("dr2 (10^-3 fm^2),error (10^-3),sys (fm^2)", "731,5,0.015"),
        ("dr2,error,sys1,sys2", "0.731,0.005,0.009,0.012"),
        ("dr2,error,sys\n-,-,fm^2,2 sigma,10^-3 fm^2", "0.731,0.01,15"),
        ("dr2 (fm^2),error (fm^2),sys\n,,[fm^2],[fm^2],", "0.731,0.005,0.015"),
    ],
)
def test_a_heading_scales_its_column(file, headings, cells):
    path = file(f"nucleus,reference,{headings}\n54Ca,40Ca,{cells}")
    for source in (path, pd.read_csv(path)):
        (row,) = read_own(source).rows[["value", "error", "systematic"]].values
        assert row == pytest.approx([0.731, 0.005, 0.015], rel=1e-4)


@pytest.mark.parametrize(
    "heading",
    [
        *("error2", "error^2", "sigma²", "2*error", "error/2", "error x 1000", "error (10^3)"),
        *("error95", "error (%)", "error (5%)", "error (pm)", "error (fm^2)", "error (1/fm)"),
        *("error (keV)", "dr2_error", "error+", "error-", "error.1", "95% CI width", "sys2"),
        *("error (2 sigma 95%)", "error (2 sigma 3 sigma)", "error (fm^-2)", "error (10^-3 mb)"),
    ],
)
def test_a_heading_in_doubt_is_refused_by_name(file, heading):
    with pytest.raises(nj.InputError, match=re.escape(repr(heading))):
        read_own(file(f"nucleus,radius,{heading}\n54Ca,3.6,0.004"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nucleus,radius (am),error\n54Ca,3600,0.4", "'error' may be in another unit"),
        ("nucleus,radius (2 sigma)\n54Ca,3.600(4)", "does not fit"),
        ("nucleus,reference,dr2 (fm),error\n54Ca,40Ca,0.1,0.004", "does not fit"),
        ("nucleus,radius,error\n,fm,fm^2\n54Ca,3.6,0.004", "another unit"),
        ("# All errors are 2 sigma\nnucleus,radius,error\n54Ca,3.6,0.004", "line 1: 'All errors"),
        ("nucleus,radius,error,note\n54Ca,3.6,0.004,95% CL", "line 2: '95% CL'"),
        ("nucleus,radius,error,CL\n54Ca,3.6,0.004,0.95", "'CL' looks like"),
        ("nucleus,Ex (keV),radius,error\n98Rb,270,4.43,0.01", "isomer"),
    ],
)
def test_a_size_that_is_given_elsewhere_is_never_passed_over(file, text, message):
    with pytest.raises(nj.InputError, match=message):
        read_own(file(text))


def frame(*rows):
    columns = ["nucleus", "reference", "dr2", "radius", "error", "systematic"]
    return pd.DataFrame([row.split(",") for row in rows], columns=columns)


@pytest.fixture(scope="module")
def tin(tmp_path_factory):
    """Predictions of a default that knows tin alone, which is quick."""
    path, default = tmp_path_factory.mktemp("tin") / "tin.npz", find_radius_model("default")
    save_model(path, default.given(default.known.take(default.known.nuclei[:, 0] == 50)).stored)

    def predict(*frames, model=path):
        result = nj.charge_radius("Sn134-138", model, data=frames)
        return result.table[["value", "sigma"]], " ".join(result.warnings)

    return predict


SHIFTS = ("135Sn,124Sn,0.752,,0.006,0.02", "136Sn,124Sn,0.874,,0.007,0.02")


@pytest.mark.parametrize(
    "again",
    [
        SHIFTS[:1],
        ["135Sn,124Sn,0.75,,0.01,0"],
        ["135Sn,124Sn,0.752,,0.006,0"],
        ["124Sn,135Sn,-0.752,,0.006,0.02"],
        ["136Sn,135Sn,0.122,,0.009,0"],
        # With the tabulated radii of 124Sn, 4.6735 fm, and of 120Sn, 4.6519 fm.
        ["135Sn,,,4.753,0.003,0"],
        ["135Sn,120Sn,0.953,,0.006,0.02"],
    ],
)
def test_a_measurement_that_comes_twice_counts_once(tin, again):
    once, _ = tin(frame(*SHIFTS))
    for files in ((frame(*SHIFTS), frame(*again)), (frame(*again), frame(*SHIFTS))):
        twice, warnings = tin(*files)
        assert "counted once" in warnings and "independent" not in warnings
        np.testing.assert_allclose(twice, once, rtol=0, atol=1e-9)


def test_files_that_overlap_share_their_systematic_error(tin, refit):
    rows = (*SHIFTS, "137Sn,124Sn,0.951,,0.008,0.02")
    whole, _ = tin(frame(*rows))
    np.testing.assert_allclose(tin(frame(*rows[:2]), frame(*rows[1:]))[0], whole, atol=1e-9)
    model = refit(frame(*rows[:2]).to_csv(index=False))
    whole, _ = tin(frame(*rows), model="default")
    # The model file has turned its shifts into radii with another radius of the reference.
    stored, warnings = tin(frame(*rows), model=model)
    assert "counted once: 135Sn, 136Sn." in warnings
    np.testing.assert_allclose(stored["sigma"], whole["sigma"], rtol=1e-3)
    np.testing.assert_allclose((stored - whole)["value"] / whole["sigma"], 0, atol=0.05)


def test_independent_results_both_count_and_are_named(tin):
    first, second = frame("136Sn,,,4.761,0.002,0"), frame("136Sn,,,4.763,0.002,0")
    both, warnings = tin(first, second)
    assert "independent results: 136Sn" in warnings
    assert both["value"][2] == pytest.approx(4.762, abs=5e-4)
    assert both["sigma"][2] < 0.8 * tin(first)[0]["sigma"][2]
    precise, _ = tin(frame("136Sn,,,4.76,0.01,0"), frame("136Sn,,,4.7612,0.0005,0"))
    assert precise["sigma"][2] < 0.001


def test_the_tables_own_values_add_nothing():
    before = nj.charge_radius("Ca").table
    own = before.dropna(subset="measured")[["nucleus", "measured", "measured_error"]].round(4)
    after = nj.charge_radius("Ca", data=own.set_axis(["nucleus", "radius", "error"], axis=1)).table
    np.testing.assert_allclose(after[["value", "sigma"]], before[["value", "sigma"]], atol=1e-9)


def test_surprises_are_those_of_inverting_anew_each_time(monkeypatch):
    rng = np.random.default_rng(0)
    covariance = 1 + 1e-4 * np.eye(40)
    residuals = rng.normal(0, 0.1, 40)
    expected, rest = [], list(range(40))
    while True:
        precision = np.linalg.inv((covariance + 1e-6 * np.eye(40))[np.ix_(rest, rest)])
        pulls = precision @ residuals[rest] / np.sqrt(precision.diagonal())
        if abs(pulls).max() <= 5:
            break
        expected.append((rest.pop(abs(pulls).argmax()), pulls[abs(pulls).argmax()]))
    inverse, calls = np.linalg.inv, []
    monkeypatch.setattr(np.linalg, "inv", lambda matrix: calls.append(1) or inverse(matrix))
    found = [x[:2] for x in _surprises(Comparison(None, residuals, covariance))]
    assert len(found) > 10 and len(calls) == 1
    np.testing.assert_allclose(found, expected, rtol=1e-6)
