"""Train the default extrapolator. Each member leaves out some forces, which then calibrate it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
import pandas as pd

from nucjax import ensemble
from nucjax.models.modelfile import StoredModel, provenance
from nucjax.ncsm.default import predictor, trainable
from nucjax.ncsm.default.fitting import examples
from nucjax.ncsm.default.fitting.calibration import calibrate
from nucjax.ncsm.default.fitting.curves import Curves
from nucjax.ncsm.default.fitting.examples import Examples
from nucjax.ncsm.default.fitting.sets import FOLDS, TrainingSets
from nucjax.ncsm.default.kinds import KINDS, Kind
from nucjax.ncsm.default.network import forward, layer_shapes
from nucjax.readers.reading import Source, file_names
from nucjax.table import RADII

NAME = "ncsm-default"
_LABELLING_MEMBERS, _LONG_NMAX, _CALIBRATING_SAMPLES = 2, 8, 60_000
_MEDIAN_AND_68 = np.array([[0.5, 0.1587, 0.8413]])

Progress = Callable[[int, int], None] | None


class DefaultTraining(NamedTuple):
    """Muon's rate falls to zero along a cosine.

    Attributes:
        width: Of the layers for each frequency.
        p_shell_share: Of the samples.
        forecast_weight: Of each value at a larger Nmax in the loss, where a limit has 1.
    """

    members: int = 10
    epochs: int = 6
    samples: int = 256_000
    width: int = 40
    p_shell_share: float = 0.5
    forecast_weight: float = 0.15
    batch_size: int = 512
    learning_rate: float = 0.03
    weight_decay: float = 0.08


DEFAULT = DefaultTraining()


def train_default(
    protocol: DefaultTraining = DEFAULT,
    *,
    seed: int = 0,
    data: Sequence[Source] = (),
    checkpoint: str | Path | None = None,
    progress: Progress = None,
) -> StoredModel:
    """Train on the shipped sets, and on any tables with a `limit` column as one more family."""
    sets, params, figures = TrainingSets(data), {}, {}
    trainer = Trainer(protocol, seed, checkpoint, progress)
    for kind in KINDS:
        curves = trainer.labelled(kind, sets.of(kind))
        drawn = trainer.draw(kind, curves)
        network = trainer.fit(drawn, drawn.cases["fold"].to_numpy() != trainer.folds[:, None])
        some = drawn.take(np.flatnonzero(drawn.cases["calibrates"])[:_CALIBRATING_SAMPLES])
        whole = examples.whole_grids(kind, curves, curves.cases.query("calibrates"))
        arrays, figures[kind.name] = calibrate(kind, network, trainer.folds, some, whole)
        kept = jax.tree.map(lambda leaf: leaf[: protocol.members], network)
        params[kind.name] = {"network": kept, **arrays}

    options = {"members": protocol.members, "epochs": protocol.epochs, "seed": seed}
    record = {
        "format_version": predictor.FORMAT_VERSION,
        "model": NAME,
        "members": protocol.members,
        "architecture": {"width": protocol.width},
        "scaling": "inputs and output are relative to each window's own last steps",
        "training_data": sets.as_record(),
        "protocol": protocol._asdict(),
        "seed": seed,
        **provenance(NAME, file_names(data), **options),
        "validation": figures,
    }
    return StoredModel(params, record)


class Trainer:
    """The trainings of one model. `folds` has the fold that each member leaves out."""

    def __init__(
        self,
        protocol: DefaultTraining,
        seed: int = 0,
        checkpoint: str | Path | None = None,
        progress: Progress = None,
    ) -> None:
        self._protocol, self._seed = protocol, seed
        self._checkpoint, self._progress, self._done = checkpoint, progress, 0
        self.folds = np.arange(max(protocol.members, len(FOLDS))) % len(FOLDS)
        # One program serves all of them.
        rate = optax.cosine_decay_schedule(
            protocol.learning_rate, protocol.epochs * (protocol.samples // protocol.batch_size)
        )
        muon = optax.contrib.muon(rate, weight_decay=protocol.weight_decay)
        self._optimizer = optax.chain(optax.clip_by_global_norm(2), muon)

    def draw(self, kind: Kind, curves: Curves) -> Examples:
        size, share = self._protocol.samples, self._protocol.p_shell_share
        return examples.draw(kind, curves, size, share, np.random.default_rng(self._done))

    def fit(self, drawn: Examples, is_seen: np.ndarray) -> Any:
        """The variables of a member for each row of `is_seen`, which is (members, examples)."""
        protocol, before, progress = self._protocol, self._done, self._progress
        total = len(KINDS) * (2 * _LABELLING_MEMBERS + len(self.folds)) * protocol.epochs
        weights = np.isfinite(drawn.targets).astype(np.float32)
        weights[:, 1:] *= protocol.forecast_weight
        fit = ensemble.train(
            trainable.Layered(forward, tuple(layer_shapes(protocol.width).items())),
            self._optimizer,
            (drawn.view.inputs, (np.nan_to_num(drawn.targets).astype(np.float32), weights)),
            jax.random.fold_in(jax.random.key(self._seed), before),
            members=len(is_seen),
            epochs=protocol.epochs,
            batch_size=protocol.batch_size,
            loss=trainable.weighted_negative_log_likelihood,
            weights=is_seen,
            checkpoint=self._checkpoint and Path(self._checkpoint, str(before)),
            progress=progress and (lambda done, _: progress(before + done, total)),
            chunk_size=1 if jax.default_backend() == "cpu" else None,
        )
        self._done += len(is_seen) * protocol.epochs
        return jax.tree.map(np.asarray, fit.params)

    def labelled(self, kind: Kind, curves: Curves) -> Curves:
        """Give each p-shell series a limit: an earlier ensemble's estimate from its largest Nmax.

        The first takes heavier nuclei for those that have limits. It learns radii from the
        exact few-body limits alone, so that its estimate and the set's rule are independent.
        A second one labels the short series, since it has learnt from the long ones what follows.
        """
        cases = curves.cases
        is_radius, is_heavy = cases["observable"].isin(RADII), cases["mass"] > 4
        is_long = cases.groupby("series")["nmax"].transform("max") >= _LONG_NMAX
        first = cases.assign(
            named_mass=cases["mass"].clip(upper=predictor.LARGEST_LABELLED_A).mask(is_radius, 0),
            limit=cases["limit"].mask(is_radius & is_heavy),
        )
        own = self._estimates(kind, curves._replace(cases=first), is_heavy & is_long)
        # A radius takes the weighted mean of both estimates, and the smaller error.
        weight = 1 / (1 + (own["limit_error"] / cases["limit_error"]) ** 2)
        weight = (weight * is_radius).fillna(0).where(cases["has_limit"], 1)
        limit = cases["limit"].fillna(0) * (1 - weight) + own["limit"] * weight
        error = np.fmin(own["limit_error"], cases["limit_error"].where(cases["has_limit"]))
        is_new = weight > 0
        cases = cases.assign(
            limit=limit.where(is_new, cases["limit"]),
            limit_error=error.where(is_new, cases["limit_error"]),
        )
        second = cases.assign(named_mass=cases["mass"].clip(upper=cases["mass"][is_long].max()))
        own = self._estimates(kind, curves._replace(cases=second), is_heavy & ~is_long)
        return curves._replace(cases=cases.fillna(own))

    def _estimates(self, kind: Kind, curves: Curves, is_wanted: pd.Series) -> pd.DataFrame:
        """For each wanted case, the `limit` and `limit_error` of its series, by a new ensemble."""
        cases, drawn = curves.cases, self.draw(kind, curves)
        network = self.fit(drawn, np.ones((_LABELLING_MEMBERS, len(drawn.cases)), bool))
        deepest = cases[is_wanted].sort_values("nmax").drop_duplicates("series", keep="last")
        view, _, deepest = examples.whole_grids(kind, curves, deepest)
        value, *ends = predictor.Ensemble(kind, network).predict(view).limit(_MEDIAN_AND_68).T
        found = {"limit": value, "limit_error": abs(ends[0] - ends[1]) / 2}
        return pd.DataFrame(found, deepest["series"]).reindex(cases["series"]).set_axis(cases.index)
