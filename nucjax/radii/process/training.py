"""Fit the default model to the table."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from nucjax.models.modelfile import StoredModel, provenance
from nucjax.radii import compilation, data
from nucjax.radii.features import formula_radius
from nucjax.radii.model import LOWEST_Z, in_range
from nucjax.radii.process import kernel
from nucjax.radii.process.likelihood import most_probable_kernel
from nucjax.radii.process.measurements import Measurements, as_measurements
from nucjax.radii.process.model import TAILS, ProcessModel
from nucjax.radii.process.terms import starting_kernel

MOST_ITERATIONS = 30


def train_process(
    measurements: pd.DataFrame | None = None,
    iterations: int = MOST_ITERATIONS,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel:
    """Fit to rows of `compilation.table`: by default, to every one in the model's range."""
    rows = measurements_in_range() if measurements is None else measurements
    known = tabulated(rows)
    fitted, errors = most_probable_kernel(known, starting_kernel(), iterations, progress)
    forms, values = kernel.to_stored(fitted)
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
    radii = data.rows_at(compilation.table(), nuclei)["radius"].to_numpy(copy=True)
    if (unknown := np.isnan(radii)).any():
        radii[unknown] = expected(nuclei[unknown])
    return as_measurements(flat, radii)


def measurements_in_range() -> pd.DataFrame:
    rows = compilation.table()
    return rows[[in_range(nucleus, LOWEST_Z) for nucleus in rows.index]]
