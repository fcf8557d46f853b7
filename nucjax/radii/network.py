"""The paper's Monte Carlo dropout network, on the residual to its Eq. (10)."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd

from nucjax import ensemble
from nucjax.ensemble.batches import steps_per_epoch
from nucjax.modelfile import StoredModel, provenance, weights_fit
from nucjax.radii import data
from nucjax.radii.features import INPUT_SETS, formula_radius, paper_features
from nucjax.radii.model import RadiusDraws

WIDTHS = (28, 300, 71, 1)
DROPOUT = 0.5
_DRAWS = 1000
_EPOCHS_AT_ONCE = 100


class Protocol(NamedTuple):
    """`l2` is the paper's, and the rest is ours. Adam's rate falls to zero along a cosine."""

    members: int = 1
    epochs: int = 1000
    batch_size: int = 64
    learning_rate: float = 3e-3
    l2: float = 3e-9


PAPER = Protocol()


class DropoutNetwork(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        wide = nn.relu(ensemble.MLP(WIDTHS[:2], name="before_mask")(x))
        dropout = nn.Dropout(DROPOUT, deterministic=not self.has_rng("dropout"))
        after_mask = ensemble.MLP(WIDTHS[2:], name="after_mask")
        if len(x) > 1:
            return after_mask(dropout(wide))
        # Sampling maps this over the rows. With the masks on the weights, all draws and all rows
        # form one matrix product.
        return after_mask(wide, gain=dropout(jnp.ones((1, WIDTHS[1])))[0])


class DropoutModel:
    """The draws run over members and, within each, over dropout masks that all nuclei share."""

    uncertainty = (
        "the spread over dropout masks. It is too narrow: most held-out radii lie outside it"
    )
    lowest_z = 20

    def __init__(self, name: str, stored: StoredModel) -> None:
        self.name, self.members = name, stored.record["members"]
        self._inputs = stored.record["architecture"]["inputs"]
        self._weights = stored.params["network"]
        # Reshaping refuses a damaged entry.
        self.fitted = stored.params["nuclei"].reshape(-1, 2)
        self._mean, self._std = (
            stored.params["scaling"][name].reshape(len(self._inputs)) for name in ("mean", "std")
        )
        if not weights_fit(DropoutNetwork(), len(self._inputs), self._weights, self.members):
            raise ValueError("the weights do not fit the network")

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        by_member = self.draw_by_member(nuclei, max(_DRAWS // self.members, 10))
        return RadiusDraws(by_member.reshape(-1, len(nuclei)).T)

    def draw_by_member(self, nuclei: np.ndarray, draws: int) -> np.ndarray:
        """Radii in fm, as an array (members, draws, nuclei)."""
        features = paper_features(nuclei)[self._inputs].to_numpy()
        x = (features - self._mean) / self._std
        output = ensemble.sample(DropoutNetwork(), self._weights, x, jax.random.key(0), draws=draws)
        return formula_radius(nuclei) + output[..., 0]


def optimizer(protocol: Protocol, steps: int) -> optax.GradientTransformation:
    """Adam on the paper's Eq. (2): the gradient of ``l2 * w**2`` enters before Adam's scaling."""
    rate = optax.cosine_decay_schedule(protocol.learning_rate, steps)
    return optax.chain(optax.add_decayed_weights(2 * protocol.l2), optax.adam(rate))


def train_network(
    kind: str,
    protocol: Protocol = PAPER,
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
    fit = ensemble.train(
        DropoutNetwork(),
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
        "architecture": {"inputs": inputs, "layers": [len(inputs), *WIDTHS], "dropout": DROPOUT},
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
        "validation_rmsd_fm": _rmsd(model, data.split("validation")),
    }
    return stored


def _rmsd(model: DropoutModel, rows: pd.DataFrame) -> float:
    errors = model.draw(data.nuclei_of(rows)).radii.mean(axis=1) - rows["radius"].to_numpy()
    return round(float(np.sqrt(np.mean(errors**2))), 5)
