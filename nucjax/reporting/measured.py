"""Measured binding energies and charge radii, beside the estimates of ground states."""

import math
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from nucjax.nuclide import Nuclide, fragments, parse_nuclide
from nucjax.radii import data
from nucjax.radii.measured import measured_radii
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.ground_states import is_natures_ground_state, measured_ground_state
from nucjax.reporting.notation import state_name
from nucjax.table import HAMILTONIAN, title

_NAMES = {"energy": "binding energy", "rch": "charge radius"}


class Measurement(NamedTuple):
    """Its fields are the columns that `charge_radius` has too."""

    measured: float = math.nan
    measured_error: float = math.nan
    measured_source: str | None = None


def with_experiment(result: Estimates) -> Estimates:
    """Add the columns `measured`, `measured_error` and `measured_source`.

    Tables and figures show them. They are filled for the `energy` (minus the binding energy) and
    the `rch` of the level that is the ground state in nature, and for differences of these. The
    table of masses has no errors, and those that it only estimates from trends are left out. The
    result of `charge_radius` has the columns already.
    """
    table = result.table
    if "measured" in table:
        return result
    names = [*HAMILTONIAN, "state", "level", "observable", "reference", "reference_level"]
    rows = table.reindex(columns=names).astype(object).fillna("").assign(nmax=table["nmax"])
    rows = rows[rows["observable"].isin(_NAMES) & rows["nucleus"].ne("")]
    grounds = _ground_states(rows)
    values, warnings = dict.fromkeys(table.index, Measurement()), []
    for row in rows.itertuples():
        if row.Index in grounds:
            values[row.Index], doubt = _beside(row)
            warnings += [doubt] if doubt else []
        elif row.state == "gs":
            warnings.append(
                f"{title([row.nucleus, row.interaction, state_name(row)])} gets no measured value, "
                f"as {_in_nature(parse_nuclide(row.nucleus))}."
            )
    if not (grounds or warnings):
        warnings.append(
            "Nothing here has a measured value. nucjax has those of energy and rch, for the ground "
            "state of a named nucleus."
        )
    table = table.join(pd.DataFrame(values.values(), table.index))
    return replace(result, table=table, warnings=(*result.warnings, *dict.fromkeys(warnings)))


def _ground_states(rows: pd.DataFrame) -> set[Any]:
    """The index of their rows. A gs without a level yields to a state that is named as nature's."""
    found = [
        x
        for x in rows.itertuples()
        if is_natures_ground_state(parse_nuclide(x.nucleus), x.state, x.level, x.nmax)
    ]
    named = {(x.nucleus, x.interaction) for x in found if x.state != "gs"}
    return {x.Index for x in found if x.state != "gs" or (x.nucleus, x.interaction) not in named}


def _beside(row: Any) -> tuple[Measurement, str | None]:
    """The measured value of a ground state, and any warning."""
    parts = [x for x in fragments(row.reference) if x.A > 1] if row.reference else []
    levels = row.reference_level.split(", ") if row.reference_level else ["gs"] * len(parts)
    for part, level in zip(parts, levels, strict=True):
        if not is_natures_ground_state(part, "gs", level, nmax=0):
            return Measurement(), (
                f"{row.nucleus} minus {row.reference} gets no measured value, as it starts from "
                f"another level, and {_in_nature(part)}."
            )
    found = _measurement(row.nucleus, row.observable, row.reference)
    if found.measured_source is None:
        either = title([row.nucleus, row.reference and f"or of {row.reference}"])
        return found, f"nucjax has no measured {_NAMES[row.observable]} of {either}."
    if row.level and measured_ground_state(parse_nuclide(row.nucleus)).J is None:
        return found, (
            f"nucjax has no measured spin of {row.nucleus}, so the measured value may belong to "
            f"another level than {row.level}."
        )
    return found, None


def _in_nature(nuclide: Nuclide) -> str:
    J, parity, _ = measured_ground_state(nuclide)
    sign = {1: "+", -1: "-", None: ""}[parity]
    known = f"has parity {sign}" if parity else "is the lowest of its spin"
    return f"in nature the ground state of {nuclide} " + (known if J is None else f"is {J}{sign}")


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
