"""The families of force behind the wide training set and its reserved test set."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nucjax.fewbody.tuning import deuteron_strength, fit_triton
from nucjax.solver.forces import find_force, local
from nucjax.solver.forces.chiral.leading_order import ContactForce
from nucjax.solver.forces.finite_matrix import ProjectedForce
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.forces.local import LocalForce, RadialTerm
from nucjax.solver.forces.momentum import MomentumForce

# Some members take a computation to define, so each is a function.
Family = list[Callable[[], Interaction]]


def _chiral(name: str, alpha: float = 0.0, three_body: str = "none") -> Interaction:
    return Interaction(find_force(f"emn-{name}"), alpha, True, three_body)


def projected(name: str, alpha: float, hw: float, quanta: int) -> Interaction:
    source = find_force(name)
    assert isinstance(source, MomentumForce)
    label = f"{source.name}-srg{alpha:g}-hw{hw:g}-n{quanta}"
    return Interaction(ProjectedForce(label, source, alpha, hw, quanta), 0.0, True)


def _local(name: str, alpha: float) -> Interaction:
    return Interaction(find_force(name), alpha, True)


def _well(shape: str, core: float, core_range: float, reach: float, alpha: float) -> Interaction:
    """A Gaussian core in MeV, in a well of range `reach` in fm.

    The well binds the deuteron by 2.2 MeV. The 1S0 well is 85% as deep, and odd waves feel the core
    alone.
    """
    name = f"{shape}-{core:g}-{core_range:g}-{reach:g}"

    def with_depth(depth: float) -> Interaction:
        well = RadialTerm(shape, reach, -0.85 * depth, -depth, "even")
        terms = RadialTerm("gaussian", core_range, core, core), well
        return Interaction(LocalForce(name, terms, coulomb=True), 0.0, True)

    return replace(with_depth(deuteron_strength(with_depth, -2.2, 1000)), alpha=alpha)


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
    force = {"v": local.MALFLIET_TJON_V, "i-iii": local.MALFLIET_TJON_I_III}[name]
    cut = replace(force, name=f"yukawa-{name}", coulomb=True, s_wave_momentum=12.0)
    return Interaction(cut, alpha, True)


def members(make: Callable[..., Interaction], *arguments: tuple) -> Family:
    return [partial(make, *each) for each in arguments]


TRAINING_FAMILIES = {
    "chiral": members(
        _chiral,
        *[("lo-450",), ("n3lo-500",), ("n2lo-450",), ("n4lo-500",), ("nlo-550",), ("n3lo-450",)],
        *[("nlo-450",), ("n2lo-500",)],
    ),
    "chiral-srg": members(
        _chiral,
        *[("lo-500", 0.05), ("n3lo-500", 0.07), ("n2lo-500", 0.01), ("n4lo-550", 0.025)],
        *[("n3lo-450", 0.2), ("n4lo-450", 0.04)],
        *[("n3lo-550", 0.0625), ("n2lo-550", 0.1), ("n4lo-500", 0.15), ("nlo-450", 0.05)],
    ),
    "chiral-3n": members(
        partial(_chiral, three_body="full"),
        *[("n2lo-450", 0.0), ("n2lo-500", 0.04), ("n3lo-550", 0.02), ("n4lo-450", 0.08)],
        *[("n3lo-500", 0.04), ("n4lo-500", 0.02)],
    ),
    "projected": members(
        projected,
        *[("emn-n2lo-450", 0.02, 40, 8), ("emn-n3lo-500", 0.2, 25, 14)],
        *[("emn-n4lo-500", 0.04, 30, 12), ("emn-n3lo-450", 0.06, 36, 10)],
        *[("emn-n2lo-500", 0.12, 28, 8), ("emn-n3lo-550", 0.1, 24, 20)],
        *[("emn-n4lo-450", 0.15, 20, 10), ("emn-nlo-550", 0.03, 45, 8)],
    ),
    "gaussian": [
        *members(_local, ("minnesota", 0.0), ("volkov", 0.0)),
        *members(
            partial(_well, "gaussian", alpha=0.0),
            *[(0, 1, 1.4), (300, 0.7, 1.7), (60, 1.0, 1.9), (150, 0.9, 1.5)],
        ),
    ],
    "gaussian-srg": members(
        partial(_well, "gaussian"),
        *[(900, 0.6, 1.3, 0.06), (500, 0.7, 1.5, 0.015), (250, 0.8, 1.6, 0.12)],
        *[(1500, 0.5, 1.2, 0.03), (100, 0.6, 1.8, 0.04)],
    ),
    "wells": members(
        _well,
        *[("exponential", 0, 1, 0.8, 0), ("exponential", 700, 0.6, 0.6, 0.05)],
        *[("sech", 200, 0.7, 1.1, 0), ("sech", 600, 0.6, 0.9, 0.02)],
        *[("woods-saxon", 80, 0.8, 1.7, 0), ("woods-saxon", 400, 0.6, 1.5, 0.08)],
    ),
    "contact": members(
        _contact, (300, 4), (500, 2), (400, 3), (350, 2), (400, 1), (450, 5), (280, 2)
    ),
    # Low frequencies do not resolve these cores, so their energies rest on a false plateau.
    "hard-core": members(
        _well,
        *[("gaussian", 2000, 0.5, 1.15, 0.003), ("exponential", 1200, 0.55, 0.6, 0.005)],
        *[("sech", 3000, 0.45, 0.8, 0.002), ("woods-saxon", 1000, 0.6, 1.4, 0.001)],
    ),
}

RESERVED_FAMILIES = {
    "semilocal": members(
        _semilocal,
        *[(450, 0.08, True), (500, 0.04, True), (400, 0.0), (500, 0.0), (550, 0.015), (650, 0.03)],
    ),
    "yukawa": members(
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
