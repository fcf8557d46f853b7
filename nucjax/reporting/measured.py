"""Measured binding energies and charge radii, beside the estimates of ground states."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import pandas as pd

from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.radii import data
from nucjax.radii.measured import measured_radii
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.notation import fragments

_NAMES = {"energy": "binding energy", "rch": "charge radius"}


class Measurement(NamedTuple):
    """Its fields are the columns that `charge_radius` has too."""

    measured: float = math.nan
    measured_error: float = math.nan
    measured_source: str | None = None


def with_experiment(result: Estimates) -> Estimates:
    """Add the columns `measured`, `measured_error` and `measured_source`.

    Tables and figures show them. They are filled for the `energy` (minus the binding energy) and
    the `rch` of the state ``gs``, and for differences of these. The table of masses has no errors,
    and those that it only estimates from trends are left out. The result of `charge_radius` has
    the columns already.
    """
    table = result.table
    if "measured" in table:
        return result
    labels = table.reindex(columns=["nucleus", "observable", "reference"]).astype(object).fillna("")
    applies = (table["state"] == "gs") & table["observable"].isin(_NAMES) & labels["nucleus"].ne("")
    values = [
        _measurement(*row) if is_wanted else Measurement()
        for row, is_wanted in zip(labels.to_numpy(), applies, strict=True)
    ]
    table = table.join(pd.DataFrame(values, table.index))
    warnings = [
        f"nucjax has no measured {_NAMES[observable]} of {nucleus}"
        + (f" or of {reference}." if reference else ".")
        for nucleus, observable, reference in labels[applies & table["measured"].isna()].to_numpy()
    ]
    if not applies.any():
        warnings.append(
            "Nothing here has a measured value. nucjax has those of energy and rch, for the state "
            "gs of a named nucleus."
        )
    return replace(result, table=table, warnings=(*result.warnings, *dict.fromkeys(warnings)))


@cache
def _measurement(nucleus: str, observable: str, reference: str) -> Measurement:
    nuclides = [parse_nuclide(nucleus), *(fragments(reference) if reference else ())]
    values, errors, sources = zip(
        *map(_energy if observable == "energy" else _radius, nuclides), strict=True
    )
    if None in sources:
        return Measurement()
    # Radii of one element share an error that the tables do not give apart.
    are_independent = len({nuclide.Z for nuclide in nuclides}) == len(nuclides)
    error = math.hypot(*errors) if are_independent else math.nan
    # The tables have six decimals, and the rest would be the subtraction's rounding.
    value = round(values[0] - sum(values[1:]), 6)
    return Measurement(value, error, ", ".join(dict.fromkeys(sources)))


def _energy(nuclide: Nuclide) -> Measurement:
    masses = data.masses()
    if nuclide not in masses.index or masses["extrapolated"][tuple(nuclide)]:
        return Measurement()
    return Measurement(-masses["binding_energy"][tuple(nuclide)], math.nan, "AME2020")


def _radius(nuclide: Nuclide) -> Measurement:
    known = measured_radii().get(nuclide)
    if known is None or math.isnan(known.radius):
        return Measurement()
    return Measurement(known.radius, known.radius_error, known.source)
