import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucjax import InputError, files

HOLDS = """
import socket, sys, time
from nucjax import files
if sys.argv[2] == "elsewhere":
    socket.gethostname = lambda: "another-node"
files.SECONDS_BETWEEN_BEATS = 0.02
with files.claimed(sys.argv[1]), files.written_whole(sys.argv[1]) as draft:
    draft.write_text("half")
    print(flush=True)
    time.sleep(60)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and signals")


def write(path, text):
    with files.written_whole(path) as draft:
        draft.write_text(text)


@pytest.fixture
def other_run():
    runs = []

    def start(path, host="here"):
        command = [sys.executable, "-c", HOLDS, path, host]
        runs.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        assert runs[-1].stdout.readline()
        return runs[-1]

    yield start
    for run in runs:
        run.kill()
        run.communicate()


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    write(tmp_path / "a.txt", "old")
    with (
        pytest.raises(InputError, match=r"a\.txt: No space"),
        files.written_whole(tmp_path / "a.txt") as draft,
    ):
        draft.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix
def test_a_link_is_followed_and_the_permissions_stay(tmp_path):
    (real := tmp_path / "store" / "real.txt").parent.mkdir()
    real.write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link.txt").symlink_to(real)
    write(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o640
    refusal = pytest.raises(InputError, match="Another run")
    with files.claimed(link), refusal, files.claimed(real):
        pass

    real.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write(link, "newer")
    assert real.read_text() == "new"


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        write(pipe, "text")
    assert received.result() == "text" and pipe.is_fifo()


def test_the_longest_name_can_be_written(tmp_path):
    write(path := tmp_path / ("[x]" * 83 + ".npz"), "text")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("host", ["here", "elsewhere"])
def test_a_living_run_keeps_others_out_and_a_killed_one_does_not(
    tmp_path, monkeypatch, other_run, host
):
    monkeypatch.setattr(files, "SECONDS_BETWEEN_BEATS", 0.1)
    (notes := tmp_path / ".nucjax-notes").write_text("mine")
    run = other_run(out := tmp_path / "a.npz", host)
    with pytest.raises(InputError, match=f"process {run.pid}"), files.claimed(out):
        pass
    assert len(list(tmp_path.iterdir())) == 3

    run.kill()
    run.stdout.read()
    monkeypatch.setattr(files, "SECONDS_OF_SILENCE", 0.2)
    with files.claimed(out):
        write(out, "whole")
    assert set(tmp_path.iterdir()) == {notes, out}


@posix
def test_a_suspended_run_keeps_its_claim(tmp_path, other_run):
    other_run(tmp_path / "a.npz").send_signal(signal.SIGSTOP)
    with pytest.raises(InputError, match="Another run"), files.claimed(tmp_path / "a.npz"):
        pass


def test_of_simultaneous_runs_exactly_one_gets_the_output(tmp_path):
    start, decided = threading.Barrier(4), threading.Barrier(4)

    def contend(_):
        start.wait()
        try:
            with files.claimed(tmp_path / "a.npz"):
                decided.wait()
                return True
        except InputError:
            decided.wait()
            return False

    with ThreadPoolExecutor(4) as pool:
        assert [sum(pool.map(contend, range(4))) for _ in range(5)] == [1] * 5
    assert not list(tmp_path.iterdir())
