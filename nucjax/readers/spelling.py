"""How headings, titles and file names spell the axes, a nucleus, a force and a unit."""

import re
import unicodedata
from decimal import Decimal

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.table import ARROW, RADII, UNITS

# These two meet `plain` text.
HW = r"(?:h_?bar|[hħ])?[ _*·-]?(?:omega|ω)|(?:h_?bar|[hħ])[ _*·-]?w|hbomeg"
NMAX = r"n[ _-]?max"
KNOWN_FORCE = re.compile(r"jisp16|daejeon16|cd-?bonn|inoy|av18|n[n2-4]lo(?:_?(?:opt|sat))?", re.I)

_LATEX = re.compile(r"\\(mathrm|rm|text)|[$\\{}]")
ARROWS = r"->|→|⟶|=>|rightarrow|(?<![a-z])to(?![a-z])"
_GROUND_STATE = ("", "gs", "ground", "groundstate")
_HEAVIEST_Z = 20

ENERGY, LENGTH = UNITS["energy"], UNITS[RADII[0]]
# The power of ten of each, in the tidy table's unit.
_POWERS = {
    ENERGY: {"eV": -6, "keV": -3, "MeV": 0, "GeV": 3},
    LENGTH: {"am": -3, "fm": 0, "fermi": 0, "pm": 3, "nm": 6, "cm": 13, "m": 15},
}
_NAMES = {name.lower(): name for powers in _POWERS.values() for name in powers}
# Without spaces and signs of powers or products. The charge e is often left out.
_MOMENT_POWERS = {
    UNITS["q"]: {"e?fm2": 0, "e?(?:b|barns?)": 2, "e?(?:mb|millibarns?)": -1},
    UNITS["mu"]: {"(?:mu|μ)n|nm|nuclearmagnetons?": 0},
    UNITS["be2"]: {"(?:e2)?fm4": 0, "(?:e2)?(?:b|barns?)2": 4},
    UNITS["bm1"]: {"(?:(?:mu|μ)n|nm|nuclearmagnetons?)(?:2|squared)|(?:mu|μ)2n": 0},
    UNITS["bgt"]: {"|1|none|dimensionless": 0},
}
_USUAL = re.compile(rf"({ENERGY}|{LENGTH}|or|[ ,/])*", re.IGNORECASE)

# These meet lower-case text. Weisskopf units depend on the nucleus, and are not converted.
WEISSKOPF = r"w\.? ?u\.?|weisskopf(?: units?)?"
OF_MOMENTS = (
    r"(?:e(?:(?:\^|\*\*)?2)?[ *·._]{0,3})?"
    r"(?:fm(?:\^|\*\*)?[24]|(?:barns?|b)(?:(?:\^|\*\*)?2)?|mb|millibarns?)"
    r"|(?:(?:mu|μ)[ _]?n|n\.m\.?|nuclear[ _]magnetons?)(?:(?:\^|\*\*)?2)?|(?:mu|μ)\^?2_?n"
    rf"|{WEISSKOPF}"
)
# Both meet lower-case text. The second are units beyond doubt, which nucjax does not convert.
CONVERTIBLE = "|".join(_NAMES)
FOREIGN = (
    r"hartrees?|ha|rydbergs?|ry|joules?|a\.?u\.?|angstroms?|å|per[ _](?:nucleon|particle|a)"
    r"|(?:[kmg]?ev|[cf]m) ?(?:\^?[-\N{MINUS SIGN}]?\d|(?:/|per) ?\w+)|1/fm"
)


def plain(text: str) -> str:
    """In lower case, without LaTeX's markup or superscripts."""
    return _LATEX.sub("", unicodedata.normalize("NFKC", text).lower()).strip()


def as_label(cell: str) -> str:
    """One spelling for labels that look the same."""
    return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")


def state_label(cell: str) -> str:
    """One spelling for the ground state, and for a transition's arrow."""
    ends = re.split(r"->|→|⟶", as_label(cell))
    ends = [end.strip() for end in ends] if len(ends) == 2 else [as_label(cell)]
    return ARROW.join("gs" if re.sub(r"[ ._]", "", plain(x)) in _GROUND_STATE else x for x in ends)


def light_nucleus(word: str) -> Nuclide | None:
    """The nucleus that a word names, if it is one that the no-core shell model can reach."""
    try:
        Z, N = nuclide = parse_nuclide(word)
    except InputError:
        return None
    return nuclide if Z <= _HEAVIEST_Z and Z / 2 <= N <= 2 * Z + 2 else None


def unit_name(text: str) -> str:
    """In its usual case, if it is convertible."""
    return _NAMES.get(text.lower(), text)


def power_of_ten(unit: str, tidy_unit: str) -> int | None:
    """None if `unit` cannot be converted. No unit at all is the tidy table's."""
    if tidy_unit in _POWERS:
        return _POWERS[tidy_unit].get(unit or tidy_unit)
    key = re.sub(r"[\s^*·._]", "", plain(unit or tidy_unit))
    return next(
        (x for form, x in _MOMENT_POWERS[tidy_unit].items() if re.fullmatch(form, key)), None
    )


def is_usual(unit: str) -> bool:
    """Whether it speaks for a column of several observables, as "MeV or fm" does."""
    return bool(_USUAL.fullmatch(unit))


def scaled(value: float, power: int) -> float:
    """The decimal point is moved, so the number keeps its digits and gains no rounding error."""
    return float(Decimal(repr(value)).scaleb(power)) if power else value
