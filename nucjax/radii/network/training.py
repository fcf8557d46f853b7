"""Train the network as the paper does."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax
import pandas as pd

from nucjax import ensemble
from nucjax.ensemble.member import steps_per_epoch
from nucjax.models.modelfile import StoredModel, provenance
from nucjax.radii import data
from nucjax.radii.features import INPUT_SETS, formula_radius, paper_features
from nucjax.radii.measured import paper_split
from nucjax.radii.network.model import DropoutModel, DropoutNetwork

_EPOCHS_AT_ONCE = 100


class DropoutTraining(NamedTuple):
    """`l2` is the paper's, and the rest is ours. Adam's rate falls to zero along a cosine."""

    members: int = 1
    epochs: int = 1000
    batch_size: int = 64
    learning_rate: float = 3e-3
    l2: float = 3e-9


PAPER = DropoutTraining()


def optimizer(protocol: DropoutTraining, steps: int) -> optax.GradientTransformation:
    """Adam on the paper's Eq. (2): the gradient of ``l2 * w**2`` enters before Adam's scaling."""
    rate = optax.cosine_decay_schedule(protocol.learning_rate, steps)
    return optax.chain(optax.add_decayed_weights(2 * protocol.l2), optax.adam(rate))


def train_network(
    kind: str,
    protocol: DropoutTraining = PAPER,
    *,
    seed: int = 0,
    measurements: pd.DataFrame | None = None,
    checkpoint: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Train on one of `INPUT_SETS`, by default with the paper's 815 nuclei."""
    rows = data.split("train") if measurements is None else measurements
    nuclei, inputs = data.nuclei_of(rows), list(INPUT_SETS[kind])
    features = paper_features(nuclei)[inputs].to_numpy()
    residuals = rows["radius"].to_numpy() - formula_radius(nuclei)
    spread = features.std(axis=0)
    scaling = {"mean": features.mean(axis=0), "std": np.where(spread > 0, spread, 1)}
    module = DropoutNetwork()
    fit = ensemble.train(
        module,
        optimizer(protocol, protocol.epochs * steps_per_epoch(len(rows), protocol.batch_size)),
        ((features - scaling["mean"]) / scaling["std"], residuals),
        jax.random.key(seed),
        members=protocol.members,
        epochs=protocol.epochs,
        batch_size=protocol.batch_size,
        epochs_at_once=_EPOCHS_AT_ONCE,
        checkpoint=checkpoint,
        progress=progress,
    )
    record = {
        "model": kind,
        "members": len(fit.validation_loss),
        "architecture": {
            "inputs": inputs,
            "layers": [len(inputs), *module.widths],
            "dropout": module.rate,
        },
        "scaling": "standardised inputs; the output is the residual to Eq. (10), in fm",
        "training_data": {"nuclei": len(rows)},
        "protocol": protocol._asdict(),
        "seed": seed,
        **provenance(kind, members=protocol.members, epochs=protocol.epochs, seed=seed),
    }
    stored = StoredModel({"network": fit.params, "scaling": scaling, "nuclei": nuclei}, record)
    model = DropoutModel(kind, stored)
    record["validation"] = {
        "training_rmsd_fm": _rmsd(model, rows),
        "validation_rmsd_fm": _rmsd(model, paper_split("validation")),
    }
    return stored


def _rmsd(model: DropoutModel, rows: pd.DataFrame) -> float:
    errors = model.draw(data.nuclei_of(rows)).radii.mean(axis=1) - rows["radius"].to_numpy()
    return round(float(np.sqrt(np.mean(errors**2))), 5)
