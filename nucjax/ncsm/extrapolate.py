"""From a table of results in finite spaces to estimates of the converged energy."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.errors import InputError
from nucjax.estimates import Basis, Estimates, summarise
from nucjax.ncsm.exponential import Exponential
from nucjax.ncsm.infrared import Infrared
from nucjax.ncsm.method import Answer, Method, is_impossible, listed
from nucjax.ncsm.series import Series, energy_series
from nucjax.ncsm.table import Source, read_with_places
from nucjax.nuclide import parse_nuclide

Model = str | os.PathLike

CLASSICAL: dict[str, Method] = {method.name: method for method in (Exponential(), Infrared())}


def extrapolate(
    table: Source | Iterable[Source],
    model: Model | Sequence[Model] = "default",
    *,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
) -> Estimates:
    """Estimate the converged energy of each state in a tidy table.

    Args:
        table: A DataFrame, a path or a glob pattern, or several of them.
        model: ``diff`` (the default), ``abs``, ``abs-per-nucleon``, ``exponential``, ``infrared``
            or a model file, or several of them.
        nmax: Use the data up to this Nmax.
        hw: Use these frequencies, in place of up to five around the lowest energy.
        nucleus: Take this nucleus from the table, or name that of a table without one.

    Returns:
        A row for each state, model and usable largest Nmax, in MeV. `bound` is the lowest energy in
        the table up to that Nmax.
    """
    data = _select(read_with_places(table), nmax, nucleus)
    names = [model] if isinstance(model, Model) else model
    methods = list({method.name: method for method in map(find_method, names)}.values())
    if not methods:
        raise InputError("No model was given. Name diff, exponential or a model file.")
    # Bounds come from every frequency, also where `hw` leaves some out.
    lowest = data.groupby(["nucleus", "interaction", "state", "nmax"])["value"].min()

    rows, draws, bases, warnings = [], [], [], []
    for series in energy_series(data if hw is None else _at_frequencies(data, hw)):
        bounds = lowest[tuple(series.labels.values())[:3]].cummin()
        warnings += _missing_points(series)
        for method in methods:
            for answer in method(series, keep_frequencies=hw is not None):
                bound = bounds[answer.nmax]
                place = {"nmax": answer.nmax, "bound": bound, "method": method.name, "unit": "MeV"}
                rows.append(series.labels | place)
                draws.append(answer.draws)
                bases.append(Basis(method.uncertainty, answer.frequencies))
                warnings += [
                    f"{series.name}, {method.name} at Nmax {answer.nmax}: {doubt}."
                    for doubt in _doubts(answer, bound)
                ]
    result = summarise(rows, draws, bases, warnings)
    result.table.replace({"nucleus": {"": None}, "interaction": {"": None}}, inplace=True)
    return replace(result, data=data.drop(columns=["file", "place"]))


def find_method(model: Model) -> Method:
    name = os.fspath(model)
    if name.lower() in CLASSICAL:
        return CLASSICAL[name.lower()]
    shipped = "diff" if name.lower() == "default" else name
    file = pretrained.find_model(shipped, pretrained.EXTRAPOLATORS, list(CLASSICAL))
    from nucjax.ncsm.models import PaperModel  # classical methods need no JAX

    return PaperModel(*file)


def _select(
    data: pd.DataFrame, nmax: int | None, nucleus: str | tuple[int, int] | None
) -> pd.DataFrame:
    file = data["file"].iloc[0]
    if nucleus is not None:
        name, present = str(parse_nuclide(nucleus)), data["nucleus"].unique()
        if name not in present and "" not in present:
            raise InputError(f"{file} has no {name}. Choose among {', '.join(present)}.")
        data = data[data["nucleus"] == (name if name in present else "")].assign(nucleus=name)
    data = data[data["observable"] == "energy"]
    if data.empty:
        raise InputError(f"{file} has only radii, and the models take energies. Supply those.")
    if nmax is not None:
        if nmax < data["nmax"].min():
            raise InputError(f"{file} starts at Nmax {data['nmax'].min()}. Raise nmax={nmax}.")
        data = data[data["nmax"] <= nmax]
    return data


def _at_frequencies(data: pd.DataFrame, hw: float | Sequence[float]) -> pd.DataFrame:
    """The rows at the frequencies `hw`, each matched to the six digits that messages print."""
    wanted = np.atleast_1d(np.asarray(hw, float))
    if len(wanted) == 0:
        raise InputError("hw is empty. Name some frequencies, or leave it out.")
    parts = []
    for _, rows in data.groupby(["nucleus", "interaction", "state"]):
        matches = np.isclose(rows["hw"].to_numpy()[:, None], wanted, rtol=1e-5, atol=0)
        if absent := listed(wanted[~matches.any(axis=0)]):
            raise InputError(
                f"{rows['file'].iloc[0]} has no energies at hw {absent}. "
                f"Choose among {listed(np.unique(rows['hw']))}."
            )
        parts.append(rows[matches.any(axis=1)])
    return pd.concat(parts)


def _missing_points(series: Series) -> list[str]:
    """Name the holes inside a frequency's sequence, which cost it several estimates."""
    energies = series.energies
    holes = energies.isna() & energies.ffill().notna() & energies.bfill().notna()
    return [
        f"{series.name}: hw {hw:g} has a gap at Nmax {listed(holes.index[holes[hw]])}, and is left "
        "out of the estimates that need it. Supply the missing energy."
        for hw in holes.columns[holes.any()]
    ]


def _doubts(answer: Answer, bound: float) -> list[str]:
    if answer.draws is None:
        return [f"no estimate, as {reason}" for reason in answer.doubts]
    if is_impossible(answer.draws.mean(), bound):
        return [*answer.doubts, f"the estimate is impossible, as it lies above the bound {bound:g}"]
    return list(answer.doubts)
