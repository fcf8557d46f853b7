"""Rank the next runs by how much they would narrow an interval, for their cost."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nucjax.errors import InputError, InputWarning
from nucjax.ncsm.default.model import DefaultModel
from nucjax.ncsm.default.planning import Option, options
from nucjax.ncsm.derived.quantity import Derived, Quantity
from nucjax.ncsm.jobs import where_possible
from nucjax.ncsm.registry import Model
from nucjax.ncsm.request import Request, Table, named_methods
from nucjax.ncsm.series import Series
from nucjax.nuclide import parse_nuclide
from nucjax.solver.mscheme.basis.sizes import dimension
from nucjax.solver.solve import LARGEST_A, LARGEST_NMAX
from nucjax.table import OBSERVABLES, SERIES, UNITS

_COLUMNS = [
    *(*SERIES, "rank", "nmax", "hw", "from_nmax", "dimension"),
    *("width95_now", "width95", "narrowing", "unit"),
]
# Beyond the spaces that the solver can count, each step in Nmax is taken to cost as much more as it
# does in the middle of the p shell.
_GROWTH = 8.0
_LEAST_NARROWING = 0.03


def plan(
    table: Table,
    model: Model = "default",
    *,
    observable: str | Sequence[str] | None = None,
    nmax: int | None = None,
    hw: float | Sequence[float] | None = None,
    nucleus: str | tuple[int, int] | None = None,
    state: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Rank the runs that would narrow each state's 95% interval most for their cost.

    Args:
        model: ``default``, or a file like it. The other arguments are those of `extrapolate`.

    Returns:
        A row for each run: the Nmax from `from_nmax` to `nmax` at the frequency `hw`. Runs of one
        `rank` help only together. `dimension` is that of the M-scheme basis at `nmax`. `width95`
        is the width that they would leave of `width95_now`, and `narrowing` the share that they
        take off. For the next Nmax, both include its runs of better rank.
    """
    request = Request(table, observable, nmax, hw, nucleus, state, columns)
    with request.jobs(named_methods(model)) as (jobs, notes):
        method = jobs[0].methods[0]
        if not isinstance(method, DefaultModel):
            raise InputError(f"{method.name} cannot tell what a run would change. Omit the model.")
        every = [_own_series(quantity) for job in jobs for quantity in job.quantities]
        found = where_possible(lambda series: list(_ranked(method, series)), every, notes)
        records = [record for _, ranked in found for record in ranked]
    for note in dict.fromkeys(notes):
        warnings.warn(note, InputWarning, stacklevel=2)
    runs = pd.DataFrame(records, columns=_COLUMNS).astype({"dimension": "Int64"})
    return runs.replace({"nucleus": {"": None}, "interaction": {"": None}})


def _own_series(quantity: Quantity) -> Series:
    if not isinstance(quantity, Derived):
        return quantity
    if not quantity.fallback:
        raise InputError(
            f"Runs cannot be planned for {quantity.labels['observable']}. Plan them for what it "
            f"follows from: {', '.join(OBSERVABLES)}."
        )
    return quantity.fallback


def _ranked(model: DefaultModel, series: Series) -> Iterator[dict[str, Any]]:
    now, frequencies, larger = options(model, series)

    def cost(option: Option) -> float:
        sizes = [nmax for each in option.runs.values() for nmax in each]
        return sum(_dimension(series, nmax) or _GROWTH ** (nmax / 2) for nmax in sizes)

    def worth(option: Option, before: float) -> float:
        return math.log(before / option.width) / cost(option)

    def helps(option: Option, before: float) -> bool:
        return option.width < (1 - _LEAST_NARROWING) * before

    if np.isnan(now):  # whatever could give a first estimate, the cheapest first
        chosen = sorted([*frequencies, *larger[-1:]], key=cost)
    else:
        scored, before = [(worth(x, now), x) for x in frequencies if helps(x, now)], now
        while useful := [(worth(x, before), x) for x in larger if helps(x, before)]:
            score, best = max(useful, key=lambda pair: pair[0])
            # It comes after the runs that it builds on.
            scored.append((min(score, scored[-1][0]) if before != now else score, best))
            larger, before = _beyond(best, larger), best.width
        chosen = [option for _, option in sorted(scored, key=lambda pair: -pair[0])]
    for rank, (runs, width) in enumerate(chosen, start=1):
        for hw, sizes in runs.items():
            yield series.labels | {
                "rank": rank,
                "nmax": sizes[-1],
                "hw": hw,
                "from_nmax": sizes[0],
                "dimension": _dimension(series, sizes[-1]),
                "width95_now": now,
                "width95": width,
                "narrowing": 1 - width / now,
                "unit": UNITS[series.labels["observable"]],
            }


def _beyond(done: Option, larger: list[Option]) -> list[Option]:
    """What each of the `larger` options adds to one that is `done`."""
    rests = ({hw: x.runs[hw] for hw in x.runs if hw not in done.runs} for x in larger)
    return [Option(rest, x.width) for rest, x in zip(rests, larger, strict=True) if rest]


def _dimension(series: Series, nmax: int) -> int | None:
    if not series.labels["nucleus"]:
        return None
    nuclide, largest = parse_nuclide(series.labels["nucleus"]), series.grid.index[-1] + 2
    is_counted = nuclide.A <= LARGEST_A and min(nuclide) > 0 and largest <= LARGEST_NMAX
    return dimension(nuclide, nmax) if is_counted else None
