"""What every extrapolation method takes and gives, and the methods by name."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable
from zlib import crc32

import numpy as np

from nucjax.errors import InputError
from nucjax.models.catalogue import MODELS, ModelName, find_model
from nucjax.ncsm.series import Series
from nucjax.table import RADII, listed

_KINDS: dict[tuple[str, ...], str] = {("energy",): "energies", RADII: "radii"}


class TargetRun(NamedTuple):
    """The run that a forecast is for."""

    hw: float
    target_nmax: int


class Answer(NamedTuple):
    """A method's result at one largest Nmax. Without `draws`, `doubts` says why there is none.

    Attributes:
        anchor: The frequency that it is centred on, if a related series should follow it.
        point: That of a forecast, or None for the limit.
        parts: The estimates of other nuclei that it holds, in words.
    """

    nmax: int
    draws: np.ndarray | None
    frequencies: tuple[float, ...] = ()
    doubts: tuple[str, ...] = ()
    skewed: bool = False
    anchor: float = math.nan
    point: TargetRun | None = None
    parts: tuple[str, ...] = ()


class Method(Protocol):
    """`observables` are those of the tidy table that it takes."""

    name: str
    observables: tuple[str, ...]

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        """What the error bar means for a series with these labels, in a line.

        `is_bound` says that it is of a ground state, with no sign that the state is a resonance.
        """

    def __call__(self, series: Series) -> list[Answer]:
        """Answer for each usable Nmax."""


# The Nmax to forecast from a largest Nmax.
Targets = Callable[[int], Sequence[int]]


@runtime_checkable
class Forecaster(Method, Protocol):
    """A method that also predicts the results of larger spaces."""

    def forecast_uncertainty(self, labels: dict[str, str]) -> str: ...

    def forecast(self, series: Series, targets: Targets) -> list[Answer]:
        """Answer for each usable Nmax, each of its `targets` and each frequency near the best."""


def find_method(name: ModelName) -> Method:
    found = find_model(name, "extrapolation")
    method = found.model.code("method")
    return method(found.label, found.read()) if found.path else method()


def is_classical(method: Method) -> bool:
    """Whether it is a formula, and no trained model."""
    return method.name in MODELS and not MODELS[method.name].recipe


def check_observables(method: Method, observables: Iterable[str]) -> None:
    """Refuse any that `method` does not take."""
    if others := [name for name in observables if name not in method.observables]:
        taken = _KINDS.get(method.observables, ", ".join(method.observables))
        raise InputError(
            f"{method.name} takes {taken} alone. Use the default model for {', '.join(others)}, "
            f"or choose {' or '.join(method.observables)} with --observable."
        )


def usable_nmax(series: Series, method: str, length: int, lowest: int) -> list[int]:
    """Each Nmax that ends a run of `length`, none of them below `lowest`."""
    sizes = [nmax for nmax in series.grid.index if nmax >= lowest]
    usable = [nmax for nmax in sizes if set(range(nmax - 2 * length + 2, nmax, 2)) <= set(sizes)]
    if not usable:
        start = sizes[0] if sizes else lowest
        missing = [nmax for nmax in range(start, start + 2 * length, 2) if nmax not in sizes]
        raise InputError(
            f"{series.name} has Nmax {listed(series.grid.index)}, but {method} needs {length} "
            f"consecutive values from {lowest} up. Supply the results at Nmax {listed(missing)}."
        )
    return usable


def own_generator(series: Series) -> np.random.Generator:
    """For errors that no other series shares. It starts alike in every call."""
    return np.random.default_rng(crc32(repr(series.labels).encode()))


def with_own_part(draws: np.ndarray, scatter: float, series: Series) -> np.ndarray:
    """The same draws in another order, in which that much of their spread is the series' own.

    A method errs alike on two like series, so that this error cancels in their difference. What
    the rounding and the errors of the two tables add must not cancel.
    """
    ordered = np.sort(draws)
    low, median, high = ordered[(np.array([0.16, 0.5, 0.84]) * len(draws)).astype(int)]
    shared = math.sqrt(1 - (scatter / max((high - low) / 2, scatter)) ** 2)
    own = own_generator(series).standard_normal(len(draws))
    result = np.empty_like(draws)
    result[np.argsort(shared * (draws - median) + scatter * own)] = ordered
    return result


def is_impossible(value: float, bound: float) -> bool:
    """Whether an estimate breaks the variational bound by more than rounding."""
    return value > bound + 1e-6
