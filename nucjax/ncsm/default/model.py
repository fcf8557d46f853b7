"""Extrapolate and forecast with a trained default model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel
from nucjax.ncsm.default import first_format, predictor, windows
from nucjax.ncsm.default.outlook import Outlook
from nucjax.ncsm.grid import FINEST
from nucjax.ncsm.method import Answer, TargetRun, Targets, usable_nmax
from nucjax.ncsm.selection import series_in
from nucjax.ncsm.series import WIDTH_PER_ERROR, Series
from nucjax.networks.network import Encoded, Network, joined
from nucjax.readers.reading import Source

if TYPE_CHECKING:
    import flax.linen as nn
    import jax
    from jax.typing import ArrayLike

_HELD = (
    "On real tables with A = {masses[0]:d} to {masses[1]:d} and Nmax {nmax[0]:d} to {nmax[1]:d} it "
    "held in {within_68:d} of {cases:d} cases, and the 95% interval in {within_95:d}"
)


class DefaultModel(Network):
    """The draws follow the errors that the networks made on forces they had not seen.

    As a `Network` it is the ensemble for one observable, and a row is a state at one largest Nmax.
    """

    def __init__(self, name: str, stored: StoredModel) -> None:
        super().__init__(name, stored)
        reader: Any = first_format if stored.record["format_version"] == 1 else predictor
        try:
            self._ensembles: dict[str, predictor.Ensemble] = reader.ensembles_of(stored)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise unusable(name, "extrapolation") from error
        self.observables, self._observable = tuple(self._ensembles), "energy"
        self.params = self._ensemble.network

    @property
    def module(self) -> "nn.Module":
        from nucjax.ncsm.default.trainable import Layered

        function, shapes = self._ensemble.function()
        return Layered(function, tuple(shapes.items()))

    @property
    def loss(self) -> Callable[..., "jax.Array"]:
        return self._ensemble.loss

    def of_observable(self, observable: str) -> Self:
        other = copy(super().of_observable(observable))
        other._observable, other.params = observable, self._ensembles[observable].network
        return other

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """The first two outputs are the limit's centre and width. `decode` takes the centre."""
        return joined([self._encoded(x) for x in series_in(source, self._observable)])

    def extrapolate(self, values: "ArrayLike", **window: Any) -> "jax.Array":
        """The median of the limit. It takes the arguments of `quantiles`, but for the levels."""
        return self.quantiles(values, 0.5, **window)

    def quantiles(
        self,
        values: "ArrayLike",
        levels: "ArrayLike | Sequence[float]",
        *,
        hw: "ArrayLike | Sequence[float]",
        nmax: Sequence[int],
        nucleus: str | None = None,
        rounding: "ArrayLike" = 0.0,
        error: "ArrayLike" = 0.0,
    ) -> "jax.Array":
        """Quantiles of the limit, as a pure function for `jax.jit`, `vmap` and `grad`.

        Args:
            values: An array (Nmax, frequencies), with NaN for a run that is missing. The result is
                NaN unless one frequency has the three largest Nmax.
            levels: Between 0 and 1. The result has their shape.
            hw: The frequencies in MeV.
            nmax: Three or more, rising in steps of 2.
            nucleus: Its name, for a sharper estimate.
            rounding: The unit of the values' last digit, which `nj.extrapolate` finds by itself.
            error: The standard deviation of each value, or of all.
        """
        import jax.numpy as jnp

        if not isinstance(self._ensemble, predictor.Ensemble):
            raise InputError(
                f"{self.name} has format version 1, which JAX cannot trace. Use `nj.extrapolate`, "
                "or make the file again with `nucjax train ncsm-default`."
            )
        table, hw, levels = (jnp.asarray(x, float) for x in (values, hw, levels))
        if len(nmax) < windows.SHORTEST or set(np.diff(nmax)) != {2} or nmax[0] < 0:
            raise InputError(f"nmax is {nmax}. Give three or more, rising in steps of 2.")
        if hw.ndim != 1 or table.shape != (len(nmax), hw.size):
            raise InputError(
                f"values has the shape {table.shape}. Give a row for each of the {len(nmax)} Nmax, "
                f"and a column for each of the {hw.size} frequencies."
            )
        errors = WIDTH_PER_ERROR * jnp.broadcast_to(error, table.shape)
        rounding = jnp.maximum(rounding, FINEST)
        is_bound = ~jnp.isnan(table) & (self._observable == "energy")
        ceiling = jnp.where(is_bound, table + (errors + rounding - FINEST) / 2, np.inf).min()
        window = windows.Windows(
            jnp.pad(table, ((2, 0), (0, 0)), constant_values=np.nan)[-windows.LENGTH :].T[None],
            hw[None],
            jnp.hypot(rounding, errors[-windows.SHORTEST :].max(axis=0))[None],
            np.array([nmax[-1]]),
            np.array([windows.mass_of(nucleus)]),
            np.array([self._observable]),
            ceiling[None],
            jnp.full(1, np.nan),
        )
        found = self._ensemble(window)
        levels = jnp.where(predictor.rises(found.view)[0], levels, 1 - levels)
        limits = found.limit(levels.reshape(1, -1)).reshape(levels.shape)
        return jnp.where(window.usable.any(), limits, np.nan)

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        text = self._tested(labels, "limit", is_bound)
        if not labels["nucleus"] and self._ensemble.forecasts:
            text += ". Name the nucleus, with --nucleus, for a sharper estimate"
        return text

    def forecast_uncertainty(self, labels: dict[str, str]) -> str:
        return self._tested(labels, "forecast")

    def outlook(self, series: Series, of_later: bool = False) -> Outlook:
        if of_later and not self._ensemble.forecasts:
            raise InputError(
                f"{self.name} was not trained to forecast. Use the default model, or make the "
                "file again with `nucjax train ncsm-default`."
            )
        return Outlook(self._ensembles[series.labels["observable"]], series, self._sizes(series))

    def __call__(self, series: Series) -> list[Answer]:
        outlook = self.outlook(series)

        def answer(nmax: int) -> Answer:
            if nmax not in outlook.sizes:
                return Answer(nmax, None, doubts=("no frequency has it and the two Nmax below",))
            row = outlook.sizes.index(nmax)
            found = _answer(outlook, row, outlook.limit(row))
            if found.draws is None or nmax != outlook.sizes[-1]:
                return found
            return found._replace(doubts=outlook.doubts(row))

        return list(map(answer, self._sizes(series)))

    def at(self, nmax: int, series: Series) -> list[Answer]:
        """The answer for that Nmax alone, if it has a window, and without advice."""
        try:
            outlook = Outlook(self._ensembles[series.labels["observable"]], series, [nmax])
        except InputError:
            return []
        return [_answer(outlook, 0, outlook.limit(0))]

    def forecast(self, series: Series, targets: Targets) -> list[Answer]:
        outlook = self.outlook(series, of_later=True)

        def answers(row: int, target: int) -> Iterator[Answer]:
            for hw, draws in outlook.later(row, (target - outlook.sizes[row]) // 2).items():
                yield _answer(outlook, row, draws)._replace(point=TargetRun(hw, target))

        pairs = [(row, to) for row, nmax in enumerate(outlook.sizes) for to in targets(nmax)]
        return [answer for pair in pairs for answer in answers(*pair)]

    def _sizes(self, series: Series) -> list[int]:
        return usable_nmax(series, self.name, windows.SHORTEST, 0)

    @property
    def _ensemble(self) -> predictor.Ensemble:
        return self._ensembles[self._observable]

    def _tested(self, labels: dict[str, str], target: str, is_usual: bool = True) -> str:
        """What the record says of a test on real tables like this one."""
        nuclei = "few-body and p-shell" if self._ensemble.forecasts else "few-body"
        text = f"a 68% interval, calibrated on {nuclei} nuclei. "
        if is_usual and "reference" not in labels:
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                for test in self.record["real_tests"][target].values():
                    lightest, heaviest = test["masses"]
                    is_alike = lightest <= windows.mass_of(labels["nucleus"]) <= heaviest
                    if is_alike and labels["observable"] in test["observables"]:
                        return text + _HELD.format(**test)
        return text + f"No real table has tested such a {target} of this model"

    def _encoded(self, series: Series) -> Encoded:
        outlook = self.outlook(series)
        kind, view = outlook.prediction.kind, outlook.view
        with np.errstate(invalid="ignore", divide="ignore"):  # a limit above the lowest energy
            targets = kind.target(view, np.full(len(view.nmax), series.known_limit))

        def decode(outputs: Any) -> Any:
            xp = windows.namespace(outputs)
            return xp.moveaxis(kind.limit(view, xp.moveaxis(outputs[..., 0], -1, 0)), 0, -1)

        labels = pd.DataFrame(series.labels | {"nmax": outlook.sizes})
        return Encoded(view.inputs, np.where(np.isfinite(targets), targets, np.nan), labels, decode)

    def _stored_with(self, params: Any) -> dict[str, Any]:
        raise InputError(
            f"The intervals of {self.name} are calibrated for its own weights, and would not hold "
            "for others. Add your sequences with `nucjax train ncsm-default --data FILE`."
        )


def _answer(outlook: Outlook, row: int, found: np.ndarray | str) -> Answer:
    nmax, hw = outlook.sizes[row], outlook.view.hw[row]
    if isinstance(found, str):
        return Answer(nmax, None, doubts=(found,))
    return Answer(
        nmax, found, tuple(np.sort(hw[~np.isnan(hw)]).tolist()), skewed=True, anchor=hw[0]
    )
