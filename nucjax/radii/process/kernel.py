"""The covariance of the residuals to the smooth formula: a sum of Matern terms.

NumPy evaluates the formulas for predictions, which then need no compilation, and JAX
differentiates the same ones for the fit.
"""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from nucjax.memory import usable_cores
from nucjax.models.modelfile import StoredModel
from nucjax.radii.features import process_feature_names, process_features

# The gains together change an amplitude by at most the exponential of this.
_LARGEST_GAIN = 2.5
# A squared distance below this is rounding.
_NO_DISTANCE = 1e-10
_ROWS_AT_ONCE, _MOST_THREADS = 24, 4


class Term(NamedTuple):
    """The feature `factor` times a random function.

    Attributes:
        smoothness: The Matern order, 0.5, 1.5 or 2.5.
        apart: The features for each value of which there is a function of its own.
        values: The logarithms "amplitude", in fm for each unit of `factor`, and "length_<feature>",
            for what the function depends on. Each "gain_<feature>" makes it larger in some regions.
    """

    factor: str
    smoothness: float
    apart: tuple[str, ...]
    values: dict[str, float]

    def keys(self, kind: str) -> list[str]:
        """Those of `values` that start with `kind`."""
        return [key for key in self.values if key.startswith(kind)]


Kernel = dict[str, Term]


class Hyperparameters(NamedTuple):
    """A term's `values` as arrays."""

    amplitude: Any
    length: Any
    gain: Any


class TermInputs(NamedTuple):
    """A term's features, with a row for each nucleus.

    Attributes:
        axes: A column for each length.
        scores: A column for each gain.
        labels: A number that nuclei with the same random function share.
    """

    factor: Any
    axes: Any
    scores: Any
    labels: Any

    def take(self, rows: Any) -> "TermInputs":
        return TermInputs(*(column[rows] for column in self))


def term_covariance(
    xp: ModuleType, values: Hyperparameters, smoothness: Any, a: TermInputs, b: TermInputs
) -> Any:
    """One term between the nuclei `a` and `b`, in fm^2. `xp` is `numpy` or `jax.numpy`."""
    sizes = xp.outer(_size(xp, values, a), _size(xp, values, b))
    sizes = xp.where(a.labels[:, None] == b.labels[None], sizes, 0)
    if len(values.length) == 0:
        return sizes
    return sizes * _matern(xp, values.length, smoothness, a.axes, b.axes)


def _size(xp: ModuleType, values: Hyperparameters, at: TermInputs) -> Any:
    gain = _LARGEST_GAIN * xp.tanh(at.scores @ values.gain / _LARGEST_GAIN)
    return at.factor * xp.exp(values.amplitude + gain)


def _matern(xp: ModuleType, log_lengths: Any, smoothness: Any, a: Any, b: Any) -> Any:
    """Eq. (4.17) of Rasmussen and Williams, Gaussian Processes for Machine Learning (2006)."""
    weights = 2 * smoothness * xp.exp(-2 * log_lengths)
    # As one matrix product, the distances and their derivatives need no array (a, b, lengths).
    of_a, of_b = a**2 @ weights - _NO_DISTANCE, b**2 @ weights
    left = xp.column_stack([-2 * weights[None] * a, of_a, xp.ones_like(of_a)])
    right = xp.column_stack([b, xp.ones_like(of_b), of_b])
    r = xp.sqrt(xp.maximum(left @ right.T, _NO_DISTANCE**3))
    return xp.exp(-r) * (1 + r * ((smoothness > 1) + r * ((smoothness > 2) / 3)))


def as_arrays(term: Term, features: dict[str, np.ndarray]) -> tuple[Hyperparameters, TermInputs]:
    def columns(names: list[str]) -> np.ndarray:
        return np.reshape([features[name] for name in names], (-1, len(features["Z"]))).T

    lengths, gains = term.keys("length_"), term.keys("gain_")
    axes = columns([key.removeprefix("length_") for key in lengths])
    scores = columns([f"{key.removeprefix('gain_')}_score" for key in gains])
    labels = np.unique(columns(["one", *term.apart]), axis=0, return_inverse=True)[1].ravel()
    values = (np.array([term.values[key] for key in keys]) for keys in (lengths, gains))
    inputs = TermInputs(features[term.factor], axes - axes.mean(axis=0), scores, labels)
    return Hyperparameters(term.values["amplitude"], *values), inputs


def covariance(kernel: Kernel, nuclei: np.ndarray) -> np.ndarray:
    """The prior covariance of every pair of (rows, 2) nuclei, in fm^2."""
    distinct, places = np.unique(nuclei, axis=0, return_inverse=True)
    features, Z = process_features(distinct), distinct[:, 0]
    terms, tabulated = [], []
    # A correlation that depends on Z and N alone is looked up by the distances in both.
    shape = np.ptp(distinct, axis=0) + 1
    distances = dict(zip("ZN", np.indices(shape, float).reshape(2, -1), strict=True))
    for term in kernel.values():
        values, inputs = as_arrays(term, features)
        names = [key.removeprefix("length_") for key in term.keys("length_")]
        if term.apart or not distances.keys() >= set(names):
            terms.append((term, values, inputs))
        else:
            axes = np.reshape([distances[name] for name in names], (-1, shape.prod())).T
            table = _matern(np, values.length, term.smoothness, axes[:1], axes)[0]
            tabulated.append((_size(np, values, inputs), table))

    def block(rows: slice) -> np.ndarray:
        Z_apart, N_apart = (abs(x[rows, None] - x[: rows.stop]) for x in distinct.T)
        distance = Z_apart * shape[1] + N_apart
        total = np.zeros(distance.shape)
        for size, table in tabulated:
            total += table[distance] * size[rows, None] * size[: rows.stop]
        for term, values, inputs in terms:
            first = np.searchsorted(Z, Z[rows.start]) if "Z" in term.apart else 0
            pair = inputs.take(rows), inputs.take(slice(first, rows.stop))
            total[:, first:] += term_covariance(np, values, term.smoothness, *pair)
        return total

    matrix = symmetric(len(Z), block, _ROWS_AT_ONCE)
    if np.array_equal(distinct, nuclei):  # for the whole chart, the copy is dear
        return matrix
    return matrix[np.ix_(places.ravel(), places.ravel())]


def symmetric(size: int, block: Callable[[slice], np.ndarray], rows_at_once: int) -> np.ndarray:
    """The matrix whose rows, up to the end of their part of the diagonal, are `block(rows)`.

    A few rows at a time fit in the processor's cache, and spare the upper triangle.
    """
    total = np.empty((size, size))

    def fill(start: int) -> None:
        rows = slice(start, start + rows_at_once)
        total[rows, : rows.stop] = part = block(rows)
        total[: rows.stop, rows] = part.T

    with threadpool_limits(1), ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        list(pool.map(fill, range(0, size, rows_at_once)))
    return total


def _term(
    factor: str,
    amplitude: float,
    lengths: Mapping[str, float],
    gains: tuple[str, ...] = (),
    smoothness: float = 1.5,
    apart: tuple[str, ...] = (),
) -> Term:
    values = {"amplitude": np.log(amplitude)} | {f"gain_{name}": 0.0 for name in gains}
    values |= {f"length_{name}": np.log(length) for name, length in lengths.items()}
    return Term(factor, smoothness, apart, values)


_SHELL_TRENDS = {"casten": 15, "proton_filling": 50, "neutron_filling": 50}
_BULK_TRENDS = {"Z": 50, "N": 50, "asymmetry": 0.5, "smooth_beta2_squared": 0.2}
_SHAPE_GAINS = ("shape_roughness", "beta2_size", "shell_bend", "near_magic_N", "odd_N", "odd_Z")

# The default's terms, at the centre of their prior.
PRIOR_KERNEL = {
    "smooth": _term("one", 0.05, _BULK_TRENDS | _SHELL_TRENDS, smoothness=2.5),
    "mass": _term(
        "one",
        0.01,
        {"smooth_shell_energy": 20, "shell_slope": 10, "beta2_squared": 0.4},
        ("log_A",),
    ),
    "regional": _term(
        "one", 0.004, {"Z": 3, "N": 30}, ("log_A", "shape_roughness", "near_magic_Z", "casten")
    ),
    "local": _term(
        "one",
        0.002,
        {"Z": 3, "N": 3, "beta2": 0.3, "shell_energy": 5, "functional_beta2_squared": 0.1},
        ("log_A", "functional_spread", *_SHAPE_GAINS),
        smoothness=0.5,
    ),
    "element": _term("one", 0.005, {"N": 50}, apart=("Z",)),
    "element_shape": _term("smooth_beta2_squared", 0.1, {"N": 20}, apart=("Z",)),
    "shape": _term("beta2_squared", 0.1, {"Z": 10, "N": 10}),
    "element_bend": _term(
        "one", 0.003, {"N": 6}, ("log_A", "functional_spread", "beta2_size"), 2.5, apart=("Z",)
    ),
    "odd_proton": _term("odd_Z", 0.002, {"N": 10, "spin": 2}, ("beta2_size",), apart=("Z",)),
    "hfb": _term("hfb_radius", 0.2, {}),
    "skyrme": _term("skyrme_radius", 0.2, {"Z": 10, "N": 30}),
    "deformation_energy": _term("deformation_energy", 0.001, {"Z": 15, "N": 50}),
    "octupole": _term("beta3_squared", 0.3, {}),
    "octupole_staggering": _term("octupole_staggering", 0.015, {}),
    "neutron_staggering": _term(
        "sign_N",
        0.002,
        {"Z": 10, "N": 10, "neutron_filling": 20},
        ("log_A", "near_magic_Z", "near_magic_N", "beta2_size"),
    ),
    "proton_staggering": _term("sign_Z", 0.002, {"Z": 15, "N": 30}, ("log_A",)),
    "like_shells": _term(
        "one", 0.01, {"neutron_share": 0.5, "proton_share": 0.5, "log_A": 0.5}, ("log_A",)
    ),
    "mid_shell": _term("neutron_filling", 0.002, {"Z": 50, "N": 100}),
    "kink": _term("kink", 0.01, {"Z": 30, "N": 30}),
    "loose_protons": _term("loose_protons", 0.05, {"Z": 30, "N": 30}),
    "self_conjugate": _term("near_N_equals_Z", 0.02, {}),
    "mercury": _term("mercury", 0.05, {}),
    "light": _term("lightness", 0.02, {"Z": 2, "N": 4}, smoothness=0.5),
    "scatter": _term("one", 0.0003, {}, ("log_A",), apart=("Z", "N")),
}


# A file may list its terms by name alone. These are their forms.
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


def to_stored(kernel: Kernel) -> tuple[dict[str, list], dict[str, Any]]:
    """The form of each term, for a model's record, and its numbers."""
    forms = {name: [term.factor, term.smoothness, *term.apart] for name, term in kernel.items()}
    return forms, {name: term.values for name, term in kernel.items()}


def from_stored(stored: StoredModel) -> Kernel:
    """The kernel of a model file. One that this code cannot build raises a `LookupError`."""
    forms, kernel = stored.record["architecture"]["terms"], {}
    for name in forms:
        factor, smoothness, *apart = (_NAMED_ONLY if isinstance(forms, list) else forms)[name]
        values = {key: np.asarray(x).item() for key, x in stored.params["kernel"][name].items()}
        keys = {factor, *apart, *(re.sub("^(length|gain)_", "", key) for key in values)}
        if keys - process_feature_names() != {"amplitude"} or smoothness not in (0.5, 1.5, 2.5):
            raise LookupError(name)
        kernel[name] = Term(factor, smoothness, tuple(apart), values)
    return kernel
