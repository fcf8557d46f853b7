"""What every trained network offers. Only `module`, `loss` and `save` import JAX."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.modelfile import StoredModel, save_model

if TYPE_CHECKING:
    import flax.linen as nn
    import jax

# The part of a record that still holds with other weights.
_LASTING = ("model", "architecture", "scaling")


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
    """A Flax module, its members' variables, a loss for its targets, and the file's record."""

    params: Any
    observables: tuple[str, ...] = ()

    def __init__(self, name: str, stored: StoredModel) -> None:
        self.name, self.record, self._stored = name, stored.record, stored

    @property
    @abstractmethod
    def module(self) -> "nn.Module": ...

    @property
    def loss(self) -> Callable[..., "jax.Array"]:
        from nucjax.ensemble import mean_squared_error

        return mean_squared_error

    def of_observable(self, observable: str) -> Self:
        if observable not in self.observables:
            known = ", ".join(self.observables)
            cure = f"Choose {known}" if known else "Leave the observable out"
            raise InputError(f"{self.name} has no network for {observable}. {cure}.")
        return self

    def __repr__(self) -> str:
        return f"<{self.name}: {self.record['members']} members>"

    @abstractmethod
    def encode(self, source: Any) -> Encoded:
        """The way from a table or from nuclei to the inputs, and from the outputs back."""

    def save(self, path: str | Path, params: Any) -> None:
        """Write a model file with other weights, such as fine-tuned ones, for `--model`."""
        import jax

        members = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(params)}
        shapes = [jax.tree.map(lambda x: np.shape(x)[1:], tree) for tree in (params, self.params)]
        if shapes[0] != shapes[1] or len(members) != 1 or members == {(0,)}:
            raise InputError(
                f"These are not weights of {self.name}. Give the params of a fit of its "
                "module, with their member axis."
            )
        # How the first weights were trained and scored says nothing of these.
        record = {key: self.record[key] for key in _LASTING if key in self.record}
        record |= {"members": members.pop()[0], "derived_from": self.record}
        save_model(path, StoredModel(self._stored_with(params), record))

    @abstractmethod
    def _stored_with(self, params: Any) -> dict[str, Any]:
        """The file's arrays, with `params` in place of the network's."""


def linear(
    inputs: np.ndarray, labels: pd.DataFrame, origin: np.ndarray, scale: float, known: Any
) -> Encoded:
    """For a network whose one output counts from `origin` in units of `scale`."""

    def decode(outputs: Any) -> Any:
        return np.broadcast_to(origin, outputs.shape[:-1]) + scale * outputs[..., 0]

    return Encoded(inputs, (known - origin) / scale, labels, decode)


def joined(parts: Sequence[Encoded]) -> Encoded:
    inputs, targets, labels, decoders = zip(*parts, strict=True)
    edges = np.cumsum([0, *map(len, inputs)])

    def decode(outputs: Any) -> Any:
        pieces = zip(decoders, pairwise(edges), strict=True)
        values = [part(outputs[..., start:stop, :]) for part, (start, stop) in pieces]
        return outputs.__array_namespace__().concatenate(values, axis=-1)

    inputs, targets = (np.concatenate(arrays, dtype=np.float32) for arrays in (inputs, targets))
    return Encoded(inputs, targets, pd.concat(labels, ignore_index=True), decode)
