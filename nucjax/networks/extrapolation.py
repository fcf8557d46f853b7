"""The networks that extrapolate, and the way from a table to their inputs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.typing import ArrayLike

from nucjax import ensemble
from nucjax.errors import InputError
from nucjax.models.catalogue import Found
from nucjax.ncsm import selection
from nucjax.ncsm.checks import check_series
from nucjax.ncsm.default import trainable
from nucjax.ncsm.default.kinds import kind_of
from nucjax.ncsm.default.model import DefaultModel
from nucjax.ncsm.default.outlook import view_of
from nucjax.ncsm.method import check_observables
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.extrapolator import MOST_CHOSEN_FREQUENCIES, PaperExtrapolator
from nucjax.ncsm.paper.pool import known_limit
from nucjax.ncsm.series import Series, split_series
from nucjax.networks.network import Encoded, Network, joined, linear
from nucjax.nuclide import parse_nuclide
from nucjax.readers.reading import Source, read_strictly
from nucjax.table import OBSERVABLES


class PaperNetwork(Network):
    """ABS, ABS' or DIFF. A row is an ordered triple of frequencies at four Nmax."""

    def __init__(self, found: Found, observable: str | None) -> None:
        super().__init__(found, observable, ["energy"])
        self._method = PaperExtrapolator(self._name, self._path, self._stored)
        self.module, self.params = ensemble.MLP(self._method.widths), self._method.params

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """The rows that `extrapolate` averages, for each state and largest Nmax of a table."""
        mode, parts = self._method.mode, []
        for series in _series_in(source, "energy"):
            divisor = mode.divisor(series)
            for nmax, window in self._method.windows(series).items():
                if window.shape[1] >= samples.FREQUENCIES:
                    inputs, origin = mode.encode(window.to_numpy().T, divisor)
                    labels = pd.DataFrame(series.labels | {"nmax": nmax}, range(len(inputs)))
                    parts.append(linear(inputs, labels, origin, divisor, known_limit(series)))
        return joined(parts)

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
        return jnp.mean(
            self._method.predictions(window, divisor, partial(ensemble.predict, self.module))
        )

    def _stored_with(self, params: Any) -> dict[str, Any]:
        return params


class DefaultNetwork(Network):
    """The default's ensemble for one observable. A row is a state at one largest Nmax."""

    loss = staticmethod(trainable.negative_log_likelihood)

    def __init__(self, found: Found, observable: str | None) -> None:
        super().__init__(found, observable, OBSERVABLES)
        self._observable = observable or "energy"
        self._kind = kind_of(self._observable)
        model = DefaultModel(self._name, self._path, self._stored)
        check_observables(model, [self._observable])
        self._design = model.design
        self.module = trainable.Network(self._design.layers)
        self.params = self._stored.params[self._kind.name]["network"]

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """The first two outputs are the limit's centre and width. `decode` takes the centre."""
        return joined([self._encoded(x) for x in _series_in(source, self._observable)])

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


def _series_in(source: Source | Iterable[Source], observable: str) -> Iterator[Series]:
    table = read_strictly([source] if isinstance(source, Source) else source)
    for series in split_series(selection.with_labels(table, "observable", [observable])):
        check_series(series)
        yield series
