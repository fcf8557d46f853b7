"""The covariance of the residuals to the smooth formula: a sum of Matern terms."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

Descriptors = Mapping[str, np.ndarray | jax.Array]
# By term, then by "amplitude", "length_<descriptor>" (both as logarithms) and "gain_<descriptor>".
Hyperparameters = dict[str, dict[str, Any]]

# The gains together change an amplitude by at most the exponential of this.
_LARGEST_GAIN = 2.5


class Term(NamedTuple):
    """A descriptor times a random function. The numbers are where the fit starts, and its prior.

    Attributes:
        factor: The descriptor.
        amplitude: The size of the function, in fm for each unit of `factor`.
        lengths: The descriptors that the function depends on, and over what distance.
        gains: The descriptors that make it larger in some regions than in others.
        smoothness: The Matern order, 0.5, 1.5 or 2.5.
        apart: The descriptors for each value of which there is a function of its own.
    """

    factor: str
    amplitude: float
    lengths: Mapping[str, float]
    gains: tuple[str, ...] = ()
    smoothness: float = 1.5
    apart: tuple[str, ...] = ()


_SHELL_TRENDS = {"casten": 15, "proton_filling": 50, "neutron_filling": 50}
_BULK_TRENDS = {"Z": 50, "N": 50, "asymmetry": 0.5, "smooth_beta2_squared": 0.2}
_SHAPE_DOUBTS = ("shape_roughness", "beta2_size", "shell_bend", "near_magic_N", "odd_N", "odd_Z")

TERMS = {
    "smooth": Term("one", 0.05, _BULK_TRENDS | _SHELL_TRENDS, smoothness=2.5),
    "mass": Term(
        "one",
        0.01,
        {"smooth_shell_energy": 20, "shell_slope": 10, "beta2_squared": 0.4},
        ("log_A",),
    ),
    "regional": Term(
        "one", 0.004, {"Z": 3, "N": 30}, ("log_A", "shape_roughness", "near_magic_Z", "casten")
    ),
    "local": Term(
        "one",
        0.002,
        {"Z": 3, "N": 3, "beta2": 0.3, "shell_energy": 5},
        ("log_A", *_SHAPE_DOUBTS),
        smoothness=0.5,
    ),
    "element": Term("one", 0.005, {"N": 50}, apart=("Z",)),
    "element_shape": Term("smooth_beta2_squared", 0.1, {"N": 20}, apart=("Z",)),
    "shape": Term("beta2_squared", 0.1, {"Z": 10, "N": 10}),
    "neutron_staggering": Term("sign_N", 0.002, {"Z": 10, "N": 10}, ("log_A",)),
    "proton_staggering": Term("sign_Z", 0.002, {"Z": 15, "N": 30}),
    "mid_shell": Term("neutron_filling", 0.002, {"Z": 50, "N": 100}),
    "kink": Term("kink", 0.01, {"Z": 30, "N": 30}),
    "loose_protons": Term("loose_protons", 0.05, {"Z": 30, "N": 30}),
    "self_conjugate": Term("near_N_equals_Z", 0.02, {}),
    "mercury": Term("mercury", 0.05, {}),
    "light": Term("lightness", 0.02, {"Z": 2, "N": 4}, smoothness=0.5),
    "scatter": Term("one", 0.0003, {}, ("log_A",), apart=("Z", "N")),
}


def starting_values() -> Hyperparameters:
    return {
        name: {"amplitude": np.log(term.amplitude)}
        | {f"length_{key}": np.log(length) for key, length in term.lengths.items()}
        | {f"gain_{key}": np.zeros(()) for key in term.gains}
        for name, term in TERMS.items()
    }


def prior_widths() -> Hyperparameters:
    """The standard deviation of each hyperparameter's normal prior around `starting_values`."""
    return {
        name: {key: np.array(0.5 if key.startswith("gain") else 1.5) for key in values}
        for name, values in starting_values().items()
    }


@jax.jit
def covariance(hyperparameters: Hyperparameters, nuclei: Descriptors) -> jax.Array:
    """The prior covariance of every pair of nuclei, in fm^2."""
    total = jnp.zeros(2 * nuclei["Z"].shape)
    for name, term in TERMS.items():
        values = hyperparameters[name]
        size = _amplitude(term, values, nuclei)
        part = jnp.outer(size, size)
        if term.lengths:
            scaled = (nuclei[key] * jnp.exp(-values[f"length_{key}"]) for key in term.lengths)
            squared = sum((x[:, None] - x[None, :]) ** 2 for x in scaled)
            part *= _matern(jnp.sqrt(squared + 1e-14), term.smoothness)
        for key in term.apart:
            part *= nuclei[key][:, None] == nuclei[key][None, :]
        total += part
    return total


def _amplitude(term: Term, values: Mapping[str, np.ndarray], nuclei: Descriptors) -> jax.Array:
    gain = sum(values[f"gain_{key}"] * nuclei[f"{key}_score"] for key in term.gains)
    bounded = _LARGEST_GAIN * jnp.tanh(gain / _LARGEST_GAIN)
    return jnp.exp(values["amplitude"] + bounded) * nuclei[term.factor]


def _matern(distance: jax.Array, smoothness: float) -> jax.Array:
    r = distance * (2 * smoothness) ** 0.5
    polynomial = {0.5: jnp.ones_like(r), 1.5: 1 + r, 2.5: 1 + r + r**2 / 3}[smoothness]
    return polynomial * jnp.exp(-r)
