"""The paper's input modes: what a network sees of a sample, and what its output counts from."""

from typing import NamedTuple

import numpy as np

from nucjax.ncsm.paper.samples import FREQUENCIES, LENGTH, Samples, in_every_order, triples
from nucjax.ncsm.series import Series


class InputMode(NamedTuple):
    """ABS, ABS' or DIFF, for energies of the shape (samples, frequencies, Nmax).

    Attributes:
        differences: Whether the network sees the steps between Nmax, Eq. (4), or the energies, (3).
        per_nucleon: Whether all energies are first divided by A.
        scale: The range of the random factor on a training sample, Eq. (6).
        shift_mev: The range of the random shift after it.
    """

    name: str
    differences: bool
    per_nucleon: bool
    scale: tuple[float, float]
    shift_mev: tuple[float, float]

    @property
    def layers(self) -> tuple[int, ...]:
        inputs = FREQUENCIES * (LENGTH - self.differences)
        return inputs, 4 * inputs, 4 * inputs, 8 * FREQUENCIES, 1

    def divisor(self, series: Series) -> int:
        """What a series' energies are divided by."""
        return series.nuclide(self.name).A if self.per_nucleon else 1

    def encode(self, window: np.ndarray, divisor: float) -> tuple[np.ndarray, np.ndarray]:
        """The inputs for all ordered triples of a window (frequencies, Nmax), and their origins.

        A prediction in MeV is ``origin + divisor * output``. JAX can trace this.
        """
        energies = in_every_order(triples(window / divisor))
        return self.inputs(energies), divisor * self.origin(energies)

    def augmented(self, samples: Samples, rng: np.random.Generator) -> Samples:
        factor = rng.uniform(*self.scale, len(samples.limits))
        shift = rng.uniform(*self.shift_mev, len(samples.limits))
        energies = samples.energies * factor[:, None, None] + shift[:, None, None]
        return Samples(energies, samples.limits * factor + shift)

    def targets(self, samples: Samples) -> np.ndarray:
        return samples.limits - self.origin(samples.energies)

    def inputs(self, energies: np.ndarray) -> np.ndarray:
        seen = energies[..., 1:] - energies[..., :-1] if self.differences else energies
        return seen.reshape(len(energies), -1)

    def origin(self, energies: np.ndarray) -> np.ndarray:
        """For DIFF, the lowest energy at a sample's largest Nmax: Eq. (5)."""
        return energies[:, :, -1].min(axis=1) if self.differences else np.zeros(len(energies))


DIFF = InputMode("diff", True, False, scale=(0.5, 2.0), shift_mev=(0.0, 0.0))
ABS = InputMode("abs", False, False, scale=(0.25, 4.0), shift_mev=(-20.0, 20.0))
ABS_PER_NUCLEON = ABS._replace(name="abs-per-nucleon", per_nucleon=True)
MODES = {mode.name: mode for mode in (DIFF, ABS, ABS_PER_NUCLEON)}
