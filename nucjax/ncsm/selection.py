"""The part of a table that the user asked for.

It is selected first and checked then, so that a selection can leave a bad row out.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.ncsm import checks
from nucjax.ncsm.remarks import Remark
from nucjax.ncsm.series import Series, series_of
from nucjax.nuclide import parse_nuclide
from nucjax.readers.quantum_numbers import parse_level
from nucjax.readers.reading import Source, read_strictly
from nucjax.table import listed


class Selection:
    """Takes the options of `extrapolate`, and adds to `remarks`.

    Attributes:
        table: The rows up to the chosen Nmax, of all nuclei and states.
        chosen: Those of the chosen nucleus and states. Their energies say whether a Hamiltonian is
            variational.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        remarks: list[Remark],
        nmax: int | None = None,
        hw: float | Sequence[float] | None = None,
        nucleus: str | tuple[int, int] | None = None,
        state: str | Sequence[str] | None = None,
    ) -> None:
        table = table if nmax is None else _up_to(table, nmax)
        chosen = table if nucleus is None else _of_nucleus(table, nucleus)
        self.table, self.remarks = pd.concat([chosen, table.drop(chosen.index)]), remarks
        if state:
            chosen = _of_states(chosen, [state] if isinstance(state, str) else state)
        self.chosen, self._hw = chosen, None if hw is None else np.atleast_1d(np.asarray(hw, float))

    def rows_of(self, observable: str | None) -> pd.DataFrame:
        """Without one, the chosen energies, or else whatever there is."""
        if not observable and "energy" not in self.chosen["observable"].unique():
            return self.chosen
        return _with_label(self.chosen, "observable", observable or "energy")

    def prepared(self, whole: Series) -> Series:
        """A series at the chosen frequencies, unless it is refused."""
        if whole.hamiltonian in self._refusals:
            raise self._refusals[whole.hamiltonian]
        series = whole if self._hw is None else _at_frequencies(whole, self._hw)
        checks.check_series(series, whole)
        if series is not whole:
            # The other frequencies bound the energy too, unless one of them is wrong.
            with suppress(InputError):
                checks.check_series(whole)
                series = replace(series, bounds=whole.bounds)
        self.remarks += [Remark(series.name, text) for text in checks.missing_points(series)]
        return series

    @cached_property
    def _refusals(self) -> dict[tuple[str, str], InputError]:
        is_used = slice(None) if self._hw is None else _matching(self.chosen, self._hw).any(axis=1)
        return checks.not_variational(self.chosen[is_used])


def series_in(source: Source | Iterable[Source], observable: str) -> Iterator[Series]:
    """Those of one observable, read and checked strictly, as a network's inputs are."""
    table = read_strictly([source] if isinstance(source, Source) else source)
    return checks.sound_series(_with_label(table, "observable", observable))


def _with_label(data: pd.DataFrame, column: str, label: str) -> pd.DataFrame:
    if label not in (present := data[column].unique().tolist()):
        raise _absent(data, label, present)
    return data[data[column] == label]


def _up_to(data: pd.DataFrame, nmax: int) -> pd.DataFrame:
    if nmax < data["nmax"].min():
        raise InputError(f"{_source(data)} starts at Nmax {data['nmax'].min()}. Raise nmax={nmax}.")
    return data[data["nmax"] <= nmax]


def _of_nucleus(data: pd.DataFrame, nucleus: str | tuple[int, int]) -> pd.DataFrame:
    """That nucleus's rows, or else those without a nucleus, which get its name."""
    name = str(parse_nuclide(nucleus))
    is_unnamed = name not in data["nucleus"].unique() and "" in data["nucleus"].unique()
    return _with_label(data, "nucleus", "" if is_unnamed else name).assign(nucleus=name)


def _of_states(data: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The rows whose `state` or `level` is one of these."""
    columns = data.filter(["state", "level"])
    present, wanted = columns.stack().dropna().unique().tolist(), []
    for name in names:
        level = parse_level(name)  # so that 3+ finds 3+1
        if not (found := [x for x in present if x == name or (level and level == parse_level(x))]):
            raise _absent(data, name, present)
        wanted += found
    return data[columns.isin(wanted).any(axis=1)]


def _at_frequencies(series: Series, hw: np.ndarray) -> Series:
    if len(hw) == 0:
        raise InputError("hw is empty. Name some frequencies, or leave it out.")
    matches = _matching(series.rows, hw)
    if absent := listed(hw[~matches.any(axis=0)]):
        raise InputError(
            f"{series.name} has no results at hw {absent}. "
            f"Choose among {listed(series.grid.columns)}."
        )
    return replace(series_of(series.rows[matches.any(axis=1)]), is_chosen=True)


def _matching(rows: pd.DataFrame, hw: np.ndarray) -> np.ndarray:
    """(rows, frequencies): whether a row is at that one, to the six digits that messages print."""
    return np.isclose(rows["hw"].to_numpy()[:, None], hw, rtol=1e-5, atol=0)


def _absent(data: pd.DataFrame, label: str, present: list[str]) -> InputError:
    return InputError(f"{_source(data)} has no {label}. Choose among {', '.join(present[:30])}.")


def _source(data: pd.DataFrame) -> str:
    return data["file"].iloc[0] if data["file"].nunique() == 1 else "The data"
