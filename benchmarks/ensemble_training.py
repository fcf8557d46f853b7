"""Time one member-step of the DIFF network, at the default chunk size and as one plain vmap.

Usage: python benchmarks/ensemble_training.py. Run it on a quiet machine.
"""

import time

import jax
import numpy as np
import optax

from nucjax import ensemble
from nucjax.ncsm.training import DIFF


def microseconds_per_member_step(members: int, steps: int, chunk_size: int | None) -> float:
    """The second epoch's wall time. The first one includes compilation."""
    x = np.random.default_rng(0).normal(size=(steps * DIFF.batch_size, 9))
    clock = {}
    ensemble.train(
        ensemble.MLP(DIFF.widths),
        optax.adamw(DIFF.learning_rate, weight_decay=DIFF.weight_decay),
        (x, x.sum(axis=1)),
        jax.random.key(0),
        members=members,
        epochs=2,
        batch_size=DIFF.batch_size,
        chunk_size=chunk_size,
        progress=lambda done, total: clock.update({done: time.perf_counter()}),
    )
    return 1e6 * (clock[2 * members] - clock[members]) / (members * steps)


print(f"Devices: {jax.devices()}")
default = microseconds_per_member_step(members=100, steps=1954, chunk_size=None)
minutes = default * DIFF.members * DIFF.epochs * 1954 / 60e6
print(f"Default chunks: {default:.0f} us a member-step, or {minutes:.0f} min for the full protocol")
plain = microseconds_per_member_step(members=1000, steps=30, chunk_size=1000)
print(f"One vmap over 1000 members: {plain:.0f} us a member-step")
