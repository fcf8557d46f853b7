"""Score the default extrapolator beside the other methods."""

from itertools import chain
from pathlib import Path

import typer

from nucjax.models.catalogue import MODELS
from studies import default_report


def main(real_tables: Path, every: int = 1, store: bool = False):
    """REAL_TABLES holds limits.csv and NUCLEUS_INTERACTION.csv. Errors are in keV or 0.001 fm.

    --every 10 takes a tenth of the reserved states. --store writes the counts on real tables into
    the shipped model's record.
    """
    if store:
        default_report.store_real_tests(real_tables, MODELS["ncsm-default"].path)
    for name, scores in chain(
        default_report.real_scores(real_tables),
        default_report.reserved_scores(every),
        default_report.held_out_scores(every),
        default_report.solved_scores(),
        default_report.own_record(),
    ):
        print(f"\n{name}", scores.round(3).to_string(), sep="\n", flush=True)


typer.run(main)
