"""Stand-ins for p-shell nuclei, joined from the systems of the wide set."""

from collections.abc import Iterator
from functools import cache, partial
from zlib import crc32

import numpy as np
import pandas as pd

from nucjax.fewbody import wide_set
from nucjax.fewbody.bound_states import FREQUENCIES
from nucjax.fewbody.clusters import Cluster, clusters_of, joined
from nucjax.nuclide import Nuclide
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.parts import Parts

LARGEST_NMAX, _STATES = 14, 3
# The clusters' nucleons. The last cluster differs between states, and the others are their core.
_SHAPES = [(4, 2), *5 * [(4, 3)], (4, 4), (4, 2, 3), (4, 3, 3), (4, 4, 3), (4, 4, 3, 3)]

# A nucleus and the label of its Hamiltonian.
Name = tuple[str, str]


def parts(reserved: bool) -> Parts:
    """One part for each force. It reads the limits from the shipped wide or reserved set."""
    return {
        f"composites-{family}-{member}": partial(_around_force, reserved, family, member)
        for family, member in wide_set.forces(reserved)
    }


def _around_force(reserved: bool, family: str, member: int) -> pd.DataFrame:
    table = wide_set.read_reserved() if reserved else wide_set.read_training()
    table = table[(table["family"] == family) & (table["member"] == member)]
    known = table.query("state == 'gs'").groupby(["nucleus", "interaction", "observable"]).first()
    systems = known.xs("energy", level="observable")

    @cache
    def on_grid(names: tuple[Name, ...]) -> list[Cluster]:
        if len(names) > 1:
            both = zip(on_grid(names[:-1]), on_grid(names[-1:]), strict=True)
            return [joined(*pair).reduced() for pair in both]
        interaction = wide_set.interaction_of(systems.loc[names[0]])
        return clusters_of(find_ground_state(names[0][0]), interaction, FREQUENCIES, LARGEST_NMAX)

    tables, rng = [], np.random.default_rng([crc32(family.encode()), member])
    for number, states in enumerate(_draw(systems, rng), start=1):
        for rank, names in enumerate(states):
            tables.append(
                _tidy(names, on_grid(names), known).assign(
                    interaction=f"{family}-{member}-composite{number}",
                    state=f"x{rank}" if rank else "gs",
                    family=family,
                    clusters=" + ".join(map(" ".join, names)),
                )
            )
    return pd.concat(tables)


def _draw(systems: pd.DataFrame, rng: np.random.Generator) -> Iterator[list[tuple[Name, ...]]]:
    """For each composite, the clusters of its states, from the lowest up."""
    by_size = {A: [name for name in systems.index if _nucleons(name) == A] for A in (2, 3, 4)}
    for *inner, outer in _SHAPES:
        if all(by_size[A] for A in (*inner, outer)):
            core = [by_size[A][rng.integers(len(by_size[A]))] for A in inner]
            last = [by_size[outer][i] for i in rng.permutation(len(by_size[outer]))[:_STATES]]
            yield [(*core, name) for name in sorted(last, key=systems["limit"].get)]


def _tidy(names: tuple[Name, ...], grid: list[Cluster], known: pd.DataFrame) -> pd.DataFrame:
    """The energy, and the matter radius where each cluster's is known."""
    sizes = np.array([_nucleons(name) for name in names])
    A = int((sizes - 1).sum() + 1)  # a nucleus with as many coordinates
    energy, size = np.stack([np.array(cluster.sequences()) for cluster in grid], axis=1)

    def limits(observable: str) -> np.ndarray:
        rows = known.reindex([(*name, observable) for name in names])
        return rows[["limit", "limit_error"]].to_numpy().T

    radii, errors = limits("rm")
    radius = np.sqrt(sizes @ radii**2 / A)
    found = {
        "energy": (energy, *limits("energy").sum(axis=1)),
        "rm": (np.sqrt(size / A), radius, sizes @ (radii * errors) / (A * radius)),
    }
    points = pd.MultiIndex.from_product(
        [FREQUENCIES, range(0, LARGEST_NMAX + 1, 2)], names=["hw", "nmax"]
    ).to_frame(index=False)
    return pd.concat(
        points.assign(observable=name, value=values.ravel(), limit=limit, limit_error=error)
        for name, (values, limit, error) in found.items()
        if np.isfinite(limit)
    ).assign(nucleus=str(Nuclide(A // 2, A - A // 2)))


def _nucleons(name: Name) -> int:
    return find_ground_state(name[0]).nuclide.A
