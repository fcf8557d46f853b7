"""The drivers in experiments/ run, at toy size."""

import os
import re
import runpy
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.fewbody import paper_grid
from nucjax.ncsm.default.fitting import training
from nucjax.ncsm.paper.training import PAPER, PROTOCOLS
from nucjax.pshell import dataset, runs
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.table import COLUMNS, SERIES
from studies import coverage, known, ncsm_paper, solver_checks

FOLDER = Path(__file__).parents[1] / "experiments"


@pytest.fixture(autouse=True)
def toy_protocols(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    short = PAPER._replace(samples=(5120, 512, 512), epochs=1)
    monkeypatch.setitem(PROTOCOLS, "paper", short)
    monkeypatch.setattr(ncsm_paper, "PAPER", short)


@pytest.fixture
def run(monkeypatch, capsys):
    def run(driver, *arguments):
        monkeypatch.setattr(sys, "argv", [driver, *map(str, arguments)])
        try:
            runpy.run_path(str(FOLDER / driver), run_name="__main__")
        except SystemExit as stop:
            assert not stop.code
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return "--models", tmp_path_factory.mktemp("filter-models"), "--members", 2


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Two reserved systems, laid out as other groups' tables are."""
    folder, limits = tmp_path_factory.mktemp("tables"), []
    sources = {"3H": pd.read_csv(pretrained.RESERVED_SET), "6Li": known.rotated_tables()}
    for nucleus, table in sources.items():
        rows = table.query("nucleus == @nucleus and state == 'gs'")
        rows = rows[rows["interaction"] == rows["interaction"].iloc[0]].assign(interaction="toy")
        rows[COLUMNS].to_csv(folder / f"{nucleus}_toy.csv", index=False)
        limits.append(rows[[*SERIES, "limit"]].drop_duplicates().dropna())
    pd.concat(limits).assign(uncertainty=0.001, basis="converged").to_csv(folder / "limits.csv")
    return folder


def is_figure(path):
    return Path(path).read_bytes().startswith(b"\x89PNG")


def test_every_driver_is_run_here():
    named = set(re.findall(r'"(\w+\.py)"', Path(__file__).read_text()))
    assert named == {path.name for path in FOLDER.glob("*.py")}


@pytest.mark.slow
def test_the_coverage_study(run):
    run("coverage_study.py", "coverage.csv", "--every", 500)
    table = pd.read_csv("coverage.csv")
    assert list(table["cut"].unique()) == list(coverage.CUTS)
    assert table["answered"].between(0, table["cases"]).all() and table["answered"].sum() > 100


@pytest.mark.slow
def test_the_default_accuracy(run, tables):
    printed = run("default_accuracy.py", tables, "--every", 150)
    assert len(re.findall("^default +[1-9]", printed, re.MULTILINE)) >= 7


@pytest.mark.slow
def test_the_final_test_on_stand_ins(run, monkeypatch):
    """No test may score the reserved runs, so one training force plays every part."""
    table = dataset.read_jobs(x for x in runs.jobs() if (x.family, x.member) == ("soft", 0))
    table = table.query("nucleus in ['6He', '12C'] and state == 'gs'")
    monkeypatch.setattr(dataset, "read_reserved", lambda: table)
    halo = table.query("nucleus == '6He' and observable in ['energy', 'rp']")
    for name in ("toy", "toy_natorb"):
        halo[COLUMNS].assign(interaction=name).to_csv(f"6He_{name}.csv", index=False)
    best = halo.loc[halo["value"].idxmin(), "hw"]
    energies = halo[(halo["observable"] == "energy") & (halo["hw"] == best)]
    energies[COLUMNS].to_csv("importance_truncated.csv", index=False)
    energies[SERIES].assign(value=energies["limit"]).iloc[:1].to_csv("published.csv")
    printed = run("final_test.py", ".")
    assert re.search(r"^12C +4 +6 +1 ", printed, re.MULTILINE) and "Empty" not in printed


@pytest.mark.slow
def test_held_out_nuclei(run, monkeypatch):
    monkeypatch.setattr(training, "DEFAULT", training.DEFAULT._replace(samples=12_800))
    assert "A = 9 to 16" in run("held_out_nuclei.py", "--epochs", 1)


@pytest.mark.slow
def test_the_filter_survey(run, models):
    printed = run("filter_survey.py", pretrained.EXAMPLE, "--figure", "survey.png", *models)
    assert "diff (c)" in printed and is_figure("survey.png")


def test_the_claims(run, tables, models, monkeypatch):
    few = known.sample(known.reserved_tables(), every=40)
    monkeypatch.setattr(known, "reserved_tables", lambda: few)
    assert run("ncsm_claims.py", tables, *models).count("abs (b)") == 6


@pytest.mark.slow
def test_the_extrapolation_paper(run, models):
    run("ncsm_paper.py", ".", *models)
    assert pd.read_csv("ncsm-table1.csv")["nucleus"].nunique() == 6
    assert sum(map(is_figure, Path().glob("*.png"))) == 5


def test_the_papers_tables(run):
    run("ncsm_paper_tables.py", ".", "2H")
    shipped = pd.read_csv(FOLDER.parent / "docs" / "results" / "ncsm-2H.csv")
    pd.testing.assert_frame_equal(pd.read_csv("ncsm-2H.csv"), shipped, atol=2e-4)


@pytest.mark.slow
def test_held_out_interactions(run):
    printed = run("held_out_interactions.py", "diff", "--members", 1)
    assert 0 < float(re.search(r"median_absolute_error_kev +([\d.]+)", printed)[1]) < 2000


def test_the_training_set_figure(run, tables):
    run("training_set_figure.py", tables, "sets.png")
    assert is_figure("sets.png")


def test_generating_sequences(run, monkeypatch):
    force, deuteron = Interaction(find_force("minnesota"), 0.0, True), find_ground_state("2H")
    part = partial(paper_grid.with_limits, deuteron, [force], [12.0, 16.0], 8)
    monkeypatch.setattr(paper_grid, "parts", lambda: {"toy": part})
    monkeypatch.setattr(paper_grid, "example", part)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    run("generate_sequences.py", "parts", "paper")
    table = pd.read_csv("parts/sequences.csv.gz")
    assert len(table) == 10 and (table["value"] > table["limit"]).all()


def test_generating_the_p_shell_set(run, monkeypatch):
    toy = runs.Run("6He", "0", 2, grid=(16, 20))
    jobs = [runs.Job("chiral", 0, toy), runs.Job("chiral-srg", 0, toy)]
    jobs.append(runs.Job("chiral", 0, toy._replace(nucleus="16O", nmax=20)))
    monkeypatch.setattr(runs, "jobs", lambda: jobs)
    monkeypatch.setattr(pretrained, "P_SHELL", Path("set"))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    assert "of memory" in run("generate_p_shell.py", 1, "1/2")
    assert dataset.missing_jobs() == jobs[1:]
    stored = dataset.read_training().query("observable == 'energy'")
    solved = nj.solve("6He", "emn-n2lo-450", hw=[16, 20], nmax=2).query("observable == 'energy'")
    assert list(stored["value"]) == pytest.approx(list(solved["value"]), abs=1e-3)
    assert (stored["cpu_seconds"] > 0).all()


def test_the_few_body_checks(run, monkeypatch):
    plan = solver_checks.Plan(range(20, 37, 8), (0.85, 0.55), 16)
    monkeypatch.setitem(solver_checks._LONGER, 3, plan)
    assert "miss_in_errors" in run("check_few_body.py", "limits", "3H", 2)


def test_the_m_scheme_checks(run):
    own = nj.solve("6He", "jisp16", hw=20, nmax=2).query("observable == 'energy'")
    own.assign(value=own["value"] + 0.25).to_csv("6He_jisp16.csv", index=False)
    assert "0.25" in run("check_mscheme.py", ".", "--largest-dimension", 1000)


def test_the_radius_accuracy(run):
    assert "forward" in run("radii_accuracy.py", "default", "--toy")


@pytest.mark.slow
def test_the_radius_paper(run):
    run("radii_paper.py", ".", "--toy")
    assert len(pd.read_csv("radii-table2.csv")) > 20
    assert sum(map(is_figure, Path().glob("*.png"))) == 3


@pytest.mark.skipif(
    not (find_spec("pybmc") and find_spec("tables")), reason="it extracts the data of pybmc"
)
def test_the_mass_models(run):
    run("radii_mass_models.py", ".")
    shipped = Path(nj.__file__).with_name("radii") / "tables" / "functionals.csv"
    assert Path("functionals.csv").read_text() == shipped.read_text()


def test_the_m1_strengths(run):
    printed = run("m1_strengths.py", "--nmax", 6, "--run", 4)
    assert "within_95" in printed and "0+1 T=1->gs" in printed


def test_the_heavier_tables(run):
    run("heavier_tables.py", "heavier.csv", "--nmax", 2)
    both = pd.read_csv("heavier.csv").merge(known.heavier_energies(), on=COLUMNS[:-1])
    assert len(both) == 18 and abs(both["value_x"] - both["value_y"]).max() < 2e-3
