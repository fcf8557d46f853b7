"""Outputs that fail, and what must not be lost with them."""

import subprocess
import sys

import pytest

from nucjax import files, memory

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit")
QUICK = "train p --members 1 --epochs 1 --out"


def shell(script, folder):
    define = f'nucjax() {{ "{sys.executable}" -m nucjax "$@"; }}; set -o pipefail; '
    return subprocess.run(
        ["bash", "-c", define + script], cwd=folder, capture_output=True, text=True
    )


def is_one_refusal(printed, cause):
    return printed.returncode == 2 and printed.stderr.count("\n") == 1 and cause in printed.stderr


@linux
@pytest.mark.parametrize("command", ["info", "--help"])
def test_a_full_disk_gives_one_line(tmp_path, command):
    assert is_one_refusal(shell(f"nucjax {command} > /dev/full", tmp_path), "No space left")


@linux
def test_a_figure_too_large_to_write_leaves_the_old_one_even_behind_a_closed_pipe(tmp_path):
    (tmp_path / "old.png").write_text("old")
    command = "nucjax extrapolate --example --model exponential --plot old.png | true"
    printed = shell(f"ulimit -f 20; {command}", tmp_path)
    assert printed.returncode == 2 and "Traceback" not in printed.stderr
    assert "Cannot write old.png: File too large" in printed.stderr.splitlines()[-1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@linux
@pytest.mark.parametrize("messages", ["2>&-", "2>/dev/full"])
def test_a_result_does_not_depend_on_standard_error(tmp_path, messages):
    printed = shell(f"nucjax info default --json {messages}", tmp_path)
    assert printed.returncode == 0 and printed.stdout.endswith("}\n")


@pytest.mark.parametrize(("command", "name"), [("radius Ca --plot", "a.png"), (QUICK, "a.npz")])
def test_a_read_only_file_is_refused_before_the_work(nucjax, tmp_path, command, name):
    (tmp_path / name).touch(0o444)
    printed = nucjax(*command.split(), tmp_path / name, status=2)
    assert "read-only" in printed.err and not printed.out


def test_training_leaves_a_users_files_and_nothing_else(nucjax, tmp_path):
    (notes := tmp_path / "mine.checkpoint" / "0" / "notes.txt").parent.mkdir(parents=True)
    notes.write_text("text")
    nucjax(*QUICK.split(), tmp_path / "mine.npz")
    assert set(tmp_path.rglob("*")) == {notes, *notes.parents[:2], tmp_path / "mine.npz"}

    (tmp_path / "z.checkpoint").write_text("text")
    printed = nucjax(*QUICK.split(), tmp_path / "z.npz", status=2)
    assert "z.checkpoint" in printed.err and printed.err.count("\n") == 1


def test_a_second_training_to_one_output_is_refused(nucjax, tmp_path):
    with files.claimed(tmp_path / "a.npz"):
        assert "Another run" in nucjax(*QUICK.split(), tmp_path / "a.npz", status=2).err
    assert not list(tmp_path.iterdir())


def test_too_large_a_model_is_refused_before_training(nucjax, tmp_path, monkeypatch):
    command = ("train", "p", "--out", tmp_path / "a.npz", "--members")
    # A member has 30,451 weights of 4 bytes, so 4 GiB hold 35,261 of them less the other entries.
    assert "at most 35,261 members" in nucjax(*command, 35_262, status=2).err
    monkeypatch.setattr(memory, "usable_bytes", lambda: 10**8)
    assert "100 MB are free" in nucjax(*command, 1000, status=2).err
    assert not list(tmp_path.iterdir())
