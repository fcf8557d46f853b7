"""The default's network as a Flax module, and its likelihood."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp

from nucjax.ncsm.default.network import Distribution


class Layered(nn.Module):
    """A function of dense layers and of the inputs, and the name and shape of each layer."""

    function: Callable
    shapes: tuple[tuple[str, tuple[int, int]], ...]

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        layers = {name: self.param(name, _layer, shape) for name, shape in self.shapes}
        return self.function(layers, jnp.asarray(inputs))


def negative_log_likelihood(output: jax.Array, target: jax.Array) -> jax.Array:
    """Of the limits."""
    return jnp.mean(Distribution.of(output).take(jnp.s_[:, 0]).surprise(target))


def weighted_negative_log_likelihood(
    output: jax.Array, targets: tuple[jax.Array, jax.Array], row_weights: jax.Array
) -> jax.Array:
    """Of the limits and the later values. `targets` holds them side by side, and their weights."""
    values, weights = targets
    return jnp.mean(row_weights * (weights * Distribution.of(output).surprise(values)).sum(axis=1))


def _layer(key: jax.Array, shape: tuple[int, int]) -> dict[str, jax.Array]:
    kernel = nn.initializers.variance_scaling(0.5, "fan_in", "normal")(key, shape)
    return {"kernel": kernel, "bias": jnp.zeros(shape[1])}
