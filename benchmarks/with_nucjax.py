"""The workloads through nucjax's public functions, as `nucjax train` calls them."""

import time
from itertools import pairwise

import flax.linen as nn
import jax
import numpy as np
import optax
from workloads import ADAM, ADAMW, JOB_EPOCHS, WINDOW, Setting, Timing

from nucjax import ensemble
from nucjax.radii.network.model import DropoutNetwork

_SHORT_EPOCHS = 50


class Plain(nn.Module):
    """A network as a user of Flax writes it."""

    widths: tuple[int, ...]
    activation: str

    @nn.compact
    def __call__(self, x):
        for width in self.widths[:-1]:
            x = getattr(nn, self.activation)(nn.Dense(width)(x))
        return nn.Dense(self.widths[-1])(x)


class Convolutions(nn.Module):
    layers: tuple[int, ...]

    @nn.compact
    def __call__(self, x):
        x = x.reshape(len(x), -1, self.layers[0])
        for width in self.layers[1:-1]:
            x = nn.relu(nn.Conv(width, (WINDOW,))(x))
        return nn.Dense(self.layers[-1])(x.mean(axis=1))


def module_of(workload):
    if workload.nnx:
        from flax import nnx

        def make(rngs):
            layers = (nnx.Linear(*sizes, rngs=rngs) for sizes in pairwise(workload.layers))
            activation = getattr(nnx, workload.activation)
            return nnx.Sequential(*[x for layer in layers for x in (layer, activation)][:-1])

        return ensemble.from_nnx(make)
    if workload.positions > 1:
        return Convolutions(workload.layers)
    if workload.activation != "relu":
        return Plain(workload.layers[1:], workload.activation)
    return DropoutNetwork() if workload.dropout else ensemble.MLP(workload.layers[1:])


def measure(workload, setting: Setting, together=lambda: None):
    jax.config.update("jax_default_matmul_precision", "highest")  # no TF32
    task = {"train": _train, "job": _job}.get(workload.task, _predict)
    (first, *seconds), units = task(workload, module_of(workload), setting)
    memory = jax.local_devices()[0].memory_stats() or {}
    return Timing(min(seconds) / units, first - min(seconds), memory.get("peak_bytes_in_use"))


def optimizer(workload):
    if workload.dropout:
        return optax.chain(optax.add_decayed_weights(ADAM["decay"]), optax.adam(ADAM["rate"]))
    return optax.adamw(ADAMW["rate"], weight_decay=ADAMW["decay"])


def _train(workload, module, setting):
    """Each round is an epoch, or several where they are as short as those of the radii."""
    epochs, rounds = _SHORT_EPOCHS if workload.dropout else 1, workload.rounds + 1
    data, ends = workload.data(), [time.perf_counter()]

    def note_ends(done, total):
        if done % (workload.members * epochs) == 0:
            ends.append(time.perf_counter())

    ensemble.train(
        module,
        optimizer(workload),
        data,
        jax.random.key(0),
        members=workload.members,
        epochs=rounds * epochs,
        epochs_at_once=epochs,
        batch_size=workload.batch_size,
        gpu_kernel=setting.form != "without its kernel",
        progress=note_ends,
    )
    return np.diff(ends), workload.members * epochs * workload.steps


def _job(workload, module, setting):
    data, ends = workload.data(), [time.perf_counter()]
    sizes = {"members": workload.members, "epochs": JOB_EPOCHS, "batch_size": workload.batch_size}
    for seed in range(workload.rounds + 1):
        ensemble.train(module, optimizer(workload), data, jax.random.key(seed), **sizes)
        ends.append(time.perf_counter())
    return np.diff(ends), workload.members


def _predict(workload, module, setting):
    x, key = workload.data()[0], jax.random.key(0)
    keys = jax.random.split(key, workload.members)
    params = jax.device_get(jax.jit(jax.vmap(lambda key: module.init(key, x[:1])))(keys))
    ends = [time.perf_counter()]
    for _ in range(workload.rounds + 1):
        if workload.task == "sample":
            ensemble.sample(module, params, x, key, draws=workload.draws)
        else:
            ensemble.predict(module, params, x)
        ends.append(time.perf_counter())
    return np.diff(ends), workload.members * workload.draws
