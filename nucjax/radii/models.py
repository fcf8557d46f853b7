"""What every radius model gives, how one is found, and the models that need no fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtri

from nucjax.models.catalogue import ModelName, find_model, unusable
from nucjax.radii import data
from nucjax.radii.features import FUNCTIONALS, formula_radius
from nucjax.radii.selection import in_range
from nucjax.reporting.estimates import LEVELS, location_scale_statistics

_DRAWS = 1000
# The lengths and independent shares that match the formula's residuals on the training nuclei.
_ALONG_Z, _ALONG_N = (8.0, 0.25), (6.5, 0.01)


class RadiusDraws(NamedTuple):
    """Joint draws of radii in fm, as arrays (nuclei, draws).

    Attributes:
        offsets: The part of `radii` that is the experimental offset of a whole isotopic chain.
    """

    radii: np.ndarray
    offsets: np.ndarray | float = 0.0


class RadiusModel(Protocol):
    """`uncertainty` says what the error bar means. `fitted` holds the nuclei that it was fit to."""

    name: str
    uncertainty: str
    lowest_z: int
    fitted: np.ndarray

    def reaches(self, nucleus: tuple[int, int]) -> bool:
        return in_range(nucleus, self.lowest_z)

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        """Draws for distinct nuclei, given as an array (rows, 2) of Z and N."""

    def statistics(self, nuclei: np.ndarray) -> np.ndarray | None:
        """Each such nucleus's `estimates.STATISTICS`, if they are known in closed form."""
        return None


def find_radius_model(name: ModelName) -> RadiusModel:
    found = find_model(name, "radius")
    method = found.model.code("method")
    return method(found.label, found.read()) if found.path else method(found.label)


@contextmanager
def reading_entries(name: str) -> Iterator[None]:
    """Blame the file for a missing or misshapen entry. Calls of JAX and Flax stay outside."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise unusable(name, "radius") from error


class Formula(RadiusModel):
    """The smooth formula. Its errors are as alike in neighbours as its residuals are."""

    uncertainty = "the formula's rms deviation from the paper's training nuclei"
    lowest_z = 20
    fitted = np.empty((0, 2), int)

    def __init__(self, name: str = "formula") -> None:
        self.name = name

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        values, sigma = self.statistics(nuclei).T[:2, :, None]
        (Z, chains), (N, isotones) = (np.unique(x, return_inverse=True) for x in nuclei.T)
        noise = np.random.default_rng(0).normal(size=(_DRAWS // 2, len(Z), len(N)))
        noise = (_correlating(Z, *_ALONG_Z) @ noise @ _correlating(N, *_ALONG_N).T).T
        # In mirrored pairs, the draws leave no noise in the mean of a difference.
        noise = np.hstack([noise[isotones, chains], -noise[isotones, chains]])
        return RadiusDraws(values + sigma * noise)

    def statistics(self, nuclei: np.ndarray) -> np.ndarray:
        train = data.split("train")
        sigma = np.sqrt(np.mean((train["radius"] - formula_radius(data.nuclei_of(train))) ** 2))
        sizes = np.full(len(nuclei), sigma)
        return location_scale_statistics(formula_radius(nuclei), sizes, 1, ndtri(LEVELS))


def _correlating(counts: np.ndarray, length: float, own_share: float) -> np.ndarray:
    """The Cholesky factor of a Matern 3/2 correlation, with a share that is independent."""
    r = np.sqrt(3) * abs(counts[:, None] - counts) / length
    return np.linalg.cholesky((1 - own_share) * (1 + r) * np.exp(-r) + own_share * np.eye(len(r)))


class TheoryTable(RadiusModel):
    """The radii of a published mass table, as they stand."""

    uncertainty = "absent, as this is a published table of calculated radii"
    fitted = np.empty((0, 2), int)

    def __init__(self, name: str) -> None:
        columns = {x.lower(): data.functionals()[f"radius_{x}"] for x in FUNCTIONALS}
        self.name, self.radii = name, columns.get(name, data.mass_models()["radius"]).dropna()
        self.lowest_z = int(self.radii.index.min()[0])

    def reaches(self, nucleus: tuple[int, int]) -> bool:
        return tuple(nucleus) in self.radii.index

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        """One draw, so that differences have their values. It has no spread to summarise."""
        radii = data.rows_at(self.radii, nuclei).to_numpy()
        return RadiusDraws(radii[:, None])
