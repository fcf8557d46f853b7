"""The paper's Figure 4 for any table: ABS and DIFF with each filter, and the classical methods."""

from pathlib import Path

import typer

from nucjax.cli.output import progress_bar
from nucjax.reporting.figures.plot import save_figure
from studies.ncsm_paper import survey, survey_figure


def main(
    tables: list[Path],
    figure: Path = Path("survey.pdf"),
    models: Path = Path("filter-models"),
    members: int = 100,
    nmax: int | None = None,
    nucleus: str | None = None,
    credit: str = "",
):
    """The folder `models` keeps the ensembles, which the first run trains."""
    with progress_bar("Training") as progress:
        result = survey(tables, models, members, progress, nmax=nmax, nucleus=nucleus)
    print(result)
    save_figure(survey_figure(result, credit), figure)


typer.run(main)
