"""Train on decorrelated data, and keep a network of the raw data.

A sample's energies are almost collinear: what tells the limit is a thousandth of their range.
Gradient descent finds it only once each direction of the inputs has unit variance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nucjax.ensemble.trees import PyTree

# A direction with less spread than this, in MeV, holds rounding and is not magnified further.
_SMALLEST_SPREAD = 0.01


class Whitening(NamedTuple):
    input_mean: np.ndarray
    input_matrix: np.ndarray
    target_mean: np.ndarray
    target_spread: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray) -> "Whitening":
        variances, directions = np.linalg.eigh(np.cov(x.T))
        matrix = directions / np.sqrt(np.maximum(variances, _SMALLEST_SPREAD**2)) @ directions.T
        figures = (x.mean(axis=0), matrix, y.mean(), max(y.std(), _SMALLEST_SPREAD))
        return cls(*(_rounded(figure, bits=10) for figure in figures))

    def apply(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs = (_rounded(x, bits=20) - self.input_mean) @ self.input_matrix
        return inputs, (y - self.target_mean) / self.target_spread

    def absorb(self, variables: PyTree) -> PyTree:
        """Move both linear maps into the first and last layers of an ensemble of `MLP`s."""
        layers = dict(variables["params"])
        first, *_, last = sorted(layers)
        kernel = (self.input_matrix @ layers[first]["kernel"]).astype(np.float32)
        bias = layers[first]["bias"] - self.input_mean @ kernel
        layers[first] = {"kernel": kernel, "bias": bias.astype(np.float32)}
        kernel = self.target_spread * layers[last]["kernel"]
        bias = self.target_spread * layers[last]["bias"] + self.target_mean
        layers[last] = {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}
        return {"params": layers}


def _rounded(value: ArrayLike, bits: int) -> np.ndarray:
    """Few bits make the sums exact, so that every machine sees the same data and can resume."""
    return np.ldexp(np.rint(np.ldexp(value, bits)), -bits)
