"""What every radius model gives, how one is found, and the smooth formula as a model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtri

from nucjax.models.catalogue import find_model, unusable
from nucjax.radii import data
from nucjax.radii.features import formula_radius
from nucjax.reporting.estimates import LEVELS, location_scale_statistics

ModelName = str | os.PathLike

_DRAWS = 1000


class RadiusDraws(NamedTuple):
    """Joint draws of radii in fm, as arrays (nuclei, draws).

    Attributes:
        offsets: The part of `radii` that is the experimental offset of a whole isotopic chain.
        statistics: Each nucleus's `estimates.STATISTICS`, where they are known in closed form.
    """

    radii: np.ndarray
    offsets: np.ndarray | float = 0.0
    statistics: np.ndarray | None = None


class RadiusModel(Protocol):
    """`uncertainty` says what the error bar means. `fitted` holds the nuclei that it was fit to."""

    name: str
    uncertainty: str
    lowest_z: int
    fitted: np.ndarray

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        """Draws for distinct nuclei, given as an array (rows, 2) of Z and N."""


def find_radius_model(name: ModelName) -> RadiusModel:
    found = find_model(name, "radius")
    method = found.model.code("method")
    return method(found.label, found.read()) if found.path else method()


@contextmanager
def reading_entries(name: str) -> Iterator[None]:
    """Blame the file for a missing or misshapen entry. Calls of JAX and Flax stay outside."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise unusable(name, "radius") from error


class Formula:
    name = "formula"
    uncertainty = "the formula's rms deviation from the paper's training nuclei"
    lowest_z = 20
    fitted = np.empty((0, 2), int)

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        train = data.split("train")
        sigma = np.sqrt(np.mean((train["radius"] - formula_radius(data.nuclei_of(train))) ** 2))
        values, sizes = formula_radius(nuclei), np.full(len(nuclei), sigma)
        noise = np.random.default_rng(0).normal(size=(len(nuclei), _DRAWS // 2))
        # In mirrored pairs, the draws leave no noise in the mean of a difference.
        noise = np.hstack([noise, -noise])
        statistics = location_scale_statistics(values, sizes, 1, ndtri(LEVELS))
        return RadiusDraws(values[:, None] + sigma * noise, statistics=statistics)
