"""Extrapolate and forecast with a trained default model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from nucjax.errors import InputError
from nucjax.models.modelfile import StoredModel
from nucjax.ncsm.default import diagnosis
from nucjax.ncsm.default.kinds import kind_of
from nucjax.ncsm.default.outlook import Outlook, candidate_sizes
from nucjax.ncsm.default.stored import design_of
from nucjax.ncsm.default.views import ANCHOR
from nucjax.ncsm.method import NO_SHARP_LIMIT, Answer, Point, Targets
from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide
from nucjax.table import OBSERVABLES

_LARGEST_TESTED_A = 8
_NOTABLE_WIDENING = 1.5


class DefaultModel:
    """The draws follow the errors that the networks made on families they had not seen."""

    def __init__(self, name: str, path: Path, stored: StoredModel) -> None:
        self.name, self._params, self.design = name, stored.params, design_of(stored, path)
        self.observables = tuple(x for x in OBSERVABLES if kind_of(x) in self.design.kinds)
        self._real_counts = _real_counts(stored)

    def uncertainty(self, labels: dict[str, str], is_bound: bool) -> str:
        text = self.forecast_uncertainty(labels)
        if not is_bound or "reference" in labels or labels["observable"] == "skin":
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
        return f"a 68% interval, calibrated on {nuclei} nuclei"

    def outlook(self, series: Series, of_later: bool = False) -> Outlook:
        if not self.design.knows_p_shell:
            if of_later:
                raise InputError(
                    f"{self.name} was not trained to forecast. Use the default model, or make the "
                    "file again with `nucjax train ncsm-default`."
                )
            series = replace(series, anchors={})
        return Outlook(self.design, self._params, series, self.name)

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
                    yield _answer(outlook, row, draws)._replace(point=Point(hw, target))

        pairs = [(row, to) for row, nmax in enumerate(outlook.sizes) for to in targets(nmax)]
        return [answer for pair in pairs for answer in answers(*pair)]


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
