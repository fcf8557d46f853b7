"""Energies and radii of one nucleus at every Nmax, for many interactions and frequencies."""

from collections.abc import Callable, Sequence

import pandas as pd

from nucjax.solver.forces.interaction import Run
from nucjax.solver.jacobi.ladder import ENERGY_RESIDUAL, RADIUS_RESIDUAL, Ladder
from nucjax.solver.jacobi.nuclei import GroundState

_COLUMNS_AT_ONCE = 14


def compute_sequences(
    nucleus: GroundState,
    runs: Sequence[Run],
    nmax: int,
    *,
    radii: bool,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """The tidy table of each (interaction, hw) in `runs`, at every even Nmax up to `nmax`.

    `progress` is called with the number of model spaces solved, and their total.
    """
    records, solved, sizes = [], 0, range(0, nmax + 1, 2)
    residual = RADIUS_RESIDUAL if radii else ENERGY_RESIDUAL
    for start in range(0, len(runs), _COLUMNS_AT_ONCE):
        batch = runs[start : start + _COLUMNS_AT_ONCE]
        ladder = Ladder(nucleus, batch, nmax, residual=residual)
        for size in sizes:
            values = ladder.step(size)
            records += [
                (str(nucleus.nuclide), interaction.label, "gs", observable, size, hw, value)
                for observable in (values if radii else ["energy"])
                for (interaction, hw), value in zip(batch, values[observable], strict=True)
            ]
            solved += len(batch)
            if progress:
                progress(solved, len(runs) * len(sizes))
    keys = ["nucleus", "interaction", "state", "observable", "nmax", "hw"]
    return pd.DataFrame(records, columns=[*keys, "value"]).sort_values(keys, ignore_index=True)
