"""Extrapolate with a trained ABS, ABS' or DIFF ensemble."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel, layers_fit
from nucjax.ncsm.method import Answer, own_generator, usable_nmax
from nucjax.ncsm.paper import samples
from nucjax.ncsm.selection import series_in
from nucjax.ncsm.series import Series
from nucjax.networks.network import Encoded, Network, joined, linear
from nucjax.nuclide import parse_nuclide
from nucjax.perceptron import layer_shapes, perceptron
from nucjax.readers.reading import Source
from nucjax.table import listed

if TYPE_CHECKING:
    import flax.linen as nn
    import jax

# The samples grow with the cube of this: 10 frequencies give 720 for each network and Nmax.
_MOST_CHOSEN_FREQUENCIES = 10
# Energies this close count as one flat minimum.
_FLAT_MEV = 1.5e-3
# Training takes ABS to about -140 MeV, and the paper uses it for 16O.
_DEEPEST_ABS_MEV = -160
_MEMBER_ROWS_AT_ONCE = 4096


class PaperModel(Network):
    """The draws are over all members, all triples of frequencies and their six orders.

    As a `Network`, a row is an ordered triple of frequencies at four Nmax.
    """

    observables: tuple[str, ...] = ("energy",)

    def __init__(self, name: str, stored: StoredModel) -> None:
        super().__init__(name, stored)
        self.params, self._members = stored.params, stored.record.get("members")
        self._mode = samples.MODES[stored.record["model"]]
        inputs = self._mode.layers[0]
        match stored.record.get("architecture"):
            case {"layers": [first, *widths, 1], "activation": "relu"} if first == inputs and all(
                isinstance(width, int) and width > 0 for width in widths
            ):
                self._widths = (*widths, 1)
                if layers_fit(self.params, layer_shapes(inputs, self._widths), self._members):
                    return
        raise unusable(name, "extrapolation")

    @property
    def module(self) -> "nn.Module":
        from nucjax.ensemble import MLP

        return MLP(self._widths)

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        return (
            f"the spread of {self._members} networks. It is not a calibrated error: "
            "the converged value often lies outside it"
        )

    def __call__(self, series: Series) -> list[Answer]:
        return [self._answer(series, window) for window in self._windows(series).values()]

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """The rows that `extrapolate` averages, for each state and largest Nmax of a table."""
        mode, parts = self._mode, []
        for series in series_in(source, "energy"):
            divisor = mode.divisor(series)
            for nmax, window in self._windows(series).items():
                if window.shape[1] >= samples.FREQUENCIES:
                    inputs, origin = mode.encode(window.to_numpy().T, divisor)
                    labels = pd.DataFrame(series.labels | {"nmax": nmax}, range(len(inputs)))
                    parts.append(linear(inputs, labels, origin, divisor, series.known_limit))
        return joined(parts)

    def extrapolate(
        self, energies: "jax.typing.ArrayLike", nucleus: str | None = None
    ) -> "jax.Array":
        """The converged energy in MeV, as a pure function for `jax.grad`, `jit` and `vmap`.

        Args:
            energies: An array (Nmax, frequencies) in MeV: four consecutive Nmax, rising, at three
                or more frequencies. The result is `nj.extrapolate`'s with those as `hw`.
            nucleus: Needed by ``abs-per-nucleon``.
        """
        import jax.numpy as jnp

        from nucjax import ensemble

        window = jnp.asarray(energies).T
        counts = range(samples.FREQUENCIES, _MOST_CHOSEN_FREQUENCIES + 1)
        if window.shape not in [(count, samples.LENGTH) for count in counts]:
            raise InputError(
                f"energies has the shape {window.T.shape}. Give {samples.LENGTH} rows of "
                f"consecutive Nmax, and {counts[0]} to {counts[-1]} columns of frequencies."
            )
        divisor = 1
        if self._mode.per_nucleon:
            if nucleus is None:
                raise InputError(f"{self.name} needs the nucleus. Give it, such as 6Li.")
            divisor = parse_nuclide(nucleus).A
        return jnp.mean(self._predictions(window, divisor, partial(ensemble.predict, self.module)))

    def _stored_with(self, params: Any) -> dict[str, Any]:
        return params

    def _windows(self, series: Series) -> dict[int, pd.DataFrame]:
        """The windows at the frequencies that the networks see. Some may have too few."""
        usable_nmax(series, self.name, samples.LENGTH, samples.LOWEST_NMAX)  # or it is too short
        windows = samples.windows(series)
        if all(window.shape[1] < samples.FREQUENCIES for window in windows.values()):
            widest = max(reversed(windows.values()), key=lambda window: window.shape[1])
            raise InputError(f"{series.name}: {_too_few(widest)}, or use exponential.")
        if series.is_chosen and series.grid.shape[1] > _MOST_CHOSEN_FREQUENCIES:
            raise InputError(
                f"hw names {series.grid.shape[1]} frequencies. Name at most "
                f"{_MOST_CHOSEN_FREQUENCIES}, around the lowest energy."
            )
        divisor, lowest = self._mode.divisor(series), series.rows["value"].min()
        if not self._mode.differences and lowest / divisor < _DEEPEST_ABS_MEV:
            raise InputError(
                f"{series.name} reaches {lowest:g} MeV, and {self.name} has never seen energies "
                f"below {_DEEPEST_ABS_MEV} MeV. Use diff, which needs only their differences."
            )
        if series.is_chosen:
            return windows
        return {
            n: window[samples.choose_frequencies(window.iloc[-1])] for n, window in windows.items()
        }

    def _predictions(self, window: Any, divisor: float, predict: Callable) -> Any:
        """In MeV, as (members, triples), from energies (frequencies, Nmax). JAX can trace this."""
        inputs, origin = self._mode.encode(window, divisor)
        return origin[None] + divisor * predict(self.params, inputs)[..., 0]

    def _answer(self, series: Series, window: pd.DataFrame) -> Answer:
        nmax = int(window.index[-1])
        if window.shape[1] < samples.FREQUENCIES:
            return Answer(nmax, None, doubts=(_too_few(window),))
        energies, divisor = window.to_numpy().T, self._mode.divisor(series)
        draws = self._predictions(energies, divisor, _predict).ravel()

        doubts = []
        last = window.iloc[-1]
        if last.iloc[1:-1].min() > last.min() + _FLAT_MEV:
            doubts.append(
                "the lowest energy is at the edge of the frequencies used, where the networks are "
                "less reliable; add a frequency beyond it"
            )
        if count_peaks(draws) > 1:
            doubts.append(
                "the predictions have several peaks, so their mean and spread describe them "
                "poorly; try frequencies closer to the lowest energy"
            )
        draws = _with_errors(draws, series, window)
        return Answer(nmax, draws, tuple(window.columns), tuple(doubts))


def _predict(params: Any, inputs: np.ndarray) -> np.ndarray:
    """As `ensemble.predict`, with NumPy. So few members at a time stay in the cache."""
    layers, step = params["params"], max(_MEMBER_ROWS_AT_ONCE // len(inputs), 1)
    members = len(layers["layer_0"]["bias"])
    x = np.broadcast_to(inputs.astype(np.float32), (members, *inputs.shape))

    def block(some: slice) -> np.ndarray:
        own = {name: {k: v[some] for k, v in layer.items()} for name, layer in layers.items()}
        return perceptron(own, x[some], partial(np.maximum, 0))

    return np.concatenate([block(slice(n, n + step)) for n in range(0, members, step)], dtype=float)


def _with_errors(draws: np.ndarray, series: Series, window: pd.DataFrame) -> np.ndarray:
    """Add a normal error: the root mean square of the largest scatter at each frequency used."""
    nmax = int(window.index[-1])
    is_used = series.window(nmax, samples.LENGTH).columns.isin(window.columns)
    errors = series.window_scatter(nmax, samples.LENGTH)[:, is_used].max(axis=0)
    if not errors.any():
        return draws
    normal = own_generator(series).normal(size=len(draws))
    return draws + np.sqrt(np.mean(errors**2)) * (normal - normal.mean())


def _too_few(window: pd.DataFrame) -> str:
    found = f" (hw {listed(window.columns)})" if window.shape[1] else ""
    return (
        f"the networks need {samples.FREQUENCIES} frequencies with all of Nmax "
        f"{listed(window.index)}, and the table has {window.shape[1]}{found}; supply those Nmax at "
        f"{samples.FREQUENCIES - window.shape[1]} more hw"
    )


def count_peaks(draws: np.ndarray) -> int:
    """The number of clear peaks in the smoothed histogram of `draws`."""
    low, high = np.quantile(draws, [0.005, 0.995])
    if high - low < 1e-9:
        return 1
    counts, _ = np.histogram(draws, bins=100, range=(low, high))
    density = np.convolve(counts, np.exp(-((np.arange(-10, 11) / 2.5) ** 2) / 2))
    # A peak counts once the density has climbed by this much, and fallen by as much again.
    prominence = 0.1 * density.max()
    peaks, rising, extreme = 0, True, 0.0
    for height in (*density, 0.0):
        extreme = max(extreme, height) if rising else min(extreme, height)
        if abs(height - extreme) > prominence:
            peaks, rising, extreme = peaks + rising, not rising, height
    return peaks
