"""The public entry point of both solvers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from importlib.util import find_spec

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.solver.forces import find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.jacobi import sequences as jacobi
from nucjax.solver.jacobi.induced import check_three_body
from nucjax.solver.jacobi.nuclei import find_ground_state

LOWEST_HW, HIGHEST_HW = 1, 100
MOST_FREQUENCIES = 200
LARGEST_ALPHA = 1
FEW_BODY = (Nuclide(1, 1), Nuclide(1, 2), Nuclide(2, 1), Nuclide(2, 2))
# The limits of the M-scheme solver. For all but the lightest nuclei, memory ends at a lower Nmax.
LARGEST_A, LARGEST_NMAX, MOST_STATES = 16, 24, 20
TOLERANCE_MEV, TOLERANCES_MEV = 1e-6, (1e-8, 1e-3)


def solve(
    nucleus: str | tuple[int, int],
    interaction: str,
    *,
    hw: float | Sequence[float],
    nmax: int,
    srg: float = 0.0,
    three_body: str = "none",
    coulomb: bool | None = None,
    states: int = 1,
    spin: float | str | None = None,
    level: str | Sequence[str] = (),
    tolerance: float = TOLERANCE_MEV,
    progress: Callable[[int, int], None] | None = None,
    notify: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Compute energies, radii and moments in the no-core shell model.

    The ground states of 2H, 3H, 3He and 4He are solved in Jacobi coordinates. All else is solved in
    the M-scheme, which needs numba and keeps each finished frequency in the cache folder.

    Args:
        nucleus: Any with up to 16 nucleons, such as ``6Li``.
        interaction: A name such as ``daejeon16``, ``emn-n3lo-500`` or ``minnesota``.
        hw: Oscillator energies in MeV.
        nmax: The largest model space. Every second Nmax up to it is computed. An odd one gives the
            states of unnatural parity.
        srg: The flow parameter alpha of the SRG evolution, in fm^4.
        three_body: ``none`` for the two-body force alone, ``induced`` to add the three-body force
            that the SRG flow induces, or ``full`` to evolve the chiral three-nucleon force too.
            Only in Jacobi coordinates.
        coulomb: Whether protons repel. By default they do, except with the Volkov and
            Malfliet-Tjon potentials, whose benchmarks leave the Coulomb force out.
        states: How many of the lowest levels to follow.
        spin: The J of ``gs``, such as 3 or ``"3/2"``. By default it is that of the lowest level.
        level: In place of `states` and `spin`, the levels by name, such as ``["3+1", "1+1"]``.
            The lowest of them is ``gs``.
        tolerance: The estimated error of an M-scheme energy at which to stop, in MeV.
        progress: Called with the work done, and its total.
        notify: Called before an M-scheme run with a line on its size, its memory and ``gs``.

    Returns:
        The tidy table, with the observables ``energy`` (MeV), ``rp``, ``rn`` and ``rm`` (fm). The
        M-scheme adds ``mu`` (nuclear magnetons), ``q`` (e fm^2) and ``be2`` (e^2 fm^4). The column
        ``level`` has each state's J, parity and rank.
    """
    nuclide, force = parse_nuclide(nucleus), find_force(interaction)
    frequencies = _check_frequencies(hw)
    if not 0 <= srg <= LARGEST_ALPHA:
        raise InputError(
            f"srg={srg:g} is outside 0 to {LARGEST_ALPHA} fm^4. Give the flow parameter "
            "alpha = lambda^-4: lambda = 2 fm^-1 is 0.0625."
        )
    coulomb = force.coulomb if coulomb is None else coulomb
    evolved = Interaction(force, float(srg), coulomb, three_body)

    levels = [level] if isinstance(level, str) else list(level or ())
    if levels and (states != 1 or spin is not None):
        raise InputError("level names the levels to follow, so give neither states nor spin too.")

    if nuclide in FEW_BODY and states == 1 and spin is None and not levels:
        state = find_ground_state(nuclide)
        if nmax not in range(0, state.largest_nmax + 1, 2):
            raise InputError(
                f"nmax={nmax} is not possible for the ground state of {nuclide}. "
                f"Choose an even number from 0 to {state.largest_nmax}, or name the spin of a "
                "level of the other parity."
            )
        check_three_body(three_body, force, srg)
        runs = [(evolved, frequency) for frequency in frequencies]
        table = jacobi.compute_sequences(state, runs, int(nmax), radii=True, progress=progress)
        return table.assign(level=f"{Fraction(state.J)}+1")

    _check_mscheme(nuclide, nmax, three_body, len(levels) or states, tolerance)
    J = None if spin is None else _read_spin(spin, nuclide)
    if not find_spec("numba"):
        raise InputError(
            f"Solving {nuclide} in the M-scheme needs numba. "
            "Install it with: pip install 'nucjax[mscheme]'"
        )
    from nucjax.solver.mscheme.sequences import compute_sequences

    return compute_sequences(
        nuclide,
        evolved,
        frequencies,
        int(nmax),
        tolerance=tolerance,
        states=int(states),
        spin=J,
        level=levels,
        progress=progress,
        notify=notify,
    )


def _check_mscheme(
    nuclide: Nuclide, nmax: int, three_body: str, states: int, tolerance: float
) -> None:
    if nuclide.A > LARGEST_A or nuclide.N < 1:
        raise InputError(
            f"The solver cannot compute {nuclide}. Choose a nucleus of protons and neutrons, "
            f"and at most {LARGEST_A} in all."
        )
    if three_body != "none":
        raise InputError(
            f"three-body={three_body} is not possible here: only the ground states of 2H, 3H, 3He "
            "and 4He have three-body forces. Choose three-body=none."
        )
    for name, value, least, most in (
        ("nmax", nmax, 0, LARGEST_NMAX),
        ("states", states, 1, MOST_STATES),
    ):
        if value not in range(least, most + 1):
            raise InputError(
                f"{name}={value} is not possible for {nuclide}. "
                f"Choose a whole number from {least} to {most}."
            )
    if not TOLERANCES_MEV[0] <= tolerance <= TOLERANCES_MEV[1]:
        raise InputError(
            "tolerance={:g} is out of range. Give {:g} to {:g} MeV.".format(
                tolerance, *TOLERANCES_MEV
            )
        )


def _read_spin(spin: float | str, nuclide: Nuclide) -> Fraction:
    allowed = [Fraction(twice, 2) for twice in range(nuclide.A % 2, 40, 2)]
    with suppress(ValueError, ArithmeticError):
        if Fraction(spin) in allowed:
            return Fraction(spin)
    raise InputError(
        f"spin={spin} is not possible for {nuclide}. "
        f"Give {allowed[0]}, {allowed[1]}, {allowed[2]} or so on, without a parity."
    )


def _check_frequencies(hw: float | Sequence[float]) -> list[float]:
    frequencies = np.unique(np.asarray(hw, float))
    if not 1 <= len(frequencies) <= MOST_FREQUENCIES:
        raise InputError(f"hw has {len(frequencies)} values. Give 1 to {MOST_FREQUENCIES}.")
    for value in frequencies:
        if not LOWEST_HW <= value <= HIGHEST_HW:
            raise InputError(f"hw={value:g} is out of range. Give {LOWEST_HW} to {HIGHEST_HW} MeV.")
    return frequencies.tolist()
