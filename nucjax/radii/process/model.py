"""The default model: a Gaussian process on the residuals to the smooth formula."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dtrmm
from scipy.special import chdtri, stdtrit

from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel
from nucjax.radii.features import formula_radius
from nucjax.radii.models import RadiusDraws, RadiusModel, reading_entries
from nucjax.radii.process import kernel
from nucjax.radii.process.measurements import ChainErrors, Measurements
from nucjax.radii.selection import LOWEST_Z
from nucjax.reporting.estimates import LEVELS, location_scale_statistics

# An offset and a tilt account for the quoted errors of a chain only to about this factor.
_ROUGHLY = 1.25
_SURPRISE_REACH = 3
_ROUNDING_FM = 1e-7
_DRAWS, _DRAWS_FOR_MANY, _MANY = 10_000, 2000, 300
_ROWS_AT_ONCE = 192


class Tails(NamedTuple):
    """Held-out errors follow Student's t, at `scale` times the process's standard deviation.

    Beyond the ends of a measured chain they are larger again, by `beyond_chain`.
    """

    degrees_of_freedom: float
    scale: float
    beyond_chain: float

    @property
    def sigma(self) -> float:
        """In units of the process's standard deviation."""
        return self.scale * (self.degrees_of_freedom / (self.degrees_of_freedom - 2)) ** 0.5

    @property
    def quantiles(self) -> np.ndarray:
        """At `estimates.LEVELS`, in units of the process's standard deviation."""
        return self.scale * stdtrit(self.degrees_of_freedom, LEVELS)


# They suit held-out radii of 2013 and their differences: experiments/radii_accuracy.py.
TAILS = Tails(degrees_of_freedom=3.5, scale=0.83, beyond_chain=1.2)


class Posterior(NamedTuple):
    """Radii on the scale of the table's chains, in fm.

    Attributes:
        covariance: Computes the whole matrix, of which `variance` is the diagonal.
        chain_errors: How the true radii may differ from that scale, as in `ChainErrors.effects`.
        own_variance: The variance that a tabulated radius has beyond those.
    """

    mean: np.ndarray
    variance: np.ndarray
    covariance: Callable[[], np.ndarray]
    chain_errors: np.ndarray
    own_variance: np.ndarray


class ProcessModel(RadiusModel):
    uncertainty = "one standard deviation, calibrated on held-out nuclei"
    lowest_z = LOWEST_Z

    def __init__(self, name: str, stored: StoredModel) -> None:
        self.name, self.stored = name, stored
        with reading_entries(name):
            self._tails = Tails(**stored.record["tails"])
            self._kernel = kernel.from_stored(stored)
            columns = stored.params["measurements"]
            self.known = Measurements(**{"surprises": 0.0 * columns["values"]} | columns)
            if len(set(map(len, self.known))) > 1:
                raise unusable(name, "radius")
            self.fitted = self.known.involved
            self._chains = ChainErrors(self.known)

    def given(self, known: Measurements) -> "ProcessModel":
        """The same kernel, conditioned on other measurements."""
        params, record = self.stored
        return ProcessModel(
            self.name, StoredModel(params | {"measurements": known._asdict()}, record)
        )

    def posterior(self, nuclei: np.ndarray) -> Posterior:
        distinct, places = np.unique(np.vstack([self.fitted, nuclei]), axis=0, return_inverse=True)
        fitted, asked = np.split(places.ravel(), [len(self.fitted)])
        known, prior = self.known, self._prior(distinct)
        with_rows = known.observe(prior[fitted])

        # The table's rows carry their chain's errors, and a user's rows carry their own.
        of_rows = known.observe(self._chains.effects(self.fitted)) * known.is_tabulated[:, None]
        observed = known.observe(with_rows[:, fitted].T)
        observed += of_rows @ of_rows.T + known.noise()
        whiten = solve_triangular(cholesky(observed, lower=True), np.eye(len(observed)), lower=True)
        residuals = whiten @ (known.values - known.observe(formula_radius(self.fitted)))
        # A prediction keeps a chain's offset and tilt, so that it can be set beside the table,
        # unless a user has measured them anew.
        kept = self._chains.effects(nuclei) * ~known.settles(self._chains.elements)
        on_errors = whiten @ of_rows
        on_radii = _lower_times(whiten, with_rows.take(asked, axis=1) + of_rows @ kept.T)
        widening = np.where(self._is_beyond_chain(nuclei), self._tails.beyond_chain, 1)

        def block(rows: slice) -> np.ndarray:
            left = slice(rows.stop)
            part = prior[asked[rows]].take(asked[left], axis=1) + kept[rows] @ kept[left].T
            part -= on_radii[:, rows].T @ on_radii[:, left]
            return part * widening[rows, None] * widening[left]

        covariance = partial(kernel.symmetric, len(nuclei), block, _ROWS_AT_ONCE)
        before = prior.diagonal()[asked] + np.sum(kept**2, axis=1)
        variance = (before - np.einsum("ij,ij->j", on_radii, on_radii)) * widening**2
        mean_square_error = (residuals @ on_errors) ** 2 + 1 - np.sum(on_errors**2, axis=0)
        mean = formula_radius(nuclei) + residuals @ on_radii

        # A few rows quote more error than their chain explains. As much of that is kept as the
        # other nuclei, which predict the row with this mean square error, leave room for.
        precision = np.sum(whiten**2, axis=0)
        room = (residuals @ whiten / precision) ** 2 + 1 / precision
        explained = _ROUGHLY**2 * np.sum(of_rows**2, axis=1)
        excess = np.clip(known.errors**2 - explained, 0, room)
        excess *= ~known.is_fresh & ~known.is_shift
        own_variance = np.bincount(fitted[: len(excess)], excess, len(distinct))[asked]
        return Posterior(
            mean, variance, covariance, kept * np.sqrt(mean_square_error), own_variance
        )

    def spread(self, nuclei: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance of the printed predictions. The nuclei are distinct."""
        mean, _, covariance, chain_errors, own_variance = self.posterior(nuclei)
        return mean, self._tails.sigma**2 * (
            covariance() + chain_errors @ chain_errors.T + np.diag(own_variance)
        )

    def _prior(self, nuclei: np.ndarray) -> np.ndarray:
        prior = kernel.covariance(self._kernel, nuclei)
        # An accepted surprise is a local change of structure, which must not bend its whole chain.
        for row in np.flatnonzero(self.known.surprises):
            Z, N = self.known.nuclei[row]
            chain = np.flatnonzero(nuclei[:, 0] == Z)
            steps = (nuclei[chain, 1] - N) / _SURPRISE_REACH
            size = self.known.surprises[row] * np.exp(-abs(steps))
            prior[np.ix_(chain, chain)] += np.outer(size, size) * np.exp(
                -abs(steps[:, None] - steps)
            )
        return prior

    def _is_beyond_chain(self, nuclei: np.ndarray) -> np.ndarray:
        isotope = nuclei[:, :1] == self.fitted[:, 0]
        has_lighter = (isotope & (self.fitted[:, 1] <= nuclei[:, 1:])).any(axis=1)
        has_heavier = (isotope & (self.fitted[:, 1] >= nuclei[:, 1:])).any(axis=1)
        return has_lighter != has_heavier

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        mean, _, whole, chain_errors, own_variance = self.posterior(nuclei)
        covariance = whole()
        del whole  # which holds the prior of all nuclei
        covariance[np.diag_indices(len(nuclei))] += own_variance + _ROUNDING_FM**2
        freedom, scale, _ = self._tails
        half = (_DRAWS if len(nuclei) <= _MANY else _DRAWS_FOR_MANY) // 2
        rng = np.random.default_rng(0)
        # One random width for all nuclei of a draw gives every difference the same heavy tails.
        width = scale * np.sqrt(freedom / chdtri(freedom, (rng.permutation(half) + 0.5) / half))

        def normal(factor: np.ndarray) -> np.ndarray:
            return rng.normal(size=(factor.shape[1], half)) * width

        def mirrored(deviations: np.ndarray) -> np.ndarray:
            return (deviations[:, None] * [[1.0], [-1.0]]).reshape(len(nuclei), -1)

        offsets, tilts = (part @ normal(part) for part in np.hsplit(chain_errors, 2))
        # The transpose is in LAPACK's own layout.
        lower = cholesky(covariance.T, overwrite_a=True, check_finite=False).T
        own = _lower_times(lower, normal(lower))
        radii = mirrored(np.add(own, offsets, out=own) + tilts)
        radii += mean[:, None]
        return RadiusDraws(radii, mirrored(offsets))

    def statistics(self, nuclei: np.ndarray) -> np.ndarray:
        mean, variance, _, chain_errors, own_variance = self.posterior(nuclei)
        size = np.sqrt(variance + own_variance + _ROUNDING_FM**2 + np.sum(chain_errors**2, axis=1))
        return location_scale_statistics(mean, size, self._tails.sigma, self._tails.quantiles)


def _lower_times(lower: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The product, in half the time since it skips the zeros. It overwrites `matrix`."""
    return dtrmm(1.0, lower.T, matrix.T, side=1, overwrite_b=True).T
