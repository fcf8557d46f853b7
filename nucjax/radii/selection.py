"""What a user asks for: nuclei by name, element, range or isotone, and a quantity of each."""

import re
from collections.abc import Container, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nucjax.errors import InputError
from nucjax.nuclide import SYMBOLS, Nuclide, parse_nuclide
from nucjax.radii import data

Name = str | tuple[int, int]
Names = Name | Iterable[Name]
# How the user wrote it, and its nuclei.
Selection = tuple[str, list[Nuclide]]

# Oxygen and fluorine have four measurements, too few to calibrate their intervals.
LOWEST_Z = 10
MOST_NUCLEI = 20_000
_TO = r"(?:-|\N{EN DASH}|\.\.)"
_NUMBERS = re.compile(rf"([zna])=(\d{{1,3}})(?:{_TO}(\d{{1,3}}))?")
# Ca48-60, 48-60Ca and 48Ca-60Ca.
_RANGE = re.compile(rf"([a-z]*)-?(\d{{1,3}})([a-z]*){_TO}([a-z]*)(\d{{1,3}})([a-z]*)")

# The weight of the isotope with so many neutrons more.
_ALONG_CHAIN = {
    "radius": {0: 1.0},
    "staggering": {-1: -0.5, 0: 1.0, 1: -0.5},
    "kink": {-2: 1.0, 0: -2.0, 2: 1.0},
}
QUANTITIES = (*_ALONG_CHAIN, "mirror")
TITLES = {
    "radius": "Charge radius",
    "staggering": "Odd-even staggering",
    "kink": "Kink",
    "mirror": "Mirror difference",
}


class Quantity(NamedTuple):
    """A weighted sum of radii or, with a `reference`, the change in mean square from it."""

    name: str
    reference: Nuclide | None = None

    @property
    def unit(self) -> str:
        return "fm^2" if self.reference else "fm"

    @property
    def weights(self) -> np.ndarray:
        if self.reference or self.name == "mirror":
            return np.array([1.0, -1.0])
        return np.array(list(_ALONG_CHAIN[self.name].values()))

    def terms(self, nuclide: Nuclide) -> list[Nuclide]:
        """The nuclei that `weights` belong to."""
        Z, N = nuclide
        if self.reference or self.name == "mirror":
            return [nuclide, self.reference or Nuclide(N, Z)]
        return [Nuclide(Z, N + step) for step in _ALONG_CHAIN[self.name]]


def parse_quantity(name: str, reference: Name | None) -> Quantity:
    if (word := name.lower()) not in QUANTITIES:
        raise InputError(f"There is no quantity {name!r}. Choose {', '.join(QUANTITIES)}.")
    if reference is not None and word != "radius":
        raise InputError(f"The quantity {word} takes no reference. Omit one of the two.")
    return Quantity(word, None if reference is None else parse_nuclide(reference))


def select(names: Names, lowest_z: int, others: Container = ()) -> list[Selection]:
    """In the order given. Each has a nucleus, and all of them are in range or among `others`."""
    is_pair = isinstance(names, tuple) and not any(isinstance(x, str | tuple) for x in names)
    listed: list[Any] = [names] if isinstance(names, str) or is_pair else list(names)
    chart = [Nuclide(*pair) for pair in sorted(data.masses().index)]
    known = [x for x in chart if in_range(x, lowest_z) or x in others]
    selections, count = [], 0
    for name in listed:
        if not isinstance(name, str):
            nuclides = [parse_nuclide(tuple(name) if isinstance(name, list | np.ndarray) else name)]
        elif name.strip().lower() == "all":
            nuclides = [x for x in known if in_range(x, lowest_z)]
        elif (group := _group(name, known)) is None:
            nuclides = [parse_nuclide(name)]
        else:
            nuclides = [x for x in group if lowest_z <= x.Z or x in others]
        if not nuclides:
            raise InputError(
                f"{name} is outside the range of the model's chains, from Z = {lowest_z} to "
                f"{known[-1].Z}."
            )
        for nuclide in nuclides:
            if nuclide not in others:
                check_range(nuclide, lowest_z)
        selections.append((str(nuclides[0]) if len(nuclides) == 1 else name, nuclides))
        if (count := count + len(nuclides)) > MOST_NUCLEI:
            raise InputError(f"That is over {MOST_NUCLEI:,} nuclei. Name each one once.")
    if not selections:
        raise InputError("No nucleus was given. Name one such as 52Ca, or an element.")
    return selections


def _group(name: str, known: list[Nuclide]) -> list[Nuclide] | None:
    word = "".join(name.lower().split())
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


def in_range(nucleus: tuple[int, int], lowest_z: int) -> bool:
    return nucleus[0] >= lowest_z and tuple(nucleus) in _with_deformation()


@cache
def _with_deformation() -> frozenset[tuple[int, int]]:
    return frozenset(data.deformations().index)


def check_range(nuclide: Nuclide, lowest_z: int, where: str = "") -> None:
    if in_range(nuclide, lowest_z):
        return
    opening = f"{where}: {nuclide}" if where else str(nuclide)
    if lowest_z > nuclide.Z:
        raise InputError(f"{opening} is outside the model's range, which starts at Z = {lowest_z}.")
    known = data.deformations().loc[nuclide.Z].index
    first, last = (Nuclide(nuclide.Z, N) for N in (known.min(), known.max()))
    raise InputError(
        f"{opening} is outside the model's range, as it has no calculated deformation. "
        f"Choose from {first} to {last}."
    )


def some_names(nuclei: np.ndarray, most: int = 12) -> str:
    names = ", ".join(str(Nuclide(*nucleus)) for nucleus in nuclei[:most])
    return names + (f" and {len(nuclei) - most} more" if len(nuclei) > most else "")
