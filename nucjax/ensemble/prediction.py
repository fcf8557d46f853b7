"""Evaluate a trained ensemble."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from nucjax.ensemble.calling import PyTree, call, evaluate
from nucjax.ensemble.devices import Layout
from nucjax.errors import InputError

# A chunk of this many rows, summed over its members, outweighs the cost of dispatching it.
_CPU_ROWS = 65_536
_DRAWS_AT_ONCE = 16


def predict(module: nn.Module, params: PyTree, x: ArrayLike) -> np.ndarray:
    """Every member's output, with dropout off, as an array (members, rows, outputs)."""
    x = jnp.asarray(np.asarray(x))
    run = partial(_predict, _Static(module))
    return _layout(params, len(x)).map(run, jax.device_get(params), x)


def sample(
    module: nn.Module, params: PyTree, x: ArrayLike, key: jax.Array, *, draws: int
) -> np.ndarray:
    """Monte Carlo dropout samples, as an array (members, draws, rows, outputs).

    All rows of a draw share one mask, so differences between rows keep their correlation.
    """
    if draws < 1:
        raise InputError(f"draws is {draws}. Give 1 or more.")
    x = jnp.asarray(np.asarray(x))
    each = (jax.device_get(params), np.arange(_count(params)))
    run = partial(_sample, _Static(module))
    return _layout(params, len(x) * draws).map(run, each, (x, key, jnp.arange(draws)))


class _Static:
    """A module as a static argument of `jit`. Equal modules share one compiled program."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        try:
            self._identity: object = (hash(module), module)
        except TypeError:  # a list attribute makes a module unhashable
            self._identity = id(module)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Static) and self._identity == other._identity


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, 0, None))
def _predict(static: _Static, variables: PyTree, x: jax.Array) -> jax.Array:
    return evaluate(static.module, variables, x)


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, 0, None))
def _sample(static: _Static, each: PyTree, shared: PyTree) -> jax.Array:
    (variables, member), (x, key, draws) = each, shared

    def draw(index: jax.Array) -> jax.Array:
        mask_key = jax.random.fold_in(jax.random.fold_in(key, member), index)

        def one_row(row: jax.Array) -> jax.Array:
            return call(static.module, variables, row[None], dropout_key=mask_key)[0][0]

        return jax.vmap(one_row)(x)

    return jax.lax.map(draw, draws, batch_size=_DRAWS_AT_ONCE)


def _count(params: PyTree) -> int:
    return len(jax.tree.leaves(params)[0])


def _layout(params: PyTree, rows: int) -> Layout:
    on_cpu = jax.default_backend() == "cpu"
    return Layout(_count(params), max(1, _CPU_ROWS // max(rows, 1)) if on_cpu else None)
