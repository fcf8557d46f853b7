"""What the networks see of a window of results, free of its scale and shift."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nucjax.ncsm.default.windows import LENGTH, SHORTEST, Windows

# Each slot holds the frequency nearest to this many steps of 22% from the anchor.
SLOTS, _STEP = np.arange(-2, 4), 0.2
ANCHOR = 2
_NEAR = slice(ANCHOR - 1, ANCHOR + 2)
# Whether a slot is filled, its distance, its steps and its height above the anchor.
SLOT_INPUTS = 2 + LENGTH
# In log hw: nearer frequencies tell nothing new, and farther ones nothing about the limit.
_NEAREST, _FARTHEST = 0.07, 1.0
# The nucleon's hbar^2 / m in MeV fm^2, and a cutoff in fm^-1 beyond which no force is special.
_HBAR2_OVER_M, _AMPLE_CUTOFF = 41.47, 4.25


class View(NamedTuple):
    """A batch of windows as the networks see them, and the map from their output to the limit.

    Attributes:
        shape: (windows, any): the inputs that every network takes.
        values: (windows, slots, LENGTH): the results that were used.
        hw: (windows, slots): their frequencies, with NaN for an empty slot.
        highest_hw: The highest usable frequency, whether it was used or not.
        cutoff: The ultraviolet cutoff there, in fm^-1.
        origin: The value at the anchor's largest Nmax.
        noise: The full width of the values' own error around the anchor.
        noise_share: That noise in units of `scale`.
    """

    shape: np.ndarray
    values: np.ndarray
    hw: np.ndarray
    highest_hw: np.ndarray
    cutoff: np.ndarray
    origin: np.ndarray
    scale: np.ndarray
    noise: np.ndarray
    noise_share: np.ndarray

    def take(self, rows: np.ndarray | list[int]) -> "View":
        return View(*(part[rows] for part in self))

    @property
    def has_lower(self) -> np.ndarray:
        return ~np.isnan(self.hw[:, :ANCHOR]).all(axis=1)

    @property
    def has_higher(self) -> np.ndarray:
        return ~np.isnan(self.hw[:, ANCHOR + 1 :]).all(axis=1)

    @property
    def is_short(self) -> np.ndarray:
        return np.isnan(self.values[:, ANCHOR, -SHORTEST - 1])

    def inputs(self, further: tuple[str, ...]) -> np.ndarray:
        """`shape`, and the `FURTHER_INPUTS` that a network's record names."""
        columns = [FURTHER_INPUTS[name](self) for name in further]
        return np.column_stack([self.shape, *columns]).astype(np.float32)


FURTHER_INPUTS = {
    "cutoff": lambda view: 4 * np.log(np.minimum(view.cutoff / _AMPLE_CUTOFF, 1)),
    "noise": lambda view: np.log1p(view.noise_share / 0.02) / 2,
}


def ultraviolet_cutoff(nmax: np.ndarray, hw: np.ndarray) -> np.ndarray:
    """The largest momentum of one nucleon's orbits, sqrt(2 (Nmax + 3/2)) / b, in fm^-1."""
    return np.sqrt(2 * (nmax // 2 * 2 + 1.5) * hw / _HBAR2_OVER_M)


class Energies:
    """The output is the log of the gap below the lowest energy, so the bound always holds."""

    name, inputs = "energy", len(SLOTS) * SLOT_INPUTS + 3

    def view(self, windows: Windows) -> View:
        slots = _in_slots(windows, lambda values: values[:, :, -1])
        values, origin = slots.values, slots.values[:, ANCHOR, -1]
        scale = np.maximum(values[:, ANCHOR, -3] - origin, slots.noise)
        heights = np.dstack([-np.diff(values), values[:, :, -1] - origin[:, None]])
        shape = 1 + np.log(np.maximum(heights, 0) / scale[:, None, None] + 0.01) / 2
        return _view(windows, slots, shape, scale, slots.noise / scale, extra=[])

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        return np.log((view.origin - limit) / view.scale)

    def limit(self, view: View, target: np.ndarray) -> np.ndarray:
        return view.origin - view.scale * np.exp(target)

    def looks_settled(self, view: View, centre: np.ndarray) -> np.ndarray:
        """Whether the networks expect less than 40% of the last two steps to remain."""
        return centre < np.log(0.4)


class Radii:
    """The anchor is where the radius changes least, and the limit can lie on either side of it."""

    name, inputs = "radius", Energies.inputs + 1

    def view(self, windows: Windows) -> View:
        slots = _in_slots(
            windows, lambda values: abs(np.diff(np.log(values[:, :, -3:]))) @ [0.5, 1]
        )
        logs, noise = np.log(slots.values), slots.noise / slots.values[:, ANCHOR, -1]
        heights = np.dstack([np.diff(logs), logs[:, :, -1] - logs[:, [ANCHOR], -1]])
        scale = np.maximum(np.nanmean(abs(heights[:, _NEAR, -3:-1]), axis=(1, 2)), noise)
        shape = np.arcsinh(2 * heights / scale[:, None, None]) / 2
        return _view(windows, slots, shape, scale, noise / scale, extra=[2 + np.log(scale) / 2])

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        return np.arcsinh(np.log(limit / view.origin) / view.scale)

    def limit(self, view: View, target: np.ndarray) -> np.ndarray:
        # This only keeps the last draws finite: an interval that wide gives no estimate.
        return view.origin * np.exp(np.clip(view.scale * np.sinh(target), -3, 3))

    def looks_settled(self, view: View, centre: np.ndarray) -> np.ndarray:
        """Whether the last steps change the radius by less than 2%."""
        return view.scale < 0.02


Kind = Energies | Radii
ENERGIES, RADII = Energies(), Radii()


def kind_of(observable: str) -> Kind:
    return ENERGIES if observable == "energy" else RADII


class _Slots(NamedTuple):
    values: np.ndarray
    hw: np.ndarray
    noise: np.ndarray


def _in_slots(windows: Windows, badness: Callable[[np.ndarray], np.ndarray]) -> _Slots:
    """The longest windows that keep the frequencies around the least bad one, the anchor."""
    _, near = _chosen(windows.hw, badness(windows.shortened(np.array(SHORTEST)).values))
    values = windows.longest_at(near[:, _NEAR]).values
    places, hw = _chosen(windows.hw, badness(values))
    rows, empty = np.arange(len(hw))[:, None], 0 * hw
    noise = np.nanmax((windows.noise[rows, places] + empty)[:, _NEAR], axis=1)
    return _Slots(values[rows, places] + empty[:, :, None], hw, noise)


def _chosen(hw: np.ndarray, badness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each slot's place among the frequencies, and its frequency or NaN."""
    # Among equals, as in a converged table, the middle one.
    best = badness == np.nanmin(badness, axis=1, keepdims=True)
    anchor = np.argmax(2 * best.cumsum(axis=1) > best.sum(axis=1, keepdims=True), axis=1)
    distance = np.log(hw / hw[anchor, None])
    usable = ~np.isnan(badness) & ((abs(distance) >= _NEAREST) | (distance == 0))
    slot = np.sign(distance) * np.maximum(np.rint(abs(distance) / _STEP), 1)
    for end in SLOTS[[0, -1]]:
        side = usable & (slot * end > 0)
        # On a coarse grid, a side's nearest frequency may lie beyond its last slot.
        is_empty = ~(side & (abs(slot) <= abs(end))).any(axis=1, keepdims=True)
        slot[side & is_empty & (abs(distance) <= _FARTHEST)] = end
    fits = usable[:, None] & (slot[:, None] == SLOTS[:, None])
    chosen = np.where(fits, abs(distance[:, None] - _STEP * SLOTS[:, None]), np.inf).argmin(axis=2)
    return chosen, np.where(fits.any(axis=2), hw[chosen], np.nan)


def _view(
    windows: Windows,
    slots: _Slots,
    shape: np.ndarray,
    scale: np.ndarray,
    noise_share: np.ndarray,
    extra: list[np.ndarray],
) -> View:
    values, hw, noise = slots
    distance, lacks_step = np.log(hw / hw[:, [ANCHOR]]), np.isnan(values[:, ANCHOR, :-SHORTEST])
    by_slot = np.nan_to_num(np.dstack([~np.isnan(hw), 3 * distance, shape])).reshape(len(hw), -1)
    from_lowest = windows.sizes[:, -SHORTEST] < 2
    inputs = np.column_stack([by_slot, lacks_step, from_lowest, *extra])
    highest, origin = (windows.usable * windows.hw).max(axis=1), values[:, ANCHOR, -1]
    cutoff = ultraviolet_cutoff(windows.nmax, highest)
    return View(inputs, values, hw, highest, cutoff, origin, scale, noise, noise_share)
