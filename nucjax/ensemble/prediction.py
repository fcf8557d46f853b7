"""Evaluate a trained ensemble."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.errors import ModifyScopeVariableError

from nucjax.ensemble.arguments import check_sizes
from nucjax.ensemble.backends import tracing
from nucjax.ensemble.backends.devices import OverMembers, cpu_threads, on_cpu
from nucjax.ensemble.calling import (
    Mode,
    Model,
    Network,
    as_network,
    evaluate,
    full_precision,
    in_blocks,
)
from nucjax.ensemble.fits import Fit, with_classes
from nucjax.ensemble.trees import PyTree, as_arrays, shapes_of, shared_length, take, threefry
from nucjax.errors import InputError

# What fits a core's cache, and what fills an accelerator.
_CPU_DRAWS, _ACCELERATOR_DRAWS = 16, 256
_ROWS_OF_A_PART = 20_000


def predict(module: Model, params: PyTree, x: PyTree) -> PyTree:
    """Every member's output, with dropout off. Each array is (members, rows, outputs).

    `params` has the members first, as in a `Fit`, and `x` the rows first.
    The arrays are NumPy's, except under `jax.jit`, `jax.grad` or `jax.vmap`.
    """
    network, params, x, _, rows = _checked(module, params, x)
    return _program(evaluate, network)(params, x, rows)


def sample(module: Model, params: PyTree, x: PyTree, key: jax.Array, *, draws: int) -> PyTree:
    """Monte Carlo dropout samples, like `predict`. Each array is (members, draws, rows, outputs).

    All rows of a draw share one mask, so differences between rows keep their correlation. The
    method is that of Gal and Ghahramani, arXiv:1506.02142.
    """
    check_sizes(draws=draws)
    network, params, x, members, rows = _checked(module, params, x)
    # Fewer members than cores share out their draws, where those outweigh a call.
    parts = min(max(cpu_threads() // members, 1), max(rows * draws // _ROWS_OF_A_PART, 1), draws)
    numbers, size = np.arange(members).repeat(parts), -(-draws // parts)
    indices = np.tile(np.arange(parts * size).reshape(parts, size), (members, 1))
    params, chunk = (params, None) if parts == 1 else (take(params, numbers), 1)
    outputs = _program(_sample, network)(
        (params, numbers, indices), (x, threefry(key)), rows * size, chunk
    )
    return jax.tree.map(
        lambda a: a.reshape(members, parts * size, *a.shape[2:])[:, :draws], outputs
    )


def _checked(module: Model, params: PyTree, x: PyTree) -> tuple[Network, PyTree, PyTree, int, int]:
    if isinstance(params, Fit):
        raise InputError("The parameters are a whole Fit. Give fit.params.")
    network, x = as_network(module), as_arrays(x)
    rows, params = shared_length(x, "The inputs", "rows"), with_classes(network, params, x)
    return network, params, x, shared_length(params, "The parameters", "members"), rows


def _program(function: Callable, network: Network) -> OverMembers:
    return OverMembers(partial(function, network), (function, _by_value(network)))


def _by_value(part: Any) -> Any:
    """A key that equal modules share, also where a list or an array makes them unhashable."""
    if is_dataclass(part) and not isinstance(part, type):
        names = [field.name for field in fields(part) if field.name != "parent"]
        return type(part), tuple(_by_value(getattr(part, name, None)) for name in names)
    if isinstance(part, list | tuple | dict):
        return type(part), tuple(map(_by_value, part.items() if isinstance(part, dict) else part))
    if isinstance(part, np.ndarray | jax.Array) and not isinstance(part, jax.core.Tracer):
        return tracing.digest(part)
    try:
        return type(part), hash(part), part
    except TypeError:
        return id(part)  # the cached program keeps `part` alive


def _sample(network: Network, each: PyTree, shared: PyTree) -> PyTree:
    (params, member, draws), (x, key) = each, shared
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(key, member), draws)
    if own_way := getattr(getattr(network, "module", None), "sample_outputs", None):
        with full_precision():
            return own_way(params, x, keys)
    mode = _sampling_mode(network, params, take(x, slice(1)), key)

    def draw(mask_key: jax.Array) -> PyTree:
        def one_row(row: PyTree) -> PyTree:
            output = network.call(params, take(row, jnp.newaxis), mode, mask_key)[0]
            return jax.tree.map(lambda leaf: leaf[0] if leaf.shape[:1] == (1,) else leaf, output)

        return in_blocks(jax.vmap(one_row), x)

    return over_draws(draw, keys, on_a_cpu=_CPU_DRAWS)


def over_draws(function: Callable, each: PyTree, on_a_cpu: int | None = None) -> PyTree:
    """Map over the leading axis: on a CPU so many at a time, or else one by one."""
    return jax.lax.map(function, each, batch_size=on_a_cpu if on_cpu() else _ACCELERATOR_DRAWS)


def _sampling_mode(network: Network, params: PyTree, row: PyTree, key: jax.Array) -> Mode:
    """A mode with all the randomness of training, and the statistics and outputs of prediction."""

    def traced(mode: Mode) -> tuple[int, PyTree]:
        program, output = jax.make_jaxpr(
            lambda key, params, row: network.call(params, row, mode, key)[0], return_shape=True
        )(key, params, row)
        return tracing.random_draws(program), shapes_of(output)

    as_predicted, output = traced(Mode.PREDICT)
    try:
        mode, (as_trained, sampled) = Mode.SAMPLE, traced(Mode.SAMPLE)
        if sampled != output:
            mode = Mode.PREDICT
    except ModifyScopeVariableError:
        mode, as_trained = Mode.PREDICT, traced(Mode.TRAIN)[0]
    if mode is Mode.SAMPLE and as_trained >= max(as_predicted, 1):
        return mode
    if as_predicted >= max(as_trained, 1):
        return Mode.PREDICT
    if as_trained:
        raise InputError(
            "Some of the model's dropout acts only in training, where the model also changes its "
            "state or its outputs. Call nn.Dropout(rate, deterministic=not train) outside the `if`."
        )
    raise InputError(
        "No dropout acts on the model's output, so all draws would be the same. Use predict, or "
        "give the model an nn.Dropout layer, or its `apply` a third argument, key."
    )
