"""The covariance of the residuals to the smooth formula: a sum of Matern terms."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from nucjax.models.modelfile import StoredModel

Descriptors = Mapping[str, np.ndarray]

# The gains together change an amplitude by at most the exponential of this.
_LARGEST_GAIN = 2.5

# The record of an early file has only the names of its terms. They stood for these.
_NAMED_ONLY: dict[str, list] = {
    "smooth": ["one", 2.5],
    "mass": ["one", 1.5],
    "regional": ["one", 1.5],
    "local": ["one", 0.5],
    "element": ["one", 1.5, "Z"],
    "element_shape": ["smooth_beta2_squared", 1.5, "Z"],
    "shape": ["beta2_squared", 1.5],
    "neutron_staggering": ["sign_N", 1.5],
    "proton_staggering": ["sign_Z", 1.5],
    "mid_shell": ["neutron_filling", 1.5],
    "kink": ["kink", 1.5],
    "loose_protons": ["loose_protons", 1.5],
    "self_conjugate": ["near_N_equals_Z", 1.5],
    "mercury": ["mercury", 1.5],
    "light": ["lightness", 0.5],
    "scatter": ["one", 1.5, "Z", "N"],
}


class Term(NamedTuple):
    """The descriptor `factor` times a random function, as `terms.Prior` describes it.

    Attributes:
        values: "amplitude" and "length_<descriptor>", both as logarithms, and "gain_<descriptor>".
    """

    factor: str
    smoothness: float
    apart: tuple[str, ...]
    values: dict[str, float]

    def named(self, prefix: str) -> dict[str, float]:
        return {k.removeprefix(prefix): x for k, x in self.values.items() if k.startswith(prefix)}


Kernel = dict[str, Term]


def to_stored(kernel: Kernel) -> tuple[dict[str, list], dict[str, Any]]:
    """The form of each term, for a model's record, and its numbers."""
    forms = {name: [term.factor, term.smoothness, *term.apart] for name, term in kernel.items()}
    return forms, {name: term.values for name, term in kernel.items()}


def from_stored(stored: StoredModel, descriptors: set[str]) -> Kernel:
    """The kernel of a model file. One that this code cannot build raises a `LookupError`."""
    forms, kernel = stored.record["architecture"]["terms"], {}
    for name in forms:
        factor, smoothness, *apart = (_NAMED_ONLY if isinstance(forms, list) else forms)[name]
        values = {key: np.asarray(x).item() for key, x in stored.params["kernel"][name].items()}
        keys = {factor, *apart, *(re.sub("^(length|gain)_", "", key) for key in values)}
        if keys - descriptors != {"amplitude"} or smoothness not in (0.5, 1.5, 2.5):
            raise LookupError(name)
        kernel[name] = Term(factor, smoothness, tuple(apart), values)
    return kernel


def covariance(kernel: Kernel, nuclei: Descriptors) -> np.ndarray:
    """The prior covariance of every pair of nuclei, in fm^2."""
    total = np.zeros(2 * nuclei["Z"].shape)
    for term in kernel.values():
        if "Z" not in term.apart:
            total += Part(term, nuclei).covariance()
            continue
        for Z in np.unique(nuclei["Z"]):
            chain = np.flatnonzero(nuclei["Z"] == Z)
            own = {key: values[chain] for key, values in nuclei.items()}
            total[np.ix_(chain, chain)] += Part(term, own).covariance()
    return total


class Part:
    """One term at some nuclei."""

    def __init__(self, term: Term, nuclei: Descriptors) -> None:
        self._term, self._nuclei = term, nuclei
        gain = sum(x * nuclei[f"{key}_score"] for key, x in term.named("gain_").items())
        self._bounded = np.tanh(gain / _LARGEST_GAIN)
        amplitude = np.exp(term.values["amplitude"] + _LARGEST_GAIN * self._bounded)
        self._size = amplitude * nuclei[term.factor]
        lengths, root = term.named("length_"), np.sqrt(2 * term.smoothness)
        self._scaled = {key: nuclei[key] * root / np.exp(x) for key, x in lengths.items()}

    @cached_property
    def _distances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, the scaled distance r and exp(-r), which is 0 if the two are apart."""
        r = pdist(np.column_stack([0 * self._size, *self._scaled.values()]))
        if not self._term.apart:
            return r, np.exp(-r)
        labels = np.column_stack([self._nuclei[key] for key in self._term.apart])
        return r, np.exp(-r) * (pdist(labels) == 0)

    def covariance(self) -> np.ndarray:
        if not (self._scaled or self._term.apart):
            return np.outer(self._size, self._size)
        r, order = self._distances[0], self._term.smoothness
        return self._matrix(1 if order == 0.5 else 1 + r if order == 1.5 else 1 + r + r * r / 3, 1)

    def derivatives(
        self, weights: np.ndarray, vector: np.ndarray
    ) -> list[tuple[float, np.ndarray]]:
        """sum(weights * D) and D @ vector, for the derivative D by each of the term's values."""
        found, matrix = {}, self.covariance()
        sums, product = np.einsum("ij,ij->i", weights, matrix), matrix @ vector
        growths = {"amplitude": np.ones(len(vector))}
        for key in self._term.named("gain_"):
            growths[f"gain_{key}"] = (1 - self._bounded**2) * self._nuclei[f"{key}_score"]
        for key, growth in growths.items():
            found[key] = 2 * growth @ sums, growth * product + matrix @ (growth * vector)
        if self._scaled:
            # By the logarithm of a length, D is this slope times the squared distance along it.
            r, order = self._distances[0], self._term.smoothness
            slope = 1 / np.maximum(r, 1e-6) if order == 0.5 else 1 if order == 1.5 else (1 + r) / 3
            matrix, x = self._matrix(slope, 0), np.array(list(self._scaled.values()))
            products = x**2 * (matrix @ vector) - 2 * x * ((x * vector) @ matrix)
            products += (x**2 * vector) @ matrix
            matrix *= weights
            totals = 2 * (x**2 @ matrix.sum(axis=1) - np.sum(x @ matrix * x, axis=1))
            for key, total, row in zip(self._scaled, totals, products, strict=True):
                found[f"length_{key}"] = total, row
        return [found[key] for key in self._term.values]

    def _matrix(self, polynomial: Any, diagonal: float) -> np.ndarray:
        matrix = squareform(polynomial * self._distances[1], checks=False)
        np.fill_diagonal(matrix, diagonal)
        matrix *= self._size
        matrix *= self._size[:, None]
        return matrix
