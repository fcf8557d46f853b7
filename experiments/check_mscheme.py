"""Compare the M-scheme solver with every MFDn value for Daejeon16 and JISP16 in small spaces."""

from pathlib import Path

import pandas as pd
import typer

from studies.solver_checks import comparisons, largest_differences


def main(real_tables: Path, largest_dimension: int = 1_600_000):
    """REAL_TABLES holds tidy tables named NUCLEUS_INTERACTION.csv."""
    summary = largest_differences(pd.concat(comparisons(real_tables, largest_dimension)))
    print(summary.round(5).to_string())
    totals = {"values": "sum", "missing": "sum", "largest": "max"}
    print(summary.groupby("observable").agg(totals).round(5).to_string())


typer.run(main)
