"""One way to call a network, whether a Flax module or a pair of pure functions."""

import inspect
import math
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.core import unfreeze
from flax.errors import InvalidRngError
from flax.traverse_util import flatten_dict, unflatten_dict

from nucjax.ensemble.trees import PyTree, count, shapes_of
from nucjax.errors import InputError

Model = nn.Module | tuple[Callable, Callable]

_TRAINING_FLAGS = {"train": True, "training": True, "is_training": True, "deterministic": False}
_KEY_NAMES = ("key", "rng", "rng_key", "dropout_key")
_ROWS_AT_ONCE, _VECTOR = 512, 64


class Mode(Enum):
    """Dropout is active wherever a call has a key. The mode sets the flags and the statistics."""

    TRAIN = auto()
    PREDICT = auto()
    SAMPLE = auto()  # the flags of training, with frozen statistics


@dataclass(frozen=True)
class FlaxNetwork:
    """Its parameters are all of the module's variables, and its weights those under "params"."""

    module: nn.Module

    def init(self, key: jax.Array, x: PyTree) -> PyTree:
        with _switched_layers(dropout=False):
            variables = unfreeze(self.module.init(key, x, **self._flags(Mode.PREDICT)))
        if set(variables) <= {"params"}:
            return variables
        # What `sow` collects grows with each call, and is no state.
        after = jax.eval_shape(lambda: self.call(variables, x, Mode.PREDICT)[1])
        old, new = flatten_dict(variables), flatten_dict(after)
        return unflatten_dict({p: v for p, v in old.items() if shapes_of(v) == shapes_of(new[p])})

    def weights(self, params: PyTree) -> PyTree:
        return params["params"]

    def with_weights(self, params: PyTree, weights: PyTree) -> PyTree:
        return {**params, "params": weights}

    def call(
        self, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None = None
    ) -> tuple[PyTree, PyTree]:
        """Return the output, and the parameters with their statistics updated."""
        mutable = [] if mode is Mode.SAMPLE else [name for name in params if name != "params"]
        apply = partial(self.module.apply, params, x, mutable=mutable, **self._flags(mode))
        frozen = key is not None and mode is not Mode.TRAIN
        with full_precision(), _switched_layers(dropout=key is not None, frozen=frozen):
            output, changed = _with_streams(apply, key)
        updated = flatten_dict(changed)
        return output, unflatten_dict(
            {path: updated.get(path, old) for path, old in flatten_dict(params).items()}
        )

    def _flags(self, mode: Mode) -> dict[str, Any]:
        return _flags(self.module.__call__, mode)


@dataclass(frozen=True)
class PureNetwork:
    """``init(key, x)`` and ``apply(params, x)``. Its weights are the floating-point parameters."""

    init: Callable[[jax.Array, PyTree], PyTree]
    apply: Callable[..., PyTree]

    def weights(self, params: PyTree) -> PyTree:
        return jax.tree.map(lambda leaf: leaf if _is_float(leaf) else None, params)

    def with_weights(self, params: PyTree, weights: PyTree) -> PyTree:
        return jax.tree.map(lambda old, new: old if new is None else new, params, weights)

    def call(
        self, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None = None
    ) -> tuple[PyTree, PyTree]:
        options = _flags(self.apply, mode)
        for name, given in list(inspect.signature(self.apply).parameters.items())[2:]:
            is_needed = given.default is given.empty and given.kind is given.POSITIONAL_OR_KEYWORD
            if name in _KEY_NAMES or (is_needed and name not in options):
                options[name] = key
                break
        with full_precision():
            return self.apply(params, x, **options), params


Network = FlaxNetwork | PureNetwork


def as_network(model: Model) -> Network:
    if isinstance(model, nn.Module):
        return FlaxNetwork(model)
    if isinstance(model, tuple | list) and len(model) == 2 and all(map(callable, model)):
        return PureNetwork(*model)
    raise InputError(
        f"The model is of type {type(model).__name__}. Give an instance of a flax.linen module, or "
        "a pair of pure functions, init(key, x) and apply(params, x)."
    )


def evaluate(network: Network, params: PyTree, x: PyTree) -> PyTree:
    return in_blocks(lambda block: network.call(params, block, Mode.PREDICT)[0], x)


def in_blocks(function: Callable[[PyTree], PyTree], x: PyTree) -> PyTree:
    """Apply a function of rows to equal blocks of them, so that its activations stay small."""
    rows = count(x)
    if rows <= _ROWS_AT_ONCE:
        return function(x)
    # The largest size that pads by under 3%, or else the one that pads least.
    sizes = range(_ROWS_AT_ONCE, _ROWS_AT_ONCE // 2, -_VECTOR)
    size = min(sizes, key=lambda size: max(-rows % size, rows // 32))
    blocks = math.ceil(rows / size)

    def cut(leaf: jax.Array) -> jax.Array:
        padding = [(0, blocks * size - rows)] + [(0, 0)] * (leaf.ndim - 1)
        return jnp.pad(leaf, padding, mode="wrap").reshape(blocks, size, *leaf.shape[1:])

    output = jax.lax.map(function, jax.tree.map(cut, x))
    if any(leaf.shape[1:2] != (size,) for leaf in jax.tree.leaves(output)):
        return function(x)  # an output without rows cannot be joined from blocks
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:rows], output)


def _with_streams(apply: Callable, key: jax.Array | None) -> Any:
    """Serve each random stream that the module asks for. Without `key`, its draws are fixed."""
    rngs = {} if key is None else {"dropout": key}
    while True:
        try:
            return apply(rngs=rngs)
        except InvalidRngError as error:  # Flax has no other way to tell a module's streams
            asked = re.search(r'needs PRNG for "(.*?)"', str(error))
            if asked is None or asked[1] in rngs:
                raise
            source = jax.random.key(0, impl="threefry2x32") if key is None else key
            rngs[asked[1]] = jax.random.fold_in(source, len(rngs))


def _is_float(leaf: jax.Array) -> bool:
    return jnp.issubdtype(jax.typeof(leaf).dtype, jnp.inexact)


def full_precision() -> AbstractContextManager:
    # Accelerators otherwise round the factors of a product, which moves energies by tens of keV.
    return jax.default_matmul_precision("highest")


def _flags(function: Callable, mode: Mode) -> dict[str, Any]:
    parameters, training = inspect.signature(function).parameters, mode is not Mode.PREDICT
    return {name: on == training for name, on in _TRAINING_FLAGS.items() if name in parameters}


def _switched_layers(dropout: bool, frozen: bool = False) -> AbstractContextManager:
    """Overrule the module's own flags: a layer that stayed off would leave out its spread."""
    settings: dict[type, tuple[str, bool]] = {
        nn.Dropout: ("deterministic", not dropout),
        nn.MultiHeadDotProductAttention: ("deterministic", not dropout),
    }
    if frozen:
        settings[nn.BatchNorm] = ("use_running_average", True)

    def interceptor(proceed: Callable, args: tuple, kwargs: dict, context: Any) -> Any:
        layer = context.module
        found = [setting for kind, setting in settings.items() if isinstance(layer, kind)]
        if not found or context.method_name != "__call__":
            return proceed(*args, **kwargs)
        (name, value), signature = found[0], inspect.signature(context.orig_method)
        given, own = signature.bind(*args, **kwargs), getattr(layer, name)
        # Flax takes the switch from the call or from the layer, and refuses both.
        is_passed = given.arguments.get(name) is not None
        if is_passed:
            given.arguments[name] = value
        for key in {"rng", "dropout_rng"} & set(given.arguments):
            given.arguments[key] = None  # a key of the module's own could be the same in all draws
        object.__setattr__(layer, name, None if is_passed else value)  # a bound layer is a copy
        try:
            return proceed(*given.args, **given.kwargs)
        finally:
            object.__setattr__(layer, name, own)

    return nn.intercept_methods(interceptor)
