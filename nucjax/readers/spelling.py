"""How headings, titles and file names spell the axes, a nucleus and a force."""

import re
import unicodedata

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, parse_nuclide
from nucjax.table import ARROW

# These two meet `plain` text.
HW = r"(?:h_?bar|[hħ])?[ _*·-]?(?:omega|ω)|(?:h_?bar|[hħ])[ _*·-]?w|hbomeg"
NMAX = r"n[ _-]?max"
KNOWN_FORCE = re.compile(r"jisp16|daejeon16|cd-?bonn|inoy|av18|n[n2-4]lo(?:_?(?:opt|sat))?", re.I)

_LATEX = re.compile(r"\\(mathrm|rm|text)|[$\\{}]")
ARROWS = r"->|→|⟶|=>|rightarrow|(?<![a-z])to(?![a-z])"
_GROUND_STATE = ("", "gs", "ground", "groundstate")
_HEAVIEST_Z = 20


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
