"""One way to call a network, whether a Linen or an NNX module, or a pair of pure functions."""

import inspect
import math
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.core import unfreeze
from flax.errors import InvalidRngError, TraceContextError
from flax.traverse_util import flatten_dict, unflatten_dict

from nucjax.ensemble import products, tracing
from nucjax.ensemble.devices import on_cpu
from nucjax.ensemble.trees import PyTree, count, shapes_of
from nucjax.errors import InputError

_TRAINING_FLAGS = {"train": True, "training": True, "is_training": True, "deterministic": False}
_KEY_NAMES = ("key", "rng", "rng_key", "dropout_key")
_ROWS_AT_ONCE, _VECTOR = 512, 64


class Mode(Enum):
    """Dropout is active wherever a call has a key. The mode sets the flags and the statistics."""

    TRAIN = auto()
    PREDICT = auto()
    SAMPLE = auto()  # the flags of training, with frozen statistics
    FROZEN = auto()  # the flags of prediction, with frozen statistics whatever the module says


class _WithCollections:
    def weights(self, params: PyTree) -> PyTree:
        return params["params"]

    def with_weights(self, params: PyTree, weights: PyTree) -> PyTree:
        return {**params, "params": weights}


@dataclass(frozen=True)
class LinenAdapter(_WithCollections):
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

    def call(
        self, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None = None
    ) -> tuple[PyTree, PyTree]:
        """Return the output, and the parameters with their statistics updated."""
        mutable = [] if mode is Mode.SAMPLE else [name for name in params if name != "params"]
        apply = partial(self.module.apply, params, x, mutable=mutable, **self._flags(mode))
        frozen = mode in (Mode.SAMPLE, Mode.FROZEN)
        switched = _switched_layers(dropout=key is not None, frozen=frozen)
        with full_precision(), switched, _with_fast_products(mode):
            output, changed = _with_streams(apply, key)
        return output, _updated(params, changed)

    def _flags(self, mode: Mode) -> dict[str, Any]:
        return _flags(self.module.__call__, mode)


@dataclass(frozen=True)
class PairAdapter:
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
        if "flax.nnx" in sys.modules:
            self._check_nnx_layers(params, x, mode, key)
        return self._output(params, x, mode, key), params

    def _output(self, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None) -> PyTree:
        options = _flags(self.apply, mode)
        for name, given in list(inspect.signature(self.apply).parameters.items())[2:]:
            is_needed = given.default is given.empty and given.kind is given.POSITIONAL_OR_KEYWORD
            if name in _KEY_NAMES or (is_needed and name not in options):
                options[name] = key
                break
        with full_precision():
            return self.apply(params, x, **options)

    def _check_nnx_layers(
        self, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None
    ) -> None:
        """A pair drops what an NNX layer changes: its statistics, and the count of its draws."""

        def refusal(fault: str) -> InputError:
            return InputError(
                f"The pair of functions {fault}. Give ensemble.from_nnx(make) in its place, where "
                "make(rngs) builds the module."
            )

        try:
            traced = jax.make_jaxpr(lambda key, w, x: self._output(w, x, mode, key))(key, params, x)
        except TraceContextError as error:
            raise refusal("changes NNX variables, which it cannot carry") from error
        if tracing.is_computed_in(traced, r"nnx.nn.normalization.*BatchNorm", "_compute_stats"):
            raise refusal("calls nnx.BatchNorm in training mode, whose statistics it cannot carry")
        is_keyed = key is not None and tracing.random_draws(traced)
        if not is_keyed and tracing.is_computed_in(
            traced, "nnx.nn.(stochastic|atten)", "bernoulli"
        ):
            raise refusal("calls NNX dropout, which would keep one mask and stay on in predict")


@dataclass(frozen=True)
class NnxAdapter(_WithCollections):
    """Its parameters are the module's `nnx.Param`s under "params", and the rest under "state"."""

    make: Callable[[Any], Any]

    def init(self, key: jax.Array, x: PyTree) -> PyTree:
        from flax import nnx

        return self._variables(self._made(nnx.Rngs(key)))

    def call(
        self, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None = None
    ) -> tuple[PyTree, PyTree]:
        from flax import nnx

        rngs = nnx.Rngs(_fixed_key() if key is None else key)
        module = self._filled(params, rngs)
        (module.train if mode is Mode.TRAIN else module.eval)()
        for _, layer in nnx.iter_modules(module):
            if isinstance(layer, nnx.Dropout | nnx.MultiHeadAttention):
                layer.rngs = layer.rngs or rngs.dropout.fork()
                _overrule(layer, "deterministic", key is None)
            elif isinstance(layer, nnx.BatchNorm) and mode is not Mode.TRAIN:
                _overrule(layer, "use_running_average", True)
            elif type(layer) in (nnx.Linear, nnx.Conv):
                vars(layer).update(_fast_products(layer, mode))
        options = _flags(module.__call__, mode)
        if "rngs" in inspect.signature(module.__call__).parameters:
            options["rngs"] = rngs
        with full_precision():
            output = module(x, **options)
        changed = {"state": self._variables(module).get("state", {})}
        return output, _updated(params, changed)

    def _made(self, rngs: Any) -> Any:
        from flax import nnx

        if not isinstance(module := self.make(rngs), nnx.Module):
            raise InputError(
                f"make(rngs) returns a {type(module).__name__}. Let it build an nnx.Module."
            )
        return module

    def _filled(self, params: PyTree, rngs: Any) -> Any:
        """A module of its own with these variables, whose random streams all follow `rngs`."""
        from flax import nnx

        graph, state = nnx.split(nnx.eval_shape(lambda: self._made(nnx.Rngs(0))))
        values = {path[1:]: value for path, value in flatten_dict(params).items()}
        filled: list = []
        new: Any
        for path, old in nnx.to_flat_state(state):
            if isinstance(old, nnx.RngKey):
                new = jax.random.split(rngs(), old.shape)
            elif isinstance(old, nnx.RngCount):
                new = jnp.zeros(old.shape, old.dtype)
            elif (new := values.get(tuple(map(str, path)))) is None:
                raise InputError(
                    f"The parameters lack {'/'.join(map(str, path))}. Give those of this module."
                )
            filled.append((path, old.replace(new) if isinstance(old, nnx.Variable) else new))
        return nnx.merge(graph, nnx.from_flat_state(filled))

    @staticmethod
    def _variables(module: Any) -> PyTree:
        from flax import nnx

        flat = {}
        for path, part in nnx.to_flat_state(nnx.state(module, nnx.Not(nnx.RngState))):
            collection = "params" if isinstance(part, nnx.Param) else "state"
            value = part.get_value() if isinstance(part, nnx.Variable) else part
            flat[collection, *map(str, path)] = value
        return unflatten_dict(flat)


def from_nnx(make: Callable[[Any], Any]) -> NnxAdapter:
    """Let a Flax NNX module stand wherever a Linen module does.

    Its batch statistics are learnt in `train` and then frozen. Its dropout is on in `train` and
    `sample`, and off in `predict`. A fit has the `nnx.Param`s under ``params["params"]``, and the
    other variables under ``params["state"]``.

    Args:
        make: Builds the module from an `nnx.Rngs`, as in ``lambda rngs: Net(rngs=rngs)``.
    """
    # Without importing NNX, which some pairs of JAX and Flax cannot do.
    is_built = any(kind.__module__.startswith("flax.") for kind in type(make).__mro__)
    if not callable(make) or (is_built and not isinstance(make, type)):
        raise InputError(
            f"from_nnx got a {type(make).__name__}. Give a function that builds the module, as in "
            "from_nnx(lambda rngs: Net(rngs=rngs)), so that each member gets its own weights."
        )
    return NnxAdapter(make)


Adapter = LinenAdapter | PairAdapter | NnxAdapter
ModuleLike = nn.Module | tuple[Callable, Callable] | NnxAdapter


def adapter_for(model: ModuleLike) -> Adapter:
    if isinstance(model, NnxAdapter):
        return model
    if isinstance(model, nn.Module):
        return LinenAdapter(model)
    if isinstance(model, tuple | list) and len(model) == 2 and all(map(callable, model)):
        return PairAdapter(*model)
    raise InputError(
        f"The model is of type {type(model).__name__}. Give an instance of a flax.linen module, "
        "ensemble.from_nnx(make), or a pair of pure functions, init(key, x) and apply(params, x)."
    )


def evaluate(adapter: Adapter, params: PyTree, x: PyTree) -> PyTree:
    """The prediction for all rows: in blocks, unless the rows may act on one another."""

    def output(x: PyTree) -> PyTree:
        return adapter.call(params, x, Mode.PREDICT)[0]

    rows = count(x)
    if rows > _ROWS_AT_ONCE and tracing.is_row_wise(output, x, _block_size(rows)):
        return in_blocks(output, x)
    return output(x)


def rows_may_interact(
    adapter: Adapter, params: PyTree, x: PyTree, mode: Mode, key: jax.Array | None = None
) -> bool:
    def output(x: PyTree) -> PyTree:
        return adapter.call(params, x, mode, key)[0]

    return not tracing.is_row_wise(output, x, count(x) + 1, may_draw=key is not None)


def in_blocks(function: Callable[[PyTree], PyTree], x: PyTree) -> PyTree:
    """Apply a function of single rows to equal blocks of them, so that activations stay small."""
    rows = count(x)
    if rows <= _ROWS_AT_ONCE:
        return function(x)
    size = _block_size(rows)
    blocks = math.ceil(rows / size)

    def cut(leaf: jax.Array) -> jax.Array:
        padding = [(0, blocks * size - rows)] + [(0, 0)] * (leaf.ndim - 1)
        return jnp.pad(leaf, padding, mode="wrap").reshape(blocks, size, *leaf.shape[1:])

    output = jax.lax.map(function, jax.tree.map(cut, x))
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:rows], output)


def _block_size(rows: int) -> int:
    """The largest size that pads by under 3%, or else the one that pads least."""
    sizes = range(_ROWS_AT_ONCE, _ROWS_AT_ONCE // 2, -_VECTOR)
    return min(sizes, key=lambda size: max(-rows % size, rows // 32))


def _updated(params: PyTree, changed: PyTree) -> PyTree:
    """What a call has added to the variables, as `sow` does, is no state."""
    new = flatten_dict(changed)
    return unflatten_dict({path: new.get(path, old) for path, old in flatten_dict(params).items()})


def _fixed_key() -> jax.Array:
    return jax.random.key(0, impl="threefry2x32")


def _overrule(layer: Any, switch: str, value: bool) -> None:
    """Set the switch of an NNX layer, also against an argument of its call."""
    setattr(layer, switch, value)
    object.__setattr__(layer, "__class__", _deaf_to(layer.__class__, switch))


@cache
def _deaf_to(kind: type, switch: str) -> type:
    signature = inspect.signature(kind.__call__)

    def call(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs)
        if switch in given.arguments:
            given.arguments[switch] = getattr(args[0], switch)
        return kind.__call__(*given.args, **given.kwargs)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return type(kind)(kind.__name__, (kind,), {"__call__": call})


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
            source = _fixed_key() if key is None else key
            rngs[asked[1]] = jax.random.fold_in(source, len(rngs))


def _is_float(leaf: jax.Array) -> bool:
    return jnp.issubdtype(jax.typeof(leaf).dtype, jnp.inexact)


def full_precision() -> AbstractContextManager:
    # Accelerators otherwise round the factors of a product, which moves energies by tens of keV.
    return jax.default_matmul_precision("highest")


def _flags(function: Callable, mode: Mode) -> dict[str, Any]:
    parameters, training = inspect.signature(function).parameters, mode in (Mode.TRAIN, Mode.SAMPLE)
    return {name: on == training for name, on in _TRAINING_FLAGS.items() if name in parameters}


def _fast_products(layer: Any, mode: Mode) -> dict[str, Any]:
    """What stands in for a dense or a convolutional layer's product, unless it has its own."""
    fast = {"dot_general": products.dense, "conv_general_dilated": products.convolution}
    return {
        name: product
        for name, product in fast.items()
        if mode is Mode.TRAIN and on_cpu()
        if getattr(layer, name, product) in (None, getattr(jax.lax, name))
    }


def _with_fast_products(mode: Mode) -> AbstractContextManager:
    def interceptor(proceed: Callable, args: tuple, kwargs: dict, context: Any) -> Any:
        if type(layer := context.module) in (nn.Dense, nn.Conv):
            vars(layer).update(_fast_products(layer, mode))  # a bound layer is a copy
        return proceed(*args, **kwargs)

    return nn.intercept_methods(interceptor)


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
