"""Train the default's energies without whole nuclei, and score it on those."""

import numpy as np
import pandas as pd
import typer

from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import read_model
from nucjax.ncsm.default.fitting import calibration, examples, training
from nucjax.ncsm.default.fitting.sets import TrainingSets
from nucjax.ncsm.default.kinds import ENERGIES

GROUPS = ["6He and 6Be", "6Li", "A = 7", "A = 8", "A = 9 to 16"]


def main(epochs: int = training.DEFAULT.epochs):
    """Errors of limits are in gaps. The intervals have the shipped model's calibration."""
    curves = TrainingSets(()).of(ENERGIES)
    mass, nucleus = curves.cases["mass"], curves.cases["nucleus"]
    fold = np.select([mass <= 4, nucleus == "6Li", mass == 6, mass <= 8], [-1, 1, 0, mass - 5], 4)
    curves = curves._replace(cases=curves.cases.assign(fold=fold))
    trainer, folds = (
        training.Trainer(training.DEFAULT._replace(epochs=epochs)),
        np.arange(len(GROUPS)),
    )
    drawn = trainer.draw(ENERGIES, curves)
    network = trainer.fit(drawn, drawn.cases["fold"].to_numpy() != folds[:, None])

    whole = examples.whole_grids(ENERGIES, curves, curves.cases.query("nmax <= 10"))
    shipped = read_model(MODELS["ncsm-default"].path).params["energy"] | {"network": network}
    found = calibration.held_out(ENERGIES, folds=folds, examples=whole, **shipped)
    limits = calibration.limits_of(found).query("nmax >= 6").dropna(subset="limit")
    errors = limits.eval("error = abs(value - limit) / (origin - limit)").groupby("fold")["error"]
    deviates = calibration.deviates_of(found)
    held = deviates.groupby(
        ["fold", deviates["step"].map(lambda n: "forecasts" if n else "limits")]
    )
    shares = held[["within_68", "within_95"]].mean().unstack().swaplevel(axis=1).sort_index(axis=1)
    table = pd.concat([errors.agg(["size", "mean"]), shares], axis=1)
    print(table.rename(index=dict(enumerate(GROUPS))).round(3).to_string())


typer.run(main)
