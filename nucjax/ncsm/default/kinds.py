"""Energies and sizes: what the network of each sees of a window, and what its outputs mean.

Sizes are radii, moments and strengths. All is a pure function on the array API. A later value is
learnt as a correction to a geometric series of the last steps.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from nucjax.ncsm.default import windows as cut
from nucjax.ncsm.default.windows import FEW_BODY, LENGTH, P_SHELL, SHORTEST, Array, Windows
from nucjax.ncsm.grid import FINEST
from nucjax.table import RADII, STRENGTHS

# The steps in Nmax that the networks forecast.
AHEAD = np.arange(1, 4)
# The inputs for each frequency, and for the whole window.
EACH, WHOLE = 22, 15
# A forecast's target is magnified, as it is known better than a limit's.
_GAIN = 3
# The networks never see values beyond those of their training.
_AMPLE_NMAX, _AMPLE_MASS, _TRAINED_HW = 12, 16, (8, 50)
# These operators have no radial part.
_MAGNETIC = ["mu", "bm1", "bgt"]


class View(NamedTuple):
    """A batch of windows as the networks see them. Their frequencies start with the anchor.

    Attributes:
        inputs: (windows, features).
        places: (windows, FREQUENCIES): where each frequency stands in the window.
        hw: The same frequencies, with NaN for none.
        values: (windows, FREQUENCIES, LENGTH): the results that were used, or NaN.
        highest_hw, cutoff: The highest frequency and ultraviolet cutoff of the last `SHORTEST`
            Nmax, whether they were used or not.
        origin: The lowest energy, or a size's value at the anchor and the largest Nmax.
        scale: The size of the last steps, on the kind's axis.
        noise: The full width of the values' own error around the anchor.
        last, drift: (windows, FREQUENCIES, 1 or AHEAD): the latest value on the axis, and the sums
            of a geometric series after it, in units of `scale`.
        bound, nmax, mass, observable: As in `Windows`.
    """

    inputs: Array
    places: Array
    hw: Array
    values: Array
    highest_hw: Array
    cutoff: Array
    origin: Array
    scale: Array
    noise: Array
    last: Array
    drift: Array
    bound: Array
    nmax: np.ndarray
    mass: np.ndarray
    observable: np.ndarray

    def take(self, rows: Any) -> "View":
        return View(*(part[rows] for part in self))

    @property
    def realm(self) -> np.ndarray:
        return cut.realm_of(self.mass)

    @property
    def usable(self) -> Array:
        """(windows, FREQUENCIES): whether a frequency has the last `SHORTEST` Nmax."""
        return (self.values == self.values)[:, :, -SHORTEST:].all(axis=2)

    @property
    def steps(self) -> Array:
        """(windows, LENGTH - 1): the inputs for the anchor's steps."""
        return self.inputs[:, 2 + LENGTH : 1 + 2 * LENGTH]

    def has_side(self, side: int) -> Array:
        """Whether a frequency lies below the anchor, for -1, or above it, for 1."""
        return (side * (self.hw - self.hw[:, :1]) > 0).any(axis=1)


class Kind(ABC):
    """Values and targets have the windows first, and any further axes."""

    name: str

    def view(self, windows: Windows) -> View:
        xp, observable = cut.namespace(windows.values), windows.observable
        # Stand-ins keep what is absent out of the gradients.
        axis = self.axis(observable, xp.where(windows.known, windows.values, 1))
        places, is_filled = cut.chosen(windows, self._badness(windows, axis))

        def taken(array: Array) -> Array:
            return xp.take_along_axis(xp.asarray(array), _spread(places, array), axis=1)

        known, hw = taken(windows.known) & is_filled[..., None], taken(windows.hw)
        values, axis = xp.where(known, taken(windows.values), xp.nan), taken(axis)
        has_step, distance = known[..., 1:] & known[..., :-1], xp.log(hw / hw[:, :1])
        steps = xp.where(has_step, xp.diff(axis, axis=2), 0)
        recent = known[..., -SHORTEST:]
        slopes, bends = cut.derivatives(hw, axis[..., -SHORTEST:], recent)
        noise = xp.where(is_filled & (abs(distance) < cut.NEAR), taken(windows.noise), 0).max(
            axis=1
        )
        origin = self._origin(windows, values)
        start = self.axis(observable, origin)
        blur = self.axis(observable, origin + noise + FINEST) - start
        scale = self._scale(start, blur, distance, steps, has_step, slopes)

        unit = scale[:, None, None]
        sizes, ratios, drift = self._pace(steps / unit, has_step[..., 1:] & has_step[..., :-1])
        heights = xp.where(recent, axis[..., -SHORTEST:] - start[:, None, None], 0)
        each = [
            xp.stack([is_filled, 3 * distance], axis=2),
            known,
            sizes * has_step,
            ratios,
            xp.asinh(xp.concat([2 * heights, slopes, bends[..., 1:] / 4], axis=2) / unit),
        ]
        reach = windows.reach
        whole = [
            *_circumstances(windows, hw[:, 0], reach[1]),
            xp.log1p((50 * blur / scale) ** 2) / 4,
            is_filled.sum(axis=1) == 1,
            self._progress(windows, start, scale),
        ]
        of_each = (xp.concat(each, axis=2) * is_filled[..., None]).reshape(len(hw), -1)
        inputs = xp.concat([of_each, xp.stack(whole, axis=1)], axis=1).astype(np.float32)
        used = places, xp.where(is_filled, hw, xp.nan), values
        scales = origin, scale, noise, axis[..., -1:], drift
        return View(inputs, *used, *reach, *scales, *windows.traits)

    @abstractmethod
    def size(self, view: View) -> Array:
        """The scale, in the unit of the values."""

    @abstractmethod
    def target(self, view: View, limit: Array) -> Array: ...

    @abstractmethod
    def limit(self, view: View, target: Array) -> Array: ...

    @abstractmethod
    def later_target(self, view: View, later: Array) -> Array:
        """From values (windows, FREQUENCIES, AHEAD)."""

    @abstractmethod
    def later(self, view: View, target: Array, ahead: int) -> Array:
        """From targets (windows, FREQUENCIES, any), so many steps of Nmax on."""

    @abstractmethod
    def axis(self, observable: np.ndarray, values: Array) -> Array:
        """The function of the values whose steps the networks see."""

    @abstractmethod
    def _badness(self, windows: Windows, axis: Array) -> Array:
        """(windows, frequencies): the least makes the anchor."""

    @abstractmethod
    def _origin(self, windows: Windows, values: Array) -> Array: ...

    @abstractmethod
    def _scale(
        self, start: Array, blur: Array, distance: Array, steps: Array, known: Array, slopes: Array
    ) -> Array:
        """`start` is the origin on the axis, and `blur` the noise there."""

    @abstractmethod
    def _pace(self, steps: Array, has_ratio: Array) -> tuple[Array, Array, Array]:
        """The inputs for the steps and for their ratios, and the drift."""

    @abstractmethod
    def _progress(self, windows: Windows, start: Array, scale: Array) -> Array:
        """The input that says how large the scale is."""


class Energies(Kind):
    """The target is the log of the gap below the lowest energy, so the bound always holds."""

    name = "energy"
    # In units of the scale. The largest only keeps the last draws finite.
    _LEAST_FALL, _LARGEST_GAP = 0.003, 300

    def size(self, view: View) -> Array:
        return view.scale

    def target(self, view: View, limit: Array) -> Array:
        return np.log((view.origin - limit) / view.scale)

    def limit(self, view: View, target: Array) -> Array:
        xp = cut.namespace(target)
        gap = xp.exp(xp.minimum(target, np.log(self._LARGEST_GAP)))
        return _spread(view.origin, target) - _spread(view.scale, target) * gap

    def later_target(self, view: View, later: Array) -> Array:
        fall = np.maximum(view.last - later, 0) / _spread(view.scale, later)
        return _GAIN * np.log((fall + self._LEAST_FALL) / view.drift)

    def later(self, view: View, target: Array, ahead: int) -> Array:
        xp, drift = cut.namespace(target), view.drift[..., ahead - 1 : ahead]
        fall = drift * xp.exp(xp.minimum(target / _GAIN, 20)) - self._LEAST_FALL
        return view.last - _spread(view.scale, target) * xp.clip(fall, 0, self._LARGEST_GAP)

    def axis(self, observable: np.ndarray, values: Array) -> Array:
        return values

    def _badness(self, windows: Windows, axis: Array) -> Array:
        return axis[..., -1]

    def _origin(self, windows: Windows, values: Array) -> Array:
        return windows.lowest

    def _scale(
        self, start: Array, blur: Array, distance: Array, steps: Array, known: Array, slopes: Array
    ) -> Array:
        return cut.namespace(steps).maximum(-steps[:, 0, -2:].sum(axis=1), blur + FINEST)

    def _pace(self, steps: Array, has_ratio: Array) -> tuple[Array, Array, Array]:
        xp = cut.namespace(steps)
        falls = xp.maximum(-steps, 0) + self._LEAST_FALL
        ratios = falls[..., 1:] / falls[..., :-1]
        drift = geometric(falls[..., -1:], xp.clip(ratios[..., -1:], 0.1, 0.9))
        inputs = 1 + xp.log(falls) / 2, xp.asinh(3 * xp.log(ratios) + 2) * has_ratio
        return *inputs, drift + self._LEAST_FALL

    def _progress(self, windows: Windows, start: Array, scale: Array) -> Array:
        # None, so that a factor in the table carries over to the answer.
        return 0 * scale


class Sizes(Kind):
    """The anchor is where the value changes least, and the limit can lie on either side of it.

    A radius enters by its logarithm. A strength enters by its root, which converges as a moment
    does. The scale points away from zero.
    """

    name = "size"
    _USUAL_RATIO = 0.7
    # A slope in log hw counts as so much of a step. Curves that merely turn over are steep.
    _STEPS_PER_SLOPE = 0.2

    def size(self, view: View) -> Array:
        return abs(self.limit(view, np.full(len(view.scale), 0.5)) - view.origin)

    def target(self, view: View, limit: Array) -> Array:
        start = self.axis(view.observable, view.origin)
        return (self.axis(view.observable, limit) - start) / view.scale / 2

    def limit(self, view: View, target: Array) -> Array:
        start = _spread(self.axis(view.observable, view.origin), target)
        return self._moved(view.observable, start, 2 * _spread(view.scale, target) * target)

    def later_target(self, view: View, later: Array) -> Array:
        moved = (self.axis(view.observable, later) - view.last) / _spread(view.scale, later)
        return _GAIN * (moved - view.drift) / self._unit(view)

    def later(self, view: View, target: Array, ahead: int) -> Array:
        drift, unit = (x[..., ahead - 1 : ahead] for x in (view.drift, self._unit(view)))
        moved = _spread(view.scale, target) * (drift + unit * target / _GAIN)
        return self._moved(view.observable, view.last, moved)

    def _unit(self, view: View) -> Array:
        return (1 + view.drift[..., :1] ** 2) ** 0.5 * AHEAD[None, None] ** 0.5

    def axis(self, observable: np.ndarray, values: Array) -> Array:
        xp, size = cut.namespace(values), abs(values) + 1e-12
        rooted = xp.where(_is(observable, STRENGTHS, values), size**0.5, values)
        return xp.where(_is(observable, RADII, values), xp.log(size), rooted)

    def _moved(self, observable: np.ndarray, start: Array, by: Array) -> Array:
        xp, is_radius = cut.namespace(by), _is(observable, RADII, by)
        moment = xp.where(
            _is(observable, STRENGTHS, by), xp.maximum(start + by, 0) ** 2, start + by
        )
        # The clip only keeps the last draws finite: an interval that wide gives no estimate.
        return xp.where(is_radius, xp.exp(is_radius * start + xp.clip(by, -3, 3)), moment)

    def _badness(self, windows: Windows, axis: Array) -> Array:
        slopes, _ = cut.derivatives(windows.hw, axis[..., -2:-1], windows.known[..., -2:-1])
        earlier, last = abs(axis[..., -2] - axis[..., -3]), abs(axis[..., -1] - axis[..., -2])
        return last + earlier / 2 + self._STEPS_PER_SLOPE * abs(slopes[..., 0])

    def _origin(self, windows: Windows, values: Array) -> Array:
        return values[:, 0, -1]

    def _scale(
        self, start: Array, blur: Array, distance: Array, steps: Array, known: Array, slopes: Array
    ) -> Array:
        xp = cut.namespace(steps)
        weights = xp.exp(-((distance / cut.NEAR) ** 2) / 2)[..., None] * known[..., -2:]
        changes = abs(steps[..., -2:]) + self._STEPS_PER_SLOPE / 2 * abs(slopes[..., -2:])
        size = (weights * changes).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-12)
        return xp.maximum(size, blur + FINEST / 100) * xp.where(start < 0, -1, 1)

    def _pace(self, steps: Array, has_ratio: Array) -> tuple[Array, Array, Array]:
        xp, earlier = cut.namespace(steps), steps[..., :-1]
        changes = (steps[..., 1:] - self._USUAL_RATIO * earlier) / (1 + earlier**2) ** 0.5
        drift = geometric(steps[..., -1:], self._USUAL_RATIO)
        return xp.asinh(steps), xp.asinh(4 * changes) * has_ratio, drift

    def _progress(self, windows: Windows, start: Array, scale: Array) -> Array:
        xp, size = cut.namespace(scale), abs(scale)
        share = size / xp.where(_is(windows.observable, RADII, size), 1, abs(start) + size)
        return 2 + xp.log(share + 1e-4) / 2


ENERGIES, SIZES = Energies(), Sizes()
KINDS: tuple[Kind, ...] = ENERGIES, SIZES


def kind_of(observable: str) -> Kind:
    return ENERGIES if observable == "energy" else SIZES


def _circumstances(windows: Windows, hw: Array, cutoff: Array) -> list[Array]:
    """The inputs that say what was computed, and where."""
    xp, realm = cut.namespace(windows.values), cut.realm_of(windows.mass)
    nmax = windows.nmax // 2 * 2
    return [
        realm == FEW_BODY,
        realm == P_SHELL,
        np.where(realm == FEW_BODY, windows.mass - 3, 0),
        np.where(realm == P_SHELL, 2 * np.log(np.clip(windows.mass, 6, _AMPLE_MASS) / 6), 0),
        2 * np.log((np.minimum(nmax, _AMPLE_NMAX) + 4) / 12),
        nmax < 2 * SHORTEST,
        2 * xp.log(xp.clip(hw, *_TRAINED_HW) / 18),
        4 * xp.log(xp.clip(cutoff / cut.AMPLE_CUTOFF, 0.1, 1)),
        *(np.isin(windows.observable, names) for names in (RADII, _MAGNETIC, [*STRENGTHS], "q")),
    ]


def _spread(array: Array, like: Array) -> Array:
    """With further axes at its end, until it has as many as `like`."""
    return array.reshape(*array.shape, *[1] * (like.ndim - array.ndim))


def _is(observable: np.ndarray, names: Any, like: Array) -> np.ndarray:
    return _spread(np.isin(observable, list(names)), like)


def geometric(last: Array, ratio: Array) -> Array:
    """The sums of the next steps."""
    return last * ratio * (1 - ratio ** AHEAD[None, None]) / (1 - ratio)
