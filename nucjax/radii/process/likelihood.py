"""The kernel's numbers that maximise the marginal likelihood times their prior."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import OptimizeResult, minimize

from nucjax.radii.features import formula_radius
from nucjax.radii.process.chains import ChainErrors
from nucjax.radii.process.descriptors import describe
from nucjax.radii.process.kernel import Kernel, Part
from nucjax.radii.process.measurements import Measurements
from nucjax.radii.process.terms import prior_width

# The fit ends when a step gains less than this in the logarithm of the probability.
_SMALLEST_GAIN = 0.1


class Evaluation(NamedTuple):
    """Minus the log probability, its gradient and curvature, and the leave-one-out errors in fm."""

    value: float
    gradient: np.ndarray
    curvature: np.ndarray
    errors: np.ndarray


class Objective:
    """Of the kernel's numbers, each counted from `start` in widths of its prior."""

    def __init__(self, known: Measurements, start: Kernel) -> None:
        self._known, self._start, self._descriptors = known, start, describe(known.involved)
        self.widths = np.array([prior_width(key) for x in start.values() for key in x.values])
        self._residuals = known.values - known.observe(formula_radius(known.involved))
        effects = known.observe(ChainErrors(known).effects(known.involved))
        self._noise = effects @ effects.T + known.noise()

    def kernel(self, steps: np.ndarray) -> Kernel:
        changes = iter(steps * self.widths)
        return {
            name: term._replace(values={key: x + next(changes) for key, x in term.values.items()})
            for name, term in self._start.items()
        }

    def __call__(self, steps: np.ndarray) -> Evaluation:
        """Rasmussen and Williams, Eqs. (5.8), (5.9) and (5.12).

        The curvature is the average of the observed and the expected information, which needs no
        second derivative and takes a fifth of the steps of a quasi-Newton method.
        """
        known, spread = self._known, self._known.spread_over_involved
        parts = [Part(term, self._descriptors) for term in self.kernel(steps).values()]
        prior = np.asarray(sum(part.covariance() for part in parts))
        factor = cho_factor(known.observe(known.observe(prior).T) + self._noise)
        inverse = cho_solve(factor, np.eye(len(self._noise)))
        alpha = inverse @ self._residuals
        weights, vector = spread(spread(inverse - np.outer(alpha, alpha)).T), spread(alpha)
        sums, products = zip(
            *(x for p in parts for x in p.derivatives(weights, vector)), strict=True
        )
        changes = known.observe(np.transpose(products)) * self.widths
        return Evaluation(
            (self._residuals @ alpha + steps @ steps) / 2 + np.log(factor[0].diagonal()).sum(),
            self.widths * sums / 2 + steps,
            changes.T @ inverse @ changes / 2 + np.eye(len(steps)),
            alpha / inverse.diagonal(),
        )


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
