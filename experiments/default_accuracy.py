"""Score the default extrapolator beside the other methods, and store its count on real tables."""

from pathlib import Path

import pandas as pd
import typer

import nucjax as nj
from nucjax import pretrained
from nucjax.ncsm.evaluation import known, scoring

METHODS = ["default", "diff", "abs", "exponential", "infrared"]


def main(real_tables: Path):
    """REAL_TABLES holds limits.csv and NUCLEUS_INTERACTION.csv."""
    reserved, real_radii = (
        pd.read_csv(pretrained.RESERVED_SET),
        known.real_tables(real_tables, radii=True),
    )
    real = known.energy_cases(known.real_tables(real_tables), METHODS)
    is_p_shell = real["nucleus"].isin(["6He", "6Li"])
    sets = {
        "Reserved energies (keV)": known.energy_cases(reserved, METHODS),
        "Reserved excitation energies (keV)": known.cases(
            nj.extrapolate(reserved, observable="excitation", nmax=12)
        ),
        "Reserved radii (0.001 fm)": known.cases(
            nj.extrapolate(reserved.query("observable != 'energy'"), nmax=12)
        ),
        "Real energies, A <= 4 (keV)": real[~is_p_shell],
        "Real energies, A = 6 (keV)": real[is_p_shell],
        "Real radii (0.001 fm)": known.cases(nj.extrapolate(real_radii, nmax=12)),
    }
    for name, cases in sets.items():
        print(f"\n{name}", scoring.interval_scores(cases).round(1).to_string(), sep="\n")
    radii = cases.merge(scoring.crossing_errors(real_radii))
    print(f"At the crossing point: {1000 * radii['crossing_error'].mean():.1f}")
    print(f"The default is closer in {sum(radii['error'] < radii['crossing_error'])} cases")
    counts = scoring.interval_scores(real).loc["default", ["cases", "within_68", "within_95"]]
    counts.astype(int).to_json(pretrained.REAL_TABLE_COUNTS)


typer.run(main)
