"""Call any Flax module for training, for prediction or for a dropout sample."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

PyTree = Any

_TRAINING_FLAGS = {"train": True, "training": True, "is_training": True, "deterministic": False}
_ROWS_AT_ONCE, _VECTOR = 512, 64


def initialise(module: nn.Module, key: jax.Array, x: jax.Array) -> PyTree:
    with nn.intercept_methods(_switch_dropout(on=False)):
        return module.init(key, x, **_flags(module, training=False))


def call(
    module: nn.Module,
    variables: PyTree,
    x: jax.Array,
    *,
    training: bool = False,
    dropout_key: jax.Array | None = None,
) -> tuple[jax.Array, PyTree]:
    """Return the output, and the variables other than weights, such as batch statistics.

    Dropout is active exactly where `dropout_key` is given, whatever the module's own flags say:
    a layer that stayed off would give samples without any spread.
    """
    # Accelerators otherwise round the factors of a product, which moves energies by tens of keV.
    with (
        jax.default_matmul_precision("highest"),
        nn.intercept_methods(_switch_dropout(on=dropout_key is not None)),
    ):
        return module.apply(
            variables,
            x,
            rngs={} if dropout_key is None else {"dropout": dropout_key},
            mutable=[collection for collection in variables if collection != "params"],
            **_flags(module, training),
        )


def evaluate(module: nn.Module, variables: PyTree, x: jax.Array) -> jax.Array:
    return in_blocks(lambda block: call(module, variables, block)[0], x)


def in_blocks(function: Callable[[jax.Array], jax.Array], x: jax.Array) -> jax.Array:
    """Apply a function of rows to equal blocks of them, so that its activations stay small."""
    if len(x) <= _ROWS_AT_ONCE:
        return function(x)
    blocks = math.ceil(len(x) / _ROWS_AT_ONCE)
    size = _VECTOR * math.ceil(len(x) / blocks / _VECTOR)
    padded = jnp.pad(x, [(0, blocks * size - len(x))] + [(0, 0)] * (x.ndim - 1), mode="wrap")
    output = jax.lax.map(function, padded.reshape(blocks, size, *x.shape[1:]))
    return output.reshape(-1, *output.shape[2:])[: len(x)]


def _flags(module: nn.Module, training: bool) -> dict[str, Any]:
    parameters = inspect.signature(module.__call__).parameters
    return {name: on == training for name, on in _TRAINING_FLAGS.items() if name in parameters}


def _switch_dropout(on: bool) -> Callable:
    def interceptor(proceed: Callable, args: tuple, kwargs: dict, context: Any) -> Any:
        layer = context.module
        is_dropout = isinstance(layer, nn.Dropout) and context.method_name == "__call__"
        if not is_dropout or layer.name == "forced":
            return proceed(*args, **kwargs)
        inputs = args[0] if args else kwargs["inputs"]
        if not on:
            return inputs
        forced = nn.Dropout(layer.rate, layer.broadcast_dims, False, parent=None, name="forced")
        return forced.apply({}, inputs, rng=layer.make_rng("dropout"))

    return interceptor
