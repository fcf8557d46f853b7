"""Train the DIFF ensemble by the paper's protocol."""

import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from nucjax import ensemble, pretrained
from nucjax.ensemble.store import StoredModel, library_versions
from nucjax.errors import InputError
from nucjax.ncsm import samples
from nucjax.ncsm.samples import Samples
from nucjax.ncsm.series import energy_series
from nucjax.ncsm.table import read_with_places

_FEWEST_WINDOWS, _MOST_WINDOWS = 20, 2_000_000


class Protocol(NamedTuple):
    """The paper's settings, and ours where it gives none: from `weight_decay` on.

    Attributes:
        samples: The sizes of the training, development and validation sets.
        scale: The range of the random factor on each sample.
        threshold_mev: The largest rms validation error of a member that is kept.
    """

    widths: tuple[int, ...] = (36, 36, 24, 1)
    samples: tuple[int, int, int] = (1_000_000, 10_000, 50_000)
    scale: tuple[float, float] = (0.5, 2.0)
    members: int = 1000
    epochs: int = 20
    batch_size: int = 512
    learning_rate: float = 0.01
    weight_decay: float = 1e-4
    plateau: ensemble.Plateau = ensemble.Plateau(factor=0.5, patience=1, threshold=0.02)
    threshold_mev: float | None = 0.25


DIFF = Protocol()


def train_diff(
    protocol: Protocol = DIFF,
    *,
    seed: int = 0,
    data: Sequence[str | Path] = (),
    checkpoint: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Train on the shipped sequences, or on tidy tables with a `limit` column.

    The threshold belongs to the full run on the shipped sequences, and is dropped for any other.
    """
    if data or protocol.epochs < DIFF.epochs:
        protocol = protocol._replace(threshold_mev=None)
    pool, sequences = sample_pool(data or [pretrained.SEQUENCES])
    # Every seed gets the same sets, or one threshold could not serve them all.
    sets = samples.draw_sets(pool, protocol.samples, protocol.scale, np.random.default_rng(0))
    training, development, validation = map(_inputs_and_targets, sets)
    network = ensemble.MLP(protocol.widths)
    fit = ensemble.train(
        network,
        optax.adamw(protocol.learning_rate, weight_decay=protocol.weight_decay),
        training,
        jax.random.key(seed),
        members=protocol.members,
        epochs=protocol.epochs,
        batch_size=protocol.batch_size,
        development=development,
        validation=validation,
        plateau=protocol.plateau,
        threshold=protocol.threshold_mev and protocol.threshold_mev**2,
        checkpoint=checkpoint,
        progress=progress,
    )
    options = f"--members {protocol.members} --epochs {protocol.epochs} --seed {seed}"
    options += "".join(f" --data {Path(file).name}" for file in data)
    record = {
        "model": "diff",
        "members": len(fit.validation_loss),
        "architecture": {"layers": [training[0].shape[1], *protocol.widths], "activation": "relu"},
        "scaling": "none: inputs and output are energy differences in MeV",
        "training_data": {
            "files": [Path(file).name for file in data or [pretrained.SEQUENCES]],
            "sequences": sequences,
            "sha256": hashlib.sha256(pool.energies.tobytes() + pool.limits.tobytes()).hexdigest(),
        },
        "protocol": protocol._asdict() | {"plateau": protocol.plateau._asdict()},
        "seed": seed,
        "command": f"nucjax train diff {options} --out diff.npz",
        "versions": library_versions(),
        "validation": _validation_figures(network, fit, *validation),
    }
    return StoredModel(fit.params, record)


def sample_pool(files: Sequence[str | Path]) -> tuple[Samples, int]:
    """Every window of four Nmax above 0 at every three frequencies, and how many sequences."""
    limits: list[float] = []
    energies, sequences = [], 0
    for series in energy_series(read_with_places(files)):
        limit = series.rows.get("limit")
        if limit is None or limit.isna().any() or limit.nunique() > 1:
            raise InputError(
                f"{series.name} needs one converged energy to train on. "
                "Give it in a column called limit, the same in each row of the state."
            )
        sequences += series.energies.shape[1]
        for nmax in series.energies.index[series.energies.index >= samples.SMALLEST_NMAX]:
            window = series.window(nmax, samples.LENGTH).to_numpy().T
            count = math.comb(len(window), samples.FREQUENCIES)
            if len(limits) + count > _MOST_WINDOWS:
                raise InputError(
                    f"The training data gives more than {_MOST_WINDOWS:,} windows of three "
                    f"frequencies by four Nmax. Thin the frequencies of {series.name}."
                )
            if count:
                energies.append(samples.triples(window))
                limits += [limit.iloc[0]] * count
    if len(limits) < _FEWEST_WINDOWS:
        raise InputError(
            f"The training data gives {len(limits)} windows of three frequencies by four "
            f"consecutive Nmax above 0, and {_FEWEST_WINDOWS} are needed. Supply more energies."
        )
    return Samples(np.concatenate(energies), np.array(limits)), sequences


def _inputs_and_targets(drawn: Samples) -> tuple[np.ndarray, np.ndarray]:
    targets = drawn.limits - samples.diff_origin(drawn.energies)
    return samples.diff_inputs(drawn.energies), targets[:, None]


def _validation_figures(
    network: ensemble.MLP, fit: ensemble.Fit, x: np.ndarray, y: np.ndarray
) -> dict[str, Any]:
    errors_kev = 1000 * (ensemble.predict(network, fit.params, x) - y.astype(np.float32))[..., 0]
    figures = {
        "mean_absolute_error_kev": abs(errors_kev).mean(),
        "median_absolute_error_kev": np.median(abs(errors_kev)),
        "rms_error_kev": 1000 * np.sqrt(fit.validation_loss).mean(),
        "worst_member_rms_error_kev": 1000 * np.sqrt(fit.validation_loss).max(),
        "ensemble_mean_absolute_error_kev": abs(errors_kev.mean(axis=0)).mean(),
    }
    counts = {"retrained": int(np.count_nonzero(fit.retrainings)), "discarded": len(fit.discarded)}
    return {name: round(float(value), 2) for name, value in figures.items()} | counts
