"""The families of force behind the p-shell set, and what is reserved for testing."""

from nucjax.fewbody.families import Family, members, projected
from nucjax.pshell.forces import LowMomentumForce, RotatedForce, weakly_bound
from nucjax.solver.forces import find_force
from nucjax.solver.forces.finite_matrix import ProjectedForce
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.forces.momentum import MomentumForce


def _evolved(name: str, alpha: float = 0.0, three_body: str = "none") -> Interaction:
    return Interaction(find_force(name), alpha, True, three_body)


def _weak(
    name: str, alpha: float, factor_1s0: float, separation: float, *matrix: int
) -> Interaction:
    """`matrix` holds the oscillator energy and the quanta of a projected force."""
    base = projected(name, alpha, *matrix) if matrix else _evolved(name, alpha)
    return weakly_bound(base, factor_1s0, separation)


def _rotated(
    name: str, alpha: float, hw: float, quanta: int, s_wave: float, p_wave: float
) -> Interaction:
    plain = projected(name, alpha, hw, quanta).force
    assert isinstance(plain, ProjectedForce)
    label = f"{plain.name}-rot{s_wave:+g}{p_wave:+g}"
    force = RotatedForce(label, plain.source, alpha, hw, quanta, (s_wave, p_wave))
    return Interaction(force, 0.0, True)


def _low_momentum(name: str, cutoff: float) -> Interaction:
    source = find_force(name)
    assert isinstance(source, MomentumForce)
    return Interaction(LowMomentumForce(f"{name}-lowk{cutoff:g}", source, cutoff), 0.0, True)


THREE_BODY = "three-body"
# A family shares its name with that of the wide set which has the same kind of force.
# sms-n2lo-450 stays out, as the extrapolation paper tests on it.
FAMILIES: dict[str, Family] = {
    "chiral": members(
        _evolved,
        *[("emn-n2lo-450",), ("sms-n4lo+-400",), ("emn-n2lo-500",), ("sms-nlo-400",)],
        ("emn-n3lo-450",),
    ),
    "chiral-srg": members(
        _evolved,
        *[("emn-n3lo-500", 0.08), ("emn-n4lo-450", 0.03), ("emn-n2lo-550", 0.15)],
        *[("emn-n4lo-500", 0.0625), ("emn-nlo-500", 0.1), ("emn-n3lo-450", 0.25)],
        *[("emn-n2lo-500", 0.04), ("emn-n4lo-550", 0.12), ("emn-n2lo-450", 0.015)],
    ),
    "sms-srg": members(
        _evolved,
        *[("sms-n4lo+-450", 0.08), ("sms-n2lo-500", 0.04), ("sms-n3lo-400", 0.16)],
        *[("sms-nlo-450", 0.06), ("sms-n4lo-550", 0.1), ("sms-n2lo-400", 0.02)],
        *[("sms-n3lo-500", 0.3), ("sms-n4lo+-500", 0.05)],
    ),
    "projected": members(
        projected,
        *[("emn-n3lo-500", 0.2, 25, 14), ("emn-n2lo-450", 0.02, 40, 8)],
        *[("emn-n4lo-500", 0.04, 30, 12), ("sms-n4lo-450", 0.05, 40, 9)],
        *[("emn-n2lo-500", 0.12, 28, 8), ("emn-n3lo-450", 0.06, 36, 10)],
        *[("sms-n3lo-450", 0.15, 22, 16), ("emn-n4lo-450", 0.025, 45, 9)],
    ),
    "weak": members(
        _weak,
        *[("emn-n3lo-500", 0.2, 1, 1.3), ("emn-n4lo-500", 0.1, 1.05, 1.2)],
        *[("emn-n3lo-450", 0.06, 1, 1.3, 40, 9), ("sms-n4lo+-450", 0.25, 1.04, 1.4)],
        *[("emn-n2lo-500", 0.15, 0.96, 0.9), ("emn-n4lo-450", 0.18, 1.08, 1.5, 25, 16)],
        *[("sms-n2lo-500", 0.08, 1, 1.2), ("emn-n3lo-550", 0.3, 1.1, 1.1)],
        *[("emn-n4lo-550", 0.05, 1.06, 1.4, 34, 10), ("emn-nlo-450", 0.2, 0.94, 1.6)],
    ),
    "rotated": members(
        _rotated,
        *[("emn-n4lo-500", 0.2, 25, 20, 1, 0.6), ("sms-n4lo-500", 0.04, 40, 9, -1, 0.4)],
        *[("emn-n3lo-550", 0.1, 30, 14, -2, 0.3), ("sms-n3lo-550", 0.13, 24, 18, 2, -0.2)],
    ),
    "hard": members(
        _evolved,
        *[("emn-n3lo-500", 0.02), ("sms-n4lo+-550", 0.04), ("emn-n4lo-500", 0.03)],
        *[("emn-n2lo-550", 0.05), ("sms-n3lo-500", 0.025), ("emn-n3lo-550", 0.035)],
        *[("sms-n2lo-550", 0.06), ("sms-n4lo-500", 0.035), ("emn-n4lo-550", 0.02)],
        ("sms-nlo-500", 0.03),
    ),
    "hard-projected": members(
        projected,
        *[("emn-n3lo-500", 0.03, 40, 9), ("sms-n4lo+-550", 0.02, 50, 10)],
        *[("emn-n2lo-550", 0.04, 42, 8), ("sms-n2lo-500", 0.025, 36, 14)],
        ("emn-n4lo-550", 0.06, 38, 8),
    ),
    "hard-rotated": members(
        _rotated,
        *[("emn-n4lo-500", 0.02, 44, 9, -2, 0.5), ("sms-n3lo-550", 0.05, 40, 8, 1.5, 0.8)],
        *[("sms-n4lo+-500", 0.03, 38, 11, -1.5, -0.5), ("emn-n3lo-550", 0.04, 34, 12, -3, 1)],
        ("emn-n2lo-500", 0.06, 40, 9, 2.5, -0.4),
    ),
    "soft": members(
        _evolved,
        *[("emn-n2lo-450", 0.4), ("sms-n4lo+-400", 0.6), ("emn-n4lo-500", 0.35)],
        *[("sms-nlo-400", 0.3), ("emn-n3lo-500", 0.8)],
    ),
    THREE_BODY: members(
        _evolved,
        *[("sms-n4lo+-450", 0.08, "full"), ("emn-n3lo-500", 0.04, "induced")],
        *[("sms-n2lo-500", 0.04, "full"), ("emn-n2lo-500", 0.08, "full")],
        *[("sms-n2lo-400", 0.05, "full"), ("sms-n4lo+-500", 0.06, "full")],
        *[("emn-n4lo-500", 0.0625, "full"), ("emn-n4lo-450", 0.07, "induced")],
        *[("sms-nlo-450", 0.08, "induced"), ("sms-n4lo+-400", 0.04, "full")],
        *[("emn-n3lo-500", 0.055, "full"), ("sms-n2lo-550", 0.08, "full")],
        ("emn-n2lo-500", 0.045, "full"),
    ),
    "low-momentum": members(
        _low_momentum,
        *[("emn-n3lo-500", 2.0), ("sms-n4lo+-500", 2.3), ("emn-n4lo-550", 1.8)],
        ("sms-n2lo-550", 2.1),
    ),
}

RESERVED_KIND, RESERVED_A = "low-momentum", 11
# Of these families, the third member and every fifth after it are reserved as well.
_PARTLY_RESERVED = ("hard", "hard-projected", "hard-rotated", "soft", THREE_BODY)


def is_reserved(family: str, member: int, A: int) -> bool:
    """Whether results are for the final test alone, and for no training, choice or calibration."""
    is_fifth = family in _PARTLY_RESERVED and member % 5 == 2
    return family == RESERVED_KIND or is_fifth or A == RESERVED_A
