"""Train the ABS, ABS' and DIFF ensembles by the paper's protocol, or by a faster one."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from numpy.typing import ArrayLike

from nucjax import ensemble, pretrained
from nucjax.ensemble.member import steps_per_epoch
from nucjax.ensemble.trees import PyTree, count, take
from nucjax.errors import InputError
from nucjax.models.modelfile import StoredModel, provenance
from nucjax.ncsm.checks import sound_series
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.samples import DIFF, MODES, InputMode, Samples
from nucjax.readers.reading import Source, file_names, read_strictly

_MEMBERS_SCORED_AT_ONCE, _WARM_UP_STEPS = 250, 50
# The paper's filters on the training data, by its letters.
FILTERS = {"a": "all data", "b": "Nmax up to 12", "c": "no bare interactions"}
_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 2_000_000
# A direction with less spread than this, in MeV, holds rounding and is not magnified further.
_SMALLEST_SPREAD = 0.01


class PaperProtocol(NamedTuple):
    """The paper's settings, and ours where it gives none: from `weight_decay` on.

    Attributes:
        samples: The sizes of the training, development and validation sets.
        optimizer: ``adamw``, or ``soap`` with a rate that falls to zero along a line.
    """

    samples: tuple[int, int, int] = (1_000_000, 10_000, 50_000)
    members: int = 1000
    epochs: int = 20
    batch_size: int = 512
    learning_rate: float = 0.01
    weight_decay: float = 1e-4
    plateau: ensemble.Plateau | None = ensemble.Plateau(factor=0.5, patience=0, threshold=0.1)
    optimizer: str = "adamw"


PAPER = PaperProtocol()
FAST = PAPER._replace(
    epochs=3, batch_size=896, learning_rate=0.006, weight_decay=0.05, plateau=None, optimizer="soap"
)
PROTOCOLS = {"paper": PAPER, "fast": FAST}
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
    is_full = not data and protocol._replace(members=PAPER.members) in (PAPER, FAST)
    threshold = THRESHOLDS_MEV[mode].get(filter) if is_full else None
    fit = ensemble.train(
        ensemble.MLP(MODES[mode].layers[1:]),
        optimizer_of(protocol),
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
    unusual = {"filter": None if filter == "a" else filter}
    unusual["protocol"] = "fast" if protocol.optimizer == FAST.optimizer else None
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
        | {"plateau": protocol.plateau and protocol.plateau._asdict(), "threshold_mev": threshold}
        | {"scale": MODES[mode].scale, "shift_mev": MODES[mode].shift_mev},
        "seed": seed,
        **provenance(mode, file_names(data), **options, **unusual),
        "validation": error_figures(MODES[mode], params, *sets[2])
        | {"retrained": int(np.count_nonzero(fit.retrainings)), "discarded": len(fit.discarded)},
    }
    return StoredModel(params, record)


def optimizer_of(protocol: PaperProtocol) -> optax.GradientTransformation:
    rate, decay = protocol.learning_rate, protocol.weight_decay
    if protocol.optimizer == PAPER.optimizer:
        return optax.adamw(rate, weight_decay=decay)
    steps = protocol.epochs * steps_per_epoch(protocol.samples[0], protocol.batch_size)

    def schedule(step: jax.Array) -> jax.Array:
        return rate * jnp.clip(jnp.minimum((step + 1) / _WARM_UP_STEPS, 1 - step / steps), 0)

    # A few samples converge so slowly that their batches would swamp the statistics.
    return optax.chain(
        optax.normalize_by_update_norm(), ensemble.soap(schedule, weight_decay=decay)
    )


def sample_pool(
    sources: Iterable[Source], filter: str = "a", mode: InputMode = DIFF
) -> tuple[Samples, int]:
    """Every window of four Nmax above 0 at every three frequencies, and how many sequences."""
    limits: list[float] = []
    energies, sequences = [], 0
    table = read_strictly(sources).query("observable == 'energy'")
    for series in sound_series(_filtered(table, filter)):
        if math.isnan(limit := series.known_limit):
            raise InputError(
                f"{series.name} needs one converged energy to train on. "
                "Give it in a column called limit, the same in each row of the state."
            )
        divisor = mode.divisor(series)
        sequences += series.grid.shape[1]
        for window in samples.windows(series).values():
            count = math.comb(window.shape[1], samples.FREQUENCIES)
            if len(limits) + count > _MOST_SAMPLES:
                raise InputError(
                    f"The training data gives more than {_MOST_SAMPLES:,} windows of three "
                    f"frequencies by four Nmax. Thin the frequencies of {series.name}."
                )
            if count:
                energies.append(samples.triples(window.to_numpy().T) / divisor)
                limits += [limit / divisor] * count
    if len(limits) < _FEWEST_SAMPLES:
        raise InputError(
            f"The training data gives {len(limits)} windows of three frequencies by four "
            f"consecutive Nmax above 0, and {_FEWEST_SAMPLES} are needed. Supply more energies."
        )
    return Samples(np.concatenate(energies), np.array(limits)), sequences


def _filtered(table: pd.DataFrame, filter: str) -> pd.DataFrame:
    if filter not in FILTERS:
        choices = ", ".join(f"{letter} ({meaning})" for letter, meaning in FILTERS.items())
        raise InputError(f"There is no filter {filter!r}. Choose {choices}.")
    if filter == "b":
        return table[table["nmax"] <= 12]
    if filter == "c":
        evolved = table["interaction"].str.contains("srg", case=False)
        if not evolved.any():
            raise InputError(
                "Filter c keeps the interactions with srg in their name, and the data has none. "
                "Name the evolved ones so, such as n3lo-srg0.04."
            )
        return table[evolved]
    return table


def draw_sets(
    mode: InputMode, pool: Samples, sizes: Sequence[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Disjoint sets of inputs and targets. All seeds get the same, and so one threshold."""
    rng = np.random.default_rng(0)
    sets = [mode.augmented(drawn, rng) for drawn in samples.disjoint_sets(pool, sizes, rng)]
    return [(mode.inputs(drawn.energies), mode.targets(drawn)) for drawn in sets]


class Whitening(NamedTuple):
    """Train on decorrelated data, and keep a network of the raw data.

    A sample's energies are almost collinear: what tells the limit is a thousandth of their range.
    Gradient descent finds it only once each direction of the inputs has unit variance.
    """

    input_mean: np.ndarray
    input_matrix: np.ndarray
    target_mean: np.ndarray
    target_spread: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray) -> "Whitening":
        variances, directions = np.linalg.eigh(np.cov(x.T))
        matrix = directions / np.sqrt(np.maximum(variances, _SMALLEST_SPREAD**2)) @ directions.T
        figures = (x.mean(axis=0), matrix, y.mean(), max(y.std(), _SMALLEST_SPREAD))
        return cls(*(_rounded(figure, bits=10) for figure in figures))

    def apply(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs = (_rounded(x, bits=20) - self.input_mean) @ self.input_matrix
        return inputs, (y - self.target_mean) / self.target_spread

    def absorb(self, variables: PyTree) -> PyTree:
        """Move both linear maps into the first and last layers of an ensemble of `MLP`s."""
        layers = dict(variables["params"])
        first, *_, last = sorted(layers)
        kernel = (self.input_matrix @ layers[first]["kernel"]).astype(np.float32)
        bias = layers[first]["bias"] - self.input_mean @ kernel
        layers[first] = {"kernel": kernel, "bias": bias.astype(np.float32)}
        kernel = self.target_spread * layers[last]["kernel"]
        bias = self.target_spread * layers[last]["bias"] + self.target_mean
        layers[last] = {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}
        return {"params": layers}


def _rounded(value: ArrayLike, bits: int) -> np.ndarray:
    """Few bits make the sums exact, so that every machine sees the same data and can resume."""
    return np.ldexp(np.rint(np.ldexp(value, bits)), -bits)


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
