"""Train the default extrapolator, and calibrate it by holding out each family in turn."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
import pandas as pd
from scipy.special import ndtri

from nucjax import ensemble, pretrained
from nucjax.ensemble.trees import PyTree
from nucjax.errors import InputError
from nucjax.modelfile import StoredModel, provenance
from nucjax.ncsm.default import calibration, correlation, examples, network
from nucjax.ncsm.default.examples import Examples
from nucjax.ncsm.default.stored import DESIGN
from nucjax.ncsm.default.views import ENERGIES, RADII, Kind
from nucjax.readers.reading import Source, file_names, read_strictly

NAME = "ncsm-default"
_SCORED_NMAX, _MOST_FOLD_MEMBERS = (8, 10, 12), 3


class DefaultTraining(NamedTuple):
    """AdamW's rate falls to zero along a cosine. `composite_share` is of the samples."""

    members: int = 12
    epochs: int = 24
    samples: int = 128_000
    composite_share: float = 0.35
    batch_size: int = 256
    learning_rate: float = 1e-2
    weight_decay: float = 0.01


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
    shipped = [pretrained.WIDE_SET, pretrained.COMPOSITES]
    wide, composites = map(pd.read_csv, shipped)
    wide = pd.concat([wide, *_own_family(data)], ignore_index=True)
    shares = [(wide, 1 - protocol.composite_share), (composites, protocol.composite_share)]
    families, runs = sorted(wide["family"].unique()), count()

    def fit(drawn: Examples, family: str | None, members: int) -> PyTree:
        run, rows = next(runs), np.flatnonzero(drawn.labels["family"] != family)
        rows = np.resize(np.random.default_rng(0).permutation(rows), protocol.samples)
        steps = protocol.samples // protocol.batch_size
        rate = optax.cosine_decay_schedule(protocol.learning_rate, protocol.epochs * steps)
        return ensemble.train(
            DESIGN.module,
            optax.adamw(rate, weight_decay=protocol.weight_decay),
            (drawn.view.take(rows).inputs(DESIGN.further_inputs), drawn.targets[rows]),
            jax.random.key(seed),
            members=members,
            epochs=protocol.epochs,
            batch_size=protocol.batch_size,
            loss=network.negative_log_likelihood,
            checkpoint=checkpoint and Path(checkpoint, str(run)),
            progress=progress
            and (lambda done, total: progress(run * total + done, 2 * (len(families) + 1) * total)),
        ).params

    params, figures = {}, {}
    for kind in (ENERGIES, RADII):
        rng, size = np.random.default_rng(0), 2 * protocol.samples
        sets = [(examples.systems_of(table, kind), round(share * size)) for table, share in shares]
        drawn = examples.joined([examples.draw(grids, kind, n, rng) for grids, n in sets])
        whole = examples.joined([examples.whole_grids(grids, kind) for grids, _ in sets])
        members = min(protocol.members, _MOST_FOLD_MEMBERS)
        folds = {family: fit(drawn, family, members) for family in families}
        quantiles = calibration.residual_quantiles(_held_out(kind, drawn, folds))
        scored = _held_out(kind, whole, folds).query("nmax in @_SCORED_NMAX")
        pairs = zip(scored["residual"], quantiles[scored["stratum"]], strict=True)
        levels = [calibration.level_of(*pair) for pair in pairs]
        scored = scored.assign(deviate=ndtri(np.clip(levels, *calibration.LEVELS[[0, -1]])))
        params[kind.name] = {
            "network": fit(drawn, None, protocol.members),
            "quantiles": quantiles,
            "correlation": correlation.fit(scored),
        }
        figures[kind.name] = _figures(kind, scored)

    files = file_names(data)
    record = {
        "model": NAME,
        "members": protocol.members,
        "architecture": DESIGN.as_record(),
        "scaling": "inputs and output are relative to each window's own last steps",
        "training_data": {
            "files": [*(path.name for path in shipped), *files],
            "families": families,
            "sha256": hashlib.sha256(b"".join(map(Path.read_bytes, shipped))).hexdigest(),
        },
        "protocol": protocol._asdict(),
        "seed": seed,
        **provenance(NAME, files, members=protocol.members, epochs=protocol.epochs, seed=seed),
        "validation": figures,
    }
    return StoredModel(params, record)


def _own_family(data: Sequence[Source]) -> list[pd.DataFrame]:
    if not data:
        return []
    table = read_strictly(data)
    lacking = table[table["limit"].isna()] if "limit" in table else table
    if len(lacking):
        raise InputError(
            f"{lacking['place'].iloc[0]} has no converged value to train on. "
            "Give it in a column called limit."
        )
    table["interaction"] = "own " + table["interaction"]
    return [table.drop(columns=["file", "place"]).assign(family="own", limit_error=1e-4)]


def _held_out(kind: Kind, cases: Examples, folds: dict[str, PyTree]) -> pd.DataFrame:
    """Each case's error by the networks that never saw its family."""
    centre, width, residual = np.empty((3, len(cases.targets)))
    for family, params in folds.items():
        rows = np.asarray(cases.labels["family"] == family)
        if rows.any():
            found = DESIGN.forecast(kind, params, cases.view.take(rows))
            centre[rows], width[rows] = found.centre, found.width
            residual[rows] = found.residual(cases.targets[rows])
    settled = kind.looks_settled(cases.view, centre)
    return cases.labels.assign(
        stratum=calibration.stratum_of(cases.view, settled, DESIGN.cutoff_edges),
        residual=residual,
        log_bar=correlation.log_bar(kind, cases.view, centre, width),
        error=abs(kind.limit(cases.view, centre) - cases.labels["limit"]),
    )


def _figures(kind: Kind, scored: pd.DataFrame) -> dict[str, Any]:
    factor, unit = (1000, "kev") if kind is ENERGIES else (1, "fm")
    return {
        "held_out_cases": len(scored),
        f"mean_absolute_error_{unit}": float(f"{factor * scored['error'].mean():.3g}"),
        f"median_absolute_error_{unit}": float(f"{factor * scored['error'].median():.3g}"),
        "within_68": round(float(np.mean(abs(scored["deviate"]) <= 1)), 3),
        "within_95": round(float(np.mean(abs(scored["deviate"]) <= ndtri(0.975))), 3),
    }
