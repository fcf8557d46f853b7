"""The numbers in these files are test inputs, not measurements."""

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax.models.modelfile import save_model
from nucjax.radii.own.reader import read_own
from nucjax.radii.own.updating import add_measurements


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
    assert f"{ours.pull:+.1f}" in [text.get_text() for text in nj.plot(result).axes[0].texts]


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
