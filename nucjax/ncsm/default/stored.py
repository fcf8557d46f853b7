"""One of a default model's two ensembles, built from its file's record."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nucjax.modelfile import StoredModel, weights_fit
from nucjax.models import unusable
from nucjax.ncsm.default import calibration, network
from nucjax.ncsm.default.network import Network
from nucjax.ncsm.default.views import FURTHER_INPUTS, RADII, Kind, View

_WIDEST_LAYER, _MOST_LAYERS = 2**16, 100


class Design(NamedTuple):
    """What a model's record says of its networks and of their calibration."""

    module: Network
    further_inputs: tuple[str, ...]
    cutoff_edges: tuple[float, ...]
    linear_tails: bool

    def forecast(self, kind: Kind, params: Any, view: View) -> network.Forecast:
        found = network.forecast(self.module, params, view.inputs(self.further_inputs))
        return found._replace(of_sinh=self.linear_tails and kind is RADII)

    def as_record(self) -> dict[str, Any]:
        return {
            "layers_for_each_frequency": self.module.layers_for_each_frequency,
            "layers_after_pooling": self.module.layers_after_pooling,
            "activation": "silu",
            "further_inputs": self.further_inputs,
            "cutoff_edges": self.cutoff_edges,
            "linear_tails": self.linear_tails,
        }


DESIGN = Design(Network(), tuple(FURTHER_INPUTS), calibration.CUTOFF_EDGES, linear_tails=True)


def design_of(stored: StoredModel, kind: Kind, path: Path) -> Design:
    """The record's design, once the file's arrays for `kind` are known to fit it."""
    try:
        design, params = _design(stored.record["architecture"]), stored.params[kind.name]
        (peak, reach), quantiles = params["correlation"], params["quantiles"]
        weights, members = params["network"], stored.record["members"]
        is_calibrated = (
            np.shape(quantiles)
            == (calibration.count_strata(design.cutoff_edges), len(calibration.LEVELS))
            and np.all(np.diff(quantiles) >= 0)
            and 0 <= peak <= 1
            and reach > 0
        )
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise unusable(path, "extrapolation") from error
    inputs = kind.inputs + len(design.further_inputs)
    if not (is_calibrated and weights_fit(design.module, inputs, weights, members)):
        raise unusable(path, "extrapolation")
    return design


def _design(architecture: Mapping[str, Any]) -> Design:
    each, pooled = (
        tuple(map(int, architecture[name]))
        for name in ("layers_for_each_frequency", "layers_after_pooling")
    )
    further = tuple(architecture.get("further_inputs", ()))
    is_known = set(further) <= set(FURTHER_INPUTS) and architecture["activation"] == "silu"
    widths = each + pooled
    if not (
        is_known
        and each
        and len(widths) < _MOST_LAYERS
        and 0 < min(widths) <= max(widths) < _WIDEST_LAYER
    ):
        raise ValueError("an unknown architecture")
    edges = tuple(map(float, architecture.get("cutoff_edges", ())))
    return Design(Network(each, pooled), further, edges, bool(architecture.get("linear_tails")))
