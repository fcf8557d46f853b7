"""What a column's heading means, in its usual spellings."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from nucjax.errors import InputError
from nucjax.readers.cells.rows import as_number
from nucjax.table import OBSERVABLES

AXES = ("nmax", "hw")
VALUES = ("value", "binding", "radius", *OBSERVABLES)

HW = r"(?:h_?bar|[hħ])?[ _*·-]?(?:omega|ω)|(?:h_?bar|[hħ])[ _*·-]?w|hbomeg"
NMAX = r"n[ _-]?max"
# Each pattern meets a heading without its unit, case, spaces and punctuation.
_SPELLINGS = {
    "nmax": NMAX,
    "hw": f"{HW}|(ho|oscillator)?freq(uency)?",
    "value": "values?|result",
    "energy": "(gs|groundstate|total)?(e|energy|energies)(gs|g|0|abs|tot|total|ncsm)?",
    "binding": "be|eb|ebind(ing)?|binding(energy)?",
    "rp": "(r|rms|rrms|radius)(p|proton)|(point)?proton(rms)?radius",
    "rn": "(r|rms|rrms|radius)(n|neutron)|(point)?neutron(rms)?radius",
    "rm": "(r|rms|rrms|radius)(m|matter|mass)|matter(rms)?radius",
    "radius": "r|rms|rrms|(rms)?radius",
    "nucleus": "nucleus|nuclide|isotope",
    "interaction": "interaction|force|hamiltonian",
    "state": "state|level|jp|jpi|jπ",
    **{name: name for name in ("observable", "limit", "z", "n", "a")},
}
_LATEX = re.compile(r"\\(mathrm|rm|text)|[$\\{}]")
_UNIT = re.compile(r"[(\[]?(?:\bin )?(mev|kev|fm)[)\]]?$")
_STATE = re.compile(r"(?:e|energy)?[_ (\[]*(\d+(?:/2)?)\^?([+-])_?(\d*)[)\]]?")
_LABEL = re.compile(rf"(?:e[ _(]*)?(?:(?P<nmax>{NMAX}|n)|{HW})[ =:_(]*([\d.,]+) ?(?:mev)?\)?")
_LONGEST = 60


class Heading(NamedTuple):
    """`role` is empty for a column of no use. `state` is that of a column such as ``E(3+)``."""

    role: str = ""
    in_kev: bool = False
    state: str = ""


class AxisLabel(NamedTuple):
    """A pivoted table's ``20`` or ``hw=20``. `axis` is empty where the cell does not say."""

    number: float
    axis: str = ""


def plain(text: str) -> str:
    return _LATEX.sub("", unicodedata.normalize("NFKC", text).lower()).strip()


@lru_cache(maxsize=4096)
def heading(cell: str) -> Heading:
    text = plain(cell)
    if len(text) > _LONGEST:
        return Heading()
    unit = _UNIT.search(text)
    name, in_kev = _UNIT.sub("", text).strip(" _/,"), bool(unit and unit[1] == "kev")
    if state := _STATE.fullmatch(name):
        return Heading("energy", in_kev, "".join(state.groups()))
    key = re.sub(r"[\s_.*·^()\[\]-]", "", name)
    role = next((role for role, forms in _SPELLINGS.items() if re.fullmatch(forms, key)), "")
    return Heading(role, in_kev)


def axis_label(cell: str) -> AxisLabel | None:
    if (number := as_number(cell)) is not None:
        return AxisLabel(number)
    match = len(cell) <= _LONGEST and _LABEL.fullmatch(plain(cell))
    if match and (number := as_number(match[2].replace(",", "."))) is not None:
        return AxisLabel(number, "nmax" if match["nmax"] else "hw")
    return None


@lru_cache(maxsize=4096)
def axes_named(cell: str) -> tuple[str, ...]:
    r"""The axes that a corner such as ``Nmax \ hw`` names, in order."""
    found = re.finditer(f"(?P<nmax>{NMAX})|{HW}", plain(cell[:_LONGEST]))
    return tuple("nmax" if match["nmax"] else "hw" for match in found)


def given_headings(columns: str | Sequence[str]) -> list[Heading]:
    """Those of ``--columns``, where ``_`` stands for a column of no use."""
    names = columns.split(",") if isinstance(columns, str) else columns
    for name in names:
        if not heading(name).role and name.strip().lower() not in ("", "_", "-", "skip"):
            raise InputError(
                f"--columns has the unknown name {name!r}. Use nmax, hw, energy, binding, rp, rn, "
                "rm, nucleus, interaction or state, and _ to skip a column."
            )
    return [heading(name) for name in names]
