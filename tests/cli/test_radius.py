import io
import json

import pandas as pd
import pytest

COLUMNS = {
    *("method", "unit", "value", "sigma", "low68", "high68", "low95", "high95"),
    *("nucleus", "Z", "N", "A", "reference", "measured", "measured_error"),
    *("in_training", "deformation_source", "quantity", "measured_source", "pull", "published"),
}


def test_text_shows_measurements_their_age_and_the_older_deformations(nucjax):
    text = nucjax("radius", "132Sn", "137Sn").out
    assert "4.7093(76)   Angeli2013" in text and "since 2013" in text and "137Sn*" in text


def test_json_has_the_promised_columns(nucjax):
    (record,) = json.loads(nucjax("radius", "54Ca", "--reference", "48Ca", "--json").out)
    assert set(record) == COLUMNS
    assert (record["unit"], record["reference"], record["measured"]) == ("fm^2", "48Ca", None)


def test_the_whole_chart_with_its_figure(nucjax, tmp_path):
    printed = nucjax("radius", "--all", "--csv", "--plot", tmp_path / "chart.png")
    table = pd.read_csv(io.StringIO(printed.out))
    assert len(table) > 3000 and table["nucleus"].is_unique
    assert (table["value"] / table["A"] ** (1 / 3)).between(0.85, 1.3).all()
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_trained_radius_models_are_usable(nucjax, tmp_path):
    (tmp_path / "new.csv").write_text("nucleus,radius,error\n54Ca,3.6,0.001\n")
    nucjax("train", "radii-default", "--data", tmp_path / "new.csv", "--out", tmp_path / "a.npz")
    nucjax("train", "p", "--members", 2, "--epochs", 30, "--out", tmp_path / "b.npz")
    for model, tolerance in (("a.npz", 0.002), ("b.npz", 0.2)):
        (record,) = json.loads(nucjax("radius", "54Ca", "--model", tmp_path / model, "--json").out)
        assert record["value"] == pytest.approx(3.6, abs=tolerance)
    refused = nucjax("extrapolate", "--example", "--model", tmp_path / "a.npz", status=2)
    assert "no usable extrapolation model" in refused.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("radius", "or --all"),
        ("radius 52Ca --plot figure.xyz", "Cannot write"),
        ("train pstar --data new.csv --out model.npz", "radii-default"),
    ],
)
def test_bad_input_exits_with_one_message(nucjax, command, message):
    assert message in nucjax(*command.split(), status=2).err


def test_a_repeated_model_serves_all(nucjax):
    words = ("radius", "K47-48", "52Ca", "--model", "default", "--model", "formula")
    printed = nucjax(*words, "--csv")
    table = pd.read_csv(io.StringIO(printed.out))
    assert table["method"].tolist() == ["default"] * 3 + ["formula"]
    assert "formula does not reach 47K, 48K" in printed.err
    header, *_, calcium = nucjax(*words).out.split("\n\n")[1].splitlines()
    assert header.split()[:3] == ["nucleus", "default", "formula"] and calcium.count("(") >= 2


def test_training_takes_a_surprise_only_when_told_to(nucjax, tmp_path):
    (tmp_path / "new.csv").write_text("nucleus,radius,error\n44Ca,3.62,0.002\n")
    words = ("train", "radii-default", "--data", tmp_path / "new.csv", "--out", tmp_path / "a.npz")
    assert "line 2: 44Ca lies" in nucjax(*words, status=2).err
    assert not (tmp_path / "a.npz").exists()
    assert "It is accepted" in nucjax(*words, "--accept-surprises").out


def test_text_shows_what_has_no_prediction_no_interval_or_no_value(nucjax):
    words = ("radius", "6He", "56Ni", "--model", "formula", "--model", "sly4", "--model", "hfb24")
    _, helium, nickel = nucjax(*words).out.split("\n\n")[1].splitlines()
    assert helium.split() == ["6He", "2.1062", "2.0660(111)", "Angeli2013"]
    assert nickel.count("(") == 2 and "Sommer 2022" in nickel
    assert "$2.1062$ & --" in nucjax(*words, "--latex").out


def test_proposed_nuclei_come_with_their_half_lives(nucjax):
    printed = nucjax("radius", "Sn133-135", "--measure-next", 0.002)
    assert "1.37 s" in printed.out and "515 ms" in printed.out
    assert "134Sn" not in printed.out and "is published, or may be: 134Sn" in printed.err
