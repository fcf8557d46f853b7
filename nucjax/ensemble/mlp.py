"""The fully connected network of the shipped models."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp


class MLP(nn.Module):
    """A ReLU network from (rows, inputs) to (rows, ``widths[-1]``), initialised as in PyTorch.

    Attributes:
        widths: The size of each layer after the input.
    """

    widths: Sequence[int]

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        # With the rows last, narrow layers fill a CPU's vector registers.
        x = _Layer(self.widths[0], name="layer_0")(x.T)
        for index, width in enumerate(self.widths[1:], start=1):
            x = _Layer(width, name=f"layer_{index}")(nn.relu(x))
        return x.T


class _Layer(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        bound = len(x) ** -0.5

        def uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
            return jax.random.uniform(key, shape, minval=-bound, maxval=bound)

        kernel = self.param("kernel", uniform, (len(x), self.width))
        bias = self.param("bias", uniform, (self.width,))
        # As one more row of the kernel, the bias gets its gradient from the same matrix product.
        return jnp.vstack([kernel, bias]).T @ jnp.vstack([x, jnp.ones_like(x[0])])
