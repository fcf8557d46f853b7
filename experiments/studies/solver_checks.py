"""What the solvers' truncations cost, whether their limits hold, and how they agree with MFDn."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd

from nucjax.fewbody.bound_states import Plan, find_limits, goal_from
from nucjax.fewbody.tails import complete
from nucjax.fewbody.wide_set import SYSTEM, interaction_of
from nucjax.nuclide import parse_nuclide
from nucjax.solver.forces import find_force, named_forces
from nucjax.solver.forces.interaction import Interaction, ParentSpace
from nucjax.solver.jacobi.nuclei import FewBodyState, find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.mscheme.sequences import compute_sequences
from nucjax.solver.solve import solve
from nucjax.table import COLUMNS, HAMILTONIAN

_SIZES = {3: (24, 32, 40, 48), 4: (12, 16, 20, 24)}
# Larger spaces than the tables' limits come from, and other frequencies.
_LONGER = {3: Plan(range(20, 77, 8), (0.85, 0.55), 16), 4: Plan(range(8, 33, 4), (0.9, 0.6), 12)}
_STATES_AT_ONCE = 4

# Each label of those tables, with its force and whether Coulomb acts.
FORCES = {
    "daejeon16": ("daejeon16", True),
    "jisp16": ("jisp16", True),
    "jisp16_nocoulomb": ("jisp16", False),
}
# How many levels it takes to reach those that the tables name.
STATES = {"6Li": 2, "7Li": 2, "7Be": 2, "8Li": 2, "9Be": 7, "10Be": 3}


def triton_against_alpha(name: str, alphas: list[float]) -> pd.DataFrame:
    """The converged energy in MeV at each alpha, without and with the induced force."""
    triton, force = find_ground_state("3H"), find_force(name)
    return pd.DataFrame(
        {
            kind: [_converged(triton, Interaction(force, alpha, True, kind)) for alpha in alphas]
            for kind in ("none", "induced")
        },
        index=pd.Index(alphas, name=name),
    )


def fitted_tritons(family: str) -> pd.Series:
    """The converged energy in MeV with each three-nucleon force, without a flow."""
    triton = find_ground_state("3H")
    forces = [force for name, force in named_forces().items() if name.startswith(family)]
    fitted = [Interaction(force, 0.0, True, "full") for force in forces if force.three_nucleon]
    return pd.Series({each.force.name: _converged(triton, each) for each in fitted})


def parent_space_effects(name: str, alpha: float) -> pd.DataFrame:
    """How far a larger parent space moves 6Li and 16O, in MeV, in small spaces at each frequency.

    Only J = 1/2 and 3/2 are kept, which give nearly all of the force.
    """
    frequencies, shifts = [3, 6, 10, 14, 20, 26, 32, 40, 50, 70], {}
    for nucleus, nmax, spin in (("6Li", 6, 1), ("16O", 2, 0)):
        usual, larger = (
            compute_sequences(
                parse_nuclide(nucleus),
                Interaction(find_force(name), alpha, True, "full", parent=ParentSpace(quanta=each)),
                frequencies,
                nmax,
                tolerance=1e-4,
                spin=Fraction(spin),
            )
            .query(f"observable == 'energy' and nmax == {nmax}")
            .set_index("hw")["value"]
            for each in ((28, 20), (32, 26))
        )
        shifts[nucleus] = larger - usual
    return pd.DataFrame(shifts).T


def against_longer_runs(table: pd.DataFrame, nucleus: str, count: int) -> pd.DataFrame:
    """Recompute the limits of `count` random states of the wide set in larger spaces.

    Half of them are excited or tuned close to a threshold, as those limits are the hardest.
    """
    state = find_ground_state(nucleus)
    rows = table[table["nucleus"] == nucleus]
    systems = rows.drop_duplicates(SYSTEM)
    weak = (systems["design"] == "tuned") | (systems["state"] != "gs")
    sample = systems.groupby(weak).sample(count // 2, random_state=0)
    records = []
    for excited, chosen in sample.groupby(sample["state"] != "gs"):
        tables = [each for _, each in rows.merge(chosen[SYSTEM]).groupby(SYSTEM)]
        for start in range(0, len(tables), _STATES_AT_ONCE):
            batch = tables[start : start + _STATES_AT_ONCE]
            goals = [goal_from(interaction_of(each.iloc[0]), each, np.inf) for each in batch]
            plan = _LONGER[state.nuclide.A]
            limits = find_limits(state, goals, int(excited), plan, stop_early=False)
            records += [
                (*each.iloc[0][SYSTEM], observable, *limit)
                for each, found in zip(batch, limits, strict=True)
                for observable, limit in found.items()
            ]
    longer = pd.DataFrame(records, columns=[*SYSTEM, "observable", "longer", "longer_error"])
    both = rows[[*SYSTEM, "observable", "limit", "limit_error"]].drop_duplicates().merge(longer)
    return both.assign(miss_in_errors=abs(both["limit"] - both["longer"]) / both["limit_error"])


def _converged(nucleus: FewBodyState, interaction: Interaction) -> float:
    sizes = _SIZES[nucleus.nuclide.A]
    ladder = JacobiLadder(nucleus, [(interaction, 32.0 if interaction.alpha else 40.0)], sizes[-1])
    energies = [ladder.step(nmax)["energy"][0] for nmax in sizes]
    return complete(np.array(sizes), np.array(energies), 1e-5).value


def comparisons(folder: Path, largest_dimension: int) -> Iterator[pd.DataFrame]:
    """`beside_ours` for each Hamiltonian beyond A = 4 in the folder's tidy tables."""
    tables = pd.concat(map(pd.read_csv, sorted(folder.glob("[0-9]*_*.csv"))))
    for (nucleus, label), rows in tables.groupby(HAMILTONIAN):
        nuclide = parse_nuclide(nucleus)
        if nuclide.A > 4 and label in FORCES:
            largest = max(n for n in range(0, 13, 2) if dimension(nuclide, n) <= largest_dimension)
            if len(small := rows[rows["nmax"] <= largest]):
                yield beside_ours(small)


def beside_ours(rows: pd.DataFrame) -> pd.DataFrame:
    """One Hamiltonian's `rows`, with the columns `ours` and `difference`. NaN is missing."""
    nucleus, label = rows[HAMILTONIAN].iloc[0]
    force, coulomb = FORCES[label]
    states = 1 if set(rows["state"]) == {"gs"} else STATES[nucleus]
    hw, nmax = rows["hw"].unique(), rows["nmax"].max()
    ours = solve(nucleus, force, hw=hw, nmax=nmax, coulomb=coulomb, states=states)
    ours = ours.assign(interaction=label).rename(columns={"value": "ours"})
    both = rows.merge(ours, "left", COLUMNS[:-1])
    return both.assign(difference=both["ours"] - both["value"])


def largest_differences(both: pd.DataFrame) -> pd.DataFrame:
    """For each Hamiltonian and observable: the values compared, those missing, and the worst."""
    return both.groupby([*HAMILTONIAN, "observable"]).agg(
        nmax=("nmax", "max"),
        values=("value", "size"),
        missing=("ours", lambda ours: ours.isna().sum()),
        largest=("difference", lambda differences: differences.abs().max()),
    )
