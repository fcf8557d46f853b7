"""Train the default extrapolator, and calibrate it by holding out families of force in turn."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax

from nucjax import ensemble
from nucjax.ensemble.trees import PyTree
from nucjax.models.modelfile import StoredModel, provenance
from nucjax.ncsm.default import trainable
from nucjax.ncsm.default.fitting import examples
from nucjax.ncsm.default.fitting.examples import Examples
from nucjax.ncsm.default.fitting.folds import FOLDS, Fold
from nucjax.ncsm.default.fitting.held_out import calibrate
from nucjax.ncsm.default.fitting.sets import TrainingSets
from nucjax.ncsm.default.kinds import KINDS
from nucjax.ncsm.default.stored import DESIGN
from nucjax.readers.reading import Source, file_names

NAME = "ncsm-default"
_MOST_FOLD_MEMBERS = 2


class DefaultTraining(NamedTuple):
    """Muon's rate falls to zero along a cosine.

    Attributes:
        p_shell_share: Of the samples.
        forecast_weight: Of each value at a larger Nmax in the loss, where a limit has 1.
    """

    members: int = 8
    epochs: int = 24
    samples: int = 128_000
    p_shell_share: float = 0.4
    forecast_weight: float = 0.25
    batch_size: int = 256
    learning_rate: float = 0.02
    weight_decay: float = 0.03


DEFAULT = DefaultTraining()


def train_default(
    protocol: DefaultTraining = DEFAULT,
    *,
    seed: int = 0,
    data: Sequence[Source] = (),
    checkpoint: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Train on the shipped sets, and on any tables with a `limit` column as one more family."""
    sets, runs = TrainingSets(data), count()
    folds = [fold for fold in FOLDS if set(fold.families) & set(sets.families)]
    all_runs = len(KINDS) * (len(folds) + 1)

    def fit(drawn: Examples, held_out: Fold, members: int) -> PyTree:
        run, rows = next(runs), np.flatnonzero(~held_out.holds_out(drawn))
        drawn = drawn.take(np.resize(np.random.default_rng(0).permutation(rows), protocol.samples))
        steps = protocol.samples // protocol.batch_size
        rate = optax.cosine_decay_schedule(protocol.learning_rate, protocol.epochs * steps)
        return ensemble.train(
            trainable.DefaultNetwork(DESIGN.layers),
            optax.contrib.muon(rate, weight_decay=protocol.weight_decay),
            (drawn.view.inputs(DESIGN.further_inputs), _targets(drawn, protocol.forecast_weight)),
            jax.random.key(seed),
            members=members,
            epochs=protocol.epochs,
            batch_size=protocol.batch_size,
            loss=trainable.weighted_negative_log_likelihood,
            checkpoint=checkpoint and Path(checkpoint, str(run)),
            progress=progress
            and (lambda done, total: progress(run * total + done, all_runs * total)),
        ).params

    params, figures = {}, {}
    for kind in KINDS:
        rng, shares = np.random.default_rng(0), (1 - protocol.p_shell_share, protocol.p_shell_share)
        realms = [examples.systems_of(table, kind) for table in sets.of(kind)]
        drawn = examples.joined(
            [
                examples.draw(grids, kind, round(2 * share * protocol.samples), rng)
                for grids, share in zip(realms, shares, strict=True)
            ]
        )
        whole = examples.joined([examples.whole_grids(grids, kind) for grids in realms])
        members = min(protocol.members, _MOST_FOLD_MEMBERS)
        held_out = {fold: fit(drawn, fold, members) for fold in folds}
        calibration, figures[kind.name] = calibrate(kind, drawn, whole, held_out)
        params[kind.name] = {"network": fit(drawn, Fold(()), protocol.members), **calibration}

    options = {"members": protocol.members, "epochs": protocol.epochs, "seed": seed}
    record = {
        "model": NAME,
        "members": protocol.members,
        "architecture": DESIGN.as_record(),
        "scaling": "inputs and output are relative to each window's own last steps",
        "training_data": sets.as_record(),
        "protocol": protocol._asdict(),
        "seed": seed,
        **provenance(NAME, file_names(data), **options),
        "validation": figures,
    }
    return StoredModel(params, record)


def _targets(drawn: Examples, forecast_weight: float) -> tuple[np.ndarray, np.ndarray]:
    """The limits and the later values side by side, and their weights."""
    values = np.c_[drawn.limits, drawn.later.reshape(len(drawn.limits), -1)].astype(np.float32)
    weights = np.isfinite(values).astype(np.float32)
    weights[:, 1:] *= forecast_weight
    return np.where(weights > 0, values, 0), weights
