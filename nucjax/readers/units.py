"""The units that tables come in, and their conversion to those of the tidy table."""

from decimal import Decimal

from nucjax.table import RADII, UNITS

ENERGY, LENGTH = UNITS["energy"], UNITS[RADII[0]]
# The power of ten of each, in the tidy table's unit.
_POWERS = {
    ENERGY: {"eV": -6, "keV": -3, "MeV": 0, "GeV": 3},
    LENGTH: {"am": -3, "fm": 0, "fermi": 0, "pm": 3, "nm": 6, "cm": 13, "m": 15},
}
_NAMES = {name.lower(): name for powers in _POWERS.values() for name in powers}

# Both meet lower-case text. The second are units beyond doubt, which nucjax does not convert.
CONVERTIBLE = "|".join(_NAMES)
FOREIGN = (
    r"hartrees?|ha|rydbergs?|ry|joules?|a\.?u\.?|angstroms?|å|per[ _](?:nucleon|particle|a)"
    r"|(?:[kmg]?ev|[cf]m) ?(?:\^?[-\N{MINUS SIGN}]?\d|(?:/|per) ?\w+)|1/fm"
)


def unit_name(text: str) -> str:
    """In its usual case, if it is convertible."""
    return _NAMES.get(text.lower(), text)


def power_of_ten(unit: str, tidy_unit: str) -> int | None:
    """None if `unit` cannot be converted. No unit at all is the tidy table's."""
    return _POWERS[tidy_unit].get(unit or tidy_unit)


def scaled(value: float, power: int) -> float:
    """The decimal point is moved, so the number keeps its digits and gains no rounding error."""
    return float(Decimal(repr(value)).scaleb(power)) if power else value
