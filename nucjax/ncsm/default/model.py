"""Extrapolate and forecast with a trained default model."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.models.modelfile import StoredModel
from nucjax.ncsm.default import diagnosis
from nucjax.ncsm.default.kinds import kind_of
from nucjax.ncsm.default.outlook import Outlook, candidate_sizes, view_of
from nucjax.ncsm.default.stored import design_of
from nucjax.ncsm.default.views import ANCHOR
from nucjax.ncsm.method import NO_SHARP_LIMIT, Answer, TargetRun, Targets
from nucjax.ncsm.selection import series_in
from nucjax.ncsm.series import Series
from nucjax.networks.network import Encoded, Network, joined
from nucjax.nuclide import parse_nuclide
from nucjax.readers.reading import Source
from nucjax.table import OBSERVABLES

if TYPE_CHECKING:
    import flax.linen as nn
    import jax

_LARGEST_TESTED_A = 8
_NOTABLE_WIDENING = 1.5


class DefaultModel(Network):
    """The draws follow the errors that the networks made on families they had not seen.

    As a `Network` it is the ensemble for one observable, and a row is a state at one largest Nmax.
    """

    def __init__(self, name: str, stored: StoredModel) -> None:
        super().__init__(name, stored)
        self.design, self._real_counts = design_of(stored, name), _real_counts(stored)
        self.observables = tuple(x for x in OBSERVABLES if kind_of(x) in self.design.kinds)
        self._observable, self.params = "energy", stored.params["energy"]["network"]

    @property
    def module(self) -> "nn.Module":
        from nucjax.ncsm.default.trainable import DefaultNetwork

        return DefaultNetwork(self.design.layers)

    @property
    def loss(self) -> Callable[..., "jax.Array"]:
        from nucjax.ncsm.default.trainable import negative_log_likelihood

        return negative_log_likelihood

    def of_observable(self, observable: str) -> Self:
        other = copy(super().of_observable(observable))
        other._observable = observable
        other.params = self._stored.params[kind_of(observable).name]["network"]
        return other

    def encode(self, source: Source | Iterable[Source]) -> Encoded:
        """The first two outputs are the limit's centre and width. `decode` takes the centre."""
        return joined([self._encoded(x) for x in series_in(source, self._observable)])

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        text = self.forecast_uncertainty(labels)
        if labels["observable"] in ("bm1", "bgt"):
            text += ". No known limit has tested it"
        elif not is_bound or "reference" in labels or labels["observable"] == "skin":
            text += ". No real table with a known limit has tested it for this quantity"
            if labels["state"] != "gs":
                text += f", and {NO_SHARP_LIMIT}"
        elif labels["observable"] != "energy":
            text += ". Beyond A = 4, real tables have tested its forecasts, but not this limit"
        else:
            text += self._real_counts
        if not labels["nucleus"] and self.design.knows_p_shell:
            text += ". Name the nucleus, with --nucleus, for a sharper estimate"
        if not labels["nucleus"] or parse_nuclide(labels["nucleus"]).A > _LARGEST_TESTED_A:
            text += f". For A > {_LARGEST_TESTED_A} no known limit has tested it"
        return text

    def forecast_uncertainty(self, labels: dict[str, str]) -> str:
        nuclei = "few-body and p-shell" if self.design.knows_p_shell else "few-body"
        if labels["observable"] in ("bm1", "bgt"):
            return "a 68% interval, calibrated on the M1 forecasts of A = 6 and 7"
        return f"a 68% interval, calibrated on {nuclei} nuclei"

    def outlook(self, series: Series, of_later: bool = False) -> Outlook:
        if not self.design.knows_p_shell:
            if of_later:
                raise InputError(
                    f"{self.name} was not trained to forecast. Use the default model, or make the "
                    "file again with `nucjax train ncsm-default`."
                )
            series = replace(series, anchors={})
        return Outlook(self.design, self._stored.params, series, self.name)

    def __call__(self, series: Series) -> list[Answer]:
        outlook = self.outlook(series)

        def answer(nmax: int) -> Answer:
            if nmax not in outlook.sizes:
                doubt = f"no frequency has all of Nmax {nmax - 4} to {nmax}"
                return Answer(nmax, None, doubts=(doubt,))
            row = outlook.sizes.index(nmax)
            found = _answer(outlook, row, outlook.limit(row))
            if found.draws is None or nmax != outlook.sizes[-1]:
                return found
            advice = diagnosis.advice(outlook.kind, outlook.view.take([row]), series)
            return found._replace(doubts=(*advice, *_surprise(outlook, row)))

        return list(map(answer, candidate_sizes(series, self.name)))

    def at(self, nmax: int, series: Series) -> list[Answer]:
        """The answer for that Nmax alone, if it has a window, and without advice."""
        outlook = self.outlook(series)
        rows = [row for row, size in enumerate(outlook.sizes) if size == nmax]
        return [_answer(outlook, row, outlook.limit(row)) for row in rows]

    def forecast(self, series: Series, targets: Targets) -> list[Answer]:
        outlook = self.outlook(series, of_later=True)

        def answers(row: int, target: int) -> Iterator[Answer]:
            found = outlook.later(row, (target - outlook.sizes[row]) // 2)
            for slot, hw in enumerate(outlook.view.hw[row].tolist()):
                if not np.isnan(hw):
                    draws = found if isinstance(found, str) else found[slot]
                    yield _answer(outlook, row, draws)._replace(point=TargetRun(hw, target))

        pairs = [(row, to) for row, nmax in enumerate(outlook.sizes) for to in targets(nmax)]
        return [answer for pair in pairs for answer in answers(*pair)]

    def _encoded(self, series: Series) -> Encoded:
        kind, (sizes, view) = kind_of(self._observable), view_of(series, self.name)
        with np.errstate(invalid="ignore", divide="ignore"):  # a limit above the lowest energy
            targets = kind.target(view, np.array(series.known_limit))
        return Encoded(
            view.inputs(self.design.further_inputs),
            np.where(np.isfinite(targets), targets, np.nan),
            pd.DataFrame(series.labels | {"nmax": sizes}),
            lambda outputs: kind.limit(view, outputs[..., 0]),
        )

    def _stored_with(self, params: Any) -> dict[str, Any]:
        raise InputError(
            f"The intervals of {self.name} are calibrated for its own weights, and would not hold "
            "for others. Add your sequences with `nucjax train ncsm-default --data FILE`."
        )


def _answer(outlook: Outlook, row: int, found: np.ndarray | str) -> Answer:
    nmax, hw = outlook.sizes[row], outlook.view.hw[row]
    if isinstance(found, str):
        return Answer(nmax, None, doubts=(found,))
    return Answer(nmax, found, tuple(hw[~np.isnan(hw)].tolist()), skewed=True, anchor=hw[ANCHOR])


def _surprise(outlook: Outlook, row: int) -> tuple[str, ...]:
    if outlook.widening(row) < _NOTABLE_WIDENING:
        return ()
    return (
        "these results lie outside their forecast from the Nmax below, so the interval is "
        f"{outlook.widening(row):.1f} times as wide as usual; `nucjax backtest` shows that check",
    )


def _real_counts(stored: StoredModel) -> str:
    """What `experiments/default_accuracy.py` has stored of this model's test on real tables."""
    try:
        return (
            ". On real tables it held in {within_68:d} of {answered:d} cases, "
            "and the 95% interval in {within_95:d}"
        ).format(**stored.record["real_tables"])
    except (KeyError, TypeError, ValueError):
        return ""
