"""The smooth formula as a model of its own."""

import numpy as np
from scipy.special import ndtri

from nucjax.radii import data
from nucjax.radii.features import formula_radius
from nucjax.radii.model import RadiusDraws
from nucjax.reporting.estimates import LEVELS, location_scale_statistics

_DRAWS = 1000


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
