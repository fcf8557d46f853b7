"""Names of nuclei."""

import re
from typing import NamedTuple

from nucjax.errors import InputError

_PERIODIC_TABLE = """
H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr
Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm
Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No
Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og
"""
# The deformation table reaches Z = 136. IUPAC spells an unnamed element by its digits.
_UNNAMED = ["".join("nubtqphsoe"[int(digit)] for digit in str(Z)) for Z in range(119, 137)]
SYMBOLS = [symbol.capitalize() for symbol in _PERIODIC_TABLE.split() + _UNNAMED]

# The l of each proton or neutron as the shells fill, from 0s1/2 to 0g9/2.
_ORBITS = zip((0, 1, 2, 0, 2, 3, 1, 3, 1, 4), (2, 6, 6, 2, 4, 8, 4, 6, 2, 10), strict=True)
FILLING = [l for l, count in _ORBITS for _ in range(count)]


class Nuclide(NamedTuple):
    """A nucleus with `Z` protons and `N` neutrons. It prints as ``6Li``."""

    Z: int
    N: int

    @property
    def A(self) -> int:
        return self.Z + self.N

    @property
    def summed_l(self) -> int:
        """Over the lowest configuration, for Z and N up to 50. It is odd for negative parity."""
        return sum(FILLING[: self.Z] + FILLING[: self.N])

    def __str__(self) -> str:
        return f"{self.A}{SYMBOLS[self.Z - 1]}"


def parse_nuclide(name: str | tuple[int, int], where: str = "") -> Nuclide:
    """Read ``6Li``, ``Li-6`` or ``li6``, in any case, or ``(Z, N)``. `where` opens a message."""
    nuclide = Nuclide(*map(int, name)) if isinstance(name, tuple) else _from_text(str(name))
    if nuclide is None or not 1 <= nuclide.Z <= len(SYMBOLS) or nuclide.N < 0:
        place = f"{where}: " if where else ""
        raise InputError(f"{place}{name!r} is not a nucleus. Write it as 4He or He-4.")
    return nuclide


def fragments(reference: str) -> list[Nuclide]:
    """The nuclei of a reference such as ``4He+2H``, and the free nucleons of ``4He+2n``."""
    parts = []
    for name in reference.split("+"):
        if free := re.fullmatch(r"([1-9]?)([np])", name.strip()):
            parts += [Nuclide(1, 0) if free[2] == "p" else Nuclide(0, 1)] * int(free[1] or 1)
        else:
            parts.append(parse_nuclide(name))
    return parts


def can_break_up(whole: Nuclide, parts: list[Nuclide]) -> bool:
    """Whether the `parts`, and any nucleons that are left, are a threshold. A mirror is none."""
    protons, neutrons = map(sum, zip(*parts, strict=True))
    return protons <= whole.Z and neutrons <= whole.N and parts != [whole]


def _from_text(text: str) -> Nuclide | None:
    match = re.fullmatch(r"(\d{1,3})-?([A-Za-z]+)|([A-Za-z]+)-?(\d{1,3})", text.strip())
    if not match or (symbol := (match[2] or match[3]).capitalize()) not in SYMBOLS:
        return None
    protons = SYMBOLS.index(symbol) + 1
    return Nuclide(protons, int(match[1] or match[4]) - protons)
