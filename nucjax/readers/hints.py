"""What a file's name or a title says about the values under it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath
from typing import Any, NamedTuple

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.readers.headings import HW, NMAX, plain

_LONGEST, _HEAVIEST_Z = 300, 20
_START, _END = r"(?<![a-z0-9])", r"(?![a-z0-9])"
# A range or a list, such as "hw = 10-40" or "Nmax 2 to 12", gives no single value.
_ALONE = r"(?!\d|[.,]\d|\s?(?:-|\N{EN DASH}|to|\.\.+|,|and)?\s?\d+(?:\.\d+)?" + _END + ")"
_HW = re.compile(rf"(?<![a-z])(?:{HW})\s?[=:_-]?\s?(\d+(?:[.,p]\d+)?){_ALONE}")
_NMAX = re.compile(rf"(?<![a-z])(?:{NMAX}|nm)\s?[=:_-]?\s?(\d+){_ALONE}")
_NUCLEONS = re.compile(rf"{_START}z(\d{{1,2}})[-._]?n(\d{{1,2}}){_END}")
# N12 is an Nmax far more often than nitrogen.
_NUCLEUS = re.compile(rf"{_START}(\d{{1,2}}[a-z]{{1,2}}|(?!n-?\d)[a-z]{{1,2}}-?\d{{1,2}}){_END}")
_AFTER_NUCLEONS = re.compile(r"Z\d+[-._]N\d+[-._](?!hw|Nm)(.+?)[-._](?:hw|Nm|scan)")
_KNOWN_FORCE = re.compile(r"jisp16|daejeon16|cd-?bonn|inoy|av18|n[n2-4]lo(?:_?(?:opt|sat))?", re.I)
_ROLES = {
    "rp": "r_?p|proton",
    "rn": "r_?n|neutron",
    "rm": "r_?m|matter",
    "binding": "binding|ebind",
}


class Hints(NamedTuple):
    """Each is None where nothing, or more than one thing, was said. `role` is a heading's."""

    nucleus: Nuclide | None = None
    interaction: str | None = None
    role: str | None = None
    nmax: float | None = None
    hw: float | None = None

    def before(self, other: "Hints") -> "Hints":
        """These hints, and the other's where these have none."""
        merged: list[Any] = [b if a is None else a for a, b in zip(self, other, strict=True)]
        return Hints(*merged)


def hints_in(*texts: str) -> Hints:
    original = " ; ".join(text[:_LONGEST] for text in texts)
    text = plain(original)
    roles = [role for role, forms in _ROLES.items() if re.search(f"{_START}({forms}){_END}", text)]
    return Hints(
        _only(Nuclide(int(Z), int(N)) for Z, N in _NUCLEONS.findall(text) if int(Z))
        or _only(_nuclei(text)),
        _only(_KNOWN_FORCE.findall(original)),
        _only(roles),
        _only(map(float, _NMAX.findall(text))),
        _only(float(re.sub("[,p]", ".", number)) for number in _HW.findall(text)),
    )


def hints_in_name(path: str) -> Hints:
    """MFDn's scripts name a run ``...-Z3-N3-<interaction>-coul1-hw15.000-...``."""
    name = PurePath(path).name
    found = _AFTER_NUCLEONS.search(name)
    # Coulomb is the rule, so only its absence goes into the label.
    force = re.sub(r"-(coul)?1$", "", found[1]) if found else None
    return Hints(interaction=force).before(hints_in(name))


def hints_in_path(path: str) -> Hints:
    """A run's name, and then its folders, as in ``JISP16/hw20/Nmax04/mfdn.res``."""
    hints = hints_in_name(path)
    for folder in reversed(PurePath(path).parent.parts[-3:]):
        hints = hints.before(hints_in_name(folder))
    return hints


def _nuclei(text: str) -> Iterable[Nuclide]:
    for word in _NUCLEUS.findall(text):
        with suppress(InputError):
            Z, N = nuclide = parse_nuclide(word)
            if Z <= _HEAVIEST_Z and Z / 2 <= N <= 2 * Z + 2:
                yield nuclide


def _only(found: Iterable[Any]) -> Any:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else None
