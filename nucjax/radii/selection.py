"""The nuclei behind names, elements, ranges and isotones."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from nucjax.errors import InputError
from nucjax.nuclide import SYMBOLS, Nuclide, parse_nuclide
from nucjax.radii import data
from nucjax.radii.model import check_range, in_range

Name = str | tuple[int, int]
Names = Name | Iterable[Name]
# How the user wrote it, and its nuclei.
Selection = tuple[str, list[Nuclide]]

MOST_NUCLEI = 20_000
_TO = r"(?:-|\N{EN DASH}|\.\.)"
_NUMBERS = re.compile(rf"([zna])=(\d{{1,3}})(?:{_TO}(\d{{1,3}}))?")
# Ca48-60, 48-60Ca and 48Ca-60Ca.
_RANGE = re.compile(rf"([a-z]*)-?(\d{{1,3}})([a-z]*){_TO}([a-z]*)(\d{{1,3}})([a-z]*)")


def select(names: Names, lowest_z: int) -> list[Selection]:
    """In the order given. Each has a nucleus, and all of them are in range."""
    is_pair = isinstance(names, tuple) and not any(isinstance(x, str | tuple) for x in names)
    listed: list[Any] = [names] if isinstance(names, str) or is_pair else list(names)
    known = [Nuclide(*pair) for pair in sorted(data.masses().index) if in_range(pair, lowest_z)]
    selections, count = [], 0
    for name in listed:
        nuclides = _group(name, known) if isinstance(name, str) else None
        if nuclides is None:
            nuclides = [parse_nuclide(tuple(name) if isinstance(name, list | np.ndarray) else name)]
        if not nuclides:
            raise InputError(
                f"{name} is outside the range of the model's chains, from Z = {lowest_z} to "
                f"{known[-1].Z}."
            )
        for nuclide in nuclides:
            check_range(nuclide, lowest_z)
        selections.append((str(nuclides[0]) if len(nuclides) == 1 else name, nuclides))
        if (count := count + len(nuclides)) > MOST_NUCLEI:
            raise InputError(f"That is over {MOST_NUCLEI:,} nuclei. Name each one once.")
    if not selections:
        raise InputError("No nucleus was given. Name one such as 52Ca, or an element.")
    return selections


def _group(name: str, known: list[Nuclide]) -> list[Nuclide] | None:
    word = "".join(name.lower().split())
    if word == "all":
        return known
    if word.isalpha():
        Z = _protons(word)
        return [nuclide for nuclide in known if nuclide.Z == Z]
    if match := _NUMBERS.fullmatch(word):
        low, high = sorted((int(match[2]), int(match[3] or match[2])))
        return [nuclide for nuclide in known if low <= getattr(nuclide, match[1].upper()) <= high]
    if match := _RANGE.fullmatch(word):
        symbols = set(filter(None, match.group(1, 3, 4, 6)))
        if len(symbols) != 1:
            raise InputError(f"{name!r} is not a range of one element. Write it as Ca48-60.")
        Z, (low, high) = _protons(symbols.pop()), sorted(map(int, match.group(2, 5)))
        return [parse_nuclide(f"{A}{SYMBOLS[Z - 1]}") for A in range(low, high + 1)]
    return None


def _protons(word: str) -> int:
    if (symbol := word.capitalize()) not in SYMBOLS:
        raise InputError(f"{symbol!r} is not an element. Give a symbol such as Ca, or 52Ca.")
    return SYMBOLS.index(symbol) + 1
