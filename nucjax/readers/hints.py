"""What a file's name or a title says about the values under it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from nucjax.nuclide import Nuclide
from nucjax.readers.spelling import (
    HW,
    KNOWN_FORCE,
    NMAX,
    OF_MOMENTS,
    light_nucleus,
    plain,
    unit_name,
)
from nucjax.table import title

_LONGEST, _ROUNDED_IN_NAME = 300, 0.051
_START, _END = r"(?<![a-z0-9])", r"(?![a-z0-9])"
# A range or a list, such as "hw = 10-40" or "Nmax 2 to 12", gives no single value.
_ALONE = r"(?!\d|[.,]\d|\s?(?:-|\N{EN DASH}|to|\.\.+|,|and)?\s?\d+(?:\.\d+)?" + _END + ")"
_HW = re.compile(rf"(?<![a-z])(?:{HW})\s?[=:_-]?\s?(\d+(?:[.,p]\d+)?){_ALONE}")
_NMAX = re.compile(rf"(?<![a-z])(?:{NMAX}|nm)\s?[=:_-]?\s?(\d+){_ALONE}")
_Z_AND_N = re.compile(rf"{_START}z(?P<z>\d\d?)[-._]?(?P<kind>[na])(?P<count>\d\d?){_END}")
_COUNT = r"(?<![a-z0-9]){} ?[=:] ?(\d\d?)(?![a-z0-9]|\.\d)"
# N12 is an Nmax far more often than nitrogen.
_NUCLEUS = re.compile(rf"{_START}(\d{{1,2}}[a-z]{{1,2}}|(?!n-?\d)[a-z]{{1,2}}-?\d{{1,2}}){_END}")
_AFTER_NUCLEONS = re.compile(r"Z\d+[-._]N\d+[-._](?!hw|Nm)(.+?)[-._](?:hw|Nm|scan)")
# A whole number after lambda is as often a Lawson term.
_SOFTENING = re.compile(
    r"(?<![a-z])(?:srg[ _=-]*\d+(?:[.p]\d+)?|(?:alpha|lam(?:bda)?|λ)[ _=-]*0?[0-4][.p]\d+)", re.I
)
_NAMED_FORCE = re.compile(r"\b(?:interaction|potential|force) ?[:=] ?([^\s,;]+)", re.I)
_IN_UNIT = r"(?:\bin |[(\[/:] ?)"
_HW_UNIT = re.compile(rf"(?:{HW}|freq\w*) ?{_IN_UNIT}\w+")
_ENERGY_UNIT = re.compile(
    rf"(?:{_IN_UNIT}|(?=per ))([kg]?ev|hartree|rydberg|joule|per nucleon|mev/(?:a|u|nucleon))s?\b"
)
# A (b) is more often a panel than a barn.
_MOMENT_UNIT = re.compile(rf"(?:\bin |[\[/] ?|\( ?(?!b\)))({OF_MOMENTS})(?![\w^])")
_MOMENTS = {
    "q": "q|quadrupole",
    "mu": "mu|μ|magnetic",
    "be2": r"b\(?e2",
    "bm1": r"b\(?m1",
    "bgt": r"b\(?gt",
}
_ROLES = {
    "rp": "r_?p|proton",
    "rn": "r_?n|neutron",
    "rm": "r_?m|matter",
    "binding": "binding|ebind",
}


class Hints(NamedTuple):
    """Each is None where nothing, or more than one thing, was said.

    Attributes:
        role: What the values are, as a heading would say.
        unit: That of the energies.
        moment: The one that is named, which counts only for a user who asks for it.
        moment_units: Any of moments or strengths.
    """

    nucleus: Nuclide | None = None
    interaction: str | None = None
    role: str | None = None
    nmax: float | None = None
    hw: float | None = None
    unit: str | None = None
    moment: str | None = None
    moment_units: tuple[str, ...] | None = None

    def before(self, other: "Hints") -> "Hints":
        """These hints, and the other's where these have none."""
        merged: list[Any] = [b if a is None else a for a, b in zip(self, other, strict=True)]
        return Hints(*merged)

    def differences(self, named: "Hints") -> Iterator[tuple[str, str, str]]:
        """What a name says otherwise, with these hints' value and the name's."""
        for what in ("nucleus", "nmax", "hw"):
            own, other = getattr(self, what), getattr(named, what)
            if own is None or other is None or own == other:
                continue
            if what == "nucleus":
                yield what, str(own), str(other)
            elif abs(own - other) > _ROUNDED_IN_NAME:
                yield what, f"{own:g}", f"{other:g}"


def hints_in(*texts: str) -> Hints:
    original = " ; ".join(text[:_LONGEST] for text in texts)
    text = plain(original)
    return Hints(
        _only(each for each in _by_nucleons(text) if each.N >= 0)
        or _only(filter(None, map(light_nucleus, _NUCLEUS.findall(text)))),
        _force(original),
        _named(_ROLES, text),
        _only(map(float, _NMAX.findall(text))),
        _only(float(re.sub("[,p]", ".", number)) for number in _HW.findall(text)),
        _only(map(unit_name, _ENERGY_UNIT.findall(_HW_UNIT.sub("", text)))),
        _named(_MOMENTS, _MOMENT_UNIT.sub("", text)),
        tuple(_MOMENT_UNIT.findall(text)) or None,
    )


def _named(spellings: dict[str, str], text: str) -> str | None:
    return _only(x for x, forms in spellings.items() if re.search(f"{_START}({forms}){_END}", text))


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


def _by_nucleons(text: str) -> Iterator[Nuclide]:
    """As in ``Z3-N3`` or ``A=6, Z=2``. An N beside A, or too large for Z, is the Nmax."""
    Z, N, A = (_only(map(int, re.findall(_COUNT.format(x), text))) for x in "zna")
    if Z and (A or (N and N <= 4 * Z)):
        yield Nuclide(Z, A - Z if A else N)
    for pair in _Z_AND_N.finditer(text):
        if Z := int(pair["z"]):
            yield Nuclide(Z, int(pair["count"]) - Z * (pair["kind"] == "a"))


def _force(original: str) -> str | None:
    """Its name, and how far it was softened."""
    name = _only(_NAMED_FORCE.findall(original)) or _only(KNOWN_FORCE.findall(original)) or ""
    softening = _only(x.replace(" ", "") for x in _SOFTENING.findall(original) if x not in name)
    return title([name, softening]) or None


def _only(found: Iterable[Any]) -> Any:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else None
