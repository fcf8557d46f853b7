"""Evaluate a trained ensemble."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.errors import ModifyScopeVariableError

from nucjax.ensemble import tracing
from nucjax.ensemble.adapters import (
    Adapter,
    Mode,
    ModuleLike,
    adapter_for,
    evaluate,
    full_precision,
    in_blocks,
    rows_may_interact,
)
from nucjax.ensemble.devices import OverMembers, cpu_threads, on_cpu
from nucjax.ensemble.fingerprints import recalled
from nucjax.ensemble.fits import Fit, with_classes
from nucjax.ensemble.training import check_sizes
from nucjax.ensemble.trees import (
    PyTree,
    as_array,
    as_arrays,
    count,
    is_traced,
    shapes_of,
    shared_length,
    take,
    threefry,
)
from nucjax.errors import InputError

# What fits a core's cache, and what fills an accelerator.
_CPU_DRAWS, _ACCELERATOR_DRAWS = 16, 256
_ROWS_OF_A_PART = 20_000


def predict(module: ModuleLike, params: PyTree, x: PyTree) -> PyTree:
    """Every member's output, with dropout off. Each array is (members, rows, outputs).

    `params` has the members first, as in a `Fit`, and `x` the rows first.
    The arrays are NumPy's, except under `jax.jit`, `jax.grad` or `jax.vmap`.
    """
    adapter, params, x, _, rows = _checked(module, params, x)

    identity = _recalled(_prediction_identity, adapter, (params, x))
    return _run(OverMembers(partial(evaluate, adapter), identity, rows), params, x)


def sample(module: ModuleLike, params: PyTree, x: PyTree, key: jax.Array, *, draws: int) -> PyTree:
    """Monte Carlo dropout samples, like `predict`. Each array is (members, draws, rows, outputs).

    All rows of a draw share one mask, so differences between rows keep their correlation. The
    method is that of Gal and Ghahramani, arXiv:1506.02142.
    """
    check_sizes(draws=draws)
    adapter, params, x, members, rows = _checked(module, params, x)
    # Fewer members than cores share out their draws, where those outweigh a call.
    parts = min(max(cpu_threads() // members, 1), max(rows * draws // _ROWS_OF_A_PART, 1), draws)
    numbers, size = np.arange(members).repeat(parts), -(-draws // parts)
    indices = np.tile(np.arange(parts * size).reshape(parts, size), (members, 1))
    params, chunk = (params, None) if parts == 1 else (take(params, numbers), 1)
    each, shared = (params, numbers, indices), (x, threefry(key))
    mode, identity = _recalled(_sampling_identity, adapter, (each, shared))
    program = OverMembers(partial(_draws, adapter, mode), identity, rows * size, chunk)
    outputs, gaps = _run(program, each, shared)
    if is_traced(gaps):
        jax.debug.callback(_check_rows_apart, gaps)
    elif gaps is not None:
        _check_rows_apart(gaps)
    return jax.tree.map(
        lambda a: a.reshape(members, parts * size, *a.shape[2:])[:, :draws], outputs
    )


def _checked(
    module: ModuleLike, params: PyTree, x: PyTree
) -> tuple[Adapter, PyTree, PyTree, int, int]:
    if isinstance(params, Fit):
        raise InputError("The parameters are a whole Fit. Give fit.params.")
    adapter, x = adapter_for(module), as_arrays(x, "The inputs")
    rows, params = shared_length(x, "The inputs", "rows"), with_classes(adapter, params, x)
    params = jax.tree.map(lambda leaf: as_array(leaf, "The parameters"), params)
    return adapter, params, x, shared_length(params, "The parameters", "members"), rows


def _one_of(members: PyTree) -> PyTree:
    return jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[1:], a.dtype), shapes_of(members))


def _run(program: OverMembers, each: PyTree, shared: PyTree) -> PyTree:
    return (program.chunk if program.identity is None else program)(each, shared)


def _recalled(trace: Callable, adapter: Adapter, arguments: tuple) -> Any:
    answer = partial(trace, adapter, *arguments)
    if is_traced(arguments):
        return answer()
    return recalled(answer, trace, adapter, shapes_of(arguments))


def _identity(core: Callable, shapes: tuple, arguments: PyTree, trace: Any = None) -> Hashable:
    """What `core` computes now, with all that it reads. None if its program cannot be kept."""
    traced, output = trace or jax.make_jaxpr(core, return_shape=True)(*shapes)

    def total(*given: PyTree) -> Any:
        return sum(leaf.real.astype(float).sum() for leaf in jax.tree.leaves(core(*given)))

    if is_traced(traced.consts):
        return None
    traces = [traced]
    if is_traced(arguments):  # a custom rule for a derivative shows only in the derivative
        try:
            gradient = jax.grad(total, range(len(shapes)), allow_int=True)
            traces.append(jax.make_jaxpr(gradient)(*shapes))
        except (TypeError, ValueError, NotImplementedError):  # it has no reverse mode
            return None
    # With the arguments' shapes, since for others a kept program would trace its old module.
    leaves, structure = jax.tree.flatten((arguments, output))
    return tracing.identity(*traces), structure, tuple(leaf.shape for leaf in leaves)


def _prediction_identity(adapter: Adapter, params: PyTree, x: PyTree) -> Hashable:
    def output(params: PyTree, x: PyTree) -> PyTree:
        return adapter.call(params, x, Mode.PREDICT)[0]

    return _identity(output, (_one_of(params), shapes_of(x)), (params, x))


def _sampling_identity(adapter: Adapter, *arguments: PyTree) -> tuple[Mode | None, Hashable]:
    """The mode is None for a module that has its own `sample_outputs`."""
    each, (x, key) = _one_of(arguments[0]), shapes_of(arguments[1])
    if hasattr(getattr(adapter, "module", None), "sample_outputs"):
        return None, _identity(partial(_draws, adapter, None), (each, (x, key)), arguments)
    row = jax.tree.map(lambda a: jax.ShapeDtypeStruct((1, *a.shape[1:]), a.dtype), x)
    shapes = (key, each[0], row)

    def output(mode: Mode, key: jax.Array, params: PyTree, row: PyTree) -> PyTree:
        return adapter.call(params, row, mode, key)[0]

    @cache
    def traced(mode: Mode) -> tuple[Any, PyTree]:
        return jax.make_jaxpr(partial(output, mode), return_shape=True)(*shapes)

    mode = _sampling_mode(traced)
    return mode, _identity(partial(output, mode), shapes, arguments, traced(mode))


def _draws(adapter: Any, mode: Mode | None, each: PyTree, shared: PyTree) -> tuple[PyTree, Any]:
    """Each row passes alone, and so meets the same mask. Also tell if that changes its output."""
    (params, member, numbers), (x, key) = each, shared
    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.fold_in(key, member), numbers)
    if mode is None:
        with full_precision():
            return adapter.module.sample_outputs(params, x, keys), None

    def row_by_row(mode: Mode, mask_key: jax.Array | None) -> PyTree:
        def one_row(row: PyTree) -> PyTree:
            output = adapter.call(params, take(row, jnp.newaxis), mode, mask_key)[0]
            return jax.tree.map(lambda leaf: leaf[0] if leaf.shape[:1] == (1,) else leaf, output)

        return in_blocks(jax.vmap(one_row), x)

    def gap(together: jax.Array, alone: jax.Array) -> jax.Array:
        together, alone = (jax.lax.stop_gradient(1.0 * leaf) for leaf in (together, alone))
        together = together.reshape((1,) * (alone.ndim - together.ndim) + together.shape)
        # Beyond rounding, and on the scale on which the output varies.
        rounding = 100 * jnp.finfo(alone.dtype).eps * jnp.nanmax(abs(together))
        spread = jnp.nanmax(abs(together - jnp.nanmean(together, axis=0, keepdims=True)))
        differs = abs(together - alone) > rounding + 1e-3 * spread
        return jnp.any(differs | (jnp.isnan(together) != jnp.isnan(alone)))

    draws = over_draws(partial(row_by_row, mode), keys, on_a_cpu=_CPU_DRAWS)
    if count(x) == 1 or not rows_may_interact(adapter, params, x, mode, key):
        return draws, None
    together, alone = adapter.call(params, x, Mode.FROZEN)[0], row_by_row(Mode.FROZEN, None)
    return draws, jnp.array(jax.tree.leaves(jax.tree.map(gap, together, alone)))


def _check_rows_apart(gaps: np.ndarray) -> None:
    if np.any(gaps):
        raise InputError(
            "The module's output for a row depends on the other rows, and sample passes each row "
            "alone so that all share one mask. Sample a module without that step, and apply the "
            "step to the draws."
        )


def over_draws(function: Callable, each: PyTree, on_a_cpu: int | None = None) -> PyTree:
    """Map over the leading axis: on a CPU so many at a time, or else one by one."""
    return jax.lax.map(function, each, batch_size=on_a_cpu if on_cpu() else _ACCELERATOR_DRAWS)


def _sampling_mode(traced: Callable[[Mode], tuple[Any, PyTree]]) -> Mode:
    """A mode with all the randomness of training, and the statistics and outputs of prediction."""

    def draws(mode: Mode) -> int:
        return tracing.random_draws(traced(mode)[0])

    as_predicted = draws(Mode.FROZEN)
    try:
        as_trained = draws(Mode.SAMPLE)
        is_alike = shapes_of(traced(Mode.SAMPLE)[1]) == shapes_of(traced(Mode.FROZEN)[1])
    except ModifyScopeVariableError:
        as_trained, is_alike = draws(Mode.TRAIN), False
    if is_alike and as_trained >= max(as_predicted, 1):
        return Mode.SAMPLE
    if as_predicted >= max(as_trained, 1):
        return Mode.FROZEN
    if as_trained:
        raise InputError(
            "Some of the model's dropout acts only in training, where the model also changes its "
            "state or its outputs. Call nn.Dropout(rate, deterministic=not train) outside the `if`."
        )
    raise InputError(
        "No dropout acts on the model's output, so all draws would be the same. Use predict, or "
        "give the model an nn.Dropout layer, or its `apply` a third argument, key."
    )
