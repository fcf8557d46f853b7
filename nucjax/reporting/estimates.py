"""The one result type: values with their spread, summarised from draws."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.reporting import notation
from nucjax.table import SERIES

STATISTICS = ["value", "sigma", "low68", "high68", "low95", "high95"]
# The intervals that also hold the error of the chiral order.
TOTALS = [f"total_{name}" for name in STATISTICS[2:]]

LEVELS = [NormalDist().cdf(-1), NormalDist().cdf(1), 0.025, 0.975]
_NORMAL_DRAWS, _MOST_DRAWS, _MOST_NUMBERS = 6000, 120_000, 40_000_000
_GOLDEN = (math.sqrt(5) - 1) / 2


class Basis(NamedTuple):
    """What an estimate's error bar means and, for an extrapolation, its frequencies in MeV.

    `parts` names the estimates of other nuclei that a difference holds, and `truncation` is the Q
    of the total intervals.
    """

    uncertainty: str
    frequencies: tuple[float, ...] = ()
    skewed: bool = False
    parts: tuple[str, ...] = ()
    truncation: float | None = None


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates with their uncertainty.

    Attributes:
        table: A DataFrame with a row for each estimate, in its `unit`. `value` and `sigma` are the
            mean and standard deviation of its draws, and the intervals their central quantiles.
            They are NaN without an estimate. Where the draws are skewed, `value` is their median
            and `sigma` the distance from it that holds 68% of them.
        draws: An array (rows, draws). Within one method, a column comes from one member, so
            differences between rows keep their correlation.
        basis: For each row, what its error bar means and which frequencies it used.
        warnings: What was left out, and why a row has no estimate, or deserves doubt.
        data: For an extrapolation, the tidy table that it started from.
    """

    table: pd.DataFrame
    draws: np.ndarray
    basis: tuple[Basis, ...]
    warnings: tuple[str, ...]
    data: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return "\n".join([self.table.to_string(), *(f"Warning: {text}" for text in self.warnings)])

    def _repr_html_(self) -> str:
        return notation.as_html(self.table, self.warnings)

    def computed_at(self, column: str) -> pd.Series:
        """For each forecast, the value in `data` at its `hw` and the Nmax in that `column`."""
        assert self.data is not None
        keys = [*SERIES, column, "hw"]
        known = self.data.rename(columns={"nmax": column})[[*keys, "value"]]
        return self.table[keys].fillna("").merge(known, "left")["value"]

    def to_latex(self, *, compact: bool = False, interval: int | None = None) -> str:
        """A ``tabular`` in the field's notation, with the 95% intervals. It needs no package.

        Args:
            compact: Give a row for each state, at its largest Nmax, and a column for each
                observable and method, with asymmetric errors.
            interval: The interval that those errors span, 68 (the default) or 95.
        """
        if compact:
            return notation.as_compact_latex(
                self.table, 68 if interval is None else interval, self.basis[0].truncation
            )
        if interval is not None:
            raise InputError("interval sets the errors of the compact table. Add compact=True.")
        return notation.as_latex(self.table)


class _Deferred(Estimates):
    @cached_property
    def draws(self) -> np.ndarray:
        return vars(self)["whole"]().draws


def with_draws_on_demand(estimates: Estimates, whole: Callable[[], Estimates]) -> Estimates:
    """The same, but with the draws of `whole`, which is called when they are first used."""
    deferred = object.__new__(_Deferred)
    vars(deferred).update(vars(estimates), whole=whole)
    del vars(deferred)["draws"]
    return deferred


class Collector:
    """Gathers estimates one by one. In a large job it keeps only a sample of each one's draws."""

    def __init__(self, most_rows: int, fewest_draws: int = _NORMAL_DRAWS) -> None:
        self._most_draws = int(np.clip(_MOST_NUMBERS // most_rows, fewest_draws, _MOST_DRAWS))
        self._entries: list[tuple[dict[str, Any], np.ndarray | None, Basis]] = []

    def add(
        self,
        row: Mapping[str, Any],
        draws: np.ndarray | None,
        basis: Basis,
        exact: Sequence[float] | None = None,
    ) -> None:
        """`exact` has the `STATISTICS`, where they are known in closed form."""
        numbers = [np.nan] * len(STATISTICS) if exact is None else exact
        if draws is not None:
            numbers = _statistics(draws, basis.skewed) if exact is None else exact
            draws = _stretched(draws, min(len(draws), self._most_draws))
        statistics = dict(zip(STATISTICS, map(float, numbers), strict=True))
        self._entries.append(({**row, **statistics}, draws, basis))

    def estimates(
        self, warnings: Sequence[str], order: Callable[[dict[str, Any]], int] = lambda row: 0
    ) -> Estimates:
        entries = sorted(self._entries, key=lambda entry: order(entry[0]))
        rows, draws, basis = zip(*entries, strict=True)
        same = equalised(draws, self._most_draws)
        return Estimates(pd.DataFrame(rows), same, basis, tuple(dict.fromkeys(warnings)))


def _statistics(draws: np.ndarray, skewed: bool) -> list[float]:
    median, *ends = _quantiles(draws, (0.5, *LEVELS))
    if skewed:
        return [median, _quantiles(abs(draws - median), [LEVELS[1] - LEVELS[0]])[0], *ends]
    return [draws.mean(), draws.std(), *ends]


def _quantiles(draws: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """`np.quantile`, whose selection takes several times as long as NumPy's vectorised sort."""
    ordered, places = np.sort(draws), np.multiply(levels, len(draws) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + places % 1 * (above - below)


def equalised(draws: Sequence[np.ndarray | None], most: int = _MOST_DRAWS) -> np.ndarray:
    """Stretch each row to one length, so that a column stays with its member."""
    count = min(math.lcm(*(len(values) for values in draws if values is not None)), most)
    rows = np.full((len(draws), count), np.nan)
    for index, values in enumerate(draws):
        if values is not None:
            rows[index] = _stretched(values, count)
    return rows


def _stretched(values: np.ndarray, count: int) -> np.ndarray:
    return values if count == len(values) else values[_places(len(values), count)]


@lru_cache(maxsize=8)
def _places(length: int, count: int) -> np.ndarray:
    # An even stride would always skip the same of a member's draws.
    places = np.arange(count) + np.arange(count) * _GOLDEN % 1 * (count < length)
    return (places * length // count).astype(int)


def location_scale_statistics(
    mean: np.ndarray, size: np.ndarray, sigma: float, quantiles: np.ndarray
) -> np.ndarray:
    """`STATISTICS` of ``mean + size * x``, where x has that `sigma` and `quantiles` at `LEVELS`."""
    return np.column_stack([mean, size * sigma, mean[:, None] + np.outer(size, quantiles)])


def normal_draws(mean: float, sigma: float) -> np.ndarray:
    """Draws with exactly this mean and standard deviation, in the same order on every call."""
    return mean + sigma * _standard_normal()


@cache
def _standard_normal() -> np.ndarray:
    levels = (np.random.default_rng(0).permutation(_NORMAL_DRAWS) + 0.5) / _NORMAL_DRAWS
    values = np.array([NormalDist().inv_cdf(level) for level in levels])
    return values / values.std()
