"""Score the default extrapolator beside the other methods, and store its count on real tables."""

from itertools import chain
from pathlib import Path

import typer

from nucjax import pretrained
from nucjax.studies import default_report


def main(real_tables: Path):
    """REAL_TABLES holds limits.csv and NUCLEUS_INTERACTION.csv. Errors are in keV or 0.001 fm."""
    default_report.real_counts(real_tables).to_json(pretrained.REAL_TABLE_COUNTS)
    for name, scores in chain(
        default_report.real_scores(real_tables), default_report.reserved_scores()
    ):
        print(f"\n{name}", scores.round(1).to_string(), sep="\n", flush=True)


typer.run(main)
