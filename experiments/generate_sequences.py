"""Recompute the shipped few-body tables.

Usage: python experiments/generate_sequences.py FOLDER [TABLE]...

FOLDER keeps each finished part, so the same command resumes. The tables are paper, reserved, wide,
composites and reserved-composites. Without names, it makes them all.
"""

import os
import sys
from pathlib import Path

from nucjax import pretrained
from nucjax.cli.terminal import progress_bar
from nucjax.fewbody import composites, paper_grid, wide_set
from nucjax.solver.parts import run_parts

TABLES = {
    "paper": (paper_grid.parts(), pretrained.SEQUENCES),
    "reserved": (wide_set.parts(reserved=True), pretrained.RESERVED_SET),
    "wide": (wide_set.parts(reserved=False), pretrained.WIDE_SET),
    "composites": (composites.parts(reserved=False), pretrained.COMPOSITES),
    "reserved-composites": (composites.parts(reserved=True), pretrained.RESERVED_COMPOSITES),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(TABLES):
        sys.exit(__doc__)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for each of the workers
    for name in sys.argv[2:] or TABLES:
        parts, path = TABLES[name]
        with progress_bar(f"Solving the {name} set") as progress:
            table = run_parts(parts, Path(sys.argv[1]), progress=progress)
        compression = {"method": "gzip", "mtime": 0} if path.suffix == ".gz" else "xz"
        table.round(6).to_csv(path, index=False, compression=compression)
        if name == "paper":
            paper_grid.example().round(6).to_csv(pretrained.EXAMPLE, index=False)
        print(table.groupby(["observable", "nucleus"])["limit_error"].agg(["median", "max"]))
