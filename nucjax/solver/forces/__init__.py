"""Nucleon-nucleon forces, by name."""

from nucjax.errors import InputError
from nucjax.solver.forces.chiral import CHIRAL_NAMES, ChiralForce
from nucjax.solver.forces.contact import ContactForce
from nucjax.solver.forces.local import LOCAL_FORCES, LocalForce
from nucjax.solver.forces.projected import ProjectedForce

MomentumForce = ChiralForce | ContactForce | ProjectedForce
Force = MomentumForce | LocalForce


def find_force(name: str) -> Force:
    key = name.strip().lower()
    if key in CHIRAL_NAMES:
        return ChiralForce(key)
    if key in LOCAL_FORCES:
        return LOCAL_FORCES[key]
    raise InputError(
        f"Unknown interaction {name!r}. Choose emn-ORDER-CUTOFF (ORDER is lo, nlo, n2lo, n3lo or "
        f"n4lo; CUTOFF is 450, 500 or 550), or one of {', '.join(LOCAL_FORCES)}."
    )
