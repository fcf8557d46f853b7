"""A level's J, parity, isospin and rank, and the ways in which people write them."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from nucjax.nuclide import Nuclide
from nucjax.readers.spelling import plain

_P_SHELL = 8
_HALVES = r"\d{1,2}/2|\d{1,2}(?:[.,][05])?"
_ISOSPIN = rf"(?:[ ,;(]*t ?= ?(?P<T>{_HALVES})\)?|; ?(?P<bare_T>{_HALVES}))?"
_START = rf"\(?(?:j\^?(?:pi?|π)? ?= ?)?(?P<J>{_HALVES})"
# As in 3+1, 3^+_1 and 3+(1), and then as in 3_1^+.
_SPELLINGS = [
    re.compile(rf"{_START}[ ^]*(?P<parity>[+-])\)?[ _(#]*(?P<rank>[1-9]\d*)?\)?{_ISOSPIN}\)?"),
    re.compile(rf"{_START}_(?P<rank>[1-9]\d*)[ ^]*(?P<parity>[+-])\)?{_ISOSPIN}\)?"),
]
_AS_ASCII = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{FRACTION SLASH}", "--/")


class QuantumNumbers(NamedTuple):
    """`rank` counts the levels of one J, parity and T from 1. A `T` of None is the lowest."""

    J: Fraction
    parity: int
    T: Fraction | None
    rank: int

    def label(self, lowest_isospin: Fraction | int | None = None) -> str:
        isospin = "" if self.T in (None, lowest_isospin) else f" T={self.T}"
        return f"{self.J}{'+' if self.parity > 0 else '-'}{self.rank}{isospin}"

    def fits(self, nuclide: Nuclide) -> bool:
        """Whether J and T are whole for an even A and halves for an odd, and T is large enough."""
        T = lowest_isospin(nuclide) if self.T is None else self.T
        return 2 * self.J % 2 == 2 * T % 2 == nuclide.A % 2 and lowest_isospin(nuclide) <= T


@lru_cache(maxsize=4096)
def parse_level(text: str) -> QuantumNumbers | None:
    """None for a text that names no level. Without a rank it names the first."""
    text = re.sub(r"\\[dt]?frac\{?(\d+)\}?\{?2\}?", r"\1/2", text)
    text = plain(re.sub("[₁-₉][₀-₉]*", r"_\g<0>", text)).translate(_AS_ASCII)
    if not (match := next(filter(None, (each.fullmatch(text) for each in _SPELLINGS)), None)):
        return None
    J, T = (x.replace(",", ".") for x in (match["J"], match["T"] or match["bare_T"] or ""))
    parity, rank = int(f"{match['parity']}1"), int(match["rank"] or 1)
    return QuantumNumbers(Fraction(J), parity, Fraction(T) if T else None, rank)


def level_label(text: str, nuclide: Nuclide | None) -> str:
    """The tidy table's spelling of a level, or nothing if the text names none."""
    level = parse_level(text)
    return level.label(lowest_isospin(nuclide) if nuclide else 0) if level else ""


def lowest_isospin(nuclide: Nuclide) -> Fraction:
    return Fraction(abs(nuclide.Z - nuclide.N), 2)


def natural_parity(nuclide: Nuclide) -> int:
    return -1 if nuclide.summed_l % 2 else 1


def likely_spins(nuclide: Nuclide) -> set[int]:
    """Twice the ground state's J. The unpaired nucleons tell it, but not beyond the p shell."""
    unpaired = [count for count in nuclide if count % 2]
    if not unpaired:
        return {0}
    if max(nuclide) > _P_SHELL:
        return set(range(nuclide.A % 2, 6, 2))
    if len(unpaired) == 1:
        return {3} if unpaired[0] in (3, 5) else {1}  # in 0p3/2, or else in 0s1/2 or 0p1/2
    is_like_deuteron = nuclide.Z == nuclide.N != 5
    return {2} if is_like_deuteron else {2, 4, 6}
