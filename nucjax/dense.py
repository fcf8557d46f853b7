"""Evaluate a stored ensemble of dense layers with NumPy.

An extrapolation needs a few hundred rows, which take less time than importing JAX does.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

# The next layer's width and its input, with the features last, give its output.
Dense = Callable[[int, Any], Any]
_MEMBER_ROWS_AT_ONCE = 4096


class StoredNetwork(NamedTuple):
    """A function of the inputs and of a `Dense`, whose layers are named as in ``prefix_0``."""

    forward: Callable[[np.ndarray, Dense], np.ndarray]
    prefix: str

    def predict(self, params: Mapping[str, Any], x: np.ndarray) -> np.ndarray:
        """As `ensemble.predict`: (members, rows, outputs), from (rows, inputs)."""
        layers = params["params"]
        members = len(layers[f"{self.prefix}_0"]["bias"])
        size = max(_MEMBER_ROWS_AT_ONCE // members, 64)
        blocks = np.split(np.asarray(x, np.float32), range(size, len(x), size))
        return np.concatenate([self._apply(layers, members, x) for x in blocks], 1, dtype=float)

    def fits(self, inputs: int, params: Any, members: Any) -> bool:
        """Whether `params` are the variables of so many members, and no more than those."""
        try:
            self._apply(params["params"], members, np.zeros((1, inputs), np.float32))
        except (AttributeError, LookupError, TypeError, ValueError):
            return False
        return len(params) == 1 and members > 0

    def _apply(self, layers: Mapping[str, Any], members: int, x: np.ndarray) -> np.ndarray:
        unused = dict(layers)

        def dense(width: int, x: np.ndarray) -> np.ndarray:
            layer = unused.pop(f"{self.prefix}_{len(layers) - len(unused)}")
            shapes = {"kernel": (members, x.shape[-1], width), "bias": (members, width)}
            if {name: array.shape for name, array in layer.items()} != shapes:
                raise ValueError("a layer of another shape")
            rows = x.reshape(members, -1, x.shape[-1]) @ layer["kernel"] + layer["bias"][:, None]
            return rows.reshape(*x.shape[:-1], width)

        output = self.forward(np.broadcast_to(x, (members, *x.shape)), dense)
        if unused:
            raise ValueError("more layers than the network has")
        return output


def relu_network(widths: tuple[int, ...]) -> StoredNetwork:
    """What `ensemble.MLP` computes."""

    def forward(x: np.ndarray, dense: Dense) -> np.ndarray:
        for width in widths[:-1]:
            x = np.maximum(dense(width, x), 0)
        return dense(widths[-1], x)

    return StoredNetwork(forward, "layer")
