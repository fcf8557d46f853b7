"""The public entry point of the few-body solver."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi.induced import check_three_body
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import compute_sequences

LOWEST_HW, HIGHEST_HW = 1, 100
MOST_FREQUENCIES = 200
LARGEST_ALPHA = 1


def solve(
    nucleus: str | tuple[int, int],
    interaction: str,
    *,
    hw: float | Sequence[float],
    nmax: int,
    srg: float = 0.0,
    three_body: str = "none",
    coulomb: bool | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Compute a ground state's energy and point radii in the no-core shell model.

    Args:
        nucleus: 2H, 3H, 3He or 4He.
        interaction: A name such as ``emn-n3lo-500`` or ``minnesota``.
        hw: Oscillator energies in MeV.
        nmax: The largest model space. Every even Nmax up to it is computed.
        srg: The flow parameter alpha of the SRG evolution, in fm^4.
        three_body: ``none`` for the two-body force alone, ``induced`` to add the three-body force
            that the SRG flow induces, or ``full`` to evolve the chiral three-nucleon force too.
        coulomb: Whether protons repel. By default they do, except with the Volkov and
            Malfliet-Tjon potentials, whose benchmarks leave the Coulomb force out.
        progress: Called with the number of model spaces solved, and their total.

    Returns:
        The tidy table, with the observables ``energy`` (MeV), ``rp``, ``rn`` and ``rm`` (fm).
    """
    state, force = find_ground_state(nucleus), find_force(interaction)
    frequencies = _check_frequencies(hw)
    if not 0 <= nmax <= state.largest_nmax or nmax % 2:
        raise InputError(
            f"nmax={nmax} is not possible for the ground state of {state.nuclide}. "
            f"Choose an even number from 0 to {state.largest_nmax}."
        )
    if not 0 <= srg <= LARGEST_ALPHA:
        raise InputError(
            f"srg={srg:g} is outside 0 to {LARGEST_ALPHA} fm^4. Give the flow parameter "
            "alpha = lambda^-4: lambda = 2 fm^-1 is 0.0625."
        )
    check_three_body(three_body, force, srg)
    coulomb = force.coulomb if coulomb is None else coulomb
    evolved = Interaction(force, float(srg), coulomb, three_body)
    runs = [(evolved, frequency) for frequency in frequencies]
    return compute_sequences(state, runs, int(nmax), radii=True, progress=progress)


def _check_frequencies(hw: float | Sequence[float]) -> list[float]:
    frequencies = np.unique(np.asarray(hw, float))
    if not 1 <= len(frequencies) <= MOST_FREQUENCIES:
        raise InputError(f"hw has {len(frequencies)} values. Give 1 to {MOST_FREQUENCIES}.")
    for value in frequencies:
        if not LOWEST_HW <= value <= HIGHEST_HW:
            raise InputError(f"hw={value:g} is out of range. Give {LOWEST_HW} to {HIGHEST_HW} MeV.")
    return frequencies.tolist()
