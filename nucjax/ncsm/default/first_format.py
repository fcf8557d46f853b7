"""Evaluate a default model of format 1, whose networks read six slots of frequencies.

It offers what `predictor` does, with NumPy alone. Nothing here trains.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from nucjax.models.modelfile import Shapes, StoredModel, layers_fit
from nucjax.ncsm.default import correlation, diagnosis
from nucjax.ncsm.default.kinds import AHEAD, ENERGIES, SIZES, Energies, Sizes, View, geometric
from nucjax.ncsm.default.network import dense, silu
from nucjax.ncsm.default.predictor import with_noise
from nucjax.ncsm.default.windows import (
    FEW_BODY,
    LENGTH,
    P_SHELL,
    REALMS,
    SHORTEST,
    Array,
    Windows,
    namespace,
    realm_of,
)
from nucjax.ncsm.grid import FINEST
from nucjax.table import MOMENTS, RADII

# Each slot holds the frequency nearest to this many steps of 0.2 in log hw from the anchor.
_SLOTS, _ANCHOR, _NEAR, _SLOT_INPUTS = np.arange(-2, 4), 2, slice(1, 4), 2 + LENGTH
_ANCHOR_FIRST = np.array([2, 0, 1, 3, 4, 5])
_DEVIATES = ndtri(np.linspace(0.002, 0.998, 250))
_OBSERVABLES = {"energy": ("energy",), "radius": RADII, "moment": MOMENTS}


class _Sizes(Sizes):
    """Its targets are the asinh of the change."""

    def size(self, view: View) -> np.ndarray:
        return SIZES.size(view)

    def target(self, view: View, limit: np.ndarray) -> np.ndarray:
        return np.arcsinh(2 * super().target(view, limit))

    def limit(self, view: View, target: Array) -> Array:
        return super().limit(view, namespace(target).sinh(target) / 2)

    def later(self, view: View, target: np.ndarray, ahead: int) -> np.ndarray:
        return super().later(view, np.sinh(target), ahead)

    def _unit(self, view: View) -> np.ndarray:
        return np.ones_like(view.drift)


class _Prediction(NamedTuple):
    """`centres` and `widths` are (windows, targets), and `bound` is that of the whole table."""

    kind: Energies | Sizes
    view: View
    centres: np.ndarray
    widths: np.ndarray
    bound: np.ndarray
    ensemble: "_Ensemble"

    def take(self, rows: Any) -> "_Prediction":
        arrays = (x[rows] for x in (self.centres, self.widths, self.bound))
        return _Prediction(self.kind, self.view.take(rows), *arrays, self.ensemble)  # type: ignore[call-arg]

    def centre(self) -> np.ndarray:
        return self.centres[:, 0]

    def traits(self) -> np.ndarray:
        low, high = (
            self.kind.limit(self.view, self.centre() + x * self.widths[:, 0]) for x in (-1, 1)
        )
        steps = self.view.inputs[:, _ANCHOR * _SLOT_INPUTS + 2 :][:, : LENGTH - 1]
        traits = correlation.traits_of(high - low, self.centre(), self.view.hw[:, 0], steps)
        return traits[:, self.ensemble.traits]

    def limit(self, levels: np.ndarray) -> np.ndarray:
        draws, bound = self._limit(levels), self.bound[:, None]
        if self.kind is not ENERGIES or not (draws > bound).any():
            return draws
        # The limit also lies below the energies that the window does not hold.
        excluded = np.minimum(np.mean(draws > bound, axis=1, keepdims=True), 0.9)
        draws = self._limit(excluded + (1 - excluded) * levels)
        gaps = np.maximum(draws.max(axis=1, keepdims=True), bound) - draws
        return bound - gaps * levels ** np.minimum(4 * excluded, 1)

    def later(self, levels: np.ndarray, ahead: int) -> np.ndarray:
        view, index = self.view, np.s_[:, 1 + len(AHEAD) * _ANCHOR_FIRST + ahead - 1, None]
        quantiles = self.ensemble.arrays["later_quantiles"][view.realm, ahead - 1]
        from_lowest = (view.nmax < 2 * SHORTEST) & (view.realm != FEW_BODY)
        residuals = self._residuals(levels, quantiles, 1 + from_lowest[:, None])[:, None]
        values = self.kind.later(view, self._target(index, residuals), ahead)
        return with_noise(view, values, levels[:, None])

    def _limit(self, levels: np.ndarray) -> np.ndarray:
        view, edges = self.view, self.ensemble.cutoff_edges
        sides = view.has_side(-1).astype(int) + view.has_side(1)
        shape = 2 * sides + np.isnan(view.values[:, 0, -SHORTEST - 1])
        below = (view.cutoff[:, None] < np.array([edges])).sum(axis=1)
        is_plateau = diagnosis.looks_settled(self) & (below == len(edges)) & (below > 0)  # type: ignore[arg-type]
        strata = self.ensemble.arrays["quantiles"][view.realm[0]]
        quantiles = strata[np.where(is_plateau, -1, 6 * below + shape)]
        if self.ensemble.forecasts and view.realm[0] != P_SHELL:
            # A false plateau can hide wherever the frequencies stop low.
            wider = np.maximum(np.sign(_DEVIATES) * (strata[-1] - quantiles), 0) * np.sign(
                _DEVIATES
            )
            share = (
                np.interp(abs(_DEVIATES), [1, 1.96], [0, 1]) * diagnosis.stops_low(view)[:, None]
            )
            quantiles = np.maximum.accumulate(quantiles + share * wider, axis=1)
        target = self._target(np.s_[:, :1], self._residuals(levels, quantiles, 1))
        return with_noise(view, self.kind.limit(view, target), levels)

    def _residuals(self, levels: np.ndarray, quantiles: np.ndarray, widening: Any) -> np.ndarray:
        deviates = ndtri(np.broadcast_to(levels, (len(quantiles), levels.shape[1])))
        found = np.array(
            [np.interp(x, _DEVIATES, y) for x, y in zip(deviates, quantiles, strict=True)]
        )
        median = np.median(quantiles, axis=1, keepdims=True)
        # These networks never saw such a strength.
        unseen = 2.7 if self.view.observable[0] in ("bm1", "bgt") else 1
        return median + unseen * widening * (found - median)

    def _target(self, index: Any, residuals: np.ndarray) -> np.ndarray:
        centre, width = self.centres[index], self.widths[index]
        if self.kind is ENERGIES or not self.ensemble.linear_tails:
            return centre + residuals * width
        reach = abs(np.sinh(centre + np.copysign(width, residuals)) - np.sinh(centre))
        return np.arcsinh(np.sinh(centre) + residuals * reach)


class _Ensemble:
    is_ragged = False

    def __init__(self, name: str, stored: StoredModel) -> None:
        design, self._name = stored.record["architecture"], name
        self.forecasts = bool(design.get("steps_ahead"))
        self.kind = ENERGIES if name == "energy" else _Sizes()
        self._further, self.cutoff_edges = (
            design.get(x, []) for x in ("further_inputs", "cutoff_edges")
        )
        self.linear_tails, self.smoothness = design.get("linear_tails"), design.get("smoothness", 1)
        self.traits = [correlation.TRAITS.index(x) for x in design.get("traits", ["log_bar"])]
        self._widths = design["layers_for_each_frequency"], design["layers_after_pooling"]
        self.arrays = dict(stored.params[name])
        self.network = self.arrays.pop("network")
        if not self.forecasts:
            self.arrays = {x: np.stack([y] * len(REALMS)) for x, y in self.arrays.items()}
        else:  # of the long windows, at the highest and at the lowest cutoffs
            self.excess_widths = self.arrays["excess_widths"][:, [0, 2, 4, -7, -5, -3]]
        self.correlation, strata = self.arrays["correlation"], self.arrays["quantiles"]
        if not (
            layers_fit(self.network, self.function()[1], stored.record["members"])
            and strata.shape[1:] == (6 + 6 * len(self.cutoff_edges) + bool(self.cutoff_edges), 250)
            and np.all(np.diff(strata) >= 0)
            and correlation.is_valid(self.correlation)
        ):
            raise ValueError("arrays of another design")

    def __call__(self, windows: Windows) -> _Prediction:
        view, members = self._view(windows), len(self.network["params"]["Dense_0"]["bias"])
        inputs = np.broadcast_to(view.inputs, (members, *view.inputs.shape))
        outputs = self.function()[0](self.network["params"], inputs).astype(float)
        centres, widths = outputs[..., ::2], outputs[..., 1::2]
        variance = (widths**2).mean(axis=0) + centres.var(axis=0, ddof=int(members > 1))
        return _Prediction(
            self.kind, view, centres.mean(axis=0), variance**0.375, windows.bound, self
        )

    def function(self) -> tuple[Callable, Shapes]:
        each, pooled = self._widths
        context = LENGTH + 3 + (self.kind is not ENERGIES) + len(self._further)
        shapes = [(_SLOT_INPUTS, each[0]), (context, each[0]), *pairwise(each)]
        shapes += zip([2 * each[-1] + context, *pooled], [*pooled, 2], strict=True)
        if self.forecasts:
            shapes += [(each[-1], each[0]), (pooled[-1], each[0]), (each[0], 2 * len(AHEAD))]
        forward = partial(_forward, len(each), len(pooled))
        return forward, {f"Dense_{index}": shape for index, shape in enumerate(shapes)}

    @staticmethod
    def loss(output: Array, target: Array) -> Array:
        """That of Student's t."""
        xp, error = namespace(output), (target - output[:, 0]) / output[:, 1]
        return xp.mean(xp.log(output[:, 1]) + 2.5 * xp.log1p(error**2 / 4))

    def _view(self, windows: Windows) -> View:
        observable, axis = windows.observable, partial(self.kind.axis, windows.observable)
        values, places, hw, noise = self._slots(windows)
        origin, on_axis = values[:, _ANCHOR, -1], axis(values)
        steps, heights = np.diff(on_axis), on_axis[:, :, -1:] - axis(origin)[:, None, None]
        if self.kind is ENERGIES:
            blur, extra = noise, []
            scale = np.maximum(values[:, _ANCHOR, -3] - origin, noise)
            falls = np.maximum(np.dstack([-steps, heights]), 0) / scale[:, None, None]
            shape = 1 + np.log(falls + 0.01) / 2
            earlier, last = np.split(falls[..., -3:-1] + 0.003, 2, axis=2)
            drift = geometric(last, np.clip(last / earlier, 0.1, 0.9)) + 0.003
        else:
            is_radius = self._name == "radius"
            blur = noise / origin if is_radius else axis(origin + noise) - axis(origin)
            size = np.maximum(np.nanmean(abs(steps[:, _NEAR, -2:]), axis=(1, 2)), blur)
            scale = size if is_radius else np.copysign(size, axis(origin))
            extra = [2 + np.log(size / (1 if is_radius else abs(axis(origin)) + size)) / 2]
            shape = np.arcsinh(2 * np.dstack([steps, heights]) / scale[:, None, None]) / 2
            drift = geometric(steps[..., -1:] / scale[:, None, None], 0.7)
        arrays = places, hw, values, on_axis[..., -1:], drift
        *used, last, drift = (x[:, _ANCHOR_FIRST] for x in arrays)
        scales, traits = (origin, scale, noise, last, drift), windows.traits[1:]
        view = View._make([None, *used, *windows.reach, *scales, np.full(len(hw), np.inf), *traits])
        further = {
            "cutoff": 4 * np.log(np.minimum(view.cutoff / 4.25, 1)),
            "noise": np.log1p(blur * (1 - FINEST / noise) / abs(scale) / 0.02) / 2,
            "few_body": realm_of(windows.mass) == FEW_BODY,
            "p_shell": realm_of(windows.mass) == P_SHELL,
            "heavier": windows.mass > 6,
            "nmax": 2 * np.log((np.minimum(windows.nmax // 2 * 2, 14) + 4) / 12),
            "hw": 2 * np.log(np.clip(hw[:, _ANCHOR], 8, 50) / 18),
            "excess": np.arcsinh(
                -10 * np.nanmin(heights, axis=(1, 2)) / scale * (self.kind is ENERGIES)
            ),
            "magnetic": np.isin(observable, ["mu", "bm1", "bgt"]),
        }
        by_slot = np.dstack([~np.isnan(hw), 3 * np.log(hw / hw[:, [_ANCHOR]]), shape])
        flags = np.isnan(values[:, _ANCHOR, :-SHORTEST]), windows.nmax < 2 * SHORTEST, *extra
        inputs = [
            np.nan_to_num(by_slot).reshape(len(hw), -1),
            *flags,
            *map(further.get, self._further),
        ]
        return view._replace(inputs=np.column_stack(inputs).astype(np.float32))  # type: ignore[arg-type]

    def _slots(self, windows: Windows) -> tuple[np.ndarray, ...]:
        """The values, places, frequencies and noise of the longest windows around the anchor."""
        grid, known = windows.hw[0], windows.known
        reach = self.forecasts * (1.0 if self._name == "moment" else 0.5)

        def shortened(length: np.ndarray) -> np.ndarray:
            recent = np.arange(LENGTH) >= LENGTH - np.reshape(length, (-1, 1, 1))
            return np.where(
                recent & (known | ~recent).all(axis=2, keepdims=True), windows.values, np.nan
            )

        def chosen(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            own = values[:, :, -1]
            if self.kind is not ENERGIES:
                own = abs(np.diff(self.kind.axis(windows.observable, values[:, :, -3:]))) @ [0.5, 1]
            pull = abs(np.log(grid / windows.anchor[:, None]))
            is_pulled = np.take_along_axis(pull, np.nanargmin(own, axis=1)[:, None], axis=1) < reach
            return _in_slots(grid, np.where(is_pulled, pull + 0 * own, own))

        needed = (grid[:, None] == chosen(shortened(np.array(SHORTEST)))[1][:, None, _NEAR]).any(
            axis=2
        )
        fits = (known | ~needed[..., None]).all(axis=1)
        values = shortened(np.logical_and.accumulate(fits[:, ::-1], axis=1).sum(axis=1))
        places, hw = chosen(values)
        rows, empty = np.arange(len(hw))[:, None], 0 * hw
        noise = np.nanmax((windows.noise[rows, places] + empty)[:, _NEAR], axis=1)
        return values[rows, places] + empty[:, :, None], places, hw, noise


def ensembles_of(stored: StoredModel) -> dict[str, _Ensemble]:
    """For each observable that it takes."""
    kinds = list(_OBSERVABLES)[: 2 + bool(stored.record["architecture"].get("steps_ahead"))]
    ensembles = {kind: _Ensemble(kind, stored) for kind in kinds}
    return {name: ensembles[kind] for kind in kinds for name in _OBSERVABLES[kind]}


def _in_slots(hw: np.ndarray, badness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each slot's place among the frequencies, and its frequency or NaN."""
    best = badness == np.nanmin(badness, axis=1, keepdims=True)
    anchor = np.argmax(2 * best.cumsum(axis=1) > best.sum(axis=1, keepdims=True), axis=1)
    distance = np.log(hw / hw[anchor, None])
    usable = ~np.isnan(badness) & ((abs(distance) >= 0.07) | (distance == 0))
    slot = np.sign(distance) * np.maximum(np.rint(abs(distance) / 0.2), 1)
    for end in _SLOTS[[0, -1]]:
        side = usable & (slot * end > 0)
        is_empty = ~(side & (abs(slot) <= abs(end))).any(axis=1, keepdims=True)
        slot[side & is_empty & (abs(distance) <= 1)] = end
    fits = usable[:, None] & (slot[:, None] == _SLOTS[:, None])
    chosen = np.where(fits, abs(distance[:, None] - 0.2 * _SLOTS[:, None]), np.inf).argmin(axis=2)
    return chosen, np.where(fits.any(axis=2), hw[chosen], np.nan)


def _forward(for_each: int, after_pooling: int, layers: Mapping[str, Any], x: Array) -> Array:
    """Pairs of a centre and a width: of the limit, and of each slot's next values."""
    xp, rows, last = namespace(x), x.shape[:-1], for_each + after_pooling + 1

    def layer(index: int, x: Array) -> Array:
        return dense(layers[f"Dense_{index}"], x)

    slots = x[..., : len(_SLOTS) * _SLOT_INPUTS].reshape(*rows, len(_SLOTS), _SLOT_INPUTS)
    context = xp.concat([slots[..., _ANCHOR, 2:], x[..., len(_SLOTS) * _SLOT_INPUTS :]], axis=-1)
    each = silu(layer(0, slots) + layer(1, context)[..., None, :])
    for index in range(2, for_each + 1):
        each = silu(layer(index, each))
    total = (slots[..., :1] * each).sum(axis=-2)
    x = xp.concat([total / slots[..., :1].sum(axis=-2), total / 4, context], axis=-1)
    for index in range(for_each + 1, last):
        x = silu(layer(index, x))
    output = layer(last, x)
    if len(layers) > last + 1:
        later = layer(last + 3, silu(layer(last + 1, each) + layer(last + 2, x)[..., None, :]))
        output = xp.concat([output, later.reshape(*rows, -1)], axis=-1)
    is_width = np.broadcast_to(np.arange(output.shape[-1]) % 2 == 1, output.shape)
    return xp.where(is_width, 0.03 + xp.logaddexp(output, 0), output)
