"""The network, and the way from nuclei to its inputs and from its outputs to radii."""

from collections.abc import Iterable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from nucjax import ensemble
from nucjax.modelfile import StoredModel, weights_fit
from nucjax.models import unusable
from nucjax.nuclide import parse_nuclide
from nucjax.radii.features import INPUT_SETS, formula_radius, paper_features
from nucjax.radii.model import RadiusDraws, check_range, reading_entries

_DRAWS = 1000


class DropoutNetwork(nn.Module):
    """Dropout at `rate` follows the second layer. The defaults are the paper's."""

    widths: tuple[int, ...] = (28, 300, 71, 1)
    rate: float = 0.5

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        wide = nn.relu(ensemble.MLP(self.widths[:2], name="before_mask")(x))
        dropout = nn.Dropout(self.rate, deterministic=not self.has_rng("dropout"))
        after_mask = ensemble.MLP(self.widths[2:], name="after_mask")
        if len(x) > 1:
            return after_mask(dropout(wide))
        # Sampling maps this over the rows. With the masks on the weights, all draws and all rows
        # form one matrix product.
        return after_mask(wide, gain=dropout(jnp.ones((1, self.widths[1])))[0])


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
