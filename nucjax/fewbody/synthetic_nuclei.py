"""Draw the Hamiltonians of synthetic nuclei around one force."""

import numpy as np

from nucjax.fewbody.tuning import modified, near_threshold
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.nuclei import GroundState

# The ranges in MeV of a weak and a moderate separation. Four nucleons reach the smallest Nmax.
_SEPARATIONS = {2: [(0.2, 1.5)], 3: [(0.25, 1.0), (1.0, 3.5)], 4: [(0.6, 2.0), (2.0, 6.0)]}


def draw_systems(
    nucleus: GroundState, base: Interaction, rng: np.random.Generator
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
    nucleus: GroundState, base: Interaction, rng: np.random.Generator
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
