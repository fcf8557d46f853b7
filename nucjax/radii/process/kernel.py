"""The covariance of the residuals to the smooth formula: a sum of Matern terms."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nucjax.modelfile import StoredModel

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


class Form(NamedTuple):
    """What a model's record says of a `Term`. Its lengths and gains go by their stored names."""

    name: str
    factor: str
    smoothness: float
    apart: tuple[str, ...]


def as_record(terms: Mapping[str, Term]) -> dict[str, list]:
    return {name: [term.factor, term.smoothness, *term.apart] for name, term in terms.items()}


def forms_of(record: Mapping[str, list]) -> tuple[Form, ...]:
    return tuple(Form(name, x[0], x[1], tuple(x[2:])) for name, x in record.items())


def stored_terms(stored: StoredModel, descriptors: set[str]) -> tuple[Form, ...]:
    """The kernel of a model file. One that this code cannot build raises a `LookupError`."""
    terms, values = stored.record["architecture"]["terms"], stored.params["kernel"]
    forms = forms_of({x: _NAMED_ONLY[x] for x in terms} if isinstance(terms, list) else terms)
    for form in forms:
        keys = {re.sub("^(length|gain)_", "", key) for key in values[form.name]} - {"amplitude"}
        is_sound = all(np.ndim(x) == 0 for x in values[form.name].values()) and (
            "amplitude" in values[form.name] and form.smoothness in (0.5, 1.5, 2.5)
        )
        if not is_sound or {form.factor, *form.apart, *keys} - descriptors:
            raise LookupError(form.name)
    return forms


def starting_values(terms: Mapping[str, Term]) -> Hyperparameters:
    return {
        name: {"amplitude": np.log(term.amplitude)}
        | {f"length_{key}": np.log(length) for key, length in term.lengths.items()}
        | {f"gain_{key}": np.zeros(()) for key in term.gains}
        for name, term in terms.items()
    }


def prior_widths(terms: Mapping[str, Term]) -> Hyperparameters:
    """The standard deviation of each hyperparameter's normal prior around `starting_values`."""
    return {
        name: {key: np.array(0.5 if key.startswith("gain") else 1.5) for key in values}
        for name, values in starting_values(terms).items()
    }


@partial(jax.jit, static_argnums=0)
def covariance(
    forms: tuple[Form, ...], hyperparameters: Hyperparameters, nuclei: Descriptors
) -> jax.Array:
    """The prior covariance of every pair of nuclei, in fm^2."""
    total = jnp.zeros(2 * nuclei["Z"].shape)
    for form in forms:
        values = hyperparameters[form.name]
        gain = sum(x * nuclei[f"{key}_score"] for key, x in _named("gain_", values))
        bounded = _LARGEST_GAIN * jnp.tanh(gain / _LARGEST_GAIN)
        size = jnp.exp(values["amplitude"] + bounded) * nuclei[form.factor]
        part = jnp.outer(size, size)
        if scaled := [nuclei[key] * jnp.exp(-x) for key, x in _named("length_", values)]:
            squared = sum((x[:, None] - x[None, :]) ** 2 for x in scaled)
            part *= _matern(jnp.sqrt(squared + 1e-14), form.smoothness)
        for key in form.apart:
            part *= nuclei[key][:, None] == nuclei[key][None, :]
        total += part
    return total


def _named(prefix: str, values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(key.removeprefix(prefix), x) for key, x in values.items() if key.startswith(prefix)]


def _matern(distance: jax.Array, smoothness: float) -> jax.Array:
    r = distance * (2 * smoothness) ** 0.5
    polynomial = {0.5: jnp.ones_like(r), 1.5: 1 + r, 2.5: 1 + r + r**2 / 3}[smoothness]
    return polynomial * jnp.exp(-r)
