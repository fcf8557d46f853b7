"""Train the ABS, ABS' and DIFF ensembles by the paper's protocol."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from nucjax import ensemble, pretrained
from nucjax.ensemble.trees import PyTree, count, take
from nucjax.errors import InputError
from nucjax.modelfile import StoredModel, provenance
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.modes import MODES, InputMode
from nucjax.ncsm.paper.pool import sample_pool
from nucjax.ncsm.paper.samples import Samples
from nucjax.ncsm.paper.whitening import Whitening
from nucjax.readers.reading import Source, file_names

_MEMBERS_SCORED_AT_ONCE = 250


class PaperProtocol(NamedTuple):
    """The paper's settings, and ours where it gives none: from `weight_decay` on.

    Attributes:
        samples: The sizes of the training, development and validation sets.
    """

    samples: tuple[int, int, int] = (1_000_000, 10_000, 50_000)
    members: int = 1000
    epochs: int = 20
    batch_size: int = 512
    learning_rate: float = 0.01
    weight_decay: float = 1e-4
    plateau: ensemble.Plateau = ensemble.Plateau(factor=0.5, patience=0, threshold=0.1)


PAPER = PaperProtocol()
# The largest rms validation error of a member that is kept, by mode and filter: about 1.5 times the
# usual one.
THRESHOLDS_MEV = {
    "diff": {"a": 0.25, "b": 0.4, "c": 0.04},
    "abs": {"a": 0.55, "b": 0.8, "c": 0.085},
    "abs-per-nucleon": {"a": 0.18},
}


def train_extrapolator(
    mode: str,
    protocol: PaperProtocol = PAPER,
    *,
    filter: str = "a",
    seed: int = 0,
    data: Sequence[Source] = (),
    checkpoint: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Train on the shipped sequences, or on tidy tables with a `limit` column.

    Args:
        mode: ``diff``, ``abs`` or ``abs-per-nucleon``.
        filter: ``a`` keeps all data, ``b`` that up to Nmax 12 and ``c`` the evolved interactions.
    """
    if mode not in MODES:
        raise InputError(f"There is no mode {mode!r}. Choose {', '.join(MODES)}.")
    sources = list(data) or [pretrained.SEQUENCES]
    pool, sequences = sample_pool(sources, filter, MODES[mode])
    sets = draw_sets(MODES[mode], pool, protocol.samples)
    whitening = Whitening.of(*sets[0])
    training, development, validation = (whitening.apply(*raw) for raw in sets)
    # A threshold belongs to the full run on the shipped sequences.
    is_papers = not data and protocol._replace(members=PAPER.members) == PAPER
    threshold = THRESHOLDS_MEV[mode].get(filter) if is_papers else None
    fit = ensemble.train(
        ensemble.MLP(MODES[mode].layers[1:]),
        optax.adamw(protocol.learning_rate, weight_decay=protocol.weight_decay),
        training,
        jax.random.key(seed),
        members=protocol.members,
        epochs=protocol.epochs,
        batch_size=protocol.batch_size,
        development=development,
        validation=validation,
        plateau=protocol.plateau,
        threshold=threshold and float(threshold / whitening.target_spread) ** 2,
        checkpoint=checkpoint,
        progress=progress,
    )
    params = whitening.absorb(fit.params)

    options = {"members": protocol.members, "epochs": protocol.epochs, "seed": seed}
    record = {
        "model": mode,
        "members": count(params),
        "architecture": {"layers": MODES[mode].layers, "activation": "relu"},
        "scaling": "none: inputs and output are in MeV" + " per nucleon" * MODES[mode].per_nucleon,
        "training_data": {
            "files": file_names(sources),
            "filter": filter,
            "sequences": sequences,
            "sha256": hashlib.sha256(pool.energies.tobytes() + pool.limits.tobytes()).hexdigest(),
        },
        "protocol": protocol._asdict()
        | {"plateau": protocol.plateau._asdict(), "threshold_mev": threshold}
        | {"scale": MODES[mode].scale, "shift_mev": MODES[mode].shift_mev},
        "seed": seed,
        **provenance(mode, file_names(data), **options, filter=None if filter == "a" else filter),
        "validation": error_figures(MODES[mode], params, *sets[2])
        | {"retrained": int(np.count_nonzero(fit.retrainings)), "discarded": len(fit.discarded)},
    }
    return StoredModel(params, record)


def draw_sets(
    mode: InputMode, pool: Samples, sizes: Sequence[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Disjoint sets of inputs and targets. All seeds get the same, and so one threshold."""
    rng = np.random.default_rng(0)
    sets = [mode.augmented(drawn, rng) for drawn in samples.disjoint_sets(pool, sizes, rng)]
    return [(mode.inputs(drawn.energies), mode.targets(drawn)) for drawn in sets]


def error_figures(mode: InputMode, params: PyTree, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Errors in keV: of a single member, averaged over the members, and of their mean."""
    network, members = ensemble.MLP(mode.layers[1:]), count(params)
    by_member, summed = [], np.zeros(len(y))
    for start in range(0, members, _MEMBERS_SCORED_AT_ONCE):
        some = take(params, slice(start, start + _MEMBERS_SCORED_AT_ONCE))
        errors = 1000 * (ensemble.predict(network, some, x)[..., 0] - y.astype(np.float32))
        summed += errors.sum(axis=0)
        sizes = abs(errors)
        by_member.append([sizes.mean(1), np.median(sizes, 1), np.sqrt((sizes**2).mean(1))])
    mean, median, rms = np.hstack(by_member)
    figures = {
        "mean_absolute_error_kev": mean.mean(),
        "median_absolute_error_kev": median.mean(),
        "rms_error_kev": rms.mean(),
        "worst_member_rms_error_kev": rms.max(),
        "ensemble_mean_absolute_error_kev": abs(summed / members).mean(),
    }
    return {name: round(float(value), 2) for name, value in figures.items()}
