"""What each column of a user's file holds, by its heading in lower case."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from nucjax.errors import InputError

NAMES = ("nucleus", "isotope", "nuclide")
# The IAEA's table has two pairs of columns. A row that fills the first is read there.
IAEA = {"radius_preliminary_val": "radius_preliminary_unc", "radius_val": "radius_unc"}
EXCITATIONS = ("ex", "e_x", "excitation", "energy", "level")
HEADERS = [
    ("nucleus", "radius", "error"),
    ("nucleus", "reference", "dr2", "error"),
    *((name, value) for name in (*NAMES, "a", "n") for value in ("radius", "dr2", *IAEA)),
    *((name, "action") for name in NAMES),
]

_KNOWN = {*NAMES, *IAEA, *IAEA.values(), *EXCITATIONS, "z", "n", "a", "symbol", "element"}
_KNOWN |= {"radius", "dr2", "reference", "reference_a", "action", "isomer", "state"}
_ERROR = {"error", "err", "unc", "uncertainty", "sigma", "stat", "statistical"}
_SYSTEMATIC = {"sys", "syst", "systematic", "systematics"}
# F and K are the atomic factors of the field shift and the mass shift.
_IN_SYSTEMATIC = _SYSTEMATIC | _ERROR - {"stat", "statistical"} | {"f", "k"}
_FILLERS = {"radius", "r", "dr", "d", "dr2"}
_LIKE_AN_ERROR = re.compile(r"err|unc|sig|sys|stat(?!e|us)|std|total|±|\+/?-|^d_?(r|dr2|radius)$")


class Columns(NamedTuple):
    errors: list[str]
    systematics: list[str]
    unused: list[str]


def sort_columns(names: Iterable[str], file: str) -> Columns:
    """Refuse a column that may hold an error, if its kind or its unit is in doubt."""
    columns = Columns([], [], [])
    for name in names:
        words = set(re.findall(r"dr2|[^\W\d_]+|%", name)) - _FILLERS
        if name in _KNOWN:
            continue
        if words and words <= _ERROR:
            columns.errors.append(name)
        elif words & _SYSTEMATIC and words <= _IN_SYSTEMATIC:
            columns.systematics.append(name)
        elif _LIKE_AN_ERROR.search(name):
            raise InputError(
                f"{file}: the column {name!r} looks like an error, of a kind or unit that nucjax "
                "cannot tell. Call it error or systematic, in fm or fm^2, or delete it."
            )
        else:
            columns.unused.append(name)
    return columns
