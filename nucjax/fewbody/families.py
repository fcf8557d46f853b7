"""The families of force behind the wide training set and its reserved test set."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from nucjax.fewbody.interaction import Interaction
from nucjax.fewbody.interactions import LOCAL_FORCES, ChiralForce, ContactForce, LocalForce
from nucjax.fewbody.interactions.projected import ProjectedForce
from nucjax.fewbody.tuning import deuteron_strength, fit_triton

# Some members take a computation to define, so each is a function.
Family = list[Callable[[], Interaction]]


def _chiral(name: str, alpha: float = 0.0, three_body: str = "none") -> Interaction:
    return Interaction(ChiralForce(f"emn-{name}"), alpha, True, three_body)


def _projected(name: str, alpha: float, hw: float, quanta: int) -> Interaction:
    return Interaction(ProjectedForce(ChiralForce(f"emn-{name}"), alpha, hw, quanta), 0.0, True)


def _local(name: str, alpha: float) -> Interaction:
    return Interaction(LOCAL_FORCES[name], alpha, True)


def _two_gaussians(core: float, core_range: float, reach: float) -> Interaction:
    """A core in MeV, in a well of range `reach` in fm that binds the deuteron by 2.2 MeV.

    The 1S0 well is 85% as deep, and odd waves feel the core alone.
    """

    def potential(depth: float, r: np.ndarray, l: int, s: int) -> np.ndarray:
        well = depth * (1 if s else 0.85) * (l % 2 == 0) * np.exp(-((r / reach) ** 2))
        return core * np.exp(-((r / core_range) ** 2)) - well

    name = f"gaussian-{core:g}-{core_range:g}-{reach:g}"

    def with_depth(depth: float) -> Interaction:
        return Interaction(LocalForce(name, partial(potential, depth), coulomb=True), 0.0, True)

    return with_depth(deuteron_strength(with_depth, -2.2, 1000))


def _contact(cutoff: float, exponent: int) -> Interaction:
    force = ContactForce(f"contact-{cutoff:g}-n{exponent}", cutoff, exponent, pion=False)
    return fit_triton(Interaction(force, 0.0, True))


def _semilocal(cutoff: float, alpha: float, with_three_body: bool = False) -> Interaction:
    force = ContactForce(f"semilocal-{cutoff:g}", cutoff, 1, pion=True)
    if with_three_body:
        return fit_triton(Interaction(force, alpha, True, "induced"))
    return Interaction(force, alpha, True)


def _yukawa(name: str, alpha: float) -> Interaction:
    """A Malfliet-Tjon potential without momenta above 12 fm^-1, whose flow takes minutes."""
    force = LOCAL_FORCES[f"malfliet-tjon-{name}"]
    cut = replace(force, name=f"yukawa-{name}", coulomb=True, s_wave_momentum=12.0)
    return Interaction(cut, alpha, True)


def _members(make: Callable[..., Interaction], *arguments: tuple) -> Family:
    return [partial(make, *each) for each in arguments]


TRAINING_FAMILIES = {
    "chiral": _members(
        _chiral,
        *[("lo-450",), ("n3lo-500",), ("n2lo-450",), ("n4lo-500",), ("nlo-550",), ("n3lo-450",)],
    ),
    "chiral-srg": _members(
        _chiral,
        *[("lo-500", 0.05), ("n3lo-500", 0.07), ("n2lo-500", 0.01), ("n4lo-550", 0.025)],
        *[("n3lo-450", 0.2), ("n4lo-450", 0.04)],
    ),
    "chiral-3n": _members(
        partial(_chiral, three_body="full"),
        *[("n2lo-450", 0.0), ("n2lo-500", 0.04), ("n3lo-550", 0.02), ("n4lo-450", 0.08)],
        *[("n3lo-500", 0.04), ("n4lo-500", 0.02)],
    ),
    "projected": _members(
        _projected,
        *[("n2lo-450", 0.02, 40, 8), ("n3lo-500", 0.2, 25, 14), ("n4lo-500", 0.04, 30, 12)],
        *[("n3lo-450", 0.06, 36, 10), ("n2lo-500", 0.12, 28, 8), ("n3lo-550", 0.1, 24, 20)],
    ),
    "gaussian": [
        *_members(_local, ("minnesota", 0.0), ("volkov", 0.0)),
        *_members(_two_gaussians, (0, 1, 1.4), (300, 0.7, 1.7), (60, 1.0, 1.9), (150, 0.9, 1.5)),
    ],
    "contact": _members(_contact, (300, 4), (500, 2), (400, 3), (350, 2)),
}

RESERVED_FAMILIES = {
    "semilocal": _members(
        _semilocal,
        *[(450, 0.08, True), (500, 0.04, True), (400, 0.0), (500, 0.0), (550, 0.015), (650, 0.03)],
    ),
    "yukawa": _members(
        _yukawa,
        *[
            ("i-iii", 0.005),
            ("i-iii", 0.03),
            ("i-iii", 0.1),
            ("v", 0.002),
            ("v", 0.01),
            ("v", 0.05),
        ],
    ),
}
