"""Recompute the shipped few-body tables: the 756 training sequences and the example."""

from nucjax import pretrained
from nucjax.cli.terminal import progress_bar
from nucjax.fewbody import training_set

with progress_bar("Solving") as progress:
    grid = training_set.paper_grid(progress)
grid.round(6).to_csv(pretrained.SEQUENCES, index=False, compression={"method": "gzip", "mtime": 0})
training_set.example().round(6).to_csv(pretrained.EXAMPLE, index=False)
print(grid.groupby("nucleus")["limit_error"].agg(["median", "max"]).mul(1000).add_suffix(" (keV)"))
