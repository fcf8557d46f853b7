"""Recompute the shipped few-body tables.

Usage: python experiments/generate_sequences.py FOLDER [TABLE]... [--store]

FOLDER keeps each finished part, so the same command resumes. The tables are paper, reserved and
wide. Without names, it makes them all. They are written to FOLDER, or with --store over the
shipped ones.
"""

import lzma
import os
import sys
from pathlib import Path

from nucjax import pretrained
from nucjax.cli.output import progress_bar
from nucjax.fewbody import paper_grid, wide_set
from nucjax.fewbody.parts import run_parts
from nucjax.files import written_whole

TABLES = {
    "paper": (paper_grid.parts(), pretrained.SEQUENCES),
    "reserved": (wide_set.parts(reserved=True), pretrained.RESERVED_SET),
    "wide": (wide_set.parts(reserved=False), pretrained.WIDE_SET),
}


def write_table(table, path):
    # A gzip file holds a name and a time, which must not differ from run to run.
    gzip = {"method": "gzip", "mtime": 0, "filename": path.name}
    xz = {"method": "xz", "preset": lzma.PRESET_DEFAULT | lzma.PRESET_EXTREME}
    compression = {".gz": gzip, ".xz": xz}.get(path.suffix)
    with written_whole(path) as draft, draft.open("wb") as file:
        table.round(6).to_csv(file, index=False, compression=compression)


if __name__ == "__main__":
    arguments = [word for word in sys.argv[1:] if word != "--store"]
    if not arguments or not set(arguments[1:]) <= set(TABLES):
        sys.exit(__doc__)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for each of the workers
    folder = Path(arguments[0])
    out = pretrained.FOLDER if "--store" in sys.argv else folder
    for name in arguments[1:] or TABLES:
        parts, path = TABLES[name]
        with progress_bar(f"Solving the {name} set") as progress:
            table = run_parts(parts, folder, progress=progress)
        write_table(table, out / path.name)
        if name == "paper":
            write_table(paper_grid.example(), out / pretrained.EXAMPLE.name)
        print(table.groupby(["observable", "nucleus"])["limit_error"].agg(["median", "max"]))
