"""The numbers in these files are test inputs, not measurements."""

import pytest

import nucjax as nj
from nucjax.modelfile import save_model
from nucjax.radii.process.training import add_measurements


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
        ("nucleus,radius\n52Ca,3.55", "nucleus,radius,error or nucleus,reference,dr2,error"),
        ("nucleus,radius,error\n52Xx,3.55,0.002", "line 2: '52Xx'"),
        ("nucleus,radius,error\n6He,2.06,0.002", "line 2: 6He is outside"),
        ("nucleus,radius,error\n52Ca,3.55,0", "line 2: error is 0"),
        ("nucleus,radius,error\n52Ca,3.55,21", "line 2: error is 21"),
        ("nucleus,radius,error\n52Ca,12.6,0.01", "line 2: .* radius in fm"),
        ("nucleus,radius,error\n52Ca,3.55,0.01\nca52,3.56,0.01", "line 3 repeats 52Ca"),
        ("nucleus,reference,dr2,error\n52Ca,48Ti,0.5,0.01", "another of its isotopes"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(refit, text, message):
    with pytest.raises(nj.InputError, match=message):
        refit(text)


def test_a_row_of_units_is_no_measurement(refit):
    model = refit("nucleus,radius,error\n,[fm],fm\n54Ca,3.6,0.001\n")
    assert nj.charge_radius("54Ca", model).table["value"][0] == pytest.approx(3.6, abs=0.002)
