"""From a table of results in finite spaces to estimates of the converged value."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.errors import InputError
from nucjax.estimates import Basis, Estimates, summarise
from nucjax.ncsm import excitation
from nucjax.ncsm.exponential import Exponential
from nucjax.ncsm.infrared import Infrared
from nucjax.ncsm.method import Answer, Method, is_impossible, listed
from nucjax.ncsm.series import Series, split_series
from nucjax.ncsm.table import OBSERVABLES, SERIES, Source, read_with_places
from nucjax.nuclide import parse_nuclide

Model = str | os.PathLike
Answered = tuple[Series, Method, list[Answer]]

CLASSICAL: dict[str, Method] = {method.name: method for method in (Exponential(), Infrared())}


def extrapolate(
    table: Source | Iterable[Source],
    model: Model | Sequence[Model] = "default",
    *,
    observable: str | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
) -> Estimates:
    """Estimate the converged energy or radius of each state in a tidy table.

    Args:
        table: A DataFrame, a path or a glob pattern, or several of them.
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``exponential``, ``infrared``
            or a model file, or several of them.
        observable: ``energy``, ``excitation``, ``rp``, ``rn`` or ``rm``. By default the energies,
            or the radii of a table that has nothing else.
        nmax: Use the data up to this Nmax.
        hw: Use these frequencies, in place of a few around the lowest energy.
        nucleus: Take this nucleus from the table, or name that of a table without one.

    Returns:
        A row for each state, model and usable largest Nmax. For an energy, `bound` is the lowest
        in the table up to that Nmax.
    """
    observable = observable and observable.lower()
    if observable not in (None, "excitation", *OBSERVABLES):
        raise InputError(
            f"The observable {observable!r} is unknown. "
            f"Choose {', '.join(OBSERVABLES)} or excitation."
        )
    wanted = "energy" if observable == "excitation" else observable
    data = _select(read_with_places(table, wanted or "energy"), wanted, nmax, nucleus)
    names = [model] if isinstance(model, Model) else model
    methods = list({method.name: method for method in map(find_method, names)}.values())
    if not methods:
        raise InputError("No model was given. Name default, another model or a model file.")
    for method in methods:
        if not method.takes_radii and (data["observable"] != "energy").any():
            raise InputError(
                f"{method.name} takes energies alone. Use the default model for radii."
            )
    states = list(split_series(data))
    if hw is not None:  # the bounds still come from every frequency
        chosen = zip(split_series(_at_frequencies(data, hw)), states, strict=True)
        states = [replace(part, bounds=whole.bounds) for part, whole in chosen]

    warnings = [warning for series in states for warning in _missing_points(series)]
    if observable == "excitation":
        pairs = list(excitation.pairs(states))
        data = pd.concat(excitation.computed(*pair) for pair in pairs)
        answered = _excitations(pairs, methods, keep_frequencies=hw is not None)
    else:
        answered = ((s, m, m(s, hw is not None)) for s in states for m in methods)
    return replace(_collected(answered, warnings), data=data.drop(columns=["file", "place"]))


def find_method(model: Model) -> Method:
    name = os.fspath(model)
    if name.lower() in CLASSICAL:
        return CLASSICAL[name.lower()]
    # Classical methods need no JAX.
    from nucjax.ensemble.store import load_model
    from nucjax.ncsm.default.model import DefaultModel
    from nucjax.ncsm.models import PaperModel

    if name.lower() in ("default", "ncsm-default"):
        name, path = "default", pretrained.MODELS["ncsm-default"]
    else:
        name, path = pretrained.find_model(name, pretrained.PAPER_MODES, ["default", *CLASSICAL])
    stored = load_model(path)
    kind = DefaultModel if stored.record.get("model") == "ncsm-default" else PaperModel
    return kind(name, path, stored)


def _excitations(
    pairs: Iterable[tuple[Series, Series]], methods: Sequence[Method], keep_frequencies: bool
) -> Iterator[Answered]:
    grounds: dict[tuple[str, ...], list[Answer]] = {}  # one serves many excited states
    for (upper, lower), method in product(pairs, methods):
        high, key = method(upper, keep_frequencies), (*lower.labels.values(), method.name)
        if key not in grounds:
            grounds[key] = method(lower, keep_frequencies)
        share_draws = method.name not in CLASSICAL
        answers = excitation.differences(high, grounds[key], share_draws)
        labels = upper.labels | {"observable": "excitation"}
        yield replace(upper, labels=labels, bounds=upper.bounds * np.nan), method, list(answers)


def _collected(answered: Iterable[Answered], warnings: list[str]) -> Estimates:
    rows, draws, bases = [], [], []
    for series, method, answers in answered:
        unit = "MeV" if series.labels["observable"] in ("energy", "excitation") else "fm"
        uncertainty = method.uncertainty(series.labels)
        for answer in answers:
            bound = series.bounds[answer.nmax]
            place = {"nmax": answer.nmax, "bound": bound, "method": method.name, "unit": unit}
            rows.append(series.labels | place)
            draws.append(answer.draws)
            bases.append(Basis(uncertainty, answer.frequencies, answer.skewed))
            warnings += [
                f"{series.name}, {method.name} at Nmax {answer.nmax}: {doubt}."
                for doubt in _doubts(answer, bound)
            ]
    result = summarise(rows, draws, bases, warnings)
    result.table.replace({"nucleus": {"": None}, "interaction": {"": None}}, inplace=True)
    return result


def _select(
    data: pd.DataFrame,
    observable: str | None,
    nmax: int | None,
    nucleus: str | tuple[int, int] | None,
) -> pd.DataFrame:
    file = data["file"].iloc[0]
    if nucleus is not None:
        name, present = str(parse_nuclide(nucleus)), data["nucleus"].unique()
        if name not in present and "" not in present:
            raise InputError(f"{file} has no {name}. Choose among {', '.join(present)}.")
        data = data[data["nucleus"] == (name if name in present else "")].assign(nucleus=name)
    present = data["observable"].unique()
    if observable and observable not in present:
        raise InputError(f"{file} has no {observable}. Choose among {', '.join(present)}.")
    if observable or "energy" in present:
        data = data[data["observable"] == (observable or "energy")]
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
    for _, rows in data.groupby(SERIES):
        matches = np.isclose(rows["hw"].to_numpy()[:, None], wanted, rtol=1e-5, atol=0)
        if absent := listed(wanted[~matches.any(axis=0)]):
            raise InputError(
                f"{rows['file'].iloc[0]} has no results at hw {absent}. "
                f"Choose among {listed(np.unique(rows['hw']))}."
            )
        parts.append(rows[matches.any(axis=1)])
    return pd.concat(parts)


def _missing_points(series: Series) -> list[str]:
    """Say where results are interpolated, or a hole costs a frequency several estimates."""
    energies = series.grid
    windows = (series.window(nmax, 3) for nmax in energies.index)
    if any(map(series.is_interpolated, windows)):
        return [
            f"{series.name}: the frequencies differ between Nmax, so results are interpolated in "
            "hw. Common frequencies would give a more precise estimate."
        ]
    holes = energies.isna() & energies.ffill().notna() & energies.bfill().notna()
    return [
        f"{series.name}: hw {hw:g} has a gap at Nmax {listed(holes.index[holes[hw]])}, so it is "
        "left out or interpolated. Supply the missing result."
        for hw in holes.columns[holes.any()]
    ]


def _doubts(answer: Answer, bound: float) -> list[str]:
    if answer.draws is None:
        return [f"no estimate, as {reason}" for reason in answer.doubts]
    if is_impossible(answer.draws.mean(), bound):
        return [*answer.doubts, f"the estimate is impossible, as it lies above the bound {bound:g}"]
    return list(answer.doubts)
