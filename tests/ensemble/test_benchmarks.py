"""The drivers in benchmarks/ run, at toy size. Their times are not judged."""

import io
import re
import runpy
import shutil
import subprocess
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import typer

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


@pytest.mark.slow
def test_the_first_and_second_call_are_timed(capsys):
    import_module("second_call").main(members=1, epochs=1, rows=8, later_calls=1)
    assert len(re.findall(r"^\w+(?: +[\d.]+){4}$", capsys.readouterr().out, re.MULTILINE)) == 3


@pytest.mark.slow
def test_the_full_protocol_is_timed(capsys):
    import_module("full_protocol").main(["diff"], members=1, share=0.001)
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table["protocol"].tolist() == ["paper", "fast"] and (table["whole_s"] > 0).all()


@pytest.mark.slow
def test_start_up_is_timed(capsys):
    import_module("start_up").main(runs=1, first=1)
    assert "x nucjax extrapolate --example" in capsys.readouterr().out


@pytest.mark.slow
def test_nucjax_is_timed_in_a_process_of_its_own():
    jobs = toy_jobs("nucjax", "dropout", "evaluate", "sample")
    timings = import_module("processes").run("with_nucjax", jobs)
    assert len(timings) == 3 and all(each.seconds > 0 and each.memory > 1e7 for each in timings)


def test_the_figure_is_drawn_from_the_committed_table(tmp_path, monkeypatch):
    shutil.copy(ROOT / "docs" / "results" / "speed-cpu.csv", tmp_path)
    monkeypatch.setattr(sys, "argv", ["figure.py", str(tmp_path)])
    runpy.run_path(FOLDER / "figure.py")
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


def test_a_process_ends_at_its_deadline():
    with pytest.raises(TimeoutError):
        import_module("processes").run(
            "with_nucjax", toy_jobs("nucjax", "abs"), deadline=time.monotonic()
        )


@pytest.fixture
def made_up(monkeypatch):
    """Timings in which larger chunks are faster. The fixture's dict names the jobs that fail."""
    timing, faults = import_module("workloads").Timing, {}

    def run(contender, jobs, processes=1, cores=(), deadline=None):
        if fault := faults.get((contender, jobs[0][0].title)):
            raise fault
        return [timing(1 / (1 + (setting.chunk if setting else 0)), 0, 1) for _, setting in jobs]

    monkeypatch.setattr(import_module("processes"), "run", run)
    monkeypatch.setattr(import_module("compare"), "ON_GPU", False)
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: None)
    return faults


def test_the_comparison_reports_the_fastest_settings(tmp_path, made_up):
    import_module("compare").main(tmp_path)
    table = pd.read_csv(tmp_path / "speed-cpu.csv")
    assert table["workload"].nunique() == 13
    assert table["workload"][0] == "ABS training"
    peers = table.query("workload == 'ABS training' and library == 'PyTorch'")
    assert peers["chunk"].tolist() == [1, 16, 16, 32]


def test_a_fault_is_passed_over_and_a_deadline_keeps_the_results(tmp_path, made_up):
    made_up["with_pytorch", "DIFF training"] = MemoryError()
    made_up["with_nucjax", "MC-dropout training"] = TimeoutError()
    with pytest.raises(typer.Exit):
        import_module("compare").main(tmp_path, rehearse=True)
    found = pd.read_csv(tmp_path / "speed-cpu.csv").groupby("workload")["library"].nunique()
    assert found.to_dict() == {"ABS training": 2, "DIFF training": 1, "ABS evaluation": 2}


@needs_torch
def test_pytorch_is_timed_on_each_task():
    for job in toy_jobs("bmm", "dropout", "evaluate", "sample", "gelu", "job64") + toy_jobs(
        "halved", "sample"
    ):
        assert import_module("with_pytorch").measure(*job).seconds > 0


@needs_torch
@pytest.mark.parametrize("name", ["func", "grouped", "unfolded"])
def test_each_form_of_a_convolution_gives_what_its_modules_give(name):
    torch, forms = import_module("torch"), import_module("pytorch_forms")
    networks = [forms.TorchConvolutions((3, 4, 6, 1)) for _ in range(2)]
    x = torch.randn(2, 5, 21)
    expected = torch.stack([network(rows) for network, rows in zip(networks, x, strict=True)])
    torch.testing.assert_close((forms.FORMS | forms.CONVOLVED_FORMS)[name](networks)(x), expected)
