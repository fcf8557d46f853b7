"""A default model's ensembles, built from its file's record."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel
from nucjax.ncsm.default import calibration, correlation, network
from nucjax.ncsm.default.kinds import ENERGIES, KINDS, MOMENTS, Kind
from nucjax.ncsm.default.network import Layers, Prediction
from nucjax.ncsm.default.views import FURTHER_INPUTS, View
from nucjax.ncsm.default.windows import AHEAD, REALMS

_WIDEST_LAYER, _MOST_LAYERS = 2**16, 100


class Design(NamedTuple):
    """What a model's record says of its networks and of their calibration."""

    layers: Layers
    further_inputs: tuple[str, ...]
    cutoff_edges: tuple[float, ...]
    linear_tails: bool
    traits: tuple[str, ...]
    smoothness: int

    @property
    def knows_p_shell(self) -> bool:
        """Such a model also forecasts, takes moments and can follow another series' anchor."""
        return self.layers.steps_ahead > 0

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in KINDS if self.knows_p_shell or kind is not MOMENTS]

    def predict(self, kind: Kind, params: Any, view: View) -> list[Prediction]:
        """Of the limits, and of the later values."""
        found = network.predict(self.layers, params, view.inputs(self.further_inputs))
        return [self.prediction(kind, centre, width) for centre, width, _ in found]

    def prediction(self, kind: Kind, centre: np.ndarray, width: np.ndarray) -> Prediction:
        return Prediction(centre, width, of_sinh=self.linear_tails and kind is not ENERGIES)

    def as_record(self) -> dict[str, Any]:
        _, *fields = self._asdict().items()
        return {
            "layers_for_each_frequency": self.layers.for_each_frequency,
            "layers_after_pooling": self.layers.after_pooling,
            "activation": "silu",
            "steps_ahead": self.layers.steps_ahead,
            **dict(fields),
        }


DESIGN = Design(
    Layers(steps_ahead=len(AHEAD)),
    tuple(FURTHER_INPUTS),
    calibration.CUTOFF_EDGES,
    linear_tails=True,
    traits=correlation.TRAITS,
    smoothness=correlation.SMOOTHNESS,
)


def design_of(stored: StoredModel, name: str) -> Design:
    """The record's design, once the file's arrays are known to fit it."""
    try:
        design, members = _design(stored.record["architecture"]), stored.record["members"]
        weights = {kind: stored.params[kind.name]["network"] for kind in design.kinds}
        is_calibrated = all(_is_calibrated(design, stored.params[x.name]) for x in design.kinds)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise unusable(name, "extrapolation") from error
    further = len(design.further_inputs)
    if not is_calibrated or not all(
        design.layers.stored.fits(kind.inputs + further, weights[kind], members) for kind in weights
    ):
        raise unusable(name, "extrapolation")
    return design


def _is_calibrated(design: Design, params: Mapping[str, Any]) -> bool:
    strata, levels = calibration.count_strata(design.cutoff_edges), len(calibration.LEVELS)
    shapes: dict[str, tuple[int, ...]] = {"quantiles": (strata, levels), "correlation": (2,)}
    if design.knows_p_shell:
        shapes |= {"later_quantiles": (len(AHEAD), levels), "excess_widths": (strata,)}
        shapes = {name: (len(REALMS), *shape) for name, shape in shapes.items()}
    peak, reach = np.transpose(params["correlation"])
    return (
        all(np.shape(params[name]) == shape for name, shape in shapes.items())
        and all(np.all(np.diff(params[name]) >= 0) for name in shapes if "quantiles" in name)
        and bool(np.all((peak >= 0) & (peak <= 1) & (reach > 0)))
    )


def _design(architecture: Mapping[str, Any]) -> Design:
    each, pooled = (
        tuple(map(int, architecture[name]))
        for name in ("layers_for_each_frequency", "layers_after_pooling")
    )
    design = Design(
        Layers(each, pooled, int(architecture.get("steps_ahead", 0))),
        tuple(architecture.get("further_inputs", ())),
        tuple(map(float, architecture.get("cutoff_edges", ()))),
        bool(architecture.get("linear_tails")),
        tuple(architecture.get("traits", ["log_bar"])),
        int(architecture.get("smoothness", 1)),
    )
    widths = each + pooled
    if not (
        architecture["activation"] == "silu"
        and set(design.further_inputs) <= set(FURTHER_INPUTS)
        and set() < set(design.traits) <= set(correlation.TRAITS)
        and design.smoothness > 0
        and design.layers.steps_ahead in (0, len(AHEAD))
        and each
        and len(widths) < _MOST_LAYERS
        and 0 < min(widths) <= max(widths) < _WIDEST_LAYER
    ):
        raise ValueError("an unknown architecture")
    return design
