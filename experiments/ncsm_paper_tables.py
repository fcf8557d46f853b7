"""Compute the tables on which the extrapolation paper's evaluation is rerun."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import nucjax as nj
from nucjax.cli.output import note, progress_bar
from nucjax.fewbody.paper_grid import FREQUENCIES, with_limits
from nucjax.files import written_whole
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.table import COLUMNS

FORCE, ALPHA = "sms-n2lo-450", 0.08
FEW_BODY = ("2H", "3H", "4He")
# The frequencies and the largest Nmax.
P_SHELL = {"6Li": (FREQUENCIES, 12), "12C": ((20, 24, 28), 8), "16O": ((20, 24, 28), 8)}


def main(
    out: Path,
    nuclei: Annotated[list[str] | None, typer.Argument()] = None,
    hw: Annotated[list[float] | None, typer.Option()] = None,
    nmax: int | None = None,
    tolerance: float = 2e-4,
):
    """OUT receives ncsm-NUCLEUS.csv for each of the NUCLEI, or for all six. A run resumes.

    The options are for the p shell. A file keeps the rows that a run does not compute.
    """
    for nucleus in nuclei or [*FEW_BODY, *P_SHELL]:
        path = out / f"ncsm-{nucleus}.csv"
        if nucleus in FEW_BODY:
            interaction = Interaction(find_force(FORCE), ALPHA, coulomb=True, three_body="full")
            table = with_limits(find_ground_state(nucleus), [interaction], FREQUENCIES, 12)
        else:
            space = {"hw": hw or P_SHELL[nucleus][0], "nmax": nmax or P_SHELL[nucleus][1]}
            with progress_bar(nucleus) as progress:
                options = {"tolerance": tolerance, "progress": progress, "notify": note}
                table = nj.solve(nucleus, FORCE, srg=ALPHA, three_body="full", **space, **options)
            # The moments need a finer tolerance.
            table = table.query("observable in ['energy', 'rp']")
            if path.exists():
                table = pd.concat([table, pd.read_csv(path)]).drop_duplicates(COLUMNS[:-1])
        with written_whole(path) as draft:
            table.sort_values(COLUMNS[:-1]).round(4).to_csv(draft, index=False)


typer.run(main)
