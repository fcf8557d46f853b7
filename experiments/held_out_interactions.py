"""The networks' errors on forces that were left out of their training."""

import typer

from nucjax.cli.output import progress_bar
from nucjax.ncsm.paper.training import PROTOCOLS
from studies.ncsm_paper import held_out_errors


def main(modes: list[str], members: int = 100, protocol: str = "paper"):
    for mode in modes:
        with progress_bar(f"Training {mode}") as progress:
            folds = held_out_errors(mode, PROTOCOLS[protocol]._replace(members=members), progress)
        print(mode, folds.mean().round(1).to_string(), sep="\n")


typer.run(main)
