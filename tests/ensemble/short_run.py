"""A short training run, for tests that need a process of their own.

Usage: short_run.py OUT.npy [CHECKPOINT [KILL_AT]]. The process kills itself just before its
KILL_AT-th save is whole.
"""

import os
import signal
import sys

import jax
import numpy as np
import optax

from nucjax import ensemble
from nucjax.ensemble.devices import join_cluster

out, checkpoint, kill_at = (*sys.argv[1:], None, None)[:3]
if "SLURM_PROCID" in os.environ:
    join_cluster()
if kill_at:
    changes = iter(range(1, 1000))

    def watch(event, arguments):
        changed = (
            event == "os.rename"
            and checkpoint in str(arguments[1])
            and "members" in str(arguments[1])
        )
        if changed and next(changes) == int(kill_at):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)

x = np.random.default_rng(0).normal(size=(128, 3))
network, reports = ensemble.MLP((8, 1)), []
fit = ensemble.train(
    network,
    optax.adamw(1e-2),
    (x, np.sin(x).sum(axis=1)),
    jax.random.key(0),
    members=5,
    epochs=4,
    batch_size=64,
    checkpoint=checkpoint,
    progress=lambda done, total: reports.append(done / total),
)
assert reports[-1] == 1
np.save(out, ensemble.predict(network, fit.params, x))
