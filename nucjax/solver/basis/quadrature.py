"""Gauss-Legendre meshes."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import roots_legendre


class Mesh(NamedTuple):
    points: np.ndarray
    weights: np.ndarray

    @property
    def radial_measure(self) -> np.ndarray:
        """The square root of the weight of ``x^2 dx`` at each point."""
        return self.points * np.sqrt(self.weights)


@cache
def gauss_legendre(size: int, start: float, stop: float) -> Mesh:
    points, weights = roots_legendre(size)
    half = (stop - start) / 2
    return Mesh(start + half * (points + 1), half * weights)
