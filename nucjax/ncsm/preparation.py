"""Select what the user asked for, and then check it, so that a selection can exclude a bad row."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm import checks, selection
from nucjax.ncsm.series import Series


class Preparation:
    """Gives a series at the chosen frequencies, or refuses it. Remarks go to `warnings`.

    Args:
        chosen: The chosen states' rows. Their energies say whether a Hamiltonian is variational.
    """

    def __init__(
        self, chosen: pd.DataFrame, hw: float | Sequence[float] | None, warnings: list[str]
    ) -> None:
        used = chosen if hw is None else chosen[selection.matching(chosen, hw).any(axis=1)]
        self._refusals, self._hw, self._warnings = checks.not_variational(used), hw, warnings

    def __call__(self, whole: Series) -> Series:
        if whole.hamiltonian in self._refusals:
            raise self._refusals[whole.hamiltonian]
        series = whole if self._hw is None else selection.at_frequencies(whole, self._hw)
        checks.check_series(series, whole)
        if series is not whole:
            # The other frequencies bound the energy too, unless one of them is wrong.
            with suppress(InputError):
                checks.check_series(whole)
                series = replace(series, bounds=whole.bounds)
        self._warnings += checks.missing_points(series)
        return series
