"""Nucleon-nucleon forces, by name or from a file."""

from os import PathLike
from pathlib import Path

from nucjax.errors import InputError
from nucjax.solver.forces.chiral.emn import emn_forces
from nucjax.solver.forces.chiral.sms import sms_forces
from nucjax.solver.forces.finite_matrix import tabulated_forces
from nucjax.solver.forces.force import Force
from nucjax.solver.forces.from_file import read_force
from nucjax.solver.forces.local import LOCAL_FORCES
from nucjax.solver.forces.momentum import on_mesh


def named_forces() -> dict[str, Force]:
    forces: list[Force] = [*emn_forces(), *sms_forces(), *tabulated_forces(), *LOCAL_FORCES]
    return {force.name: force for force in forces}


def find_force(name: str | PathLike | Force) -> Force:
    """The force of this name, or of this file."""
    if not isinstance(name, str | PathLike):
        # The code behind an object may have been changed since the last call.
        on_mesh.cache_clear()
        return name
    forces = named_forces()
    if isinstance(name, str) and (key := name.strip().lower()) in forces:
        return forces[key]
    if Path(name).expanduser().is_file() or Path(name).suffix[1:].isalpha():
        return read_force(str(Path(name).expanduser()))
    others = ", ".join(each for each in forces if not each.startswith(("emn-", "sms-")))
    raise InputError(
        f"Unknown interaction {str(name)!r}. Choose emn-ORDER-CUTOFF (ORDER is lo, nlo, n2lo, "
        "n3lo or n4lo; CUTOFF is 450, 500 or 550), sms-ORDER-CUTOFF (the same, and also the order "
        f"n4lo+ and the cutoff 400), one of {others}, or a file of matrix elements."
    )
