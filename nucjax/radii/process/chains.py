"""The experimental errors that the isotopes of an element share."""

import numpy as np
import pandas as pd

# A tilt is an error of the measured isotopes, so it grows only this many neutrons beyond them.
_TILT_REACH = 2


class ChainErrors:
    """Two errors for each measured chain, read off the quoted ones.

    A chain's radii are one absolute radius plus isotope shifts. The smallest quoted error is that
    of the absolute radius: an offset of the whole chain. The errors grow away from that isotope,
    mostly through the atomic factors that calibrate the shifts: a tilt of the whole chain.
    """

    def __init__(self, nuclei: np.ndarray, errors: np.ndarray) -> None:
        table = pd.DataFrame({"Z": nuclei[:, 0], "N": nuclei[:, 1], "error": errors})
        anchors = table.loc[table.groupby("Z")["error"].idxmin()].set_index("Z")
        own = anchors.loc[table["Z"]].reset_index()
        slopes = np.sqrt(table["error"] ** 2 - own["error"] ** 2) / abs(table["N"] - own["N"])
        self.elements = anchors.index.to_numpy()
        self._anchor_n, self._offset = anchors["N"].to_numpy(), anchors["error"].to_numpy()
        span = table.groupby("Z")["N"]
        self._reach = span.min().to_numpy() - _TILT_REACH, span.max().to_numpy() + _TILT_REACH
        self._slope = slopes.groupby(table["Z"]).median().fillna(0).to_numpy()

    def effects(self, nuclei: np.ndarray) -> np.ndarray:
        """How one standard error moves each nucleus, in fm. The columns are offsets, then tilts."""
        Z, N = nuclei[:, :1], np.clip(nuclei[:, 1:], *self._reach)
        member = self.elements == Z
        return np.hstack([member * self._offset, member * self._slope * (N - self._anchor_n)])
