"""The way from nuclei to the network's inputs, and from its outputs to radii."""

from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from nucjax import ensemble
from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel, weights_fit
from nucjax.nuclide import parse_nuclide
from nucjax.radii.features import INPUT_SETS, formula_radius, paper_features
from nucjax.radii.model import RadiusDraws, check_range, reading_entries
from nucjax.radii.network.module import DropoutNetwork

_DRAWS = 1000


class DropoutModel:
    """The draws run over members and, within each, over dropout masks that all nuclei share.

    Attributes:
        module: The network that the file's record describes.
        params: Its weights, with a member axis.
    """

    uncertainty = (
        "the spread over dropout masks. It is too narrow: most held-out radii lie outside it"
    )
    lowest_z = 20

    def __init__(self, name: str, stored: StoredModel) -> None:
        self.name, self.record = name, stored.record
        with reading_entries(name):
            self.members, self.params = int(self.record["members"]), stored.params["network"]
            architecture, scaling = self.record["architecture"], stored.params["scaling"]
            self._features = list(architecture["inputs"])
            widths, rate = tuple(map(int, architecture["layers"][1:])), architecture["dropout"]
            # Reshaping refuses a damaged entry.
            self.fitted = stored.params["nuclei"].reshape(-1, 2)
            self._mean, self._std = (
                scaling[x].reshape(len(self._features)) for x in ("mean", "std")
            )
            is_known = set(self._features) <= set().union(*INPUT_SETS.values())
            if not (is_known and len(widths) > 2 and min(widths) > 0 and 0 < rate < 1):
                raise unusable(name, "radius")
        self.module = DropoutNetwork(widths, rate)
        if not weights_fit(self.module, len(self._features), self.params, self.members):
            raise unusable(name, "radius")

    def inputs(self, nuclei: Iterable[Any]) -> np.ndarray:
        """Standardised inputs (nuclei, features) for names such as ``52Ca``, or pairs (Z, N)."""
        features = paper_features(self._pairs(nuclei))[self._features].to_numpy()
        return (features - self._mean) / self._std

    def radii(self, outputs: Any, nuclei: Iterable[Any]) -> Any:
        """Radii in fm, (..., nuclei), from outputs (..., nuclei, 1). It works under `jax.grad`."""
        return outputs[..., 0] + formula_radius(self._pairs(nuclei))

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        by_member = self.draw_by_member(nuclei, max(_DRAWS // self.members, 10))
        return RadiusDraws(by_member.reshape(-1, len(nuclei)).T)

    def draw_by_member(self, nuclei: np.ndarray, draws: int) -> np.ndarray:
        """Radii in fm, as an array (members, draws, nuclei)."""
        x, key = self.inputs(nuclei), jax.random.key(0)
        outputs = ensemble.sample(self.module, self.params, x, key, draws=draws)
        return self.radii(np.asarray(outputs), nuclei)

    def _pairs(self, nuclei: Iterable[Any]) -> np.ndarray:
        names = [nuclei] if isinstance(nuclei, str) else nuclei
        nuclides = [parse_nuclide(x if isinstance(x, str) else tuple(x)) for x in names]
        for nuclide in nuclides:
            check_range(nuclide, self.lowest_z)
        return np.array(nuclides, int).reshape(-1, 2)
