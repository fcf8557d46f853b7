"""The network over a window's frequencies, and the distributions that it gives.

Both are pure functions on the array API. The Flax module and the commands share them.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nucjax.ncsm.default.kinds import AHEAD, EACH, WHOLE
from nucjax.ncsm.default.windows import FREQUENCIES, Array, namespace

_HEADS, _BLOCKS, _NARROWEST = 4, 2, 0.01
_MOST_SKEW, _TAILS = 1.5, (0.7, 2.3)
# A logistic variable over this is nearly a standard normal one.
_LOGISTIC = 1.7


def layer_shapes(width: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each dense layer."""
    wide, parameters = 2 * width, len(Distribution._fields)
    shapes = {"frequency": (EACH, width), "context": (EACH + WHOLE, width)}
    for block in range(_BLOCKS):
        shapes[f"attention_{block}"] = width, _HEADS
        shapes[f"own_{block}"] = shapes[f"pooled_{block}"] = width, width
    return shapes | {
        "summary_0": (2 * width + WHOLE, wide),
        "summary_1": (wide, wide),
        "limit": (wide, parameters),
        "later_own": (width, width),
        "later_pooled": (wide, width),
        "later": (width, len(AHEAD) * parameters),
    }


def dense(layer: Mapping[str, Any], x: Array) -> Array:
    kernel, bias = layer["kernel"], layer["bias"]
    flat = x.reshape(*kernel.shape[:-2], -1, x.shape[-1]) @ kernel + bias[..., None, :]
    return flat.reshape(*x.shape[:-1], -1)


def silu(x: Array) -> Array:
    return x * (0.5 + 0.5 * namespace(x).tanh(x / 2))


def forward(layers: Mapping[str, Any], inputs: Array) -> Array:
    """From (..., rows, features) to (..., rows, outputs), where ... are any axes of the layers.

    The outputs are the four numbers of a `Distribution`: first of the limit, and then of each
    frequency's value at each of the next Nmax.
    """
    xp, rows = namespace(inputs), inputs.shape[:-1]

    def layer(name: str, x: Array) -> Array:
        return dense(layers[name], x)

    def beside(own: str, x: Array, shared: str, context: Array) -> Array:
        return silu(layer(own, x) + layer(shared, context)[..., None, :])

    each, whole = inputs[..., :-WHOLE].reshape(*rows, FREQUENCIES, EACH), inputs[..., -WHOLE:]
    filled = each[..., :1]
    x = beside("frequency", each, "context", xp.concat([each[..., 0, :], whole], axis=-1))
    for block in range(_BLOCKS):
        weights = filled * xp.exp(5 * xp.tanh(layer(f"attention_{block}", x) / 5))
        weights = weights / weights.sum(axis=-2, keepdims=True)
        pooled = (weights[..., None] * x.reshape(*rows, FREQUENCIES, _HEADS, -1)).sum(axis=-3)
        x = x + beside(f"own_{block}", x, f"pooled_{block}", pooled.reshape(*rows, -1))
    mean = (filled * x).sum(axis=-2) / filled.sum(axis=-2)
    summary = xp.concat([mean, x[..., 0, :], whole], axis=-1)
    summary = silu(layer("summary_1", silu(layer("summary_0", summary))))
    later = layer("later", beside("later_own", x, "later_pooled", summary))
    raw = xp.concat([layer("limit", summary), later.reshape(*rows, -1)], axis=-1)
    centre, width, skew, tail = _fields(raw)
    width = _NARROWEST + xp.exp(4 * xp.tanh(width / 4) - 1)
    tail = np.mean(_TAILS).item() + np.ptp(_TAILS).item() / 2 * xp.tanh(tail)
    return xp.stack([centre, width, _MOST_SKEW * xp.tanh(skew), tail], axis=-1).reshape(raw.shape)


class Distribution(NamedTuple):
    """The sinh-arcsinh family, on a logistic deviate z:

    target = centre + width (sinh(tail asinh z + skew) - sinh skew) / (tail cosh skew).
    """

    centre: Array
    width: Array
    skew: Array
    tail: Array

    @classmethod
    def of(cls, outputs: Array) -> "Distribution":
        """Each field is (..., rows, targets)."""
        return cls(*_fields(outputs))

    def take(self, index: Any) -> "Distribution":
        return Distribution(*(part[index] for part in self))

    def pooled(self) -> "Distribution":
        """The mean over the first axis, the members. Their disagreement joins the width."""
        mean = Distribution(*(part.mean(axis=0) for part in self))
        disagreement = self.centre.var(axis=0, ddof=int(len(self.centre) > 1))
        return mean._replace(width=(mean.width**2 + disagreement) ** 0.5)

    def target(self, deviate: Array) -> Array:
        xp = namespace(self.centre)
        bent = xp.sinh(self.tail * xp.asinh(deviate) + self.skew) - xp.sinh(self.skew)
        return self.centre + self.width * bent / (self.tail * xp.cosh(self.skew))

    def log_span(self) -> Array:
        """The logarithm of the width of the central 95%."""
        xp = namespace(self.centre)
        end = deviate_of(xp.asarray(0.975))
        return xp.log(self.target(end) - self.target(-end))

    def deviate(self, target: Array) -> Array:
        return namespace(self.centre).sinh(self._angles(target)[1])

    def surprise(self, target: Array) -> Array:
        """The negative logarithm of the density, but for a constant."""
        xp, (outer, inner) = namespace(self.centre), self._angles(target)
        z = _LOGISTIC * abs(xp.sinh(inner))
        stretch = self.width * (1 + outer**2) ** 0.5 / (xp.cosh(inner) * xp.cosh(self.skew))
        return z + xp.log((1 + xp.exp(-z)) ** 2 * stretch)

    def _angles(self, target: Array) -> tuple[Array, Array]:
        xp, error = namespace(self.centre), (target - self.centre) / self.width
        outer = error * self.tail * xp.cosh(self.skew) + xp.sinh(self.skew)
        return outer, (xp.asinh(outer) - self.skew) / self.tail


def deviate_of(levels: Array) -> Array:
    return namespace(levels).log(levels / (1 - levels)) / _LOGISTIC


def _fields(outputs: Array) -> list[Array]:
    count = len(Distribution._fields)
    return [outputs[..., field::count] for field in range(count)]
