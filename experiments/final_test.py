"""Score the default on the tables that are kept for a finished model."""

from pathlib import Path

import typer

from studies import default_report


def main(fresh_tables: Path):
    """FRESH_TABLES holds NUCLEUS_INTERACTION.csv, importance_truncated.csv and published.csv.

    Choose nothing by these scores: a test that has shaped a model no longer tests it.
    """
    for name, scores in default_report.final_scores(fresh_tables):
        print(f"\n{name}", scores.round(3).to_string(), sep="\n", flush=True)


typer.run(main)
