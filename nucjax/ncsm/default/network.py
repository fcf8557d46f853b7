"""A network that predicts a centre and a width, and its likelihood."""

from typing import Any, NamedTuple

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
    """The same layers see each frequency beside the anchor, and their results are pooled.

    The output is pairs of a centre and a width: first of the limit, then of each slot's value at
    each of the next `steps_ahead` Nmax.
    """

    layers_for_each_frequency: tuple[int, ...] = (48, 48)
    layers_after_pooling: tuple[int, ...] = (64, 64)
    steps_ahead: int = 0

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
        output = nn.Dense(2)(x)
        if self.steps_ahead:
            each = nn.silu(nn.Dense(first)(each) + nn.Dense(first)(x)[:, None])
            later = nn.Dense(2 * self.steps_ahead)(each)
            output = jnp.hstack([output, later.reshape(len(x), -1)])
        is_width = np.arange(output.shape[1])[None] % 2 == 1
        return jnp.where(is_width, _NARROWEST + nn.softplus(output), output)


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


class Prediction(NamedTuple):
    """Of a target. A residual is an error in units of the width.

    Attributes:
        of_sinh: Whether errors are measured in the target's sinh, which is the change of a radius.
            In the target itself, a few widths can mean any factor.
    """

    centre: np.ndarray
    width: np.ndarray
    of_sinh: bool = False

    def take(self, row: Any) -> "Prediction":
        return Prediction(self.centre[row], self.width[row], self.of_sinh)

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


def predict(module: Network, params: PyTree, inputs: np.ndarray) -> tuple[Prediction, Prediction]:
    """Of the limits, and of the later values as (windows, slots, steps ahead).

    A width includes the members' disagreement.
    """
    output = ensemble.predict(module, params, inputs).astype(float)
    centres, widths = output[:, :, ::2], output[:, :, 1::2]
    disagreement = centres.var(axis=0, ddof=int(len(centres) > 1))
    width = np.sqrt((widths**2).mean(axis=0) + disagreement)
    both = np.array([centres.mean(axis=0), width**_WIDTH_POWER])
    later = both[:, :, 1:].reshape(2, len(inputs), len(SLOTS), module.steps_ahead)
    return Prediction(*both[:, :, 0]), Prediction(*later)
