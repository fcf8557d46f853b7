"""The extrapolation paper's training set, and the example that stays out of it."""

from functools import partial

import pandas as pd

from nucjax.fewbody.limits import sequences_with_limits
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.parts import Parts

FORCES = tuple(
    f"emn-{order}-{cutoff}" for order in ("n2lo", "n3lo", "n4lo") for cutoff in (450, 500, 550)
)
ALPHAS = (0.0, 0.02, 0.04, 0.08)
FREQUENCIES = (12.0, 14.0, 16.0, 20.0, 24.0, 28.0, 32.0)
LARGEST_NMAX = {"2H": 50, "3H": 40, "4He": 24}


def parts() -> Parts:
    """The 756 sequences, in one part for each force."""
    return {f"paper-{name}": partial(_sequences, name) for name in FORCES}


def _sequences(name: str) -> pd.DataFrame:
    interactions = [Interaction(find_force(name), alpha, True, "full") for alpha in ALPHAS]
    return pd.concat(
        sequences_with_limits(find_ground_state(nucleus), interactions, FREQUENCIES, nmax)
        for nucleus, nmax in LARGEST_NMAX.items()
    )


def example() -> pd.DataFrame:
    """4He up to Nmax 12, at a chiral order and a flow parameter that the grid lacks."""
    interaction = Interaction(find_force("emn-nlo-500"), 0.03, coulomb=True)
    return sequences_with_limits(find_ground_state("4He"), [interaction], FREQUENCIES, 12)
