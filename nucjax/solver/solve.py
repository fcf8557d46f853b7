"""The public entry point of both solvers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from itertools import product
from os import PathLike

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces import Force, find_force
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.forces.local import LocalForce
from nucjax.solver.forces.momentum import MomentumForce
from nucjax.solver.jacobi import sequences as jacobi
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.three_body.flow import ThreeBodyForce, check_three_body

LOWEST_HW, HIGHEST_HW = 1, 100
MOST_FREQUENCIES = 200
LARGEST_ALPHA = 1
FEW_BODY = (Nuclide(1, 1), Nuclide(1, 2), Nuclide(2, 1), Nuclide(2, 2))
# The limits of the M-scheme solver. For all but the lightest nuclei, memory ends at a lower Nmax.
LARGEST_A, LARGEST_NMAX, MOST_STATES = 16, 24, 20
TOLERANCE_MEV, TOLERANCES_MEV = 1e-6, (1e-8, 1e-3)

ForceName = str | PathLike | Force


def solve(
    nucleus: str | tuple[int, int],
    interaction: ForceName | Sequence[ForceName],
    *,
    hw: float | Sequence[float],
    nmax: int,
    srg: float | Sequence[float] = 0.0,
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
        interaction: A name such as ``daejeon16``, ``emn-n3lo-500`` or ``minnesota``, a file of
            matrix elements, or a `nucjax.solver.Force`. Several are solved in turn.
        hw: Oscillator energies in MeV.
        nmax: The largest model space. Every second Nmax up to it is computed. An odd one gives the
            states of unnatural parity.
        srg: The flow parameter alpha of the SRG evolution, in fm^4, or several.
        three_body: ``none`` for the two-body force alone, ``induced`` to add the three-body force
            that the SRG flow induces, or ``full`` to evolve the chiral three-nucleon force too.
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
        M-scheme adds ``mu`` (nuclear magnetons), ``q`` (e fm^2), ``be2`` (e^2 fm^4) and ``bm1``.
        The column ``level`` has each state's J, parity and rank.
    """
    nuclide, frequencies = parse_nuclide(nucleus), _check_frequencies(hw)
    interactions = _interactions(interaction, srg, coulomb, three_body)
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
        runs = [*product(interactions, frequencies)]
        table = jacobi.compute_sequences(state, runs, int(nmax), radii=True, progress=progress)
        return table.assign(level=f"{Fraction(state.J)}+1")

    _check_mscheme(nuclide, nmax, len(levels) or states, tolerance)
    for force in filter(None, map(ThreeBodyForce, interactions)) if nuclide.A > 4 else ():
        _check_frequencies(
            frequencies, *force.frequencies, " for the basis of the three-body force"
        )
    J = None if spin is None else _read_spin(spin, nuclide)
    if not find_spec("numba"):
        raise InputError(
            f"Solving {nuclide} in the M-scheme needs numba. "
            "Install it with: pip install 'nucjax[mscheme]'"
        )
    from nucjax.solver.mscheme.sequences import compute_sequences

    def report(turn: int, done: int, total: int) -> None:
        if progress:
            progress(turn * total + done, len(interactions) * total)

    tables = [
        compute_sequences(
            nuclide,
            each,
            frequencies,
            int(nmax),
            tolerance=tolerance,
            states=int(states),
            spin=J,
            level=levels,
            progress=partial(report, turn),
            notify=notify,
        )
        for turn, each in enumerate(interactions)
    ]
    return pd.concat(tables, ignore_index=True)


def _interactions(
    names: ForceName | Sequence[ForceName],
    srg: float | Sequence[float],
    coulomb: bool | None,
    three_body: str,
) -> list[Interaction]:
    """Each force at each alpha. All are checked before the first is solved."""
    names = [names] if isinstance(names, str) or not isinstance(names, Sequence) else names
    found: dict[str, Interaction] = {}
    for force, alpha in product(map(find_force, names), np.ravel(srg).astype(float).tolist()):
        if not 0 <= alpha <= LARGEST_ALPHA:
            raise InputError(
                f"srg={alpha:g} is outside 0 to {LARGEST_ALPHA} fm^4. Give the flow parameter "
                "alpha = lambda^-4: lambda = 2 fm^-1 is 0.0625."
            )
        each = Interaction(force, alpha, force.coulomb if coulomb is None else coulomb, three_body)
        check_three_body(each)
        _check_evolves(force, alpha)
        if found.setdefault(each.label, each) != each:
            raise InputError(f"Two interactions are both called {each.label}. Rename one.")
    if not found:
        raise InputError("Give at least one interaction, and one value of srg.")
    return [*found.values()]


def _check_evolves(force: Force, alpha: float) -> None:
    if alpha and not isinstance(force, MomentumForce | LocalForce):
        bare, evolved = (
            force.between_states(Channel(1, 1, 0), "np", x, 2.0, 4) for x in (0, alpha)
        )
        if np.any(bare) and np.array_equal(bare, evolved):
            raise InputError(
                f"{force.name} ignores the alpha of between_states. Leave srg out, or make the "
                "force a MomentumForce, which nucjax evolves."
            )


def _check_mscheme(nuclide: Nuclide, nmax: int, states: int, tolerance: float) -> None:
    if nuclide.A > LARGEST_A or nuclide.N < 1:
        raise InputError(
            f"The solver cannot compute {nuclide}. Choose a nucleus of protons and neutrons, "
            f"and at most {LARGEST_A} in all."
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


def _check_frequencies(
    hw: float | Sequence[float],
    lowest: float = LOWEST_HW,
    highest: float = HIGHEST_HW,
    why: str = "",
) -> list[float]:
    frequencies = np.unique(np.asarray(hw, float))
    if not 1 <= len(frequencies) <= MOST_FREQUENCIES:
        raise InputError(f"hw has {len(frequencies)} values. Give 1 to {MOST_FREQUENCIES}.")
    for value in frequencies:
        if not lowest <= value <= highest:
            raise InputError(f"hw={value:g} is out of range{why}. Give {lowest} to {highest} MeV.")
    return frequencies.tolist()
