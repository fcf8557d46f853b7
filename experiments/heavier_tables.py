"""Compute the tables beyond A = 8 that test the default, with forces that it never saw."""

from pathlib import Path

import pandas as pd
import typer

import nucjax as nj
from nucjax.files import written_whole

# The nucleus, the spin of its ground state, the force and the frequencies.
RUNS = [
    ("10B", "3", "jisp16", [15, 20, 22.5, 25, 30]),
    ("10B", "3", "daejeon16", [10, 12.5, 15, 20, 25]),
    ("12C", "0", "jisp16", [17.5, 20, 25, 30, 35]),
]
TOLERANCE_MEV = 1e-3


def main(out: Path, nmax: int = 8):
    """OUT receives the energies. The largest Nmax is run at the best frequency of the one below."""
    parts = []
    for nucleus, spin, force, hw in RUNS:
        options = {"spin": spin, "tolerance": TOLERANCE_MEV}
        below = nj.solve(nucleus, force, hw=hw, nmax=nmax - 2, **options)
        best = below.query("observable == 'energy'").sort_values("value")["hw"].iloc[0]
        last = nj.solve(nucleus, force, hw=[best], nmax=nmax, **options)
        parts += [below, last[last["nmax"] == nmax]]
    with written_whole(out) as draft:
        pd.concat(parts).query("observable == 'energy'").round(4).to_csv(draft, index=False)


typer.run(main)
