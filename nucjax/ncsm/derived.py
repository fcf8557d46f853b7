"""Excitation energies, skins, charge radii, moments, and differences between nuclei."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import constants

from nucjax.errors import InputError
from nucjax.ncsm.quantity import Derived, Quantity
from nucjax.ncsm.remarks import Remark
from nucjax.ncsm.selection import Selection
from nucjax.ncsm.series import Series, series_of, split_series
from nucjax.nuclide import Nuclide, can_break_up, fragments, parse_nuclide
from nucjax.readers.quantum_numbers import QuantumNumbers, parse_level
from nucjax.table import (
    ARROW,
    HAMILTONIAN,
    OBSERVABLES,
    POWERS_OF_RADIUS,
    SERIES,
    STATE,
    STRENGTHS,
    by_chiral_order,
    title,
)

# The observable of the table that each one needs first.
SOURCES = {name: name for name in OBSERVABLES} | {"excitation": "energy", "skin": "rn", "rch": "rp"}

# In fm^2. The proton's is from CODATA, and the neutron's from the Particle Data Group (2026).
_PROTON_SQUARED = (constants.value("proton rms charge radius") / constants.femto) ** 2
_NEUTRON_SQUARED = -0.1155
_DARWIN_FOLDY = 0.75 * (constants.value("reduced proton Compton wavelength") / constants.femto) ** 2
_LEAST_SHARE_WITH_RADIUS = 0.7
# The two directions of a transition may come from two runs, which converged to this share of it.
_STRENGTH_TOLERANCE = 0.02
_MULTIPLICITIES = range(1, 18)
# The distance of two levels has about so many times its last step to go, at their best frequencies.
_STEPS_LEFT, _BEST = 2, 3


class Threshold(NamedTuple):
    """Fragments, and the sum of their lowest computed energies. Further nucleons are free."""

    energy: float
    nuclei: tuple[str, ...]


class Formulas:
    """Makes each quantity from the series of a `selection`.

    Args:
        whole: Those of the table before anything was selected.
        across_orders: Whether all orders of a chiral force take the highest one's ground level.
    """

    def __init__(
        self, selection: Selection, whole: "Formulas | None" = None, across_orders: bool = False
    ) -> None:
        self._table, self._prepared = selection.table, selection.prepared
        self._remarks, self._whole = selection.remarks, whole or self
        self._across_orders = across_orders
        self._series, self._lowest_sum = cache(self._find), cache(self._lowest_of_fragments)

    def of(self, series: Series, observable: str) -> Quantity:
        """The `observable` of a state, given the series of its source."""
        labels = series.labels | {"observable": observable}
        if series.is_moment:
            self._check_unmixed(series)
        if observable in ("be2", "bm1"):
            return self._transition(series)
        if observable == "excitation":
            ground = self._partner(series, state=self.ground_state(*series.hamiltonian))
            excitation = _alike(labels, ground, self._prepared(series), lambda low, x: x - low)
            return replace(excitation, levels=_measured_from(series, [ground]))
        series = self._prepared(series)
        if observable == "skin":
            protons = self._partner(series, observable="rp")
            return _alike(labels, protons, series, lambda rp, rn: rn - rp)
        if observable == "rch":
            Z, N = series.nuclide("rch")
            sizes = _PROTON_SQUARED + N / Z * _NEUTRON_SQUARED + _DARWIN_FOLDY
            return Derived(labels, series.levels, (series,), lambda rp: np.sqrt(rp**2 + sizes))
        return self._through_radius(series)

    def minus(self, series: Series, observable: str, reference: str) -> Derived:
        """The same, less the ground states of the `reference`, such as ``4He+2H``."""
        whole, parts = series.nuclide("--minus"), fragments(reference)
        if len(parts) > 1 and not can_break_up(whole, parts):
            raise InputError(
                f"{series.name} cannot break up into {reference}. Pick another with --nucleus."
            )
        is_alike = len(parts) == 1 and parts[0].A == whole.A
        find = self._ground if is_alike else self._unlike
        others = [find(series, str(x), observable) for x in parts if x.A > 1]  # a nucleon has none
        own = self.of(series, observable)
        labels, levels = own.labels | {"reference": reference}, _measured_from(own, others)
        if is_alike:
            return replace(_alike(labels, others[0], own, lambda a, b: b - a), levels=levels)
        return Derived(labels, levels, (*others, own), lambda *x: x[-1] - sum(x[:-1]))

    def threshold(self, nucleus: str, interaction: str) -> Threshold:
        """The lowest that the table's nuclei form. In larger spaces it can only sink."""
        return self._whole._lowest_sum(parse_nuclide(nucleus), interaction, True)

    def ground_state(self, nucleus: str, interaction: str) -> str:
        """The one labelled gs, or else the lowest."""
        if self._across_orders and (state := self._as_in_highest_order(nucleus, interaction)):
            return state
        lowest = self._lowest.get((nucleus, interaction), "gs")
        if lowest != "gs":
            text = (
                "it is the lowest state, and none is labelled gs, so it counts as the ground state."
            )
            self._remarks.append(Remark(title((nucleus, interaction, lowest)), text))
        return lowest

    def _as_in_highest_order(self, nucleus: str, interaction: str) -> str | None:
        force = by_chiral_order(interaction)[0]
        orders = [x for x in self._levels if x[0] == nucleus and by_chiral_order(x[1])[0] == force]
        if (nucleus, interaction) not in orders:
            return None
        highest = max(orders, key=lambda x: by_chiral_order(x[1]))
        level, own = (
            self._levels[highest].get(self._lowest[highest]),
            self._levels[nucleus, interaction],
        )
        return next((state for state in own if own[state] == level), None)

    @cached_property
    def _lowest(self) -> dict[tuple[str, str], str]:
        rows = self._table[~self._table["state"].str.contains(ARROW, regex=False)]
        energies = rows["value"].where(rows["observable"] == "energy")
        order = rows.assign(lacks=energies.isna(), other=rows["state"] != "gs", energy=energies)
        firsts = order.sort_values(["lacks", "other", "energy"]).groupby(HAMILTONIAN)
        return firsts["state"].first().to_dict()

    @cached_property
    def _energies(self) -> dict[str, dict[Nuclide, float]]:
        """For each interaction, the lowest computed energy of each nucleus."""
        rows = self._table[(self._table["observable"] == "energy") & (self._table["nucleus"] != "")]
        found: dict[str, dict[Nuclide, float]] = {}
        for (nucleus, interaction), energy in rows.groupby(HAMILTONIAN)["value"].min().items():
            found.setdefault(interaction, {})[parse_nuclide(nucleus)] = energy
        return found

    def _lowest_of_fragments(self, whole: Nuclide, interaction: str, breaks: bool) -> Threshold:
        """Unless it `breaks`, the nucleus itself counts as one way to hold its nucleons."""
        best = Threshold(0.0, ())
        for part, energy in self._energies.get(interaction, {}).items():
            rest = Nuclide(whole.Z - part.Z, whole.N - part.N)
            if min(rest) >= 0 and (rest.A or not breaks):
                others = self._lowest_sum(rest, interaction, False)
                if energy + others.energy < best.energy:
                    best = Threshold(energy + others.energy, (str(part), *others.nuclei))
        return best

    @cached_property
    def _places(self) -> dict[tuple[str, ...], np.ndarray]:
        return self._table.groupby(SERIES).indices

    def _unchecked(self, *labels: str) -> Series:
        (series,) = split_series(self._table.iloc[self._places[labels]])
        return series

    def _find(self, *labels: str) -> Series:
        return self._prepared(self._unchecked(*labels))

    def _partner(self, series: Series, **changes: str) -> Series:
        labels = tuple((series.labels | changes).values())
        if labels not in self._places:
            raise InputError(
                f"{series.name} needs the {labels[-1]} of {title(labels[:-1])} beside it. "
                "Add those results, under the same name of the interaction."
            )
        return self._series(*labels)

    def _ground(self, series: Series, nucleus: str, observable: str) -> Quantity:
        state = self.ground_state(nucleus, series.labels["interaction"])
        return self.of(self._partner(series, nucleus=nucleus, state=state), observable)

    def _unlike(self, series: Series, nucleus: str, observable: str) -> Quantity:
        """A nucleus of another mass keeps all its results, unless the user's choice mends them."""
        try:
            return self._whole._ground(series, nucleus, observable)
        except InputError as refusal:
            try:
                return self._ground(series, nucleus, observable)
            except InputError:
                raise refusal from None

    def _check_unmixed(self, moment: Series) -> None:
        """Levels of one J and parity mix where they cross, and their moments swing there."""
        levels = self._levels.get(moment.hamiltonian, {})
        ends = moment.labels["state"].split(ARROW)[
            : 1 if moment.labels["observable"] == "bgt" else 2
        ]
        for state, other in product(filter(levels.__contains__, ends), levels):
            if state == other or levels[state][:2] != levels[other][:2]:
                continue
            own, rival = (self._unchecked(*moment.hamiltonian, x, "energy") for x in (state, other))
            gaps = (own.grid - rival.grid).dropna(how="all").iloc[-2:].dropna(axis=1)
            if len(gaps) < 2:
                continue
            lowest = (x.grid.loc[gaps.index[-1], gaps.columns] for x in (own, rival))
            before, last = gaps[[hw for x in lowest for hw in x.nsmallest(_BEST).index]].to_numpy()
            if (before * (last + _STEPS_LEFT * (last - before)) < 0).any():
                raise InputError(
                    f"{moment.name} has no steady {moment.labels['observable']}: {state} and "
                    f"{other} have one J and parity, and cross near Nmax {gaps.index[-1]} or soon "
                    "after, so that they mix. Add a larger Nmax, at which they have moved apart."
                )

    @cached_property
    def _levels(self) -> dict[tuple[str, str], dict[str, QuantumNumbers]]:
        """For each Hamiltonian, those of the states with energies, where they are known."""
        rows = self._table[self._table["observable"] == "energy"].drop_duplicates(STATE)
        found: dict[tuple[str, str], dict[str, QuantumNumbers]] = {}
        for row in rows.itertuples():
            if level := parse_level(title([getattr(row, "level", None)]) or row.state):
                found.setdefault((row.nucleus, row.interaction), {})[row.state] = level
        return found

    def _transition(self, strength: Series) -> Quantity:
        """Both directions are one extrapolation: that of the stronger, which has more digits."""
        state = ARROW.join(reversed(strength.labels["state"].split(ARROW)))
        labels = tuple((strength.labels | {"state": state}).values())
        if state == strength.labels["state"] or labels not in self._places:
            return self._through_radius(self._prepared(strength))
        reverse = self._unchecked(*labels)
        if not (factor := _spin_factor(strength, reverse)):
            text = (
                "the two are not in the ratio of their levels' 2J + 1 at the same Nmax and hw, so "
                "each is extrapolated on its own. Check their labels."
            )
            self._remarks.append(Remark(f"{strength.name} and {state}", text))
            return self._through_radius(self._prepared(strength))
        if factor > 1 or (factor == 1 and strength.labels["state"] > state):
            return self._through_radius(self._prepared(_joined(strength, reverse, float(factor))))
        stronger = self._through_radius(
            self._prepared(_joined(reverse, strength, float(1 / factor)))
        )
        return Derived(strength.labels, strength.levels, (stronger,), lambda x: float(factor) * x)

    def _through_radius(self, moment: Series) -> Quantity:
        """Q / rp^2 and B(E2) / rp^4 converge fast: Caprio et al., Phys. Rev. C 105, L061302."""
        if not (power := POWERS_OF_RADIUS.get(moment.labels["observable"])):
            return moment

        def height(state: str) -> tuple[bool, float, str]:
            places = self._places.get((*moment.hamiltonian, state, "energy"), slice(0))
            return state != "gs", min(self._table["value"].iloc[places], default=np.inf), state

        # The lower level's, so that the direction of a transition plays no part.
        for state in (*sorted(moment.labels["state"].split(ARROW), key=height), "gs"):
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
        if name in ("excitation", *STRENGTHS) or (len(parts) > 1 and name != "energy"):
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
                x if len(common) == x.grid.shape[1] else x.at(common) for x in (first, last)
            )
    return Derived(labels, last.levels, (first, last), formula, alike=True)


def _measured_from(own: Quantity, others: list[Quantity]) -> dict[str, str | None]:
    """The levels of a difference. A state's label serves where it names a level."""
    names = [
        x.levels["level"] or (x.labels["state"] if parse_level(x.labels["state"]) else "gs")
        for x in others
    ]
    return own.levels | {"reference_level": ", ".join(names) if set(names) != {"gs"} else None}


def _ratio(moment: Series, radius: Series, power: int) -> Series | None:
    """The moment over the radius to that power, if the radius is known at most of its points."""
    rows = moment.points.reset_index(drop=True)
    radii = rows[["nmax", "hw"]].merge(radius.points, "left")
    wanted = rows["nmax"].isin(radii["nmax"][radii["value"].notna()]).sum()
    if not radii["value"].count() > _LEAST_SHARE_WITH_RADIUS * wanted:
        return None
    rp = radii["value"]
    rows["value"] /= rp**power
    for name in ("last_digit", "error"):
        rows[name] = np.hypot(rows[name] / rp**power, rows["value"] * power * radii[name] / rp)
    return series_of(rows.dropna(subset="value"))


def _spin_factor(strength: Series, reverse: Series) -> Fraction | None:
    """B(i -> f) / B(f -> i) = (2 J_f + 1) / (2 J_i + 1), unless the values contradict it."""
    both = strength.points.merge(reverse.points, on=["nmax", "hw"])
    both = both.dropna(subset=["value_x", "value_y"])
    forth, back = both["value_x"].sum(), both["value_y"].sum()
    ends = (strength.levels["level"] or strength.labels["state"]).split(ARROW)
    initial, final = (
        [int(2 * level.J + 1)] if (level := parse_level(end)) else _MULTIPLICITIES
        for end in (ends[0], ends[-1])
    )
    # J changes by up to the operator's rank. Where a level is not named, the values tell how far.
    steps = range(0, 2 * STRENGTHS[strength.labels["observable"]] + 1, 2)
    factors = {Fraction(b, a) for a in initial for b in final if abs(b - a) in steps}
    if not factors or (len(factors) > 1 and not min(forth, back) > 0):
        return None
    factor = min(sorted(factors), key=lambda x: abs(forth - x * back) / x**0.5)
    own, other = (both[f"last_digit_{x}"] + 3 * both[f"error_{x}"] for x in "xy")
    allowed = own + float(factor) * other + _STRENGTH_TOLERANCE * both["value_x"].median()
    misses = abs(both["value_x"] - float(factor) * both["value_y"])
    return factor if (misses <= allowed).all() else None


def _joined(strength: Series, reverse: Series, factor: float) -> Series:
    """With the points that only the reverse has, as where two levels cross between runs."""
    others = reverse.points.assign(**strength.labels)
    numbers = others.columns.intersection(["value", "error", "last_digit", "limit"])
    others[numbers] *= factor
    rows = pd.concat([strength.points, others], ignore_index=True).drop_duplicates(["nmax", "hw"])
    return series_of(rows.assign(level=strength.levels["level"]) if "level" in rows else rows)
