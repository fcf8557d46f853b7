"""The default's network as a Flax module, and its likelihood."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from nucjax.ncsm.default.network import Layers

_DEGREES_OF_FREEDOM = 4


class DefaultNetwork(nn.Module):
    layers: Layers

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return self.layers.forward(x, lambda width, x: nn.Dense(width)(x), jnp, nn.silu)


def negative_log_likelihood(output: jax.Array, target: jax.Array) -> jax.Array:
    """Of the limits."""
    return jnp.mean(_student_t(output[:, 0], output[:, 1], target))


def weighted_negative_log_likelihood(
    output: jax.Array, targets: tuple[jax.Array, jax.Array]
) -> jax.Array:
    """Of the limits and the later values. `targets` holds them side by side, and their weights."""
    values, weights = targets
    return jnp.sum(weights * _student_t(output[:, ::2], output[:, 1::2], values)) / len(output)


def _student_t(centre: jax.Array, width: jax.Array, target: jax.Array) -> jax.Array:
    """Its tails keep odd systems from pulling the centre."""
    nu = _DEGREES_OF_FREEDOM
    return jnp.log(width) + (nu + 1) / 2 * jnp.log1p(((target - centre) / width) ** 2 / nu)
