"""The fully connected network of the shipped models, and where a GPU kernel trains it."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from nucjax.ensemble.adapters import full_precision
from nucjax.ensemble.devices import on_cpu
from nucjax.ensemble.products import rows_last
from nucjax.ensemble.trees import PyTree
from nucjax.perceptron import layer_shapes, perceptron

# The kernel's tile of rows, and what fits in a multiprocessor's registers.
_ROWS, _WIDEST, _MOST_LAYERS = 64, 63, 4
# Pallas changes often. With any other JAX, the kernel must first agree with the plain path.
_TESTED_JAX = "0.11.2"


class MLP(nn.Module):
    """A ReLU network from (rows, inputs) to (rows, ``widths[-1]``), initialised as in PyTorch.

    Attributes:
        widths: The size of each layer after the input.
    """

    widths: Sequence[int]

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        shapes = layer_shapes(x.shape[-1], tuple(self.widths)).items()
        layers = {name: _Layer(name=name)(*shape) for name, shape in shapes}
        return perceptron(layers, jnp.asarray(x), nn.relu, rows_last if on_cpu() else None)


class _Layer(nn.Module):
    @nn.compact
    def __call__(self, inputs: int, width: int) -> dict[str, jax.Array]:
        def uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
            return jax.random.uniform(key, shape, minval=-(inputs**-0.5), maxval=inputs**-0.5)

        kernel = self.param("kernel", uniform, (inputs, width))
        return {"kernel": kernel, "bias": self.param("bias", uniform, (width,))}


def on_hopper() -> bool:
    return all(getattr(d, "compute_capability", "") == "9.0" for d in jax.local_devices())


def kernel_stands_in(module: Any, batch: tuple) -> bool:
    """Whether to use the kernel, for a batch of these shapes and the mean squared error."""
    return kernel_serves(module, batch) and kernel_is_trusted(
        tuple(module.widths), batch[0].shape[1]
    )


def kernel_serves(module: Any, batch: tuple) -> bool:
    if type(module) is not MLP or len(batch) != 2 or not all(hasattr(a, "shape") for a in batch):
        return False
    x, y = batch
    return (
        2 <= len(module.widths) <= _MOST_LAYERS
        and x.ndim == 2
        and max(x.shape[1], *module.widths) <= _WIDEST
        and module.widths[-1] == 1
        and y.size == len(y)
        and len(x) % _ROWS == 0
        and x.dtype == y.dtype == jax.dtypes.result_type(float) == np.float32
    )


@cache
def kernel_is_trusted(widths: tuple[int, ...], inputs: int) -> bool:
    if jax.__version__ == _TESTED_JAX:
        return True
    module, rng = MLP(widths), np.random.default_rng(0)
    x, y = (jnp.asarray(rng.normal(size=(2 * _ROWS, columns))) for columns in (inputs, 1))

    def plain_loss(weights: PyTree) -> jax.Array:
        with full_precision():
            return jnp.mean((jnp.asarray(module.apply({"params": weights}, x)) - y) ** 2)

    @jax.jit
    def difference(key: jax.Array) -> jax.Array:
        weights = module.init(key, x)["params"]
        plain, _ = ravel_pytree(jax.value_and_grad(plain_loss)(weights))
        fused, _ = ravel_pytree(kernel_loss_and_gradient(weights, x, y))
        return jnp.linalg.norm(fused - plain) / jnp.linalg.norm(plain)

    try:
        if difference(jax.random.key(0)) < 1e-5:
            return True
        fault = "gives other gradients"
    except Exception as error:
        fault = f"fails with {type(error).__name__}"
    message = f"The GPU kernel {fault} under JAX {jax.__version__}. Training goes on without it."
    warnings.warn(message, RuntimeWarning, stacklevel=5)
    return False


def kernel_loss_and_gradient(
    weights: PyTree, x: jax.Array, y: jax.Array
) -> tuple[jax.Array, PyTree]:
    from nucjax.ensemble import hopper_kernel  # Pallas is slow to import

    names = sorted(weights)
    layers = [(weights[name]["kernel"], weights[name]["bias"]) for name in names]
    loss, slopes = hopper_kernel.loss_and_gradient(layers, x, y.ravel())
    return loss, {n: {"kernel": k, "bias": b} for n, (k, b) in zip(names, slopes, strict=True)}
