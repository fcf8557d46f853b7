"""Set a user's measurements against a model, and condition the default on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.modelfile import StoredModel, provenance
from nucjax.nuclide import Nuclide
from nucjax.radii import data
from nucjax.radii.measured import Measured, measured_radii, with_rows
from nucjax.radii.models import RadiusModel, TheoryTable, find_radius_model
from nucjax.radii.own.reader import OwnRows, read_own
from nucjax.radii.own.repeats import find_repeats, with_shared_groups
from nucjax.radii.process.measurements import Measurements, as_measurements
from nucjax.radii.process.model import ProcessModel
from nucjax.radii.selection import some_names

SURPRISING_PULL = 5
# Two sound experiments on one nucleus differ by this much, beyond the errors of their chain.
_SCATTER_FM = 1e-3
# Halo nuclei aside, which the model does not reach, no prediction misses by this much.
_IMPLAUSIBLE_FM = 0.4


class Informed(NamedTuple):
    """A model and the measured values with a user's rows, and notes on what became of those."""

    model: RadiusModel
    measured: Measured
    notes: list[str]


class Comparison(NamedTuple):
    """Rows less their predictions in fm, and the covariance of that, with the rows' own errors."""

    rows: Measurements
    residuals: np.ndarray
    covariance: np.ndarray

    @property
    def pulls(self) -> np.ndarray:
        return self.residuals / np.sqrt(self.covariance.diagonal())

    def take(self, rows: np.ndarray) -> "Comparison":
        square = np.ix_(rows, rows)
        return Comparison(self.rows.take(rows), self.residuals[rows], self.covariance[square])


def update(model: RadiusModel, own: OwnRows | None, accept_surprises: bool = False) -> Informed:
    """A pull is against the prediction made without any of the rows. The kernel stays as it is."""
    if own is None:
        return Informed(model, measured_radii(), [])
    given, notes = own.rows, list(own.notes)
    excluded, rows = (given[(given["action"] == "exclude") == x] for x in (True, False))
    for row in excluded[~data.is_among(_nuclei(excluded), measured_radii())].itertuples():
        raise InputError(f"{row.place}: {_name(row)} has no tabulated value. Delete the row.")
    if isinstance(model, ProcessModel):
        model = model.given(model.known.without(_nuclei(given[given["action"] != "add"])))
    reached, pulls = rows[rows["Z"] >= model.lowest_z], np.empty(0)
    if isinstance(model, TheoryTable):  # without an error, it gives no pull
        reached = rows[:0]
    if len(reached):
        comparison, radii = _compare(model, reached)
        pulls = comparison.pulls
        if isinstance(model, ProcessModel):
            model, doubles = _condition(model, reached, comparison, radii, accept_surprises, notes)
            rows = rows.drop(doubles)
    if not isinstance(model, ProcessModel):
        notes.append(f"{model.name} does not learn from your rows. Only the default does.")
    measured = with_rows(measured_radii(), rows.assign(pull=pd.Series(pulls, reached.index)))
    for nucleus in set(map(tuple, _nuclei(excluded))) - set(map(tuple, _nuclei(rows))):
        del measured[nucleus]
    return Informed(model, measured, notes)


def add_measurements(files: Sequence[str | Path], accept_surprises: bool = False) -> StoredModel:
    """The shipped default, conditioned on a user's files too. Its record holds any notes."""
    model, _, notes = update(find_radius_model("default"), read_own(files), accept_surprises)
    assert isinstance(model, ProcessModel)
    names, added = [Path(file).name for file in files], int(np.sum(~model.known.is_tabulated))
    about = {"files": names, "added": added} | ({"notes": notes} if notes else {})
    params, record = model.stored
    record = record | provenance("radii-default", names)
    record["command"] += " --accept-surprises" * accept_surprises
    return StoredModel(params, record | {"training_data": record["training_data"] | about})


def _compare(model: RadiusModel, rows: pd.DataFrame) -> tuple[Comparison, dict[tuple, float]]:
    """Also the predicted radii of the rows' nuclei, and of every reference."""
    nuclei = data.nuclei_in(rows)
    known = model.known.references[model.known.is_shift] if isinstance(model, ProcessModel) else []
    distinct, places = np.unique([*nuclei, *known], axis=0, return_inverse=True)
    if isinstance(model, ProcessModel):
        mean, covariance = model.spread(distinct)
    else:
        draws = model.draw(distinct).radii
        mean, covariance = draws.mean(axis=1), np.atleast_2d(np.cov(draws))
    radii = dict(zip(map(tuple, distinct), mean, strict=True))
    places = places.ravel()[: len(nuclei)]
    mean, covariance = mean[places], covariance[np.ix_(places, places)]
    new = as_measurements(rows, mean, _groups(rows))
    residuals = new.values - new.observe(mean)
    for row in rows[abs(residuals) > _IMPLAUSIBLE_FM].itertuples():
        raise InputError(
            f"{row.place}: the value puts {_name(row)} more than {_IMPLAUSIBLE_FM} fm from its "
            "expected radius. Check the nucleus, and give radius in fm and dr2 in fm^2."
        )
    covariance = new.observe(new.observe(covariance).T) + new.noise()
    return Comparison(new, residuals, covariance), radii


def _condition(
    model: ProcessModel,
    rows: pd.DataFrame,
    comparison: Comparison,
    radii: dict[tuple, float],
    accept: bool,
    notes: list[str],
) -> tuple[ProcessModel, pd.Index]:
    """The model with the new rows, and the rows for which another of them stands."""
    before = len(model.known.values)
    joined = model.known.join(comparison.rows)
    bases = np.array([radii.get(tuple(reference), 0.0) for reference in joined.references])
    originals = find_repeats(joined, bases, rows)
    is_new = (originals < 0) & ~_is_in_table(rows, model)
    if not is_new.all():
        notes.append(f"Known already, and counted once: {_names(rows[~is_new])}.")
    doubles, is_kept = rows.index[originals >= before], np.r_[np.ones(before, bool), is_new]
    joined = with_shared_groups(joined, before, originals).take(is_kept)
    rows, comparison = rows[is_new], comparison.take(is_new)
    sizes = np.zeros(len(rows))
    for index, pull, against in _surprises(comparison):
        row, sizes[index] = rows.iloc[index], abs(comparison.residuals[index])
        text = f"{row.place}: {_name(row)} lies {abs(pull):.0f} standard errors from {against}."
        if not accept:
            raise InputError(
                f"{text} Check the value, its sign and the nucleus. If they are right, give "
                "--accept-surprises (in Python, accept_surprises=True)."
            )
        notes.append(f"{text} It is accepted, in place of any tabulated value.")
    joined = joined._replace(surprises=np.r_[model.known.surprises, sizes])
    known = joined.without(_nuclei(rows[sizes > 0]))
    counts = Counter(map(tuple, known.nuclei))
    if len(twice := rows[np.array([counts[tuple(x)] > 1 for x in _nuclei(rows)], bool)]):
        notes.append(
            f"Measured more than once, and counted as independent results: {_names(twice)}. If a "
            "row revises an older one, delete that, or for a tabulated one give the action replace."
        )
    return model.given(known), doubles


def _surprises(comparison: Comparison) -> Iterator[tuple[int, float, str]]:
    """The rows that lie far from the prediction, and then from the other rows, worst first."""
    count = len(comparison.residuals)
    loose = comparison._replace(covariance=comparison.covariance + _SCATTER_FM**2 * np.eye(count))
    pulls = loose.pulls
    order, far = np.argsort(-abs(pulls)), np.sum(abs(pulls) > SURPRISING_PULL)
    yield from ((i, pulls[i], "what the table and the model give") for i in order[:far])
    rest = order[far:]
    precision = np.linalg.inv(loose.covariance[np.ix_(rest, rest)])
    weighted, diagonal = precision @ loose.residuals[rest], precision.diagonal().copy()
    # Taking out a row subtracts an outer product from the precision, which needs no new inverse.
    removed = np.empty_like(precision)
    for step in range(len(rest) - 1):
        pulls = weighted / np.sqrt(diagonal)
        if abs(pulls[worst := abs(pulls).argmax()]) <= SURPRISING_PULL:
            return
        yield rest[worst], pulls[worst], "what your other rows imply"
        column = precision[worst] - removed[:step, worst] @ removed[:step]
        removed[step] = column / np.sqrt(diagonal[worst])
        weighted -= removed[step] * pulls[worst]
        diagonal -= removed[step] ** 2
        diagonal[worst] = np.inf


def _groups(rows: pd.DataFrame) -> np.ndarray:
    """Number the sets of rows that share a systematic error, from 1.

    An error in the atomic factors moves lighter and heavier isotopes apart, and one in the
    reference line moves them together. A file does not say which, so the sides are independent.
    """
    side = np.sign(rows["N"] - rows["reference"]) * (rows["reference"] != data.NO_REFERENCE)
    return rows.groupby(["experiment", "Z", side]).ngroup().to_numpy() + 1


def _is_in_table(rows: pd.DataFrame, model: ProcessModel) -> np.ndarray:
    """Whether each row repeats a number that the model's table was built from."""
    table, quoted = model.known.take(model.known.is_tabulated), data.quoted()
    if not table.is_shift.any():
        # A model without shifts knows the radii of 2013 alone.
        quoted = quoted[quoted["source"] == data.COMPILED]
    columns = ["Z", "N", "reference", "value", "error"]
    ours, theirs = (x[columns].round(7).to_numpy() for x in (rows, quoted))
    return data.is_among(ours, theirs) & data.is_among(_nuclei(rows), table.nuclei)


def _nuclei(rows: pd.DataFrame) -> np.ndarray:
    return rows[["Z", "N"]].to_numpy()


def _names(rows: pd.DataFrame) -> str:
    return some_names(_nuclei(rows.drop_duplicates(["Z", "N"])))


def _name(row: pd.Series) -> Nuclide:
    return Nuclide(row.Z, row.N)
