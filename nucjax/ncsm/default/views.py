"""What the networks see of a window of results, free of its scale and shift."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nucjax.ncsm.default.windows import FEW_BODY, LENGTH, P_SHELL, SHORTEST, Windows, realm_of

# Each slot holds the frequency nearest to this many steps of 22% from the anchor.
SLOTS, _STEP = np.arange(-2, 4), 0.2
ANCHOR = 2
NEAR = slice(ANCHOR - 1, ANCHOR + 2)
# Whether a slot is filled, its distance, its steps and its height above the anchor.
SLOT_INPUTS = 2 + LENGTH
# In log hw: nearer frequencies tell nothing new, and farther ones nothing about the limit.
_NEAREST, _FARTHEST = 0.07, 1.0
# The nucleon's hbar^2 / m in MeV fm^2, and a cutoff in fm^-1 beyond which no force is special.
_HBAR2_OVER_M, _AMPLE_CUTOFF = 41.47, 4.25
# The networks never see values beyond those of their training.
_AMPLE_NMAX, _TRAINED_HW = 14, (8, 50)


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
        nmax, mass, observable: As in `Windows`.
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
    nmax: np.ndarray
    mass: np.ndarray
    observable: np.ndarray

    def take(self, rows: np.ndarray | list[int]) -> "View":
        return View(*(part[rows] for part in self))

    @property
    def realm(self) -> np.ndarray:
        return realm_of(self.mass)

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
    "few_body": lambda view: view.realm == FEW_BODY,
    "p_shell": lambda view: view.realm == P_SHELL,
    "heavier": lambda view: view.mass > 6,
    "nmax": lambda view: 2 * np.log((np.minimum(view.nmax // 2 * 2, _AMPLE_NMAX) + 4) / 12),
    "hw": lambda view: 2 * np.log(np.clip(view.hw[:, ANCHOR], *_TRAINED_HW) / 18),
    "excess": lambda view: np.arcsinh(10 * _above_lowest(view) * (view.observable == "energy")),
    # These operators have no radial part. The networks have seen only the first.
    "magnetic": lambda view: np.isin(view.observable, ["mu", "bm1", "bgt"]),
}


def _above_lowest(view: View) -> np.ndarray:
    return (view.origin - np.nanmin(view.values[:, :, -1], axis=1)) / view.scale


def ultraviolet_cutoff(nmax: np.ndarray, hw: np.ndarray) -> np.ndarray:
    """The largest momentum of one nucleon's orbits, sqrt(2 (Nmax + 3/2)) / b, in fm^-1."""
    return np.sqrt(2 * (nmax // 2 * 2 + 1.5) * hw / _HBAR2_OVER_M)


class Slots(NamedTuple):
    values: np.ndarray
    hw: np.ndarray
    noise: np.ndarray


def in_slots(windows: Windows, badness: Callable[[np.ndarray], np.ndarray], reach: float) -> Slots:
    """The longest windows that keep the frequencies around the least bad one, the anchor.

    The anchor that a window asks for counts if it is within `reach` of that one, in log hw.
    """

    def chosen(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own, pull = badness(values), abs(np.log(windows.hw / windows.anchor[:, None]))
        is_pulled = np.take_along_axis(pull, np.nanargmin(own, axis=1)[:, None], axis=1) < reach
        return _chosen(windows.hw, np.where(is_pulled, pull + 0 * own, own))

    _, near = chosen(windows.shortened(np.array(SHORTEST)).values)
    values = windows.longest_at(near[:, NEAR]).values
    places, hw = chosen(values)
    rows, empty = np.arange(len(hw))[:, None], 0 * hw
    noise = np.nanmax((windows.noise[rows, places] + empty)[:, NEAR], axis=1)
    return Slots(values[rows, places] + empty[:, :, None], hw, noise)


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


def view_from(
    windows: Windows,
    slots: Slots,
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
    traits = windows.nmax, windows.mass, windows.observable
    return View(inputs, values, hw, highest, cutoff, origin, scale, noise, noise_share, *traits)
