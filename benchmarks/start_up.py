"""Time the commands that only evaluate, beside importing JAX, Flax and pandas.

Usage: python benchmarks/start_up.py, in the repository's root. Each time is the best of several
runs, in seconds.
"""

import subprocess
import sys
import timeit
from functools import partial

import typer

COMMANDS = [
    "extrapolate --example",
    "extrapolate --example --model diff",
    "extrapolate --example --model abs",
    "extrapolate --example --model exponential",
    "extrapolate --example --model infrared",
    "extrapolate examples/6Li.csv --observable rch --observable q",
    "forecast examples/6Li.csv --to 14",
    "backtest examples/6Li.csv",
    "plan examples/6Li.csv",
    "radius 52Ca",
    "radius Ca --quantity staggering",
    "radius 52Ca --model pstar",
    "radius --all",
    "info",
]


def seconds(arguments, runs):
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return min(timeit.repeat(run, number=1, repeat=runs))


def main(runs: int = 3, first: int = len(COMMANDS)):
    imports = seconds(["-c", "import jax, flax, pandas"], runs)
    print(f"{imports:5.2f}        import jax, flax, pandas")
    for command in COMMANDS[:first]:
        time = seconds(["-m", "nucjax", *command.split()], runs)
        print(f"{time:5.2f} {time / imports:5.2f}x nucjax {command}", flush=True)


if __name__ == "__main__":
    typer.run(main)
