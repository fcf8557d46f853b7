"""What the networks see of a window of results, free of its scale, shift and absolute Nmax."""

from typing import NamedTuple

import numpy as np

LENGTH, SHORTEST = 5, 3
# Each slot holds the frequency nearest to this many steps of 22% from the anchor.
SLOTS, _STEP = np.arange(-2, 4), 0.2
ANCHOR = 2
# Whether a slot is filled, its distance, its steps and its height above the anchor.
SLOT_INPUTS = 2 + LENGTH
# In log hw: nearer frequencies tell nothing new, and farther ones nothing about the limit.
_NEAREST, _FARTHEST = 0.07, 1.0
# A window has frequencies on both sides of its anchor, on one or on none, and is long or short.
STRATA = 6


class Windows(NamedTuple):
    """A batch of windows.

    Attributes:
        values: (windows, frequencies, LENGTH), with NaN for an absent frequency or early Nmax.
        hw: (frequencies,), rising.
        from_lowest: Whether a window starts in the smallest model space, Nmax 0 or 1.
        resolution: The smallest change that the values can show.
    """

    values: np.ndarray
    hw: np.ndarray
    from_lowest: np.ndarray
    resolution: np.ndarray


class View(NamedTuple):
    """The networks' inputs, and the map between their output and the limit.

    Attributes:
        hw: (windows, slots): the frequencies used, with NaN for an empty slot.
        origin: The value at the anchor's largest Nmax.
    """

    inputs: np.ndarray
    hw: np.ndarray
    stratum: np.ndarray
    origin: np.ndarray
    scale: np.ndarray


class Energies:
    """The output is the log of the gap below the lowest energy, so the bound always holds."""

    name, inputs = "energy", len(SLOTS) * SLOT_INPUTS + 3

    def view(self, windows: Windows) -> View:
        values, distance, hw = _in_slots(windows, windows.values, windows.values[:, :, -1])
        origin = values[:, ANCHOR, -1]
        scale = np.maximum(values[:, ANCHOR, -3] - origin, windows.resolution)
        heights = np.dstack([-np.diff(values), values[:, :, -1] - origin[:, None]])
        shape = 1 + np.log(np.maximum(heights, 0) / scale[:, None, None] + 0.01) / 2
        return _view(windows, shape, distance, hw, origin, scale, extra=[])

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        return np.log((view.origin - limit) / view.scale)

    def limit(self, view: View, target: np.ndarray) -> np.ndarray:
        return view.origin - view.scale * np.exp(target)


class Radii:
    """The anchor is where the radius changes least, and the limit can lie on either side of it."""

    name, inputs = "radius", Energies.inputs + 1

    def view(self, windows: Windows) -> View:
        logs = np.log(windows.values)
        changes = abs(np.diff(logs[:, :, -3:])) @ [0.5, 1]
        logs, distance, hw = _in_slots(windows, logs, changes)
        origin = np.exp(logs[:, ANCHOR, -1])
        heights = np.dstack([np.diff(logs), logs[:, :, -1] - logs[:, [ANCHOR], -1]])
        recent = np.nanmean(abs(heights[:, ANCHOR - 1 : ANCHOR + 2, -3:-1]), axis=(1, 2))
        scale = np.maximum(recent, windows.resolution / origin)
        shape = np.arcsinh(2 * heights / scale[:, None, None]) / 2
        return _view(windows, shape, distance, hw, origin, scale, extra=[2 + np.log(scale) / 2])

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        return np.arcsinh(np.log(limit / view.origin) / view.scale)

    def limit(self, view: View, target: np.ndarray) -> np.ndarray:
        # A factor of e is beyond anything in training.
        return view.origin * np.exp(np.clip(view.scale * np.sinh(target), -1, 1))


Kind = Energies | Radii
ENERGIES, RADII = Energies(), Radii()


def kind_of(observable: str) -> Kind:
    return ENERGIES if observable == "energy" else RADII


def _in_slots(
    windows: Windows, values: np.ndarray, badness: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each slot's values, log distance and frequency, around the least bad as the anchor."""
    # Among equals, as in a converged table, the middle one.
    best = badness == np.nanmin(badness, axis=1, keepdims=True)
    anchor = np.argmax(2 * best.cumsum(axis=1) > best.sum(axis=1, keepdims=True), axis=1)
    distance = np.log(windows.hw / windows.hw[anchor, None])
    usable = ~np.isnan(badness) & ((abs(distance) >= _NEAREST) | (distance == 0))
    slot = np.sign(distance) * np.maximum(np.rint(abs(distance) / _STEP), 1)
    for end in SLOTS[[0, -1]]:
        side = usable & (slot * end > 0)
        # On a coarse grid, a side's nearest frequency may lie beyond its last slot.
        is_empty = ~(side & (abs(slot) <= abs(end))).any(axis=1, keepdims=True)
        slot[side & is_empty & (abs(distance) <= _FARTHEST)] = end
    fits = usable[:, None] & (slot[:, None] == SLOTS[:, None])
    chosen = np.where(fits, abs(distance[:, None] - _STEP * SLOTS[:, None]), np.inf).argmin(axis=2)
    empty, rows = np.where(fits.any(axis=2), 0, np.nan), np.arange(len(values))[:, None]
    return (
        values[rows, chosen] + empty[:, :, None],
        distance[rows, chosen] + empty,
        windows.hw[chosen] + empty,
    )


def _view(
    windows: Windows,
    shape: np.ndarray,
    distance: np.ndarray,
    hw: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    extra: list[np.ndarray],
) -> View:
    filled, lacks_step = ~np.isnan(hw), np.isnan(shape[:, ANCHOR, : LENGTH - SHORTEST])
    by_slot = np.nan_to_num(np.dstack([filled, 3 * distance, shape])).reshape(len(shape), -1)
    inputs = np.column_stack([by_slot, lacks_step, windows.from_lowest, *extra])
    sides = filled[:, :ANCHOR].any(axis=1).astype(int) + filled[:, ANCHOR + 1 :].any(axis=1)
    return View(inputs.astype(np.float32), hw, 2 * sides + lacks_step[:, -1], origin, scale)
