"""Fit the default model to the table."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.flatten_util import ravel_pytree
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from nucjax.modelfile import StoredModel, provenance
from nucjax.radii import data
from nucjax.radii.features import formula_radius
from nucjax.radii.model import LOWEST_Z, in_range
from nucjax.radii.process import kernel
from nucjax.radii.process.chains import ChainErrors
from nucjax.radii.process.descriptors import describe
from nucjax.radii.process.measurements import Measurements, as_measurements
from nucjax.radii.process.model import TAILS

MOST_ITERATIONS = 100


def train_process(
    measurements: pd.DataFrame | None = None,
    iterations: int = MOST_ITERATIONS,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Fit to rows of the shipped table: by default, to every one in the model's range."""
    rows = measurements_in_range() if measurements is None else measurements
    known = tabulated(rows)
    record = {
        "model": "radii-default",
        "members": 1,
        "architecture": {"kind": "Gaussian process", "terms": kernel.as_record(kernel.TERMS)},
        "scaling": "the residual to the paper's Eq. (10), in fm",
        "tails": TAILS._asdict(),
        "training_data": {"nuclei": len(rows), "files": []},
        "seed": None,
        **provenance("radii-default", epochs=iterations),
    }
    hyperparameters, errors = _most_probable_kernel(known, iterations, progress)
    record["validation"] = {"leave_one_out_rmsd_fm": round(float(np.sqrt(np.mean(errors**2))), 5)}
    return StoredModel({"kernel": hyperparameters, "measurements": known._asdict()}, record)


def tabulated(rows: pd.DataFrame) -> Measurements:
    quoted = data.quoted().set_index(["Z", "N"]).loc[rows.index].reset_index()
    return as_measurements(quoted, quoted["value"].to_numpy())


def measurements_in_range() -> pd.DataFrame:
    rows = data.measured()
    return rows[[in_range(nucleus, LOWEST_Z) for nucleus in rows.index]]


def _most_probable_kernel(
    known: Measurements, iterations: int, progress: Callable[[int, int], None] | None
) -> tuple[kernel.Hyperparameters, np.ndarray]:
    """Maximise the marginal likelihood times the prior. Return the leave-one-out errors too."""
    descriptors, forms = describe(known.nuclei), kernel.forms_of(kernel.as_record(kernel.TERMS))
    residuals = known.values - formula_radius(known.nuclei)
    effects = ChainErrors(known).effects(known.nuclei)
    errors = effects @ effects.T + known.noise()

    with jax.enable_x64(True):
        flat, unravel = ravel_pytree(kernel.starting_values(kernel.TERMS))
        start, widths = (
            np.asarray(flat),
            np.asarray(ravel_pytree(kernel.prior_widths(kernel.TERMS))[0]),
        )

        @jax.jit
        def covariance(vector: jax.Array) -> jax.Array:
            return kernel.covariance(forms, unravel(vector), descriptors)

        pull_back = jax.jit(jax.grad(lambda vector, weights: jnp.sum(covariance(vector) * weights)))

        def invert(vector: np.ndarray) -> tuple[np.ndarray, float]:
            factor = cho_factor(np.asarray(covariance(vector)) + errors)
            return cho_solve(factor, np.eye(len(errors))), 2 * np.log(factor[0].diagonal()).sum()

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            # Rasmussen and Williams, Eqs. (5.8) and (5.9): cheaper than differentiating Cholesky.
            inverse, log_determinant = invert(vector)
            weights, pull = inverse @ residuals, (vector - start) / widths
            gradient = np.asarray(pull_back(vector, inverse - np.outer(weights, weights)))
            value = residuals @ weights + log_determinant + pull @ pull
            return value / 2, gradient / 2 + pull / widths

        counter = iter(range(1, iterations + 1))
        best = minimize(
            objective,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=list(zip(start - 5, start + 5, strict=True)),
            options={"maxiter": iterations, "maxcor": 40, "ftol": 2e-6},
            callback=lambda _: progress and progress(next(counter), iterations),
        ).x
        inverse, _ = invert(best)
        return jax.device_get(unravel(best)), inverse @ residuals / inverse.diagonal()
