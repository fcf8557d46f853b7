"""The networks for charge radii, and the way from nuclei to their inputs."""

from typing import Any

import numpy as np
import pandas as pd

from nucjax.models.catalogue import Found
from nucjax.networks.network import Encoded, Network, joined, linear
from nucjax.radii import data
from nucjax.radii.measured import measured_table
from nucjax.radii.network.model import DropoutModel
from nucjax.radii.selection import Names, select


class RadiusNetwork(Network):
    """The dropout network of ``p`` or ``pstar``. A row is a nucleus."""

    def __init__(self, found: Found, observable: str | None) -> None:
        super().__init__(found, observable, [])
        self._method = DropoutModel(self._name, self._stored)
        self.module, self.params = self._method.module, self._method.params

    def encode(self, source: Names) -> Encoded:
        """Nuclei as `charge_radius` takes them. The targets are those of the measured radii."""
        nuclides = [x for _, group in select(source, self._method.lowest_z) for x in group]
        inputs = self._method.inputs(nuclides)
        origin = self._method.radii(np.zeros((len(nuclides), 1)), nuclides)
        measured = data.rows_at(measured_table(), np.array(nuclides))["radius"].to_numpy()
        labels = pd.DataFrame(nuclides).assign(nucleus=list(map(str, nuclides)))
        return joined([linear(inputs, labels, origin, 1, measured)])

    def _stored_with(self, params: Any) -> dict[str, Any]:
        return self._stored.params | {"network": params}
