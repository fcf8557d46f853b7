"""Time the M-scheme solver against BIGSTICK, in units of the machine's float32 GEMM rate.

python benchmarks/mscheme.py solves        one frequency on one thread, in CPU time
python benchmarks/mscheme.py three-body    the same with a three-body force, and its memory
python benchmarks/mscheme.py cores         a whole command on one core and on two, in wall time
"""

import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from threadpoolctl import threadpool_limits

import nucjax as nj
from nucjax.nuclide import parse_nuclide
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.mscheme.hamiltonian import Hamiltonian
from nucjax.solver.mscheme.spaces import Spaces

FORCE, ALPHA, HW = "emn-n3lo-500", 0.04, 20.0
# BIGSTICK's product and solve, as seconds times the GFLOP/s of the machine that it ran on.
BIGSTICK = {("6Li", 8): (770, 31_000), ("12C", 4): (190, 5100), ("16O", 4): (52, 810)}
BIGSTICK |= {("6Li", 6): (52, 1900)}
OTHERS = [("7Li", 6), ("8He", 6), ("10B", 4), ("11B", 4), ("14N", 4), ("15O", 4)]
TWO_BODY = {"interaction": FORCE, "srg": ALPHA}
THREE_BODY = {"interaction": "sms-n2lo-450", "srg": 0.08, "three_body": "full"}
THREE_BODY_CASES = ["7Li:6", "9Be:4", "14N:4", "12C:6", "6Li:12", "16O:6"]
TO_ONE_KEV, DEFAULT, REFERENCE = 2e-4, 1e-6, 1e-7

app = typer.Typer()


def best_seconds(work, repeats=5):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def gemm_rate():
    matrix = np.ones((2000, 2000), np.float32)
    other = matrix.copy()
    return 2 * 2000**3 / best_seconds(lambda: matrix @ other, 3) / 1e9


def one_product(nucleus, nmax):
    spaces = Spaces(parse_nuclide(nucleus), nmax, threads=1)
    hamiltonian = Hamiltonian(spaces, Interaction(find_force(FORCE), ALPHA, True), HW)
    problem = hamiltonian.problem(nmax, spaces.signatures[0], DEFAULT, print)
    vector, out = np.ones((2, problem.space.length), np.float32)
    return best_seconds(lambda: problem.apply(vector, out, 0))


def one_solve(nucleus, nmax, tolerance, force=TWO_BODY):
    """Seconds and energy of `nj.solve`, after a tiny nucleus has loaded the force and the code."""
    nj.solve("5He", **force, hw=HW + os.getpid() / 1e7, nmax=4)  # never a stored result
    started = time.process_time()
    table = nj.solve(nucleus, **force, hw=HW, nmax=nmax, tolerance=tolerance)
    seconds = time.process_time() - started
    return seconds, table.query("observable == 'energy'")["value"].min()


def with_three_body_force(nucleus, nmax, tolerance):
    seconds, energy = one_solve(nucleus, nmax, tolerance, THREE_BODY)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{nucleus}, Nmax {nmax}: {seconds:.1f} s, {peak:.1f} GB, {energy:.4f} MeV", flush=True)


def all_flows():
    nj.solve("6Li", "minnesota", hw=HW, nmax=2)  # compiles
    started = time.process_time()
    nj.solve("16O", **THREE_BODY, hw=HW, nmax=2)
    print(f"The force and all its flows: {time.process_time() - started:.0f} s", flush=True)


def on_one_thread(work, *arguments):
    with threadpool_limits(1):
        return work(*arguments)


@contextmanager
def fresh_processes():
    """Yields a function that runs a job in a process of its own. They share an empty cache."""
    context = multiprocessing.get_context("spawn")
    with (
        TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        os.environ.update(NUCJAX_CACHE=cache, NUMBA_NUM_THREADS="1")
        yield lambda *job: pool.submit(on_one_thread, *job).result()


@app.command()
def three_body(
    cases: Annotated[list[str] | None, typer.Argument()] = None, tolerance: float = TO_ONE_KEV
):
    """Each of the CASES is a nucleus and its Nmax, such as 12C:8."""
    print(f"GEMM: {on_one_thread(gemm_rate):.0f} GFLOP/s", flush=True)
    with fresh_processes() as fresh:
        fresh(all_flows)
        for nucleus, nmax in (case.split(":") for case in cases or THREE_BODY_CASES):
            fresh(with_three_body_force, nucleus, int(nmax), tolerance)


@app.command()
def solves():
    """Each solve has a fresh process. The reference run has left the evolved force on disk."""
    rows = []
    with fresh_processes() as fresh:
        for case in [*BIGSTICK, *OTHERS]:
            _, exact = fresh(one_solve, *case, REFERENCE)
            (quick, energy), (full, _) = (fresh(one_solve, *case, x) for x in (TO_ONE_KEV, DEFAULT))
            product, rate = fresh(one_product, *case), on_one_thread(gemm_rate)
            theirs = np.array(BIGSTICK.get(case, [np.nan] * 2)) / rate
            rows.append(
                {
                    "nucleus": case[0],
                    "nmax": case[1],
                    "states": dimension(parse_nuclide(case[0]), case[1]),
                    "gflops": rate,
                    "product_ms": 1000 * product,
                    "product_ratio": theirs[0] / product,
                    "solve_s": quick,
                    "error_kev": 1000 * (energy - exact),
                    "solve_ratio": theirs[1] / quick,
                    "default_s": full,
                    "default_ratio": theirs[1] / full,
                }
            )
    print(pd.DataFrame(rows).round(2).to_string(index=False))


@app.command()
def cores(rounds: int = 2):
    """The best of the ROUNDS. A command has its compiled code and evolved force, but no result."""
    frequencies = ",".join(map(str, range(12, 33, 2)))
    commands = {
        f"6Li --interaction daejeon16 --hw {frequencies}": 10,
        "12C --interaction daejeon16 --hw 15,20,25": 6,
        "12C --interaction sms-n2lo-450 --srg 0.08 --three-body full --hw 20 --tolerance 2e-4": 6,
    }

    def seconds(command, nmax, threads, cache):
        words = f"-m nucjax solve {command} --nmax {nmax}".split()
        shutil.rmtree(Path(cache, "mscheme_frequency"), ignore_errors=True)
        settings = os.environ | {"NUCJAX_CACHE": cache, "NUMBA_NUM_THREADS": str(threads)}
        started = time.perf_counter()
        subprocess.run([sys.executable, *words], env=settings, check=True, capture_output=True)
        return time.perf_counter() - started

    with TemporaryDirectory() as cache:
        for command, nmax in commands.items():
            seconds(command, 4, 2, cache)
            times = [[seconds(command, nmax, x, cache) for x in (1, 2)] for _ in range(rounds)]
            one, two = np.min(times, axis=0)
            print(f"{command} --nmax {nmax}: {one:.1f} s, {two:.1f} s, {one / two:.2f}", flush=True)


if __name__ == "__main__":
    app()
