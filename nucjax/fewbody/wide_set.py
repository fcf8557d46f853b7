"""The wide training set of energies and radii, and the families reserved for testing."""

from dataclasses import replace
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.fewbody.bound_states import bound_states
from nucjax.fewbody.families import RESERVED_FAMILIES, TRAINING_FAMILIES
from nucjax.fewbody.parts import Parts
from nucjax.fewbody.synthetic_nuclei import draw_systems
from nucjax.solver.forces.interaction import Interaction, Modification
from nucjax.solver.jacobi.nuclei import find_ground_state

FAMILIES = RESERVED_FAMILIES | TRAINING_FAMILIES
SYSTEM = ["nucleus", "interaction", "state"]
_COLUMNS = [
    *(*SYSTEM, "observable", "nmax", "hw", "value", "limit", "limit_error"),
    *("family", "member", "design", "threshold", "fragments", *Modification._fields),
]


def read_training() -> pd.DataFrame:
    """The shipped training families as a tidy table, with limits and each system's parameters."""
    return pd.read_csv(pretrained.WIDE_SET)


def read_reserved() -> pd.DataFrame:
    """The test families, in the same form. Never train, select or calibrate a model on them."""
    return pd.read_csv(pretrained.RESERVED_SET)


def interaction_of(row: pd.Series) -> Interaction:
    """The Hamiltonian behind one row of either table."""
    changes = Modification(*(float(row[name]) for name in Modification._fields))
    return replace(FAMILIES[row["family"]][row["member"]](), modification=changes)


def forces(reserved: bool) -> list[tuple[str, int]]:
    """The family and member of each force of the reserved families, or of the training families."""
    families = RESERVED_FAMILIES if reserved else TRAINING_FAMILIES
    return [(name, member) for name, family in families.items() for member in range(len(family))]


def parts(reserved: bool) -> Parts:
    """One part for each force."""
    return {
        f"{family}-{member}": partial(_around_force, family, member)
        for family, member in forces(reserved)
    }


def _around_force(family: str, member: int) -> pd.DataFrame:
    base, tables = FAMILIES[family][member](), []
    for name in ("2H", "3H", "3He", "4He"):
        nucleus = find_ground_state(name)
        rng = np.random.default_rng([crc32(f"{family} {name}".encode()), member])
        designs = draw_systems(nucleus, base, rng)
        labels = {x: base.label + ("" if x == "plain" else f"-{x}") for x in designs}
        table = bound_states(nucleus, {labels[x]: system for x, system in designs.items()})
        parameters = pd.DataFrame(
            {"interaction": labels[x], "design": x.rstrip("12")} | system.modification._asdict()
            for x, system in designs.items()
        )
        if len(table):
            tables.append(table.merge(parameters, on="interaction"))
    table = pd.concat(tables).assign(family=family, member=member).round({"threshold": 2})
    return table[_COLUMNS].sort_values([*SYSTEM, "observable", "hw", "nmax"])
