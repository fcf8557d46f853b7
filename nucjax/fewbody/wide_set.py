"""The wide set: synthetic nuclei around each force, for training or reserved for tests."""

from dataclasses import replace
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.fewbody.bound_states import bound_states
from nucjax.fewbody.families import RESERVED_FAMILIES, TRAINING_FAMILIES
from nucjax.fewbody.parts import Parts
from nucjax.fewbody.tuning import modified, near_threshold
from nucjax.solver.forces.interaction import Interaction, Modification
from nucjax.solver.jacobi.nuclei import FewBodyState, find_ground_state

# The ranges in MeV of a weak and a moderate separation. Four nucleons reach the smallest Nmax.
_SEPARATIONS = {2: [(0.2, 1.5)], 3: [(0.25, 1.0), (1.0, 3.5)], 4: [(0.6, 2.0), (2.0, 6.0)]}
FAMILIES = RESERVED_FAMILIES | TRAINING_FAMILIES
SYSTEM = ["nucleus", "interaction", "state"]
_COLUMNS = [
    *(*SYSTEM, "observable", "nmax", "hw", "value", "limit", "limit_error"),
    *("family", "member", "design", "threshold", "fragments", *Modification._fields),
]


def draw_systems(
    nucleus: FewBodyState, base: Interaction, rng: np.random.Generator
) -> dict[str, Interaction]:
    """The force itself and its variants, by the name of their design."""
    systems = {
        "plain": base,
        "scaled": _scaled(base, rng, 0.75 if nucleus.nuclide.A > 2 else 0.95, 1.25),
        "strong": _scaled(base, rng, 1.25, 1.7),
    }
    tuned = _near_threshold(nucleus, base, rng)
    return systems | {f"tuned{number}": each for number, each in enumerate(tuned, start=1)}


def _scaled(base: Interaction, rng: np.random.Generator, least: float, most: float) -> Interaction:
    scale = _log_uniform(rng, least, most)
    scaled = modified(
        base,
        scale_t0=scale,
        scale_t1=scale * rng.uniform(0.85, 1.15),
        coulomb_scale=rng.uniform(0, 3),
        mass_scale=_log_uniform(rng, 0.85, 1.2),
    )
    if base.modification.repulsion or rng.random() < 0.6:
        return scaled
    return modified(scaled, repulsion=rng.uniform(2, 25), repulsion_range=rng.uniform(1.2, 2.0))


def _near_threshold(
    nucleus: FewBodyState, base: Interaction, rng: np.random.Generator
) -> list[Interaction]:
    """Bind the fragments deeply, then weaken only what holds them together."""
    A = nucleus.nuclide.A
    separations = [_log_uniform(rng, *span) for span in _SEPARATIONS[A]]
    if A == 2:
        return near_threshold(nucleus, base, "scale_t0", (1.1, 0.6), separations)

    scale, choice = rng.uniform(1.15, 1.8), rng.random()
    deep = modified(base, scale_t0=scale, scale_t1=scale)
    found = []
    if choice < 0.2 and "pp" in nucleus.charges:
        found = near_threshold(
            nucleus, deep if A == 3 else base, "coulomb_scale", (2, 40), separations
        )
    # Pairs of isospin 1 bind a deuteron to its partner, and play no part inside it.
    elif choice < 0.55 and A == 3:
        found = near_threshold(nucleus, deep, "scale_t1", (scale, 0.02), separations)
    if found:
        return found
    if choice < 0.55:
        deep = modified(deep, scale_t1=scale * rng.uniform(0.1, 0.6), repulsion_range=1.3)
    else:
        # Four nucleons hold four triples. With a weak deuteron, their repulsion leaves 3+1 lowest.
        deuteron = scale * (rng.uniform(0.65, 0.9) if A == 4 else 1)
        deep = modified(deep, scale_t0=deuteron, repulsion_range=rng.uniform(1.5, 3.0))
    return near_threshold(nucleus, deep, "repulsion", (1, 300), separations)


def _log_uniform(rng: np.random.Generator, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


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
