"""A member's batch order, computed step by step.

Sorting a million random numbers takes three times as long as the epoch that it shuffles, and
storing each member's order takes gigabytes. A Feistel network is a permutation that needs neither.
"""

import jax
import jax.numpy as jnp
import numpy as np

from nucjax.ensemble.trees import PyTree

_ROUNDS = 3
_RUN, _FEWEST_RUNS = 64, 1024


def in_runs(array: np.ndarray, batch_size: int) -> np.ndarray:
    """Group rows into the runs that batches are drawn from, as (runs, rows of a run, ...).

    Large data outgrows the caches, where single random rows are slow to fetch. It is shuffled
    once, the same way for every array of its length, and then read 64 rows at a time.
    """
    if len(array) < _RUN * _FEWEST_RUNS or batch_size % _RUN:
        return array[:, None]
    order = np.random.default_rng(0).permutation(len(array))
    return array[np.resize(order, (-(-len(array) // _RUN), _RUN))]


def as_rows(runs: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), runs)


def steps_per_epoch(rows: int, batch_size: int) -> int:
    return -(-rows // batch_size)


def draw_order(key: jax.Array) -> jax.Array:
    """The few random words that fix one epoch's order."""
    return jax.random.bits(key, (2 * _ROUNDS + 1,), jnp.uint32)


def batch_rows(order: jax.Array, step: jax.Array, rows: int, batch_size: int) -> jax.Array:
    """The rows, or runs, of one batch. An epoch visits all, and a few twice to fill its batches."""
    steps = steps_per_epoch(rows, batch_size)
    block = jnp.full(batch_size, step, jnp.uint32)
    slot = jnp.arange(batch_size, dtype=jnp.uint32)
    for turn in range(_ROUNDS):
        block = (block + _scramble(slot ^ order[2 * turn])) % steps
        slot = (slot + _scramble(block ^ order[2 * turn + 1])) % batch_size
    return (block * batch_size + slot + order[-1] % rows) % rows


def _scramble(x: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser, cut to 31 bits so that adding an index cannot overflow."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return (x ^ (x >> 16)) >> 1
