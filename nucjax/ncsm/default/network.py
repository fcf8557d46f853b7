"""A network that predicts a centre and a width, and its likelihood."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from nucjax import ensemble
from nucjax.ensemble.trees import PyTree
from nucjax.ncsm.default.views import ANCHOR, SLOT_INPUTS, SLOTS

_NARROWEST, _DEGREES_OF_FREEDOM = 0.03, 4
# On unseen families, errors grow more slowly than the width that the networks claim.
_WIDTH_POWER = 0.75


class Network(nn.Module):
    """The same layers see each frequency beside the anchor, and their results are pooled."""

    layers_for_each_frequency: tuple[int, ...] = (48, 48)
    layers_after_pooling: tuple[int, ...] = (64, 64)

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        slots, flags = jnp.split(x, [len(SLOTS) * SLOT_INPUTS], axis=1)
        slots = slots.reshape(len(x), len(SLOTS), SLOT_INPUTS)
        filled, context = slots[:, :, :1], jnp.hstack([slots[:, ANCHOR, 2:], flags])
        first, *others = self.layers_for_each_frequency
        each = nn.silu(nn.Dense(first)(slots) + nn.Dense(first)(context)[:, None])
        for width in others:
            each = nn.silu(nn.Dense(width)(each))
        total = (filled * each).sum(axis=1)
        x = jnp.hstack([total / filled.sum(axis=1), total / 4, context])
        for width in self.layers_after_pooling:
            x = nn.silu(nn.Dense(width)(x))
        centre, spread = nn.Dense(2)(x).T
        return jnp.column_stack([centre, _NARROWEST + nn.softplus(spread)])


def negative_log_likelihood(output: jax.Array, target: jax.Array) -> jax.Array:
    """Of Student's t distribution, whose tails keep odd systems from pulling the centre."""
    (centre, width), nu = output.T, _DEGREES_OF_FREEDOM
    return jnp.mean(
        jnp.log(width) + (nu + 1) / 2 * jnp.log1p(((target - centre) / width) ** 2 / nu)
    )


class Forecast(NamedTuple):
    """Of a target. A residual is an error in units of the width.

    Attributes:
        of_sinh: Whether errors are measured in the target's sinh, which is the change of a radius.
            In the target itself, a few widths can mean any factor.
    """

    centre: np.ndarray
    width: np.ndarray
    of_sinh: bool = False

    def take(self, row: int) -> "Forecast":
        return Forecast(self.centre[row], self.width[row], self.of_sinh)

    def residual(self, target: np.ndarray) -> np.ndarray:
        if not self.of_sinh:
            return (target - self.centre) / self.width
        error = np.sinh(target) - np.sinh(self.centre)
        return error / self._sinh_width(error)

    def target(self, residual: np.ndarray) -> np.ndarray:
        if not self.of_sinh:
            return self.centre + residual * self.width
        return np.arcsinh(np.sinh(self.centre) + residual * self._sinh_width(residual))

    def _sinh_width(self, side: np.ndarray) -> np.ndarray:
        return abs(np.sinh(self.centre + np.copysign(self.width, side)) - np.sinh(self.centre))


def forecast(module: Network, params: PyTree, inputs: np.ndarray) -> Forecast:
    """The ensemble's centre. Its width includes the members' disagreement."""
    centres, widths = np.moveaxis(ensemble.predict(module, params, inputs).astype(float), 2, 0)
    disagreement = centres.var(axis=0, ddof=int(len(centres) > 1))
    width = np.sqrt((widths**2).mean(axis=0) + disagreement)
    return Forecast(centres.mean(axis=0), width**_WIDTH_POWER)
