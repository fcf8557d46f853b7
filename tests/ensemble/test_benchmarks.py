"""The drivers in benchmarks/ run, at toy size. Their times are not judged."""

import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "benchmarks"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the drivers set CPU affinities")
needs_torch = pytest.mark.skipif(
    not find_spec("torch"), reason="PyTorch comes with `make benchmark`"
)


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


def toy_jobs(form, *names):
    workloads = import_module("workloads")
    return [(workloads.WORKLOADS[name].as_toy(), workloads.Setting(form)) for name in names]


def test_the_first_and_second_call_are_timed(capsys):
    import_module("second_call").main(members=1, epochs=1, rows=8, later_calls=1)
    assert len(re.findall(r"^\w+(?: +[\d.]+){4}$", capsys.readouterr().out, re.MULTILINE)) == 3


def test_the_full_protocol_is_timed(capsys):
    import_module("full_protocol").main("diff", members=1, epochs=2, share=0.001)
    assert "2 epochs with their checkpoints" in capsys.readouterr().out


def test_nucjax_is_timed_in_a_process_of_its_own():
    jobs = toy_jobs("nucjax", "dropout", "evaluate", "sample")
    timings = import_module("processes").run("with_nucjax", jobs)
    assert len(timings) == 3 and all(each.seconds > 0 and each.memory > 1e7 for each in timings)


def test_the_figure_is_drawn_from_the_committed_table(tmp_path, monkeypatch):
    shutil.copy(ROOT / "docs" / "results" / "speed-cpu.csv", tmp_path)
    monkeypatch.setattr(sys, "argv", ["figure.py", str(tmp_path)])
    runpy.run_path(FOLDER / "figure.py")
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


def test_the_comparison_reports_the_fastest_settings(tmp_path, monkeypatch):
    """With made-up timings, in which larger chunks are faster, it needs no PyTorch."""
    compare, timing = import_module("compare"), import_module("workloads").Timing

    def run(contender, jobs, processes=1, cores=()):
        return [timing(1 / (1 + (setting.chunk if setting else 0)), 0, 1) for _, setting in jobs]

    monkeypatch.setattr(compare, "run", run)
    monkeypatch.setattr(compare, "ON_GPU", False)
    monkeypatch.setattr(subprocess, "run", lambda *arguments, check: None)
    compare.main(tmp_path, toy=True)
    table = pd.read_csv(tmp_path / "speed-cpu.csv")
    assert table["workload"].nunique() == 6
    peers = table.query("workload == 'ABS training' and library == 'PyTorch'")
    assert peers["chunk"].tolist() == [1, 16, 16, 32]


@needs_torch
def test_pytorch_is_timed_on_each_task():
    for job in toy_jobs("bmm", "dropout", "evaluate", "sample"):
        assert import_module("with_pytorch").measure(*job).seconds > 0


@needs_torch
def test_pytorch_gets_the_same_losses_and_is_compared(tmp_path):
    command = [sys.executable, FOLDER / "compare.py", tmp_path, "abs", "scaling", "--toy"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the losses agree") == 4
    table = pd.read_csv(next(tmp_path.glob("speed-*.csv")))
    assert len(table.groupby(["workload", "library"])) == 4
