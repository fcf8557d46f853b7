"""A network that predicts a centre and a width."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from nucjax.dense import Dense, StoredNetwork
from nucjax.ncsm.default.views import ANCHOR, SLOT_INPUTS, SLOTS

_NARROWEST = 0.03
# On unseen families, errors grow more slowly than the width that the networks claim.
_WIDTH_POWER = 0.75


def _silu(x: np.ndarray) -> np.ndarray:
    return x * (1 + np.tanh(x / 2)) / 2


class Layers(NamedTuple):
    """The same layers see each frequency beside the anchor, and their results are pooled.

    The output is pairs of a centre and a width: first of the limit, then of each slot's value at
    each of the next `steps_ahead` Nmax.
    """

    for_each_frequency: tuple[int, ...] = (48, 48)
    after_pooling: tuple[int, ...] = (64, 64)
    steps_ahead: int = 0

    @property
    def stored(self) -> StoredNetwork:
        return StoredNetwork(self.forward, "Dense")

    def forward(self, x: Any, dense: Dense, xp: ModuleType = np, silu: Callable = _silu) -> Any:
        """From (..., inputs) to (..., outputs), with NumPy or with `jax.numpy` as `xp`."""
        rows = x.shape[:-1]
        slots, flags = xp.split(x, [len(SLOTS) * SLOT_INPUTS], axis=-1)
        slots = slots.reshape(*rows, len(SLOTS), SLOT_INPUTS)
        filled, context = slots[..., :1], xp.concat([slots[..., ANCHOR, 2:], flags], axis=-1)
        first, *others = self.for_each_frequency
        each = silu(dense(first, slots) + dense(first, context)[..., None, :])
        for width in others:
            each = silu(dense(width, each))
        total = (filled * each).sum(axis=-2)
        x = xp.concat([total / xp.maximum(filled.sum(axis=-2), 1), total / 4, context], axis=-1)
        for width in self.after_pooling:
            x = silu(dense(width, x))
        output = dense(2, x)
        if self.steps_ahead:
            each = silu(dense(first, each) + dense(first, x)[..., None, :])
            later = dense(2 * self.steps_ahead, each)
            output = xp.concat([output, later.reshape(*rows, -1)], axis=-1)
        is_width = xp.broadcast_to(np.arange(output.shape[-1]) % 2 == 1, output.shape)
        return xp.where(is_width, _NARROWEST + xp.logaddexp(output, 0), output)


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


def predict(
    layers: Layers, params: Mapping[str, Any], inputs: np.ndarray
) -> tuple[Prediction, Prediction]:
    """Of the limits, and of the later values as (windows, slots, steps ahead).

    A width includes the members' disagreement.
    """
    output = layers.stored.predict(params, inputs)
    centres, widths = output[:, :, ::2], output[:, :, 1::2]
    disagreement = centres.var(axis=0, ddof=int(len(centres) > 1))
    width = np.sqrt((widths**2).mean(axis=0) + disagreement)
    both = np.array([centres.mean(axis=0), width**_WIDTH_POWER])
    later = both[:, :, 1:].reshape(2, len(inputs), len(SLOTS), layers.steps_ahead)
    return Prediction(*both[:, :, 0]), Prediction(*later)
