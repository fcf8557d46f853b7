"""The extrapolation paper's Figures 1a to 5 and Table 1."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

import nucjax as nj
from nucjax import pretrained
from nucjax.nuclide import parse_nuclide
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures.plot import save_figure
from studies import known, ncsm_paper
from studies.known import paper_energies
from studies.ncsm_paper import survey


def by_mass(result: Estimates) -> Estimates:
    masses = {name: parse_nuclide(name).A for name in result.table["nucleus"]}
    table = result.table.sort_values("nucleus", key=lambda x: x.map(masses), kind="stable")
    return replace(result, table=table)


def main(out: Path, models: Path = Path("filter-models"), members: int = 100):
    """OUT receives the results."""
    triton = pd.read_csv(pretrained.SEQUENCES).query(
        "nucleus == '3H' and interaction == 'emn-n3lo-500-3nfull-srg0.04'"
    )
    few_body, p_shell = paper_energies("2H", "3H", "4He"), paper_energies("6Li", "12C", "16O")
    figures = {
        "1a": ncsm_paper.one_sample(triton, (16, 20, 28), nmax=12),
        "2": ncsm_paper.targets(),
        "3": ncsm_paper.histograms(nj.extrapolate(few_body, ["abs", "diff"])),
        "4": ncsm_paper.survey_figure(survey(few_body, models, members)),
        "5": ncsm_paper.survey_figure(by_mass(survey(p_shell, models, members))),
    }
    out.mkdir(parents=True, exist_ok=True)
    for number, figure in figures.items():
        save_figure(figure, out / f"ncsm-figure{number}.png", dpi=100)
    methods = ["exponential", "infrared", "abs", "abs-per-nucleon", "diff", "default"]
    result = nj.extrapolate([few_body, p_shell], methods)
    table = ncsm_paper.table1(known.cases(result, sizes=(6, *known.SIZES)))
    table.to_csv(out / "ncsm-table1.csv")
    print(table.to_string())


typer.run(main)
