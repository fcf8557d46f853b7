"""What a column's heading means, in its usual spellings."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from nucjax.errors import InputError
from nucjax.readers.cells.rows import as_number, is_placeholder
from nucjax.readers.spelling import (
    ARROWS,
    CONVERTIBLE,
    ENERGY,
    FOREIGN,
    HW,
    KNOWN_FORCE,
    NMAX,
    OF_MOMENTS,
    light_nucleus,
    plain,
    power_of_ten,
    state_label,
    unit_name,
)
from nucjax.table import ARROW, MOMENTS, OBSERVABLES, STATE, STRENGTHS

AXES = ("nmax", "hw")
VALUES = ("value", "binding", "radius", *OBSERVABLES)
# Such as E_calc, which is the energy only where no other column holds values.
LIKELY_ENERGY = "likely energy"
ERROR = "error"
_ERROR_WORDS = "errors?|err|uncertainty|uncertainties|unc"


def _radius(letter: str, word: str) -> str:
    kind = f"(pt|point)?({letter}|{word})(pt|point)?"
    root = f"(sqrt|√)r{letter}2|r{letter}21/2"
    return f"(r|rms|rrms|radius){kind}(rms)?|(rms)?(point)?({word})(rms)?radius|{root}"


# Each pattern meets a heading without its unit, case, spaces and punctuation.
_SPELLINGS = {
    "nmax": NMAX,
    "hw": f"{HW}|(ho|oscillator)?freq(uency)?",
    "value": "values?|result",
    "energy": "(gs|groundstate|total)?(e|energy|energies)(gs|g|0|abs|tot|total|ncsm)?",
    LIKELY_ENERGY: r"(e|energy)(calc\w*|comp\w*|th|theo\w*|var|min|low\w*|int|intr\w*|bare|srg"
    r"|nn|nn\+?3nf?|ncci|mfdn|bigstick|kshell|1)|eigen(value|energy)",
    "binding": "be|eb|ebind(ing)?|binding(energy|energies)?",
    "rp": _radius("p", "proton"),
    "rn": _radius("n", "neutron"),
    "rm": _radius("m", "matter|mass"),
    "radius": "r|rms|rrms|(rms)?radius",
    "q": "q(p|s|spec|proton)?|(electric|spectroscopic)?(q|quad|quadrupole|e2)moments?|quadrupole",
    "mu": "mu|μ|(mag|magnetic|magneticdipole|m1)moments?",
    "be2": "be2p?",
    "bm1": "bm1|m1strength",
    "bgt": "bgt|(gt|gamowteller)strength",
    ERROR: _ERROR_WORDS,
    "nucleus": "nucleus|nuclide|isotope",
    "interaction": "interaction|force|hamiltonian",
    "state": "state|transition|jp|jpi|jπ",
    "level": "levels?|lvl|level(name|label)|(jp|jpi|jπ)(n|rank)",
    "observable": "observable|quantity",
    "unit": "units?",
    **{name: name for name in ("limit", "z", "n", "a")},
}
# Any word in square brackets or after a slash is a unit. Round brackets hold other things too.
_UNIT_AT_END = [
    re.compile(pattern)
    for pattern in (
        r"(.*)\[ *(?:in )?([^\[\]]+?) *\]",
        rf"(.*)\( *(?:in )?((?:.?.?10.*)?(?:{FOREIGN}|{CONVERTIBLE})) *\)",
        rf"(.*?)[ _,/]+(?:in[ _])?({FOREIGN}|{CONVERTIBLE})",
        r"(.*?)(?:in)?([kmg]ev|fm)",
        r"(.+)/ ?([^/]+)",
    )
]
_MOMENT_UNIT_AT_END = re.compile(rf"(.+?)[ _,/(\[]+(?:in[ _])?({OF_MOMENTS}) *[)\]]?")
_LEVEL = r"(?:\d+(?:/2)?\^?[+-](?:_?\d+)?|g\.?s\.?)"
_OF_STATES = re.compile(rf"(.+?)[ _;:,(\[]+({_LEVEL})(?: *(?:{ARROWS}) *({_LEVEL}))? *[)\]]?")
_ERROR_OF = [
    re.compile(rf"(.+?)[ _.-]*(?:{_ERROR_WORDS}|sigma)"),
    re.compile(rf"(?:{_ERROR_WORDS}|sigma)(?:\((.+)\)|[ _]*(?:(?:of|in) )?(.+))"),
]
_FUNCTION_OF_AXES = re.compile(rf"(?<=\w)\((?:{NMAX}|{HW}|[, ])+\)")
_STATE = re.compile(r"(?:e|energy)?[_ (\[]*(\d+(?:/2)?)\^?([+-])_?(\d*)[)\]]?")
_LABEL = re.compile(rf"(?:e[ _(]*)?(?:(?P<nmax>{NMAX}|n)|{HW})[ =:_(]*([\d.,]+) ?(?:mev)?\)?")
_LONGEST = 60


class Heading(NamedTuple):
    """`role` is empty for a column of no use. The labels are those of ``E(3+)`` or ``He4E``.

    Attributes:
        error_of: For a column of errors, the role of the values that its heading names.
    """

    role: str = ""
    unit: str = ""
    nucleus: str = ""
    interaction: str = ""
    state: str = ""
    error_of: str = ""

    @property
    def labels(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in STATE if getattr(self, name)}


class AxisLabel(NamedTuple):
    """A pivoted table's ``20`` or ``hw=20``. `axis` is empty where the cell does not say."""

    number: float
    axis: str = ""


@lru_cache(maxsize=4096)
def heading(cell: str) -> Heading:
    if len(plain(cell)) > _LONGEST or axis_label(cell) or is_placeholder(cell):
        return Heading()
    if force := KNOWN_FORCE.search(cell):
        rest = heading(cell.replace(force[0], ""))
        return rest._replace(interaction=force[0]) if rest.role in (*VALUES, ERROR) else Heading()
    text = _FUNCTION_OF_AXES.sub("", plain(cell))
    if (whole := _meaning(text)).role or len(axes_named(text)) > 1:
        return whole
    if match := _MOMENT_UNIT_AT_END.fullmatch(text):
        found = _meaning(match[1])
        if found.role in (*MOMENTS, "value", ERROR):
            return found._replace(unit=match[2])
    if not (match := next(filter(None, (each.fullmatch(text) for each in _UNIT_AT_END)), None)):
        return Heading()
    found = _meaning(match[1].strip(" _/,"))._replace(unit=unit_name(match[2]))
    # A Q or a mu in MeV is a reaction's energy or a mass.
    is_other = found.role in ("q", "mu") and power_of_ten(found.unit, ENERGY) is not None
    return Heading() if is_other else found


def _meaning(name: str) -> Heading:
    """Of a heading without its unit. A nucleus may stand at either end."""
    if (found := _quantity(name)).role or light_nucleus(name):
        return found
    for match in filter(None, (each.fullmatch(name) for each in _ERROR_OF)):
        if (found := _meaning(next(filter(None, match.groups())))).role in VALUES:
            return found._replace(role=ERROR, error_of=found.role)
    for cut in range(1, len(name)):
        for word, rest in ((name[:cut], name[cut:]), (name[cut:], name[:cut])):
            nucleus = light_nucleus(word.strip(" _^()[]"))
            if nucleus and (found := _quantity(rest.strip(" _"))).role in VALUES:
                return found._replace(nucleus=str(nucleus))
    return Heading()


def _quantity(name: str) -> Heading:
    if state := _STATE.fullmatch(name):
        return Heading("energy", state="".join(state.groups()))
    if (match := _OF_STATES.fullmatch(name)) and (role := _quantity(match[1]).role) in MOMENTS:
        ends = [re.sub("[_^]", "", end) for end in match.groups()[1:] if end]
        if len(ends) == 1 or role in STRENGTHS:
            return Heading(role, state=state_label(ARROW.join(ends)))
    key = re.sub(r"[\s_.,*·^()<>⟨⟩\[\]-]|[lr]angle", "", name)
    return Heading(next((r for r, forms in _SPELLINGS.items() if re.fullmatch(forms, key)), ""))


@lru_cache(maxsize=4096)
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
                "rm, q, mu, be2, bm1, bgt, error, nucleus, interaction, state or level, and _ to "
                "skip one."
            )
    return [heading(name) for name in names]
