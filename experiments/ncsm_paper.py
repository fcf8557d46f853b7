"""The extrapolation paper's Figures 1a to 5 and Table 1."""

from pathlib import Path

import pandas as pd
import typer

import nucjax as nj
from nucjax import pretrained
from nucjax.figures.plot import save_figure
from nucjax.studies import known, scoring
from nucjax.studies.figures import ncsm_paper
from nucjax.studies.survey import survey

CREDIT = (
    "Data: K. Raghavan, C. Balos, J. Vary and co-workers (daejeon16); K. Carlsson and P. Holmvall "
    "(n3lo_srg2.0). The converged values are estimates."
)


def main(out: Path, real_tables: Path, models: Path = Path("filter-models"), members: int = 100):
    """OUT receives the results. REAL_TABLES holds limits.csv and NUCLEUS_INTERACTION.csv."""
    triton = pd.read_csv(pretrained.SEQUENCES).query(
        "nucleus == '3H' and interaction == 'emn-n3lo-500-3nfull-srg0.04'"
    )
    few_body = known.reserved_tables().query("interaction == 'semilocal-450-3ninduced-srg0.08'")
    p_shell = known.real_tables(real_tables).query("nucleus in @known.P_SHELL")
    figures = {
        "1a": ncsm_paper.one_sample(triton, (16, 20, 28), nmax=12),
        "2": ncsm_paper.targets(),
        "3": ncsm_paper.histograms(nj.extrapolate(few_body, ["abs", "diff"], nmax=12)),
        "4": ncsm_paper.survey_figure(survey(few_body, models, members, nmax=12)),
        "5": ncsm_paper.survey_figure(survey(p_shell, models, members, nmax=12), CREDIT),
    }
    out.mkdir(parents=True, exist_ok=True)
    for number, figure in figures.items():
        save_figure(figure, out / f"ncsm-figure{number}.png", dpi=100)
    methods = ["exponential", "infrared", "abs", "abs-per-nucleon", "diff"]
    table = scoring.table1(known.cases(nj.extrapolate([few_body, p_shell], methods, nmax=12)))
    table.to_csv(out / "ncsm-table1.csv")
    print(table.to_string())


typer.run(main)
