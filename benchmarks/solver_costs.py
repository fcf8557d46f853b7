"""The CPU time and the peak memory of whole `nucjax solve` commands, on one thread.

python benchmarks/solver_costs.py            the few-body solver, the flows and the compiler
python benchmarks/solver_costs.py --large    12C and 16O at Nmax 8, which need 20 GB

Each command is a first run: its cache folder is empty. It needs Linux.
"""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import typer

COMPILING = "6Li --interaction daejeon16 --hw 20 --nmax 4"
SMALL = [
    "4He --interaction emn-n3lo-500 --hw 20 --nmax 24",
    "4He --interaction emn-n3lo-500 --srg 0.04 --hw 20 --nmax 24",
    "4He --interaction sms-n2lo-450 --srg 0.08 --hw 20 --nmax 24",
    "3H --interaction emn-n3lo-500 --hw 20 --nmax 80",
    "2H --interaction sms-n2lo-450 --srg 0.08 --hw 1 --nmax 200",
    "16O --interaction emn-n2lo-500 --srg 0.08 --three-body full --hw 20 --nmax 2",
]
LARGE = [
    f"{nucleus} --interaction sms-n2lo-450 --srg 0.08 --hw 20 --nmax 8 --tolerance 2e-4"
    for nucleus in ("12C", "16O")
]
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("NUMBA", "OMP", "OPENBLAS")}


def measure(command, machine_code):
    with TemporaryDirectory() as cache:
        process = subprocess.Popen(
            [sys.executable, "-m", "nucjax", "solve", *command.split()],
            env=os.environ | ONE_THREAD | {"NUCJAX_CACHE": cache, "NUMBA_CACHE_DIR": machine_code},
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"solve {command} failed.")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{seconds:6.1f} s {usage.ru_maxrss / 1e6:5.1f} GB  {command}", flush=True)


def main(large: bool = False):
    with TemporaryDirectory() as machine_code:
        # The first of these compiles for all that follow.
        for command in [COMPILING, COMPILING, *(LARGE if large else SMALL)]:
            measure(command, machine_code)


if __name__ == "__main__":
    typer.run(main)
