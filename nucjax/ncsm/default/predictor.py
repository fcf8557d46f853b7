"""The default as one pure function, from windows to distributions.

Training, calibration, the commands and `model.quantiles` all go through an `Ensemble`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from nucjax.models.modelfile import Shapes, StoredModel, layers_fit
from nucjax.ncsm.default import correlation, windows
from nucjax.ncsm.default.correlation import SMOOTHNESS
from nucjax.ncsm.default.kinds import AHEAD, KINDS, Kind, View, kind_of
from nucjax.ncsm.default.network import Distribution, deviate_of, forward, layer_shapes
from nucjax.ncsm.default.windows import FREQUENCIES, P_SHELL, REALMS, Array, Windows, namespace
from nucjax.ncsm.grid import FINEST
from nucjax.table import OBSERVABLES, STRENGTHS

FORMAT_VERSION = 2
# The heaviest nuclei whose training sequences are long enough for a limit.
LARGEST_LABELLED_A = 8
# A window has frequencies on none, one or both sides of its anchor, and a high or a low cutoff.
LAYOUTS = 6
# The upper ends of the two intervals that the calibration sets.
CALIBRATED_LEVELS = np.array([0.8413, 0.975])
# Beside the realms, nuclei beyond A = 8 and the strengths of spin operators are calibrated apart.
HEAVIER, SPIN_STRENGTHS = len(REALMS), len(REALMS) + 1
UNCALIBRATED = np.ones((SPIN_STRENGTHS + 1, 1 + len(AHEAD), len(CALIBRATED_LEVELS)))
NO_SHRINKAGE = np.zeros((*UNCALIBRATED.shape[:2], 2))
# The steps in Nmax to each target, with 0 for the limit.
STEPS = np.r_[0, np.tile(AHEAD, FREQUENCIES)]
_ROWS_AT_ONCE = 1024


class Prediction(NamedTuple):
    """Of a batch of windows. Its methods take `levels` in (0, 1), as (windows or 1, any).

    Attributes:
        targets: (windows, targets), of the limit and then of the later values.
        stretch: (windows, 1 + AHEAD, 2): the factors on the deviate at the `CALIBRATED_LEVELS`.
    """

    kind: Kind
    view: View
    targets: Distribution
    stretch: Array

    def take(self, rows: Any) -> "Prediction":
        return Prediction(
            self.kind, self.view.take(rows), self.targets.take(rows), self.stretch[rows]
        )

    def limit(self, levels: Array) -> Array:
        """(windows, any). A higher level gives a higher target, so a lower energy."""
        target = self.targets.take(np.s_[:, :1]).target(_deviates(levels, self.stretch[:, 0]))
        return with_noise(self.view, self.kind.limit(self.view, target), levels)

    def later(self, levels: Array, ahead: int) -> Array:
        """(windows, FREQUENCIES, any): the values so many steps of Nmax on."""
        deviates = _deviates(levels, self.stretch[:, ahead])[:, None]
        target = self.targets.take(np.s_[:, ahead :: len(AHEAD), None]).target(deviates)
        return with_noise(self.view, self.kind.later(self.view, target, ahead), levels[:, None])

    def centre(self) -> Array:
        """The target of the limit's median."""
        return self.targets.centre[:, 0]

    def traits(self) -> np.ndarray:
        width, centre = self.targets.width[:, 0], self.centre()
        low, high = (self.kind.limit(self.view, centre + side * width) for side in (-1, 1))
        return correlation.traits_of(high - low, centre, self.view.hw[:, 0], self.view.steps)


def group_of(view: View) -> np.ndarray:
    apart = [np.isin(view.observable, ["bm1", "bgt"]), view.mass > LARGEST_LABELLED_A]
    return np.select(apart, [SPIN_STRENGTHS, HEAVIER], view.realm)


def core_risk(view: View) -> Array:
    """From 0 to 1: how far the cutoff could hide a hard core. P-shell runs use no such forces."""
    xp, ample = namespace(view.scale), windows.AMPLE_CUTOFF
    lack = xp.log(ample / view.cutoff) / np.log(ample / windows.PLATEAU_CUTOFF)
    return xp.clip(lack, 0, 1) * (view.realm != P_SHELL)


def rises(view: View) -> Array:
    """Whether a higher level gives a higher value."""
    return (view.observable != "energy") & (view.scale > 0)


def with_noise(view: View, values: Array, levels: Array) -> Array:
    """The table's own error widens every interval on both sides, as far as the bound lets it."""
    xp, each = namespace(values), (-1, *[1] * (values.ndim - 1))
    share = xp.where(rises(view), 1, -1).reshape(each) * (levels - 0.5)
    # The finest resolution keeps the scale above zero, but is no noise.
    down = xp.maximum(view.noise - FINEST, 0)
    up = xp.minimum(down, 2 * (view.bound - view.origin))
    values = values + share * xp.where(share > 0, up.reshape(each), down.reshape(each))
    is_strength = np.isin(view.observable, list(STRENGTHS)).reshape(each)
    return xp.where(is_strength, xp.maximum(values, 0), values)


@dataclass(frozen=True)
class Ensemble:
    """One kind's members, and what was fitted on the forces that they left out.

    Attributes:
        network: The members' variables.
        stretch: That of a `Prediction`, for each group of `group_of`.
        shrinkage: For each group and step, the share by which a small `log_span` moves towards
            the usual one, and that usual one. On new forces, narrow intervals fail most often.
        core_allowance: The share by which the limit's stretch grows at a `core_risk` of 1.
        correlation: For each realm, the peak and the reach of `correlation`.
        excess_widths: For each realm and layout, as `planning` uses them.
    """

    kind: Kind
    network: Any
    stretch: np.ndarray = field(default_factory=UNCALIBRATED.copy)
    shrinkage: np.ndarray = field(default_factory=NO_SHRINKAGE.copy)
    core_allowance: Any = 0.0
    correlation: Any = None
    excess_widths: Any = None

    smoothness = SMOOTHNESS
    is_ragged = forecasts = True

    def __call__(self, windows: Windows) -> Prediction:
        return self.predict(self.kind.view(windows))

    def predict(self, view: View) -> Prediction:
        layers, xp = self.network["params"], namespace(view.inputs)
        members, parts = len(layers["limit"]["bias"]), []
        for start in range(0, len(view.inputs), _ROWS_AT_ONCE):
            inputs = view.inputs[start : start + _ROWS_AT_ONCE]
            outputs = forward(layers, xp.broadcast_to(inputs, (members, *inputs.shape)))
            parts.append(Distribution.of(outputs.astype(view.scale.dtype)).pooled())
        targets = Distribution(*map(xp.concat, zip(*parts, strict=True)))
        group = group_of(view)
        share, usual = np.moveaxis(self.shrinkage[group][:, STEPS], -1, 0)
        width = targets.width * xp.exp(share * xp.maximum(usual - targets.log_span(), 0))
        is_limit = np.arange(self.stretch.shape[1])[None, :, None] == 0
        more = self.core_allowance * core_risk(view)[:, None, None] * is_limit
        stretch = self.stretch[group] * (1 + more)
        return Prediction(self.kind, view, targets._replace(width=width), stretch)

    def function(self) -> tuple[Callable, Shapes]:
        """The network's arithmetic, and the shapes of its layers."""
        return forward, layer_shapes(self.network["params"]["frequency"]["bias"].shape[-1])

    @property
    def loss(self) -> Callable:
        from nucjax.ncsm.default.trainable import negative_log_likelihood

        return negative_log_likelihood


def ensembles_of(stored: StoredModel) -> dict[str, Ensemble]:
    """For each observable. It raises a ValueError or a LookupError for arrays that do not fit."""
    shapes = layer_shapes(stored.record["architecture"]["width"])
    stored_names = [each.name for each in fields(Ensemble)[1:]]
    by_kind = {x: Ensemble(x, *(stored.params[x.name][n] for n in stored_names)) for x in KINDS}
    for each in by_kind.values():
        stretch = each.stretch
        if not (
            layers_fit(each.network, shapes, stored.record["members"])
            and stretch.shape == UNCALIBRATED.shape
            and np.all(np.diff(stretch * deviate_of(CALIBRATED_LEVELS)[None, None], prepend=0) > 0)
            and each.shrinkage.shape == NO_SHRINKAGE.shape
            and np.shape(each.core_allowance) == ()
            and each.core_allowance >= 0
            and np.shape(each.excess_widths) == (len(REALMS), LAYOUTS)
            and correlation.is_valid(each.correlation)
        ):
            raise ValueError("arrays of another design")
    return {name: by_kind[kind_of(name)] for name in OBSERVABLES}


def _deviates(levels: Array, stretch: Array) -> Array:
    """The calibration: a broken line through the two stretched ends, on each side of zero."""
    xp, plain = namespace(levels), deviate_of(levels)
    inner, outer = deviate_of(CALIBRATED_LEVELS).tolist()
    first, second = stretch[:, :1], stretch[:, 1:]
    beyond = (second * outer - first * inner) / (outer - inner)
    return beyond * plain + (first - beyond) * xp.clip(plain, -inner, inner)
