"""The M-scheme solver beside other groups' results from the code MFDn."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from nucjax.nuclide import parse_nuclide
from nucjax.solver.mscheme.basis.sizes import dimension
from nucjax.solver.solve import solve
from nucjax.table import COLUMNS, HAMILTONIAN

# Each label of those tables, with its force and whether Coulomb acts.
FORCES = {
    "daejeon16": ("daejeon16", True),
    "jisp16": ("jisp16", True),
    "jisp16_nocoulomb": ("jisp16", False),
}
# How many levels it takes to reach those that the tables name.
STATES = {"6Li": 2, "7Li": 2, "7Be": 2, "8Li": 2, "9Be": 7, "10Be": 3}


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
