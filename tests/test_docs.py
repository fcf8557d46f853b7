"""Run the manual's examples, in a folder that holds the files they name."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rerun
from made_up_results import result_of, series
from result_files import write_runs
from typer.main import get_command

import nucjax as nj
from nucjax import pretrained
from nucjax.cli import app, main
from nucjax.table import COLUMNS

ROOT = Path(__file__).parents[1]
# The tutorials have tests of their own.
PAGES = {
    f"{path.parent.name}/{path.stem}": path.read_text(encoding="utf-8")
    for path in sorted((ROOT / "docs").rglob("*.md"))
    if path not in rerun.PAGES
} | {"README": (ROOT / "README.md").read_text(encoding="utf-8")}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if examples(page, language)]


@pytest.fixture(scope="module")
def light_nuclei():
    table = pd.read_csv(pretrained.P_SHELL / "weak.csv.xz")
    table = table[table["run"].isin(["0-fragments", "0-6He-n8-s2", "0-6Li-n8-s3"])]
    return table.query("nmax <= 8 and nucleus not in ('3H', '3He')")[COLUMNS]


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch, light_nuclei):
    monkeypatch.chdir(tmp_path)
    table = nj.solve("3H", "minnesota", hw=[12, 16, 20], nmax=10)
    table.to_csv("results.csv", index=False)
    scan = pd.read_csv(pretrained.EXAMPLE).assign(dimension=1)
    scan[["hw", "nmax", "dimension", "value"]].to_csv(
        "scan.dat", sep=" ", header=False, index=False
    )
    radius = nj.charge_radius("54Ca", "formula").table["value"].iloc[0]
    Path("new.csv").write_text(f"nucleus,radius,error\n54Ca,{radius},0.01\n")
    write_runs(tmp_path / "runs")
    Path("light").mkdir()
    for nucleus, rows in light_nuclei.groupby("nucleus"):
        rows.to_csv(f"light/{nucleus}.csv", index=False)


def run(words, monkeypatch):
    monkeypatch.setattr(sys, "argv", words)
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 0, words


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_run(page, monkeypatch):
    for line in "".join(examples(page, "sh")).splitlines():
        words = shlex.split(line.removeprefix("srun ").partition(" > ")[0], comments=True)
        if words[:2] == ["nucjax", "train"] and "radii-default --data" not in line:
            # A whole protocol takes up to an hour, so only its options are checked.
            get_command(app).commands["train"].make_context("train", words[2:])
        elif words[:1] == ["nucjax"]:
            run(words, monkeypatch)
        elif words[:1] == ["python"]:
            assert (ROOT / words[1]).is_file()
        elif words[:1] == ["make"]:
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("page", sorted(set(pages_with("python")) - {"guides/ensembles", "README"}))
def test_python_examples_run(page):
    for code in examples(page, "python"):
        exec(code, {"nj": nj})


def test_the_ensemble_examples_learn_their_sine():
    names = {}
    for code in examples("guides/ensembles", "python"):
        exec(code, names)
    for name, error in {"predictions": 0.1, "looped": 0.15, "curves": 0.15}.items():
        assert abs(names[name].mean(axis=0) - np.sin(names["x"])).max() < error
    assert names["draws"].shape == (100, 50, 5, 1)
    assert names["draws"].std(axis=1).mean() > 0.005
    assert 1e-3 < names["best_rate"] < 0.2 and names["cross_validated"] < 0.02
    np.testing.assert_array_equal(names["longer"].history[:, :10], names["first"].history)


def test_the_example_of_measured_values_is_used():
    (text,) = examples("guides/figures-and-tables", "csv")
    Path("ours.csv").write_text(text)
    result = result_of(series(4.5, "7Li", "excitation", state="7/2-1"))
    assert set(nj.with_experiment(result, "ours.csv").table["measured"]) == {4.652}


def test_the_example_tables_hold_the_shipped_examples_values():
    known = pd.read_csv(pretrained.EXAMPLE).set_index(["nmax", "hw"])["value"]
    for text in examples("reference/input-formats", "csv"):
        Path("table.csv").write_text(text)
        values = nj.read_ncsm("table.csv").set_index(["nmax", "hw"])["value"]
        np.testing.assert_allclose(values, known[values.index], atol=0.005)
