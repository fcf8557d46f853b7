"""The same members come from any devices and hosts, and survive a kill."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

from nucjax import ensemble
from nucjax.ensemble import devices
from nucjax.ensemble.checkpoints import SAVES
from nucjax.files import claimed

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and gloo")

NO_LOCKS = """
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
static int refused(void) { errno = ENOLCK; return -1; }
int flock(int file, int how) { return refused(); }
int fcntl(int file, int what, long argument) {
    int is_lock = what == 6 || what == 7 || what == 37 || what == 38;  /* F_[OFD_]SETLK[W] */
    return is_lock ? refused() : syscall(SYS_fcntl, file, what, argument);
}
int fcntl64(int file, int what, long argument) { return fcntl(file, what, argument); }
"""


def start(*arguments, cpu_devices=1, **environment):
    flags = f"--xla_force_host_platform_device_count={cpu_devices}"
    environment = os.environ | {"XLA_FLAGS": flags, "JAX_PLATFORMS": "cpu"} | environment
    script = Path(__file__).with_name("short_run.py")
    return subprocess.Popen([sys.executable, script, *map(str, arguments)], env=environment)


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    out = tmp_path_factory.mktemp("one") / "out.npy"
    assert start(out).wait() == 0
    return np.load(out)


def saves(checkpoint):
    return sorted(str(path.relative_to(checkpoint / SAVES)) for path in checkpoint.glob("*/*/*"))


@pytest.fixture
def without_locks(tmp_path):
    """The environment of a process whose `flock` and `fcntl` locks fail, as on some clusters."""
    if sys.platform != "linux" or not shutil.which("cc"):
        return {}
    (source := tmp_path / "locks.c").write_text(NO_LOCKS)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "locks.so", source], check=True)
    return {"LD_PRELOAD": str(tmp_path / "locks.so")}


def test_a_kill_during_a_save_changes_nothing(on_one_device, tmp_path, without_locks):
    out, checkpoint = tmp_path / "out.npy", tmp_path / "run"
    assert start(out, checkpoint, 3, **without_locks).wait() == -signal.SIGKILL
    assert saves(checkpoint)[0] == "2/members-0-4-of-5"
    assert start(out, checkpoint, **without_locks).wait() == 0
    np.testing.assert_array_equal(np.load(out), on_one_device)
    assert [path.name for path in checkpoint.iterdir()] == [SAVES], "no claim stays"
    assert saves(checkpoint) == ["4/members-0-4-of-5"]


def test_a_run_resumes_on_another_number_of_devices(on_one_device, tmp_path):
    out, checkpoint = tmp_path / "out.npy", tmp_path / "run"
    assert start(out, checkpoint, 2, cpu_devices=3).wait() == -signal.SIGKILL
    assert start(out, checkpoint, cpu_devices=8).wait() == 0
    np.testing.assert_allclose(np.load(out), on_one_device, rtol=0, atol=1e-5)


def two_slurm_tasks(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "localhost", "SLURM_NTASKS": "2"}
    job |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    job |= {"cpu_devices": 2, "SLURM_LOCALID": "0"}
    tasks = [start(folder / f"{n}.npy", folder / "run", SLURM_PROCID=n, **job) for n in "01"]
    try:
        return [task.wait(timeout=300) for task in tasks]
    finally:
        for task in tasks:
            task.kill()


def test_the_first_tasks_refusal_reaches_the_other(tmp_path, capfd):
    with claimed(tmp_path / "run" / SAVES):
        assert two_slurm_tasks(tmp_path) == [1, 1]
    # The two tasks' tracebacks can interleave between the error's name and its message.
    printed = capfd.readouterr().err
    assert printed.count("Another run is writing") == 2 and printed.count("InputError") >= 2


def test_two_slurm_tasks_save_their_own_members_and_both_get_all(on_one_device, tmp_path):
    out, checkpoint = tmp_path / "out.npy", tmp_path / "run"
    assert start(out, checkpoint, 2).wait() == -signal.SIGKILL
    assert two_slurm_tasks(tmp_path) == [0, 0]
    assert saves(checkpoint) == ["4/members-0-2-of-5", "4/members-3-4-of-5"]
    assert start(out, checkpoint).wait() == 0
    for name in ("0", "1", "out"):
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), on_one_device, atol=1e-5)


def test_members_that_outgrow_a_devices_memory_are_chunked(monkeypatch):
    x, reports = np.random.default_rng(0).normal(size=(500, 3)), []

    def train(memory):
        monkeypatch.setattr(devices, "device_memory", lambda: memory)
        reports.clear()
        options = {"members": 40, "epochs": 1, "batch_size": 500}
        options["progress"] = lambda done, total: reports.append(done)
        data, key = (x, x[:, 0]), jax.random.key(0)
        return ensemble.train(ensemble.MLP((100, 1)), optax.sgd(0.1), data, key, **options)

    whole = train(memory=10**10)
    assert reports == [40]
    # One member's activations alone take 0.2 MB.
    chunked = train(memory=5 * 10**6)
    assert reports[0] * 200_000 < 5 * 10**6
    np.testing.assert_allclose(chunked.history, whole.history, rtol=1e-5)
