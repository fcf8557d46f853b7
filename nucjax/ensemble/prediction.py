"""Evaluate a trained ensemble."""

from collections.abc import Callable
from functools import lru_cache, partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from nucjax.ensemble.backends.devices import OverMembers, count, on_cpu
from nucjax.ensemble.calling import PyTree, call, evaluate, in_blocks
from nucjax.errors import InputError

# What fits a core's cache, and what fills an accelerator.
_CPU_DRAWS, _ACCELERATOR_DRAWS = 16, 256


def predict(module: nn.Module, params: PyTree, x: ArrayLike) -> np.ndarray:
    """Every member's output, with dropout off, as an array (members, rows, outputs)."""
    x = jnp.asarray(np.asarray(x))
    return _compiled(evaluate, _Static(module))(jax.device_get(params), x, len(x))


def sample(
    module: nn.Module, params: PyTree, x: ArrayLike, key: jax.Array, *, draws: int
) -> np.ndarray:
    """Monte Carlo dropout samples, as an array (members, draws, rows, outputs).

    All rows of a draw share one mask, so differences between rows keep their correlation.
    """
    if draws < 1:
        raise InputError(f"draws is {draws}. Give 1 or more.")
    x = jnp.asarray(np.asarray(x))
    each = (jax.device_get(params), np.arange(count(params)))
    run = _compiled(_sample, _Static(module))
    return run(each, (x, key, jnp.arange(draws)), len(x) * draws)


class _Static:
    """A module as the key of a cache. Equal modules share one compiled program."""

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


@lru_cache(maxsize=32)
def _compiled(function: Callable, static: _Static) -> OverMembers:
    return OverMembers(partial(function, static.module))


def _sample(module: nn.Module, each: PyTree, shared: PyTree) -> jax.Array:
    (variables, member), (x, key, draws) = each, shared

    def draw(index: jax.Array) -> jax.Array:
        mask_key = jax.random.fold_in(jax.random.fold_in(key, member), index)

        def one_row(row: jax.Array) -> jax.Array:
            return call(module, variables, row[None], dropout_key=mask_key)[0][0]

        return in_blocks(jax.vmap(one_row), x)

    return jax.lax.map(draw, draws, batch_size=_CPU_DRAWS if on_cpu() else _ACCELERATOR_DRAWS)
