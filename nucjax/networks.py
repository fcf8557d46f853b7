"""A shipped or stored network as a module and its weights, for `ensemble.predict` and `train`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.typing import ArrayLike

from nucjax import ensemble
from nucjax.errors import InputError
from nucjax.modelfile import StoredModel, save_model
from nucjax.models import MODELS, Found, find_model
from nucjax.ncsm import selection
from nucjax.ncsm.checks import check_series
from nucjax.ncsm.default.model import DefaultModel, view_of
from nucjax.ncsm.default.network import negative_log_likelihood
from nucjax.ncsm.default.views import kind_of
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.extrapolator import MOST_CHOSEN_FREQUENCIES, PaperExtrapolator
from nucjax.ncsm.paper.pool import known_limit
from nucjax.ncsm.series import Series, split_series
from nucjax.nuclide import parse_nuclide
from nucjax.radii import data
from nucjax.radii.network.model import DropoutModel
from nucjax.radii.selection import Names, select
from nucjax.readers.reading import Source, read_strictly
from nucjax.table import RADII

_LASTING = ("model", "architecture", "scaling")


def load_model(model: str | os.PathLike = "default", *, observable: str | None = None) -> "Network":
    """Give a network as `module`, `params` and `record`, built as its file's record says.

    Args:
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``p``, ``pstar`` or a file.
        observable: The default has networks for ``energy``, which it gives unless told otherwise,
            and others for the radii ``rp``, ``rn`` and ``rm``.
    """
    found = find_model(model)
    if not found.model.network:
        networks = ", ".join(model.label for model in MODELS.values() if model.network)
        raise InputError(
            f"{os.fspath(model)} is no network ({found.model.summary}). Choose {networks} or a "
            "file of one of them."
        )
    return found.model.code("network")(found, observable and observable.lower())


class Encoded(NamedTuple):
    """Data as a network sees it.

    Attributes:
        inputs: An array (rows, features).
        targets: The output that each row should give, or NaN where that is not known.
        labels: A DataFrame that says what each row is.
        decode: From outputs (..., rows, outputs) to values (..., rows) in MeV or fm.
    """

    inputs: np.ndarray
    targets: np.ndarray
    labels: pd.DataFrame
    decode: Callable[[Any], Any]


class Network(ABC):
    """A Flax module, its members' variables, the loss that trained them, and the file's record."""

    module: nn.Module
    params: Any
    loss: Callable[..., jax.Array] = staticmethod(ensemble.mean_squared_error)

    def __init__(self, found: Found, observable: str | None, known: Sequence[str]) -> None:
        if observable not in (None, *known):
            cure = f"Choose {', '.join(known)}" if known else "Leave the observable out"
            raise InputError(f"{found.label} has no network for {observable}. {cure}.")
        assert found.path
        self._name, self._path, self._stored = found.label, found.path, found.read()
        self.record = self._stored.record

    def __repr__(self) -> str:
        return f"<{self._name}: {self.record['members']} members>"

    @abstractmethod
    def encode(self, source: Any) -> Encoded:
        """The way from a table or from nuclei to the inputs, and from the outputs back."""

    def save(self, path: str | Path, params: Any) -> None:
        """Write a model file with other weights, such as fine-tuned ones, for `--model`."""
        members = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(params)}
        shapes = [jax.tree.map(lambda x: np.shape(x)[1:], tree) for tree in (params, self.params)]
        if shapes[0] != shapes[1] or len(members) != 1 or members == {(0,)}:
            raise InputError(
                f"These are not weights of {self._name}. Give the params of a fit of its "
                "module, with their member axis."
            )
        # How the first weights were trained and scored says nothing of these.
        record = {key: self.record[key] for key in _LASTING if key in self.record}
        record |= {"members": members.pop()[0], "derived_from": self.record}
        save_model(path, StoredModel(self._stored_with(params), record))

    @abstractmethod
    def _stored_with(self, params: Any) -> dict[str, Any]:
        """The file's arrays, with `params` in place of the network's."""


class PaperNetwork(Network):
    """ABS, ABS' or DIFF. A row is an ordered triple of frequencies at four Nmax."""

    def __init__(self, found: Found, observable: str | None) -> None:
        super().__init__(found, observable, ["energy"])
        self._method = PaperExtrapolator(self._name, self._path, self._stored)
        self.module, self.params = self._method.module, self._method.params

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """The rows that `extrapolate` averages, for each state and largest Nmax of a table."""
        mode, parts = self._method.mode, []
        for series in _series_in(source, "energy"):
            divisor = mode.divisor(series)
            for nmax, window in self._method.windows(series, keep_frequencies=False).items():
                if window.shape[1] >= samples.FREQUENCIES:
                    inputs, origin = mode.encode(window.to_numpy().T, divisor)
                    labels = pd.DataFrame(series.labels | {"nmax": nmax}, range(len(inputs)))
                    parts.append(_linear(inputs, labels, origin, divisor, known_limit(series)))
        return _joined(parts)

    def extrapolate(self, energies: ArrayLike, nucleus: str | None = None) -> jax.Array:
        """The converged energy in MeV, as a pure function for `jax.grad`, `jit` and `vmap`.

        Args:
            energies: An array (Nmax, frequencies) in MeV: four consecutive Nmax, rising, at three
                or more frequencies. The result is `nj.extrapolate`'s with those as `hw`.
            nucleus: Needed by ``abs-per-nucleon``.
        """
        window = jnp.asarray(energies).T
        counts = range(samples.FREQUENCIES, MOST_CHOSEN_FREQUENCIES + 1)
        if window.shape not in [(count, samples.LENGTH) for count in counts]:
            raise InputError(
                f"energies has the shape {window.T.shape}. Give {samples.LENGTH} rows of "
                f"consecutive Nmax, and {counts[0]} to {counts[-1]} columns of frequencies."
            )
        divisor = 1
        if self._method.mode.per_nucleon:
            if nucleus is None:
                raise InputError(f"{self._name} needs the nucleus. Give it, such as 6Li.")
            divisor = parse_nuclide(nucleus).A
        return jnp.mean(self._method.predictions(window, divisor))

    def _stored_with(self, params: Any) -> dict[str, Any]:
        return params


class DefaultNetwork(Network):
    """The default's ensemble for one observable. A row is a state at one largest Nmax."""

    loss = staticmethod(negative_log_likelihood)

    def __init__(self, found: Found, observable: str | None) -> None:
        super().__init__(found, observable, ["energy", *RADII])
        self._observable = observable or "energy"
        self._kind = kind_of(self._observable)
        self._design = DefaultModel(self._name, self._path, self._stored).design
        self.module = self._design.module
        self.params = self._stored.params[self._kind.name]["network"]

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """An output is a centre and a width. `decode` gives the centre's value, in NumPy."""
        return _joined([self._encoded(x) for x in _series_in(source, self._observable)])

    def _encoded(self, series: Series) -> Encoded:
        sizes, view = view_of(series, self._name)
        with np.errstate(invalid="ignore", divide="ignore"):  # a limit above the lowest energy
            targets = self._kind.target(view, np.array(known_limit(series)))
        return Encoded(
            view.inputs(self._design.further_inputs),
            np.where(np.isfinite(targets), targets, np.nan),
            pd.DataFrame(series.labels | {"nmax": sizes}),
            lambda outputs: self._kind.limit(view, outputs[..., 0]),
        )

    def _stored_with(self, params: Any) -> dict[str, Any]:
        raise InputError(
            f"The intervals of {self._name} are calibrated for its own weights, and would not hold "
            "for others. Add your sequences with `nucjax train ncsm-default --data FILE`."
        )


class RadiusNetwork(Network):
    """The dropout network of ``p`` or ``pstar``. A row is a nucleus."""

    def __init__(self, found: Found, observable: str | None) -> None:
        super().__init__(found, observable, [])
        self._method = DropoutModel(self._name, self._stored)
        self.module, self.params = self._method.module, self._method.params

    def encode(self, source: Names) -> Encoded:
        """Nuclei as `charge_radius` takes them. The targets are those of the measured radii."""
        nuclides = [x for _, group in select(source, self._method.lowest_z) for x in group]
        inputs = self._method.inputs(nuclides)
        origin = self._method.radii(np.zeros((len(nuclides), 1)), nuclides)
        measured = data.rows_at(data.measured(), np.array(nuclides))["radius"].to_numpy()
        labels = pd.DataFrame(nuclides).assign(nucleus=list(map(str, nuclides)))
        return _joined([_linear(inputs, labels, origin, 1, measured)])

    def _stored_with(self, params: Any) -> dict[str, Any]:
        return self._stored.params | {"network": params}


def _series_in(source: Source | Iterable[Source], observable: str) -> Iterator[Series]:
    table = read_strictly([source] if isinstance(source, Source) else source)
    for series in split_series(selection.with_labels(table, "observable", [observable])):
        check_series(series)
        yield series


def _linear(
    inputs: np.ndarray, labels: pd.DataFrame, origin: np.ndarray, scale: float, known: Any
) -> Encoded:
    """For a network whose one output counts from `origin` in units of `scale`."""

    def decode(outputs: Any) -> Any:
        return np.broadcast_to(origin, outputs.shape[:-1]) + scale * outputs[..., 0]

    return Encoded(inputs, (known - origin) / scale, labels, decode)


def _joined(parts: Sequence[Encoded]) -> Encoded:
    inputs, targets, labels, decoders = zip(*parts, strict=True)
    edges = np.cumsum([0, *map(len, inputs)])

    def decode(outputs: Any) -> Any:
        pieces = zip(decoders, pairwise(edges), strict=True)
        values = [part(outputs[..., start:stop, :]) for part, (start, stop) in pieces]
        return outputs.__array_namespace__().concatenate(values, axis=-1)

    inputs, targets = (np.concatenate(arrays, dtype=np.float32) for arrays in (inputs, targets))
    return Encoded(inputs, targets, pd.concat(labels, ignore_index=True), decode)
