"""The kinds of observable. Each has its own networks, and its own map to their targets.

A value at a larger Nmax is learnt as a correction to a geometric series of the last steps. There,
values and targets are arrays (windows, slots, any), and `ahead` counts the steps in Nmax.
"""

import numpy as np

from nucjax.ncsm.default.views import (
    ANCHOR,
    NEAR,
    SLOT_INPUTS,
    SLOTS,
    View,
    in_slots,
    view_from,
)
from nucjax.ncsm.default.windows import Windows
from nucjax.table import RADII as RADIUS_NAMES
from nucjax.table import STRENGTHS

# A forecast's target is magnified, as it is known better than a limit's.
_GAIN = 3
_USUAL_RATIO = 0.7


class Energies:
    """The output is the log of the gap below the lowest energy, so the bound always holds."""

    name, inputs = "energy", len(SLOTS) * SLOT_INPUTS + 3
    # How far, in log hw, the anchor may move to that of a related series.
    reach = 0.5
    _LEAST_FALL = 0.003

    def view(self, windows: Windows) -> View:
        slots = in_slots(windows, lambda values: values[:, :, -1], self.reach)
        values, origin = slots.values, slots.values[:, ANCHOR, -1]
        scale = np.maximum(values[:, ANCHOR, -3] - origin, slots.noise)
        heights = np.dstack([-np.diff(values), values[:, :, -1] - origin[:, None]])
        shape = 1 + np.log(np.maximum(heights, 0) / scale[:, None, None] + 0.01) / 2
        return view_from(windows, slots, shape, scale, slots.noise / scale, extra=[])

    def size(self, view: View) -> np.ndarray:
        """The window's scale, in the unit of its values."""
        return view.scale

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        return np.log((view.origin - limit) / view.scale)

    def limit(self, view: View, target: np.ndarray) -> np.ndarray:
        return view.origin - view.scale * np.exp(target)

    def later_target(self, view: View, later: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        fall = np.maximum(view.values[:, :, -1:] - later, 0) / _each(view.scale)
        return _GAIN * np.log((fall + self._LEAST_FALL) / self._exponential_fall(view, ahead))

    def later(self, view: View, target: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        fall = self._exponential_fall(view, ahead) * np.exp(target / _GAIN) - self._LEAST_FALL
        return view.values[:, :, -1:] - _each(view.scale) * np.maximum(fall, 0)

    def looks_settled(self, view: View, centre: np.ndarray) -> np.ndarray:
        """Whether the networks expect less than 40% of the last two steps to remain."""
        return centre < np.log(0.4)

    def _exponential_fall(self, view: View, ahead: np.ndarray) -> np.ndarray:
        falls = np.maximum(-np.diff(view.values[:, :, -3:]), 0) / _each(view.scale)
        earlier, last = np.split(falls + self._LEAST_FALL, 2, axis=2)
        return _geometric(last, np.clip(last / earlier, 0.1, 0.9), ahead) + self._LEAST_FALL


class Radii:
    """The anchor is where the radius changes least, and the limit can lie on either side of it."""

    name, inputs, reach = "radius", Energies.inputs + 1, Energies.reach

    def view(self, windows: Windows) -> View:
        def unsteadiness(values: np.ndarray) -> np.ndarray:
            return abs(np.diff(self._axis(windows.observable, values[:, :, -3:]))) @ [0.5, 1]

        slots = in_slots(windows, unsteadiness, self.reach)
        places = self._axis(windows.observable, slots.values)
        noise = self._noise_on_axis(windows.observable, slots.values[:, ANCHOR, -1], slots.noise)
        heights = np.dstack([np.diff(places), places[:, :, -1] - places[:, [ANCHOR], -1]])
        scale = np.maximum(np.nanmean(abs(heights[:, NEAR, -3:-1]), axis=(1, 2)), noise)
        scale, pace = self._signed(scale, places[:, ANCHOR, -1])
        shape = np.arcsinh(2 * heights / _each(scale)) / 2
        return view_from(windows, slots, shape, scale, noise / abs(scale), [2 + np.log(pace) / 2])

    def size(self, view: View) -> np.ndarray:
        return abs(self.limit(view, np.arcsinh(1)) - view.origin)

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        moved = self._axis(view.observable, limit) - self._axis(view.observable, view.origin)
        return np.arcsinh(moved / view.scale)

    def limit(self, view: View, target: np.ndarray) -> np.ndarray:
        return self._moved(view.observable, view.origin, view.scale * np.sinh(target))

    def later_target(self, view: View, later: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        last, later = (self._axis(view.observable, x) for x in (view.values[:, :, -1:], later))
        return np.arcsinh(_GAIN * (later - last - self._drift(view, ahead)) / _each(view.scale))

    def later(self, view: View, target: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        moved = self._drift(view, ahead) + _each(view.scale) * np.sinh(target) / _GAIN
        return self._moved(view.observable, view.values[:, :, -1:], moved)

    def looks_settled(self, view: View, centre: np.ndarray) -> np.ndarray:
        """Whether the last steps change the value by less than 2%."""
        return self.size(view) < np.expm1(0.02) * abs(view.origin)

    def _drift(self, view: View, ahead: np.ndarray) -> np.ndarray:
        last = np.diff(self._axis(view.observable, view.values[:, :, -2:]))
        return _geometric(last, _USUAL_RATIO, ahead)

    def _axis(self, observable: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The function of the values whose steps the networks see."""
        return np.log(values)

    def _moved(self, observable: np.ndarray, values: np.ndarray, by: np.ndarray) -> np.ndarray:
        # This only keeps the last draws finite: an interval that wide gives no estimate.
        return values * np.exp(np.clip(by, -3, 3))

    def _noise_on_axis(
        self, observable: np.ndarray, origin: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        return noise / origin

    def _signed(self, scale: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scale that points away from zero, and its size relative to the value."""
        return scale, scale


class Moments(Radii):
    """Values of either sign. A strength enters by its root, which converges as a moment does."""

    name, reach = "moment", 1.0

    def _axis(self, observable: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.where(_is_strength(observable, values), np.sqrt(abs(values)), values)

    def _moved(self, observable: np.ndarray, values: np.ndarray, by: np.ndarray) -> np.ndarray:
        place = self._axis(observable, values) + by
        return np.where(_is_strength(observable, values), np.maximum(place, 0) ** 2, place)

    def _noise_on_axis(
        self, observable: np.ndarray, origin: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        return self._axis(observable, origin + noise) - self._axis(observable, origin)

    def _signed(self, scale: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.copysign(scale, origin), scale / (abs(origin) + scale)


Kind = Energies | Radii
KINDS = ENERGIES, RADII, MOMENTS = Energies(), Radii(), Moments()


def kind_of(observable: str) -> Kind:
    if observable == "energy":
        return ENERGIES
    return RADII if observable in RADIUS_NAMES else MOMENTS


def _is_strength(observable: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.isin(observable, list(STRENGTHS)).reshape(-1, *[1] * (values.ndim - 1))


def _each(of_windows: np.ndarray) -> np.ndarray:
    return of_windows[:, None, None]


def _geometric(last: np.ndarray, ratio: np.ndarray | float, ahead: np.ndarray) -> np.ndarray:
    """The sum of the steps that follow the `last`."""
    return last * ratio * (1 - ratio**ahead) / (1 - ratio)
