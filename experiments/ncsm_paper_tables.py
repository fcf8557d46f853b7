"""Compute the tables on which the extrapolation paper's evaluation is rerun."""

from pathlib import Path
from typing import Annotated

import typer

import nucjax as nj
from nucjax.cli.output import note, progress_bar
from nucjax.fewbody.paper_grid import FREQUENCIES, with_limits
from nucjax.files import written_whole
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import find_ground_state

FORCE, ALPHA = "sms-n2lo-450", 0.08
FEW_BODY = ("2H", "3H", "4He")
# The frequencies and the largest Nmax. 16O would take 19 GB at Nmax 8.
P_SHELL = {"6Li": (FREQUENCIES, 12), "12C": ((20, 24, 28), 8), "16O": ((16, 20, 24, 28), 6)}
TOLERANCE_MEV = 2e-4


def main(out: Path, nuclei: Annotated[list[str] | None, typer.Argument()] = None):
    """OUT receives ncsm-NUCLEUS.csv for each of the NUCLEI, or for all six. A run resumes."""
    for nucleus in nuclei or [*FEW_BODY, *P_SHELL]:
        if nucleus in FEW_BODY:
            interaction = Interaction(find_force(FORCE), ALPHA, coulomb=True, three_body="full")
            table = with_limits(find_ground_state(nucleus), [interaction], FREQUENCIES, 12)
        else:
            hw, nmax = P_SHELL[nucleus]
            with progress_bar(nucleus) as progress:
                options = {"tolerance": TOLERANCE_MEV, "progress": progress, "notify": note}
                table = nj.solve(
                    nucleus, FORCE, srg=ALPHA, three_body="full", hw=hw, nmax=nmax, **options
                )
            # The moments need a finer tolerance.
            table = table.query("observable in ['energy', 'rp']")
        with written_whole(out / f"ncsm-{nucleus}.csv") as draft:
            table.round(4).to_csv(draft, index=False)


typer.run(main)
