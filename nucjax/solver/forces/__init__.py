"""Nucleon-nucleon forces, by name."""

from nucjax.errors import InputError
from nucjax.solver.forces.chiral.emn import emn_forces
from nucjax.solver.forces.chiral.sms import sms_forces
from nucjax.solver.forces.finite_matrix import tabulated_forces
from nucjax.solver.forces.force import Force
from nucjax.solver.forces.local import LOCAL_FORCES


def named_forces() -> dict[str, Force]:
    forces: list[Force] = [*emn_forces(), *sms_forces(), *tabulated_forces(), *LOCAL_FORCES]
    return {force.name: force for force in forces}


def find_force(name: str) -> Force:
    forces, key = named_forces(), name.strip().lower()
    if key in forces:
        return forces[key]
    others = ", ".join(each for each in forces if not each.startswith(("emn-", "sms-")))
    raise InputError(
        f"Unknown interaction {name!r}. Choose emn-ORDER-CUTOFF (ORDER is lo, nlo, n2lo, n3lo or "
        "n4lo; CUTOFF is 450, 500 or 550), sms-ORDER-CUTOFF (the same, and also the order n4lo+ "
        f"and the cutoff 400), or one of {others}."
    )
