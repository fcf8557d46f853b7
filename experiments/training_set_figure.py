"""The shapes of convergence in the training sets, with real 6Li and 6He tables laid over them.

Usage: python experiments/training_set_figure.py TABLES FIGURE, where the folder TABLES holds tidy
tables named 6*.csv and their limits.csv.
"""

import sys
from pathlib import Path

import pandas as pd

from nucjax import pretrained
from nucjax.fewbody import wide_set
from nucjax.figures.training_set import convergence_shapes

folder, figure = map(Path, sys.argv[1:])
limits = pd.read_csv(folder / "limits.csv").rename(columns={"uncertainty": "limit_error"})
real = pd.concat(map(pd.read_csv, sorted(folder.glob("6*.csv")))).merge(limits)
paper = pd.read_csv(pretrained.SEQUENCES)
convergence_shapes(wide_set.read_training(), paper, real).savefig(figure, dpi=120)
