"""Excitation energies, as the difference of two states' draws."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nucjax.errors import InputError
from nucjax.estimates import equalised
from nucjax.ncsm.method import Answer
from nucjax.ncsm.series import Series


def pairs(states: Sequence[Series]) -> Iterator[tuple[Series, Series]]:
    """Each excited state with its ground state: the one labelled gs, or else the lowest."""
    hamiltonians: dict[tuple[str, str], list[Series]] = {}
    for series in states:
        key = (series.labels["nucleus"], series.labels["interaction"])
        hamiltonians.setdefault(key, []).append(series)
    if all(len(levels) == 1 for levels in hamiltonians.values()):
        raise InputError(
            f"{states[0].name} has one state, and an excitation energy needs two. Give the total "
            "energies of both, told apart in the column state."
        )
    for levels in hamiltonians.values():
        ground = min(levels, key=lambda s: (s.labels["state"] != "gs", s.bounds.min()))
        yield from ((series, ground) for series in levels if series is not ground)


def differences(
    excited: Sequence[Answer], ground: Sequence[Answer], share_draws: bool
) -> Iterator[Answer]:
    """A state of the other parity is measured from the ground state at one Nmax less.

    Args:
        share_draws: Whether equal places in the two states' draws belong together.
    """
    below = {answer.nmax: answer for answer in ground}
    for upper in excited:
        lower = below.get(upper.nmax) or below.get(upper.nmax - 1)
        if upper.draws is None:
            yield upper
        elif lower is None or lower.draws is None:
            yield Answer(upper.nmax, None, doubts=("the ground state has none at this Nmax",))
        else:
            high, low = equalised([upper.draws, lower.draws])
            low = low if share_draws else np.roll(low, 1)
            doubts = (*upper.doubts, *(f"for the ground state, {text}" for text in lower.doubts))
            yield upper._replace(draws=high - low, doubts=doubts)


def computed(excited: Series, ground: Series) -> pd.DataFrame:
    """The tidy table of excitation energies in the finite spaces."""
    shift = (excited.grid.index[0] - ground.grid.index[0]) % 2
    lower = ground.rows[["nmax", "hw", "value"]].assign(nmax=ground.rows["nmax"] + shift)
    rows = excited.rows.merge(lower, on=["nmax", "hw"], suffixes=("", "_below"))
    rows = rows.assign(observable="excitation", value=rows["value"] - rows.pop("value_below"))
    if "limit" in rows:
        rows["limit"] -= ground.rows["limit"].iloc[0]
    return rows
