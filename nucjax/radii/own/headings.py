"""What each column of a user's file holds, and in which unit. Every part of a heading counts."""

import re
import unicodedata
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

from nucjax.errors import InputError

NAMES = ("nucleus", "isotope", "nuclide")
# The IAEA's table has two pairs of columns. A row that fills the first is read there.
IAEA = {"radius_preliminary_val": "radius_preliminary_unc", "radius_val": "radius_unc"}
UNITS = {"dr2": "fm^2", "radius": "fm"} | dict.fromkeys(IAEA, "fm")
EXCITATIONS = ("ex", "e_x", "excitation", "energy", "level")
HEADERS = [
    *((name, value) for name in (*NAMES, "a", "n") for value in UNITS),
    *((name, "action") for name in NAMES),
]

_LABELS = {*NAMES, *EXCITATIONS, "z", "n", "a", "symbol", "element"}
_LABELS |= {"reference", "reference_a", "action", "isomer", "state"}
_ERROR = {"error", "err", "unc", "uncertainty", "sigma", "stat", "statistical"}
_SYSTEMATIC = {"sys", "syst", "systematic", "systematics"}
# F and K are the atomic factors of the field shift and the mass shift.
_IN_SYSTEMATIC = _SYSTEMATIC | _ERROR - {"stat", "statistical"} | {"f", "k"}
_FILLERS = {"radius", "r", "dr", "d", "dr2"}
_LIKE_AN_ERROR = re.compile(
    r"err|unc|sig|sys|stat(?!e|us)|std|total|±|\+/?-|^d_?(r|dr2|radius)$"
    r"|confidence|coverage|multiplier|^scale$|(?<![a-z])c\.?[il](?![a-z])"
)

_UNIT = re.compile(r"(?:/ ?)?(?<![a-z])(?:(fm|am)((?:\^|\*\*)?2)?|(mfm)|[km]?ev)(?![a-z\d^*])")
_MULTIPLIER = re.compile(
    r"(?:(?<![a-z])x ?|[\N{MULTIPLICATION SIGN}*/] ?)?(?<![\d.])"
    r"(?:(?:10(?:\^|\*\*)?[{(]?|1e)-0?(\d)\}?|0[.,](0*)1)(?![\d.])"
)
_SIGMAS = re.compile(
    r"(?<![a-z\d.,^])(?:([1-5](?:\.\d+)?)[ _*-]?(?:sigmas?|sd|std)(?![a-z])|k ?= ?([1-5])(?![\d.]))"
)
# A smaller share, as in "systematic (10%)", tells where the error comes from.
_CONFIDENCE = re.compile(
    r"(?<![\d.,])((?:68|9\d)(?:\.\d+)?) ?%(?: ?(?:c\.?[il]\.?|confidence(?: level)?)(?![a-z]))?"
)
_PUNCTUATION = re.compile(r"\b(?:in units of|in|at)\b|[\s_()\[\],:;]")
_ABOUT_ERRORS = re.compile(r"error|uncertaint|\bunits?\b")


class HeadingParts(NamedTuple):
    """A heading, taken apart.

    Attributes:
        name: The words that are left, in lower case and joined by underscores.
        unit: ``fm``, ``fm^2``, ``energy``, or nothing.
        multiplier: What turns the numbers below into that unit.
        sigmas: How many standard errors they span.
    """

    text: str
    name: str
    unit: str = ""
    multiplier: float = 1.0
    sigmas: float | None = None

    @property
    def scale(self) -> float:
        return self.multiplier / (self.sigmas or 1)


def parse_heading(text: str) -> HeadingParts:
    """Each kind of qualifier is taken once, so that a second one stays in the name."""
    rest = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    rest = rest.replace("\N{GREEK SMALL LETTER SIGMA}", "sigma")

    def take(pattern: re.Pattern) -> re.Match | None:
        nonlocal rest
        match, rest = pattern.search(rest), pattern.sub(" ", rest, count=1)
        return match

    unit, multiplier, sigmas = "", 1.0, None
    if match := take(_UNIT):
        unit = "fm^2" if match[2] else "fm" if match[1] or match[3] else "energy"
        if match[1] == "am" or match[3]:
            multiplier = 1e-6 if match[2] else 1e-3
    if match := take(_MULTIPLIER):
        multiplier /= 10 ** (int(match[1]) if match[1] else len(match[2]) + 1)
    if match := take(_SIGMAS):
        sigmas = float(match[1] or match[2])
    elif match := take(_CONFIDENCE):
        level = float(match[1]) / 100
        sigmas = 1.0 if level < 0.69 else NormalDist().inv_cdf((1 + level) / 2)
    name = "_".join(_PUNCTUATION.sub(" ", rest).split())
    return HeadingParts(text, name, unit, multiplier, sigmas)


class Columns(NamedTuple):
    """The columns of a file. Those of values and labels are `known` by their `name`."""

    known: dict[str, HeadingParts]
    errors: list[HeadingParts]
    systematics: list[HeadingParts]
    unused: list[HeadingParts]


def sort_columns(headings: list[HeadingParts], file: str) -> Columns:
    """Refuse a column that may hold an error, if its kind or its size is in doubt."""
    columns, names = Columns({}, [], [], []), {heading.name for heading in headings}
    for heading in headings:
        name = heading.name
        words = re.findall(r"dr2|[a-z]+|[^_.-]|[.-]$", name.removesuffix("."))
        # The 2 of sys2 is a square or a number of sigmas, unless there is a sys1.
        if words[-1:] and words[-1].isdigit() and {f"{name[:-1]}{i}" for i in "12"} <= names:
            words.pop()
        kinds = set(words) - _FILLERS or ({"sigma"} if heading.sigmas else set())
        if name in UNITS or name in _LABELS:
            _check_known(heading, file)
            if columns.known.setdefault(name, heading) is not heading:
                raise InputError(f"{file}: two columns are called {name!r}. Rename one.")
        elif name in IAEA.values() or (kinds and kinds <= _ERROR):
            columns.errors.append(heading)
        elif kinds & _SYSTEMATIC and kinds <= _IN_SYSTEMATIC:
            columns.systematics.append(heading)
        elif heading.sigmas or _LIKE_AN_ERROR.search(name):
            raise InputError(
                f"{file}: the column {heading.text!r} looks like an error, of a kind or size that "
                "nucjax cannot tell. Give one standard error in fm or fm^2 and call it error or "
                "systematic, or delete it."
            )
        else:
            columns.unused.append(heading)
    return columns


def _check_known(heading: HeadingParts, file: str) -> None:
    unit = UNITS.get(heading.name)
    if unit and (heading.sigmas or heading.unit not in ("", unit)):
        raise InputError(
            f"{file}: the heading {heading.text!r} does not fit its column. Give {heading.name} "
            f"in {unit}, and errors that are not standard ones in a column of their own."
        )


def check_remarks(remarks: Iterable[tuple[str, str]], columns: Columns) -> None:
    """Refuse a title, comment or spare cell that scales the numbers, where no heading does.

    Args:
        remarks: Where each stands, and its text.
    """
    used = (*columns.known.values(), *columns.errors, *columns.systematics)
    if any(heading.scale != 1 or heading.sigmas for heading in used):
        return
    for where, text in remarks:
        remark = parse_heading(text)
        is_alone = not remark.name and (remark.unit or remark.sigmas)
        if remark.scale != 1 and (is_alone or _ABOUT_ERRORS.search(text.lower())):
            raise InputError(
                f"{where}: {text[:60]!r} may change the size of the numbers. Say so in their "
                "heading, as in 'error (2 sigma)' or 'error (10^-3 fm)', or delete the remark."
            )
