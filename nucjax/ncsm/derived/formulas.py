"""Excitation energies, skins, charge radii, and differences between nuclei."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy import constants

from nucjax.errors import InputError
from nucjax.ncsm import selection
from nucjax.ncsm.derived.quantity import Derived, Quantity
from nucjax.ncsm.series import WIDTH_PER_ERROR, Series, split_series
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.reporting.notation import fragments
from nucjax.table import ARROW, OBSERVABLES, POWERS_OF_RADIUS, SERIES, title

# The observable of the table that each one needs first.
SOURCES = {name: name for name in OBSERVABLES} | {"excitation": "energy", "skin": "rn", "rch": "rp"}

# In fm^2. The proton's is from CODATA, and the neutron's from the Particle Data Group (2026).
_PROTON_SQUARED = (constants.value("proton rms charge radius") / constants.femto) ** 2
_NEUTRON_SQUARED = -0.1155
_DARWIN_FOLDY = 0.75 * (constants.value("reduced proton Compton wavelength") / constants.femto) ** 2
_LEAST_SHARE_WITH_RADIUS = 0.7


class Formulas:
    """Makes each quantity from the series of a `table`, which `prepared` checks."""

    def __init__(
        self, table: pd.DataFrame, prepared: Callable[[Series], Series], warnings: list[str]
    ) -> None:
        self._table, self._prepared, self._warnings = table, prepared, warnings
        self._series = cache(self._find)

    def of(self, series: Series, observable: str) -> Quantity:
        """The `observable` of a state, given the series of its source."""
        labels = series.labels | {"observable": observable}
        if observable == "excitation":
            ground = self._partner(series, state=self.ground_state(*series.hamiltonian))
            return _alike(labels, ground, self._prepared(series), lambda low, high: high - low)
        series = self._prepared(series)
        if observable == "skin":
            protons = self._partner(series, observable="rp")
            return _alike(labels, protons, series, lambda rp, rn: rn - rp)
        if observable == "rch":
            Z, N = series.nuclide("rch")
            sizes = _PROTON_SQUARED + N / Z * _NEUTRON_SQUARED + _DARWIN_FOLDY
            return Derived(labels, (series,), lambda rp: np.sqrt(rp**2 + sizes))
        return self._through_radius(series) if observable in POWERS_OF_RADIUS else series

    def minus(self, series: Series, observable: str, reference: str) -> Derived:
        """The same, less the ground states of the `reference`, such as ``4He+2H``."""
        whole, parts = series.nuclide("--minus"), fragments(reference)
        if len(parts) > 1 and np.any(np.sum(parts, axis=0) > whole):
            raise InputError(
                f"{series.name} cannot break up into {reference}. Pick another with --nucleus."
            )
        others = []
        for nucleus in (str(part) for part in parts if part.A > 1):  # a free nucleon has no energy
            state = self.ground_state(nucleus, series.labels["interaction"])
            others.append(self.of(self._partner(series, nucleus=nucleus, state=state), observable))
        own = self.of(series, observable)
        labels = own.labels | {"reference": reference}
        if len(parts) == 1 and parts[0].A == whole.A:
            return _alike(labels, others[0], own, lambda other, value: value - other)
        return Derived(labels, (*others, own), lambda *values: values[-1] - sum(values[:-1]))

    def ground_state(self, nucleus: str, interaction: str) -> str:
        """The one labelled gs, or else the lowest."""
        lowest = self._lowest.get((nucleus, interaction), "gs")
        if lowest != "gs":
            self._warnings.append(
                f"{title((nucleus, interaction, lowest))} is the lowest state, and none is "
                "labelled gs, so it counts as the ground state."
            )
        return lowest

    @cached_property
    def _lowest(self) -> dict[tuple[str, str], str]:
        rows = self._table[~self._table["state"].str.contains(ARROW, regex=False)]
        energies = rows["value"].where(rows["observable"] == "energy")
        order = rows.assign(lacks=energies.isna(), other=rows["state"] != "gs", energy=energies)
        firsts = order.sort_values(["lacks", "other", "energy"]).groupby(["nucleus", "interaction"])
        return firsts["state"].first().to_dict()

    @cached_property
    def _places(self) -> dict[tuple[str, ...], np.ndarray]:
        return self._table.groupby(SERIES).indices

    def _find(self, *labels: str) -> Series:
        (series,) = split_series(self._table.iloc[self._places[labels]])
        return self._prepared(series)

    def _partner(self, series: Series, **changes: str) -> Series:
        labels = tuple((series.labels | changes).values())
        if labels not in self._places:
            raise InputError(
                f"{series.name} needs the {labels[-1]} of {title(labels[:-1])} beside it. "
                "Add those results, under the same name of the interaction."
            )
        return self._series(*labels)

    def _through_radius(self, moment: Series) -> Quantity:
        """Q / rp^2 and B(E2) / rp^4 converge fast: Caprio et al., Phys. Rev. C 105, L061302."""
        power = POWERS_OF_RADIUS[moment.labels["observable"]]
        for state in (*moment.labels["state"].split(ARROW), "gs"):
            try:
                radius = self._partner(moment, state=state, observable="rp")
            except InputError:
                continue
            if ratio := _ratio(moment, radius, power):
                derived = _alike(moment.labels, radius, ratio, lambda rp, x: x * rp**power)
                return replace(derived, fallback=moment)
        return moment


def checked_reference(reference: str, observables: list[str]) -> str:
    """As nucjax writes it."""
    parts = fragments(reference)
    if all(part.A == 1 for part in parts):
        raise InputError(f"--minus {reference} names no nucleus. Give one such as 4He or 4He+2H.")
    for name in observables:
        if name in ("excitation", "be2") or (len(parts) > 1 and name != "energy"):
            raise InputError(
                f"--minus {reference} does not apply to {name}. Subtract one nucleus from a radius "
                "or a moment, or several from an energy."
            )
    names = (name.strip() for name in reference.split("+"))
    return "+".join(x if _is_free(x) else str(parse_nuclide(x)) for x in names)


def is_among(nucleus: str, reference: str) -> bool:
    return bool(nucleus) and parse_nuclide(nucleus) in fragments(reference)


def _is_free(name: str) -> bool:
    return fragments(name)[0] in (Nuclide(1, 0), Nuclide(0, 1))


def _alike(labels: dict[str, str], first: Quantity, last: Quantity, formula: Callable) -> Derived:
    """Two series that converge alike are compared at the frequencies that both have."""
    if isinstance(first, Series) and isinstance(last, Series):
        common = first.grid.columns.intersection(last.grid.columns)
        if len(common):
            first, last = (
                x
                if len(common) == x.grid.shape[1]
                else replace(selection.at_frequencies(x, common), bounds=x.bounds)
                for x in (first, last)
            )
    return Derived(labels, (first, last), formula, alike=True)


def _ratio(moment: Series, radius: Series, power: int) -> Series | None:
    """The moment over the radius to that power, if the radius is known at most of its points."""
    radii = radius.grid.reindex_like(moment.grid)
    ratios = moment.grid / radii**power
    wanted = moment.grid[radii.notna().any(axis=1)].count().sum()
    if not ratios.count().sum() > _LEAST_SHARE_WITH_RADIUS * wanted:
        return None
    # The quotient no longer shows how its two parts were rounded.
    blur = pd.DataFrame(radius.resolution, radius.grid.index, radius.grid.columns)
    widths = np.hypot(moment.resolution / radii**power, ratios * power * blur / radii)
    numbers = pd.DataFrame({"value": ratios.stack(), "error": widths.stack() / WIDTH_PER_ERROR})
    rows = moment.rows.drop(columns=list(numbers), errors="ignore").join(numbers, ["nmax", "hw"])
    (ratio,) = split_series(rows.dropna(subset="value"))
    return ratio
