"""The experimental errors that the isotopes of an element share."""

import numpy as np

from nucjax.radii.process.measurements import Measurements

# A tilt is an error of the measured isotopes, so it grows only this many neutrons beyond them.
_TILT_REACH = 2


class ChainErrors:
    """Two errors for each tabulated chain, read off the quoted ones.

    A chain's radii are one absolute radius plus isotope shifts. The smallest quoted error is that
    of the absolute radius: an offset of the whole chain. The errors grow away from that isotope,
    mostly through the atomic factors that calibrate the shifts: a tilt of the whole chain. Where
    the table has shifts, their systematic errors give the tilt, unless the radii show a larger one.
    """

    def __init__(self, known: Measurements) -> None:
        table = known.take(known.is_tabulated)
        self.elements = np.unique(table.nuclei[:, 0])
        self._chains = [_chain(table.take(table.nuclei[:, 0] == Z)) for Z in self.elements]

    def effects(self, nuclei: np.ndarray) -> np.ndarray:
        """How one standard error moves each nucleus, in fm. The columns are offsets, then tilts."""
        offsets = [offset for offset, *_ in self._chains]
        tilts = np.transpose([np.interp(nuclei[:, 1], N, tilt) for _, N, tilt in self._chains])
        member = self.elements == nuclei[:, :1]
        return np.hstack([member * offsets, member * tilts])


def _chain(rows: Measurements) -> tuple[float, np.ndarray, np.ndarray]:
    """The offset, the neutron numbers that the tilt reaches, and the tilt at each."""
    reach = rows.involved[:, 1]
    N = np.arange(reach.min() - _TILT_REACH, reach.max() + _TILT_REACH + 1)
    radii, shifts = rows.take(~rows.is_shift), rows.take(rows.is_shift & (rows.systematics > 0))
    offset, anchor, tilts = 0.0, reach[-1], [0.0 * N]
    if len(radii.errors):
        offset, anchor = radii.errors.min(), radii.nuclei[radii.errors.argmin(), 1]
        others = radii.take(radii.nuclei[:, 1] != anchor)
        if len(others.errors):
            slopes = np.sqrt(others.errors**2 - offset**2) / abs(others.nuclei[:, 1] - anchor)
            tilts.append(np.median(slopes) * (N - anchor))
    if len(shifts.errors):
        tilt = _systematic_tilt(shifts, N)
        tilts.append(tilt - tilt[anchor - N[0]])
    return offset, N, max(tilts, key=np.linalg.norm)


def _systematic_tilt(shifts: Measurements, N: np.ndarray) -> np.ndarray:
    """Through each shift's systematic error, and onward at their median slope."""
    steps = shifts.nuclei[:, 1] - shifts.references[:, 1]
    line, centre = np.median(shifts.systematics / abs(steps)), shifts.references[0, 1]
    at, first = np.unique(np.r_[shifts.nuclei[:, 1], centre], return_index=True)
    beyond_line = np.r_[np.sign(steps) * shifts.systematics - line * steps, 0][first]
    return line * (N - centre) + np.interp(N, at, beyond_line)
