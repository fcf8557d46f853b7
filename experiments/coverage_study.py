"""Cut the reserved tables as users cut theirs, and count how often the default's intervals hold."""

from pathlib import Path

import pandas as pd
import typer

from nucjax import pretrained
from studies import coverage, known


def main(out: Path, every: int = 1, model: str = "default"):
    """OUT is a CSV file. --every 10 takes a tenth of the states. Errors are in keV or 0.001 fm."""
    table, parts = known.sample(pd.read_csv(pretrained.RESERVED_SET), every), []
    for part in coverage.study(table, model):
        print(part.round(1).to_string(), end="\n\n", flush=True)
        parts.append(part)
    pd.concat(parts).round(1).to_csv(out)


typer.run(main)
