"""What a run says, keeps and refuses."""

import io
import sys

import numba
import pandas as pd
import pytest

import nucjax as nj
from nucjax import memory
from nucjax.cli import main
from nucjax.solver.mscheme import eigensolver, sequences
from nucjax.solver.mscheme.compiled import compiled

REQUEST = {"nucleus": "7Li", "interaction": "minnesota", "hw": [16, 20, 24], "nmax": 2}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUCJAX_CACHE", str(tmp_path))


@pytest.fixture
def solved(monkeypatch):
    """The frequencies that are computed, not read."""
    frequencies, follow = [], sequences.follow

    def recorded(hamiltonian, *others):
        frequencies.append(hamiltonian.hw)
        return follow(hamiltonian, *others)

    monkeypatch.setattr(sequences, "follow", recorded)
    return frequencies


def test_the_command_states_its_memory_and_prints_a_tidy_table(monkeypatch, capsys):
    words = "solve 7Li --interaction daejeon16 --hw 15,20 --nmax 2 --states 2 --spin 1/2"
    monkeypatch.setattr(sys, "argv", ["nucjax", *words.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    out, err = capsys.readouterr()
    assert not stop.value.code
    assert "1,961 basis states" in err and "GB of memory" in err and "gs is 1/2-1" in err
    assert set(pd.read_csv(io.StringIO(out))["state"]) == {"gs", "3/2-1", "gs->3/2-1", "3/2-1->gs"}


def test_levels_by_name_are_those_of_the_spectrum():
    request = {"hw": 20, "nmax": 2}
    named = nj.solve("6Li", "daejeon16", level=["2+1 T=1", "3+"], **request)
    assert dict(zip(named["state"], named["level"], strict=True)) == {
        "gs": "3+1",
        "2+1 T=1": "2+1 T=1",
        "gs->2+1 T=1": "3+1->2+1 T=1",
        "2+1 T=1->gs": "2+1 T=1->3+1",
    }
    spectrum = nj.solve("6Li", "daejeon16", states=6, **request)
    both = named.merge(spectrum, "left", ["level", "observable", "nmax"])
    assert list(both["value_x"]) == pytest.approx(list(both["value_y"]), abs=2e-3)


def test_the_few_body_ground_states_have_their_levels():
    levels = [nj.solve(x, "minnesota", hw=20, nmax=0)["level"][0] for x in ("2H", "3He", "4He")]
    assert levels == ["1+1", "1/2+1", "0+1"]


def test_what_the_run_holds_does_not_count_against_it(monkeypatch):
    free = iter([10e9])
    for module in (memory, sequences):
        monkeypatch.setattr(module, "usable_bytes", lambda: next(free, 1e8))
    assert len(nj.solve(**REQUEST))


def test_damaged_or_unwritable_machine_code_only_costs_time(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def double(x):
        return 2 * x

    def loads():
        function = compiled(double)
        assert function(21) == 42
        return bool(function.stats.cache_hits)

    assert [loads(), loads()] == [False, True]
    (file,) = tmp_path.rglob("double*")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-20], whole[:500] + bytes(8) + whole[508:]):
        file.write_bytes(damaged)
        assert [loads(), loads()] == [False, True]
    file.unlink()
    file.mkdir()
    assert [loads(), loads()] == [False, False]


def test_progress_rises_to_its_total():
    calls = []
    nj.solve(**REQUEST, progress=lambda done, total: calls.append(done / total))
    assert len(set(calls)) > 6 and min(calls) >= 0 and max(calls) == calls[-1] == 1


def test_finished_frequencies_survive_an_interruption(solved, tmp_path, monkeypatch):
    def interrupt(done, total):
        if len(solved) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nj.solve(**REQUEST, progress=interrupt)
    resumed = nj.solve(**REQUEST)
    assert solved == [16, 20, 20, 24]
    monkeypatch.setenv("NUCJAX_CACHE", str(tmp_path / "other"))
    pd.testing.assert_frame_equal(resumed, nj.solve(**REQUEST), rtol=0, atol=2e-3)


def test_a_stored_frequency_serves_no_other_request(solved):
    changes = [
        {},
        {"nucleus": "7Be"},
        {"interaction": "volkov"},
        {"nmax": 0},
        {"coulomb": False},
        {"srg": 1e-4, "nmax": 0},
        {"states": 2},
        {"spin": 0.5},
        {"level": "5/2-1"},
        {"tolerance": 1e-4},
    ]
    for change in [*changes, {}]:
        nj.solve(**REQUEST | {"hw": 20} | change)
    assert len(solved) == len(changes)


def test_no_convergence_is_an_error_and_is_not_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(eigensolver, "_MOST_STEPS", 2)
    with pytest.raises(nj.InputError, match="did not converge"):
        nj.solve("6He", "minnesota", hw=20, nmax=2)
    assert not list(tmp_path.glob("mscheme*/*"))


def test_without_numba_only_the_jacobi_solver_works(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert len(nj.solve("3H", "minnesota", hw=20, nmax=2))
    with pytest.raises(nj.InputError, match=r"pip install 'nucjax\[mscheme\]'"):
        nj.solve(**REQUEST)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nucleus": "16O", "nmax": 20}, "GB of memory.*Choose nmax="),
        ({"nucleus": "2He"}, "protons and neutrons"),
        ({"three_body": "induced", "srg": 0.04, "hw": 60}, "basis of the three-body force"),
        ({"interaction": "sms-n2lo-550", "three_body": "full", "srg": 0.08, "hw": 32}, "5 to 28"),
        ({"nmax": -2}, "0 to 24"),
        ({"nmax": 2.5}, "whole number"),
        ({"states": 0}, "1 to 20"),
        ({"spin": 1}, "1/2, 3/2"),
        ({"spin": "3/2-"}, "without a parity"),
        ({"spin": "1/0"}, "not possible"),
        ({"spin": "21/2"}, "no level with spin=21/2"),
        ({"level": "3/2"}, "J, parity and rank"),
        ({"level": "1-1"}, "Its J is 1/2, 3/2"),
        ({"level": "3/2-1 T=1"}, "its T 1/2, 3/2"),
        ({"level": "1/2+1"}, "odd Nmax"),
        ({"level": "3/2-1", "states": 2}, "neither states nor spin"),
        ({"level": "21/2-1"}, "no level 21/2-1"),
        ({"tolerance": float("nan")}, "tolerance=nan"),
    ],
)
def test_impossible_requests_are_refused(change, message):
    with pytest.raises(nj.InputError, match=message):
        nj.solve(**REQUEST | change)
