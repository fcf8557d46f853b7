"""The shapes of convergence in the training sets, with real 6Li and 6He tables laid over them."""

from pathlib import Path

import pandas as pd
import typer

from nucjax import pretrained
from nucjax.pshell import dataset
from nucjax.reporting.figures.plot import save_figure
from studies import known
from studies.training_set import convergence_shapes


def main(real_tables: Path, figure: Path):
    """REAL_TABLES holds limits.csv and NUCLEUS_INTERACTION.csv."""
    wide, paper = map(pd.read_csv, (pretrained.WIDE_SET, pretrained.SEQUENCES))
    heavier = dataset.read_training().query("nucleus in @known.P_SHELL")
    real = known.real_tables(real_tables).query("nucleus in @known.P_SHELL")
    save_figure(convergence_shapes(wide, heavier, paper, real), figure, dpi=120)


typer.run(main)
