"""Time the first call of train, predict and sample on a small job, and the calls after it.

Usage: python benchmarks/second_call.py. Each call has new data, a new key, and a module and an
optimizer that are built anew.
"""

import time

import flax.linen as nn
import jax
import numpy as np
import optax
import typer

from nucjax import ensemble


class WithDropout(nn.Module):
    @nn.compact
    def __call__(self, x):
        wide = nn.relu(ensemble.MLP((32, 32))(x))
        return ensemble.MLP((1,))(nn.Dropout(0.1)(wide))


def one_round(seed, members, epochs, rows):
    x = np.random.default_rng(seed).standard_normal((rows, 12), np.float32)
    data, key, ends = (x, np.sin(x).sum(axis=1)), jax.random.key(seed), [time.perf_counter()]
    sizes = {"members": members, "epochs": epochs, "batch_size": 64}
    params = ensemble.train(WithDropout(), optax.adam(1e-2), data, key, **sizes).params
    ends.append(time.perf_counter())
    ensemble.predict(WithDropout(), params, x)
    ends.append(time.perf_counter())
    ensemble.sample(WithDropout(), params, x[:64], key, draws=16)
    return np.diff([*ends, time.perf_counter()])


def main(members: int = 16, epochs: int = 10, rows: int = 512, later_calls: int = 5):
    first, second, *later = (one_round(n, members, epochs, rows) for n in range(2 + later_calls))
    print(f"{members} members, {epochs} epochs of {rows} rows. Times in seconds.")
    print(f"{'':8}{'first':>8}{'second':>8}{'later':>8}{'second / first':>16}")
    table = np.column_stack([first, second, np.median(later, axis=0)])
    for name, times in zip(("train", "predict", "sample"), table, strict=True):
        print(f"{name:8}{''.join(f'{t:8.3f}' for t in times)}{times[1] / times[0]:16.3f}")


if __name__ == "__main__":
    jax.config.update("jax_enable_compilation_cache", False)  # a first call must compile
    typer.run(main)
