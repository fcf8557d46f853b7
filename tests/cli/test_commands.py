import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from result_files import name, write_runs

COLUMNS = {
    *("method", "unit", "value", "sigma", "low68", "high68", "low95", "high95"),
    *("nucleus", "interaction", "state", "observable", "nmax", "bound"),
}


def test_the_example_leads_with_the_answer_and_shows_the_truth(nucjax):
    text = nucjax("extrapolate", "--example").out
    interval = r"95% interval -\d+\.\d+ to -\d+\.\d+"
    assert re.match(rf"4He .*: -\d+\.\d+\(\d+\) MeV, {interval} \(default, Nmax 12\)", text)
    assert "true converged value" in text and re.search(r"held in \d+ of \d+ cases", text)


def test_json_and_csv_hold_the_same_records(nucjax, tmp_path, exponential_table):
    exponential_table().to_csv(tmp_path / "t.csv", index=False)
    command = ("extrapolate", tmp_path / "t.csv", "--model", "diff", "--model", "exponential")
    printed = nucjax(*command, "--json")
    records, table = (
        json.loads(printed.out),
        pd.read_csv(io.StringIO(nucjax(*command, "--csv").out)),
    )
    assert set(records[0]) == set(table.columns) == COLUMNS
    assert records[0]["nucleus"] is None
    assert [record["value"] for record in records] == pytest.approx(table["value"].tolist())
    assert "hw 16, 20, 24" in printed.err


def test_labels_stay_text(nucjax, tmp_path, exponential_table):
    exponential_table(interaction="=1+[bold]\x1b[2J").to_csv(tmp_path / "t.csv", index=False)
    command = ("extrapolate", tmp_path / "t.csv", "--model", "exponential")
    assert "=1+[bold]\\x1b[2J" in nucjax(*command).out
    assert ",'=1+[bold]\\x1b" in nucjax(*command, "--csv").out


def test_the_solvers_table_feeds_the_extrapolation(nucjax, tmp_path):
    solve = "solve 2H --interaction emn-n3lo-500 --srg 0.04 --hw 12,16,20 --nmax 30"
    (tmp_path / "2H.csv").write_text(nucjax(*solve.split()).out)
    last = json.loads(nucjax("extrapolate", tmp_path / "2H.csv", "--json").out)[-1]
    assert last["value"] == pytest.approx(-2.224576, abs=0.005)


def test_train_writes_a_model_that_info_and_extrapolate_read(nucjax, tmp_path):
    model = tmp_path / "small.npz"
    command = "train abs --members 2 --epochs 1 --seed 5 --filter b --out"
    nucjax(*command.split(), model)
    assert list(tmp_path.iterdir()) == [model]
    record = json.loads(nucjax("info", model, "--json").out)
    assert (record["members"], record["seed"], record["protocol"]["threshold_mev"]) == (2, 5, None)
    assert (record["model"], record["training_data"]["filter"]) == ("abs", "b")
    assert "spread of 2 networks" in nucjax("extrapolate", "--example", "--model", model).out


def test_info_lists_every_model_and_takes_each_of_their_names(nucjax):
    listing = nucjax("info").out
    for given in ("default", "DIFF", "exponential", "infrared", "formula", "radii-default", "p"):
        model = json.loads(nucjax("info", given, "--json").out)["model"]
        assert model.endswith(given.lower()) and f" {model} " in listing


def test_every_observable_that_is_asked_for_is_served(nucjax, tmp_path, exponential_table):
    radii = exponential_table(observable="rp").eval("value = 0.6 - 0.03 * value")
    table = pd.concat([exponential_table(observable="energy"), radii]).assign(nucleus="4He")
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ("--observable", "energy", "--observable", "rp", "--plot", tmp_path / "f.png")
    printed = nucjax("extrapolate", tmp_path / "t.csv", *options, "--json")
    assert {record["observable"] for record in json.loads(printed.out)} == {"energy", "rp"}
    assert "The error bar of default for 4He gs rp is" in printed.err


def test_a_latex_table_says_which_quantity_it_holds(nucjax):
    command = ("radius", "48Ca", "--model", "formula", "--latex")
    assert "Ca & kink & formula" in nucjax(*command, "--quantity", "kink").out
    assert "Ca & formula" in nucjax(*command).out


def test_repeated_frequencies_add_up(nucjax):
    command = ("extrapolate", "--example", "--model", "diff", "--csv")
    assert nucjax(*command, "--hw", "16", "--hw", "20,24") == nucjax(*command, "--hw", "16,20,24")


@pytest.mark.parametrize("form", ["--csv", "--json", "--latex"])
def test_the_meaning_of_the_error_bar_goes_to_standard_error(nucjax, form):
    printed = nucjax("extrapolate", "--example", "--model", "diff", form)
    assert printed.err.count("not a calibrated error") == 1 and "calibrated" not in printed.out
    assert nucjax("radius", "50Ca", "52Ca", "--model", "pstar", form).err.count("too narrow") == 1


def test_info_reports_members_and_validation_error(nucjax):
    text = nucjax("info", "diff").out
    assert "members: 1000" in text and "mean absolute error (keV)" in text


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("extrapolate", "FILE or --example"),
        ("extrapolate absent.csv", "absent.csv: No such file"),
        ("extrapolate --example --json --csv", "not both"),
        ("extrapolate --example --model best", "Choose default, diff, abs"),
        ("extrapolate --example --hw 16,x", "16,20,24"),
        ("extrapolate --example --hw 16,20,21", "no results at hw 21"),
        ("extrapolate --example --nmax 6 --model diff", "at Nmax 8"),
        ("extrapolate --example --nucleus 6Li", "Choose among 4He"),
        ("train diff --out absent/model.npz", "Cannot write"),
        ("train pstar --filter b --out model.npz", "not pstar"),
        ("train abs --filter z --out model.npz", "no filter"),
        ("extrapolate --example --plot figure.doc", "Cannot write"),
        ("extrapolate --example --observable spin", "excitation, skin"),
        ("extrapolate --example --observable rp", "has no rp"),
        ("extrapolate --example --observable excitation", "needs two"),
        ("info best", "no model"),
        ("extrapolate --example --model pstar", "no extrapolation model"),
        ("train exponential --out model.npz", "no model 'exponential' to train"),
        ("train p --data a.csv --out model.npz", "radii-default, not p"),
        ("extrapolate --example --nmax 8 --nmax=10", "--nmax is given 2 times"),
        ("extrapolate --example --plot a.png --plot b.png", "--plot is given 2 times"),
        ("train p --out a.npz --out b.npz", "--out is given 2 times"),
        ("extrapolate --example --truncation 0.3", "LO is missing"),
        ("extrapolate --example --plot a.png --kind orders", "Add --truncation"),
        ("extrapolate --example --measured absent.csv", "absent.csv: No such file"),
    ],
)
def test_bad_input_exits_with_one_message(nucjax, command, message):
    printed = nucjax(*command.split(), status=2)
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out


def test_help_and_import_load_no_numerical_library():
    code = "import sys, nucjax.cli; print({'jax', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_folder_of_runs_gives_a_summary_and_then_answers_and_a_figure(nucjax, tmp_path):
    runs = write_runs(tmp_path / "runs")
    (runs / name(4, 25)).write_text("")
    printed = nucjax("extrapolate", runs, "--model", "exponential", "--plot", tmp_path / "f.svg")
    assert printed.out.startswith("6Li Soft gs (1+1) energy: -31.999")
    assert "states: gs (1+1), 3+1, 0+1 T=1, 1+2" in printed.err
    assert "missing: Nmax 4 at hw 25" in printed.err and printed.err.count("has no data") == 1
    assert "$^{6}$Li Soft $3^+_{1}$" in (tmp_path / "f.svg").read_text()
    latex = nucjax("extrapolate", runs, "--state", "3+1", "--observable", "excitation", "--latex")
    assert "$3^+_{1}$ & $E_x$" in latex.out and "gs" not in latex.out


def test_what_was_left_out_is_shown_with_a_refusal(nucjax, tmp_path):
    for path in write_runs(tmp_path).glob("*Nmax04*"):
        path.write_text("[MFDn]")
    printed = nucjax("extrapolate", tmp_path, status=2)
    assert printed.err.count("cut off") == 3 and "jumps from 2 to 6" in printed.err
