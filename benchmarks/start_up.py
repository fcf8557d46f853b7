"""Time the commands that only evaluate, beside importing JAX, Flax and pandas.

Usage: python benchmarks/start_up.py, in the repository's root. Each time is the best of several
runs, in seconds. MANY.csv holds the energies of up to 1000 states of the p-shell training set.
"""

import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from nucjax.pshell.dataset import read_training
from nucjax.table import COLUMNS, STATE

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
    *(f"{command} MANY.csv" for command in ("extrapolate", "backtest", "plan")),
]


def seconds(arguments, runs):
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return min(timeit.repeat(run, number=1, repeat=runs))


def write_many(path, states=1000):
    energies = read_training().query("observable == 'energy'")
    deep = energies[energies.groupby(STATE)["nmax"].transform("max") >= 6]
    deep[deep.groupby(STATE).ngroup() < states][COLUMNS].to_csv(path, index=False)


def main(runs: int = 3, first: int = len(COMMANDS)):
    imports = seconds(["-c", "import jax, flax, pandas"], runs)
    print(f"{imports:5.2f}        import jax, flax, pandas")
    with TemporaryDirectory() as folder:
        write_many(many := Path(folder, "many.csv"))
        for command in COMMANDS[:first]:
            words = [many if word == "MANY.csv" else word for word in command.split()]
            time = seconds(["-m", "nucjax", *words], runs)
            print(f"{time:5.2f} {time / imports:5.2f}x nucjax {command}", flush=True)


if __name__ == "__main__":
    typer.run(main)
