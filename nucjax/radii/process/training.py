"""Fit the default to the table: the kernel that maximises the marginal likelihood times a prior."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.linalg import cho_solve, solve_triangular
from scipy.optimize import OptimizeResult, minimize

from nucjax.models.modelfile import StoredModel, provenance
from nucjax.radii import data
from nucjax.radii.features import formula_radius, process_features
from nucjax.radii.measured import measured_table
from nucjax.radii.process.kernel import (
    PRIOR_KERNEL,
    Hyperparameters,
    Kernel,
    TermInputs,
    as_arrays,
    term_covariance,
    to_stored,
)
from nucjax.radii.process.measurements import ChainErrors, Measurements, as_measurements
from nucjax.radii.process.model import TAILS, ProcessModel
from nucjax.radii.selection import LOWEST_Z, in_range

MOST_ITERATIONS = 30
# The standard deviations of the normal prior.
_PRIOR_WIDTHS = Hyperparameters(amplitude=1.0, length=1.0, gain=0.4)
# The fit ends when a step gains less than this in the logarithm of the probability.
_SMALLEST_GAIN = 0.1
# Tables are padded to a multiple of this, so that those of like size share a compilation.
_SIZE_STEP = 128


class Regression(NamedTuple):
    """The measurements and the kernel's form, as arrays. The first two have a row for each term.

    Attributes:
        design: What each measurement reads of the radius of each nucleus.
        residuals: The measurements less the smooth formula, in fm.
        noise: The covariance of their errors.
    """

    smoothness: Any
    inputs: TermInputs
    design: Any
    residuals: Any
    noise: Any


def minus_log_likelihood(values: Hyperparameters, table: Regression) -> tuple[Any, Any]:
    """Eq. (5.8) of Rasmussen and Williams without its constant, and the Cholesky factor in it."""

    @jax.checkpoint
    def add(total: Any, term: tuple) -> tuple[Any, None]:
        own, smoothness, inputs = term
        return total + term_covariance(jnp, own, smoothness, inputs, inputs), None

    terms = values, table.smoothness, table.inputs
    prior, _ = jax.lax.scan(add, jnp.zeros_like(table.noise), terms)
    factor = jnp.linalg.cholesky(table.design @ prior @ table.design.T + table.noise)
    white = solve_triangular(factor, table.residuals, lower=True)
    return white @ white / 2 + jnp.log(factor.diagonal()).sum(), factor


@jax.jit
def _derivatives(values: Hyperparameters, table: Regression) -> tuple:
    """The likelihood's value, gradient and whitened slopes, and the leave-one-out errors in fm.

    The slopes are those of the covariance times its inverse's product with the residuals. Half
    their Gram matrix is the average of the observed and the expected information. As a curvature,
    that needs no second derivative, and takes a fifth of the steps of a quasi-Newton method.
    """
    (value, factor), gradient = jax.value_and_grad(minus_log_likelihood, has_aux=True)(
        values, table
    )
    whiten = solve_triangular(factor, jnp.eye(len(factor)), lower=True)
    alpha = cho_solve((factor, True), table.residuals)
    weights = alpha @ table.design

    def slopes_of(term: tuple) -> Hyperparameters:
        own, smoothness, inputs = term

        def product(own: Hyperparameters, row: TermInputs) -> Any:
            return term_covariance(jnp, own, smoothness, row.take(None), inputs)[0] @ weights

        return jax.vmap(jax.grad(product), (None, 0), -1)(own, inputs)

    slopes = jax.lax.map(slopes_of, (values, table.smoothness, table.inputs))
    slopes = jax.tree.map(lambda x: x @ table.design.T @ whiten.T, slopes)
    return value, gradient, slopes, alpha / jnp.sum(whiten**2, axis=0)


class Evaluation(NamedTuple):
    """Minus the log probability, its gradient and curvature, and the leave-one-out errors in fm."""

    value: float
    gradient: np.ndarray
    curvature: np.ndarray
    errors: np.ndarray


class Objective:
    """Of the kernel's values, each counted from `start` in widths of its prior."""

    def __init__(self, known: Measurements, start: Kernel) -> None:
        self._start, self._rows = start, len(known.values)
        nuclei, places = np.unique(known.involved, axis=0, return_inverse=True)
        features = process_features(nuclei)
        self._values, inputs = (
            jax.tree.map(_stacked, *part)
            for part in zip(*(as_arrays(term, features) for term in start.values()), strict=True)
        )
        # Where each of the kernel's values stands among the `Hyperparameters`.
        self._places = [
            (name, key, kind, (row, column)[: self._values[kind].ndim])
            for row, (name, term) in enumerate(start.items())
            for kind, prefix in enumerate(Hyperparameters._fields)
            for column, key in enumerate(term.keys(prefix))
        ]
        self.widths = np.array([_PRIOR_WIDTHS[kind] for _, _, kind, _ in self._places])

        # A padded row reads nothing, with an error of 1, and so adds nothing.
        size = -(-max(len(nuclei), self._rows) // _SIZE_STEP) * _SIZE_STEP
        effects = known.observe(ChainErrors(known).effects(known.involved))
        noise = np.eye(size)
        noise[: self._rows, : self._rows] = effects @ effects.T + known.noise()
        self._table = Regression(
            np.array([term.smoothness for term in start.values()]),
            jax.tree.map(lambda x: _padded(x, (len(x), size, *x.shape[2:])), inputs),
            _padded(known.observe(np.eye(len(nuclei))[places.ravel()]), (size, size)),
            _padded(known.values - known.observe(formula_radius(known.involved)), (size,)),
            noise,
        )

    def kernel(self, steps: np.ndarray) -> Kernel:
        kernel = {name: x._replace(values=dict(x.values)) for name, x in self._start.items()}
        for (name, key, *_), change in zip(self._places, steps * self.widths, strict=True):
            kernel[name].values[key] += change
        return kernel

    def __call__(self, steps: np.ndarray) -> Evaluation:
        values = jax.tree.map(np.copy, self._values)
        for (*_, kind, index), change in zip(self._places, steps * self.widths, strict=True):
            values[kind][index] += change
        # The noise is a millionth of the prior's variance, which single precision cannot hold.
        with jax.enable_x64(True):
            value, *trees, errors = jax.device_get(_derivatives(values, self._table))
        gradient, slopes = (
            np.array([_PRIOR_WIDTHS[kind] * tree[kind][index] for *_, kind, index in self._places])
            for tree in trees
        )
        curvature = slopes @ slopes.T / 2 + np.eye(len(steps))
        return Evaluation(
            value + steps @ steps / 2, gradient + steps, curvature, errors[: self._rows]
        )


def _stacked(*arrays: np.ndarray) -> np.ndarray:
    """A feature that is zero everywhere has no effect, so all terms can have one shape."""
    shape = tuple(np.max([np.shape(array) for array in arrays], axis=0).astype(int))
    return np.array([_padded(np.asarray(array), shape) for array in arrays])


def _padded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.zeros(shape)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def most_probable_kernel(
    known: Measurements,
    start: Kernel,
    iterations: int,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[Kernel, np.ndarray]:
    """The fitted kernel, and its leave-one-out errors. `start` is the centre of the prior."""
    objective, counter, values = Objective(known, start), count(1), [np.inf]
    evaluate = lru_cache(2)(lambda steps: objective(np.array(steps)))

    def after_step(intermediate_result: OptimizeResult) -> None:
        if progress:
            progress(next(counter), iterations)
        values.append(intermediate_result.fun)
        if 0 < values[-2] - values[-1] < _SMALLEST_GAIN:
            raise StopIteration

    best = minimize(
        lambda steps: evaluate(tuple(steps))[:2],
        np.zeros(len(objective.widths)),
        jac=True,
        hess=lambda steps: evaluate(tuple(steps)).curvature,
        method="trust-exact",
        options={"maxiter": iterations, "initial_trust_radius": 2.0},
        callback=after_step,
    ).x
    return objective.kernel(best), evaluate(tuple(best)).errors


def train_process(
    measurements: pd.DataFrame | None = None,
    iterations: int = MOST_ITERATIONS,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Fit to rows of `measured_table`: by default, to every one in the model's range."""
    rows = measurements_in_range() if measurements is None else measurements
    known = tabulated(rows)
    fitted, errors = most_probable_kernel(known, PRIOR_KERNEL, iterations, progress)
    forms, values = to_stored(fitted)
    record = {
        "model": "radii-default",
        "members": 1,
        "architecture": {"kind": "Gaussian process", "terms": forms},
        "scaling": "the residual to the paper's Eq. (10), in fm",
        "tails": TAILS._asdict(),
        "training_data": {"nuclei": len(rows), "files": []},
        "seed": None,
        **provenance("radii-default", epochs=iterations),
        "validation": {"leave_one_out_rmsd_fm": round(float(np.sqrt(np.mean(errors**2))), 5)},
    }
    stored = StoredModel({"kernel": values, "measurements": known._asdict()}, record)
    # The shifts of a chain without a measured radius are read anew, with the fit's radii.
    model = ProcessModel("default", stored)
    return model.given(tabulated(rows, lambda nuclei: model.posterior(nuclei).mean)).stored


def tabulated(
    rows: pd.DataFrame, expected: Callable[[np.ndarray], np.ndarray] = formula_radius
) -> Measurements:
    """`expected` gives the radii of the references that have no measured one."""
    flat = rows.reset_index()
    nuclei = data.nuclei_in(flat)
    radii = data.rows_at(measured_table(), nuclei)["radius"].to_numpy(copy=True)
    if (unknown := np.isnan(radii)).any():
        radii[unknown] = expected(nuclei[unknown])
    return as_measurements(flat, radii)


def measurements_in_range() -> pd.DataFrame:
    rows = measured_table()
    return rows[[in_range(nucleus, LOWEST_Z) for nucleus in rows.index]]
