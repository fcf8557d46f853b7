"""What follows from the joint predictions: differences of radii, and what to measure next."""

from dataclasses import replace
from typing import Any

import numpy as np

from nucjax.errors import InputError
from nucjax.models.catalogue import ModelName
from nucjax.nuclide import Nuclide
from nucjax.radii import data as tables
from nucjax.radii.measured import publications
from nucjax.radii.predict import ModelNames, RadiusFiles, charge_radius, inform, predict
from nucjax.radii.process.model import ProcessModel
from nucjax.radii.selection import Name, Names, check_range, parse_quantity, select, some_names
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.ground_states import measured_ground_state

MOST_PICKS = 10


def odd_even_staggering(nuclei: Names, model: ModelNames = "default", **options: Any) -> Estimates:
    """The three-point difference ``R(N) - (R(N-1) + R(N+1)) / 2``, in fm.

    Normal staggering makes it negative at odd N and positive at even N. This function, `kink` and
    `mirror_difference` take the arguments of `charge_radius`. Of a chain, a range or isotones, they
    leave out the nuclei whose partners lie outside the model's range.
    """
    return charge_radius(nuclei, model, quantity="staggering", **options)


def kink(nuclei: Names, model: ModelNames = "default", **options: Any) -> Estimates:
    """The change of slope ``R(N+2) - 2 R(N) + R(N-2)`` in fm, as at a closed neutron shell."""
    return charge_radius(nuclei, model, quantity="kink", **options)


def mirror_difference(nuclei: Names, model: ModelNames = "default", **options: Any) -> Estimates:
    """``R(Z, N) - R(N, Z)`` in fm: the radius of each nucleus less that of its mirror."""
    return charge_radius(nuclei, model, quantity="mirror", **options)


def measure_next(
    nuclei: Names,
    error: float,
    model: ModelName = "default",
    *,
    reference: Name | None = None,
    data: RadiusFiles = None,
    accept_surprises: bool = False,
) -> Estimates:
    """Rank the unmeasured among `nuclei` by how much they would narrow the predictions of all.

    Args:
        error: The standard error that a measurement would reach, in fm or, with `reference`, fm^2.
            The other arguments are those of `charge_radius`.

    Returns:
        Today's predictions of up to ten nuclei, each the best one after those above it.
        `narrowing_alone` is the share by which it lowers the region's rms `sigma`, and
        `narrowing_together` the share by which it and those above it do. `half_life` is in
        seconds, and `spin` is the ground state's, as NUBASE2020 writes it. No nucleus is proposed
        that has a published value, or that is not known to be bound.
    """
    quantity = parse_quantity("radius", reference)
    if not 0 < error < 5:
        raise InputError(
            f"The error is {error:g}. Give a standard error of 0 to 5 {quantity.unit}."
        )
    informed, *others = inform(model, data, accept_surprises)
    process, measured, _ = informed
    if others or not isinstance(process, ProcessModel):
        raise InputError(
            "Only the default can tell what a measurement would change. Omit the model."
        )
    selections = select(nuclei, process.lowest_z)
    region = sorted({x for _, group in selections for x in group} - {quantity.reference})
    unmeasured = [x for x in region if x not in measured]
    published = [x for x in unmeasured if x in publications()]
    unbound = [x for x in unmeasured if not (x in published or measured_ground_state(x).is_bound)]
    reasons = {
        "a radius or shift is published, or may be": published,
        "they are unbound, or not known to exist": unbound,
    }
    notes = [
        f"Not proposed, as {why}: {some_names(np.array(x))}." for why, x in reasons.items() if x
    ]
    candidates = tables.is_among(np.array(region), set(unmeasured) - {*published, *unbound})
    if not candidates.any():
        named = some_names(np.array(region or selections[0][1]))
        raise InputError(
            " ".join([f"Nothing is left to measure among {named}.", *notes, "Name a wider region."])
        )
    covariance = _covariance(process, region, quantity.reference)
    alone = 1 - np.sqrt(1 - _gains(covariance, error) / np.trace(covariance))
    picks, together = _best_in_turn(covariance, error, candidates)
    result = predict([informed], [("", [region[i] for i in picks])], quantity)
    table = result.table.assign(narrowing_alone=alone[picks], narrowing_together=together)
    states = [measured_ground_state(region[i]) for i in picks]
    table = table.assign(spin=[x.spin for x in states], half_life=[x.half_life for x in states])
    return replace(result, table=table, warnings=(*result.warnings, *notes))


def _covariance(
    model: ProcessModel, region: list[Nuclide], reference: Nuclide | None
) -> np.ndarray:
    if reference is None:
        return model.spread(np.array(region))[1]
    check_range(reference, model.lowest_z)
    radii, covariance = model.spread(np.array([*region, reference]))
    squares = 4 * np.outer(radii, radii) * covariance
    return squares[:-1, :-1] - squares[:-1, -1:] - squares[-1:, :-1] + squares[-1, -1]


def _gains(covariance: np.ndarray, error: float) -> np.ndarray:
    """How far a measurement of each nucleus lowers the sum of all variances, whatever it finds."""
    return np.sum(covariance**2, axis=0) / (covariance.diagonal() + error**2)


def _best_in_turn(
    covariance: np.ndarray, error: float, candidates: np.ndarray
) -> tuple[list[int], list[float]]:
    before, left, narrowing = np.trace(covariance), candidates.copy(), []
    picks: list[int] = []
    while left.any() and len(picks) < MOST_PICKS:
        best = int(np.argmax(np.where(left, _gains(covariance, error), -1)))
        column, left[best] = covariance[best], False
        covariance = covariance - np.outer(column, column) / (column[best] + error**2)
        picks.append(best)
        narrowing.append(1 - np.sqrt(max(np.trace(covariance), 0) / before))
    return picks, narrowing
