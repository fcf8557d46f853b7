import subprocess
import sys

import pytest

from nucjax import InputError, memory

MB = 10**6
SLURM_V2 = {
    "job/memory.max": 100 * MB,
    "job/memory.current": 70 * MB,
    "job/memory.stat": f"anon {50 * MB}\nactive_file {5 * MB}\ninactive_file {15 * MB}",
    "job/task/memory.max": "max",
    "job/task/memory.current": 10 * MB,
}
CONTAINER_V1 = {
    "memory/memory.limit_in_bytes": 100 * MB,
    "memory/memory.usage_in_bytes": 60 * MB,
    "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {10 * MB}",
}


@pytest.mark.parametrize(
    ("membership", "contents"),
    [("0::/job/task", SLURM_V2), ("5:cpu:/\n4:memory:/docker/abc\n0::/", CONTAINER_V1)],
)
def test_a_jobs_limit_counts_and_its_cached_files_do_not(
    tmp_path, monkeypatch, membership, contents
):
    for name, content in (contents | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    memory.check_fits(50 * MB, "This", "Ask for less.")
    with pytest.raises(InputError, match="needs about 51 MB of memory, and 50 MB are free"):
        memory.check_fits(51 * MB, "This", "Ask for less.")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_what_ulimit_leaves_can_be_allocated(flag):
    code = "from nucjax.memory import *; print(len(bytearray(usable_bytes() - 5 * 10**6)))"
    command = ["sh", "-c", f'ulimit {flag} 200000; exec "$0" -c "$1"', sys.executable, code]
    assert 100 * MB < int(subprocess.check_output(command)) < 200 * MB
