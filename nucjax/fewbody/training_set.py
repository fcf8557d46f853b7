"""The few-body tables that nucjax ships."""

from collections.abc import Callable
from itertools import product

import pandas as pd

from nucjax.fewbody.interactions import find_force
from nucjax.fewbody.limits import sequences_with_limits
from nucjax.fewbody.nuclei import find_ground_state
from nucjax.fewbody.pair import Interaction

FORCES = tuple(
    f"emn-{order}-{cutoff}" for order in ("n2lo", "n3lo", "n4lo") for cutoff in (450, 500, 550)
)
ALPHAS = (0.0, 0.02, 0.04, 0.08)
FREQUENCIES = (12.0, 14.0, 16.0, 20.0, 24.0, 28.0, 32.0)
LARGEST_NMAX = {"2H": 50, "3H": 40, "4He": 24}


def paper_grid(progress: Callable[[int, int], None] | None = None) -> pd.DataFrame:
    """The 756 sequences of the extrapolation paper, with two-body forces alone."""
    jobs, tables = list(product(FORCES, LARGEST_NMAX.items())), []
    for name, (nucleus, nmax) in jobs:
        interactions = [Interaction(find_force(name), alpha, coulomb=True) for alpha in ALPHAS]
        state = find_ground_state(nucleus)
        tables.append(sequences_with_limits(state, interactions, FREQUENCIES, nmax))
        if progress:
            progress(len(tables), len(jobs))
    return pd.concat(tables).sort_values(["nucleus", "interaction", "nmax", "hw"])


def example() -> pd.DataFrame:
    """4He up to Nmax 12, at a chiral order and a flow parameter that `paper_grid` lacks."""
    interaction = Interaction(find_force("emn-nlo-500"), 0.03, coulomb=True)
    return sequences_with_limits(find_ground_state("4He"), [interaction], FREQUENCIES, 12)
