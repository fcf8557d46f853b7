"""The terms of the kernel that the default is fitted with, and the prior of their numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nucjax.radii.process.kernel import Kernel, Term


class Prior(NamedTuple):
    """A term is a descriptor times a random function. These numbers are the centre of its prior.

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
    "smooth": Prior("one", 0.05, _BULK_TRENDS | _SHELL_TRENDS, smoothness=2.5),
    "mass": Prior(
        "one",
        0.01,
        {"smooth_shell_energy": 20, "shell_slope": 10, "beta2_squared": 0.4},
        ("log_A",),
    ),
    "regional": Prior(
        "one", 0.004, {"Z": 3, "N": 30}, ("log_A", "shape_roughness", "near_magic_Z", "casten")
    ),
    "local": Prior(
        "one",
        0.002,
        {"Z": 3, "N": 3, "beta2": 0.3, "shell_energy": 5, "functional_beta2_squared": 0.1},
        ("log_A", "functional_spread", *_SHAPE_DOUBTS),
        smoothness=0.5,
    ),
    "element": Prior("one", 0.005, {"N": 50}, apart=("Z",)),
    "element_shape": Prior("smooth_beta2_squared", 0.1, {"N": 20}, apart=("Z",)),
    "shape": Prior("beta2_squared", 0.1, {"Z": 10, "N": 10}),
    "element_bend": Prior(
        "one", 0.003, {"N": 6}, ("log_A", "functional_spread", "beta2_size"), 2.5, apart=("Z",)
    ),
    "odd_proton": Prior("odd_Z", 0.002, {"N": 10, "spin": 2}, ("beta2_size",), apart=("Z",)),
    "hfb": Prior("hfb_radius", 0.2, {}),
    "skyrme": Prior("skyrme_radius", 0.2, {"Z": 10, "N": 30}),
    "deformation_energy": Prior("deformation_energy", 0.001, {"Z": 15, "N": 50}),
    "octupole": Prior("beta3_squared", 0.3, {}),
    "octupole_staggering": Prior("octupole_staggering", 0.015, {}),
    "neutron_staggering": Prior(
        "sign_N",
        0.002,
        {"Z": 10, "N": 10, "neutron_filling": 20},
        ("log_A", "near_magic_Z", "near_magic_N", "beta2_size"),
    ),
    "proton_staggering": Prior("sign_Z", 0.002, {"Z": 15, "N": 30}, ("log_A",)),
    "like_shells": Prior(
        "one", 0.01, {"neutron_share": 0.5, "proton_share": 0.5, "log_A": 0.5}, ("log_A",)
    ),
    "mid_shell": Prior("neutron_filling", 0.002, {"Z": 50, "N": 100}),
    "kink": Prior("kink", 0.01, {"Z": 30, "N": 30}),
    "loose_protons": Prior("loose_protons", 0.05, {"Z": 30, "N": 30}),
    "self_conjugate": Prior("near_N_equals_Z", 0.02, {}),
    "mercury": Prior("mercury", 0.05, {}),
    "light": Prior("lightness", 0.02, {"Z": 2, "N": 4}, smoothness=0.5),
    "scatter": Prior("one", 0.0003, {}, ("log_A",), apart=("Z", "N")),
}


def starting_kernel(priors: Mapping[str, Prior] = TERMS) -> Kernel:
    def term(prior: Prior) -> Term:
        values = {"amplitude": np.log(prior.amplitude)} | {
            f"gain_{key}": 0.0 for key in prior.gains
        }
        values |= {f"length_{key}": np.log(length) for key, length in prior.lengths.items()}
        return Term(prior.factor, prior.smoothness, prior.apart, values)

    return {name: term(prior) for name, prior in priors.items()}


def prior_width(key: str) -> float:
    """The standard deviation of the normal prior of one of a term's `values`."""
    return 0.4 if key.startswith("gain") else 1.0
