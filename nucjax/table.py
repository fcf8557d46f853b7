"""The tidy table: one row for each computed value."""

import re
from collections.abc import Iterable

# The columns that tell apart two Hamiltonians, two states and two series of values.
HAMILTONIAN = ["nucleus", "interaction"]
STATE = [*HAMILTONIAN, "state"]
SERIES = [*STATE, "observable"]
COLUMNS = [*SERIES, "nmax", "hw", "value"]

RADII = ("rp", "rn", "rm")
# Each with the rank of its operator. The final state of a `bgt` is one of the daughter nucleus.
STRENGTHS = {"be2": 2, "bm1": 1, "bgt": 1}
MOMENTS = ("q", "mu", *STRENGTHS)
# The state of a strength is the initial and the final one, with this between them.
ARROW = "->"
# Those that nucjax extrapolates. A table may hold others.
OBSERVABLES = ("energy", *RADII, *MOMENTS)
# Those that grow with the size of the nucleus, as rp does to these powers.
POWERS_OF_RADIUS = {"q": 2, "be2": 4}
UNITS = {
    "energy": "MeV",
    "excitation": "MeV",
    **dict.fromkeys((*RADII, "skin", "rch"), "fm"),
    "q": "e fm^2",
    "mu": "nuclear magnetons",
    "be2": "e^2 fm^4",
    "bm1": "nuclear magnetons^2",
    "bgt": "",
}

# An eigensolver's tolerance, or rounding to keV, can lift a converged energy by this much.
RISE_TOLERANCE_MEV = 1.5e-3
LARGEST_RADIUS_FM = 10
# A chiral order within a name, as in emn-n2lo-500, chiNLO and NNLOsat.
_ORDER = re.compile(r"(?<![a-zA-Z])(n\d|n*)lo(?![a-z])\+?|(?<![A-Z])(N\d|N*)LO(?![A-Z])\+?")


def title(labels: Iterable[object]) -> str:
    """The labels that are given, on one line."""
    return " ".join(word for label in labels if isinstance(label, str) for word in label.split())


def listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)


def by_chiral_order(interaction: str) -> tuple[str, int, str]:
    """A key that sorts names alphabetically, but the orders of one force as LO, NLO, N2LO."""
    if not (match := _ORDER.search(interaction)):
        return interaction, 0, ""
    prefix = match[1] or match[2] or ""
    order = int(prefix[1]) if prefix[1:].isdigit() else len(prefix)
    force = f"{interaction[: match.start()]}lo{interaction[match.end() :]}"
    return force, order, match[0]


def order_name(interaction: str) -> str | None:
    """The chiral order in a name, as LO, NLO, N2LO and so on."""
    _, order, written = by_chiral_order(interaction)
    name = f"N{order}LO" if order > 1 else "N" * order + "LO"
    return name + "+" * written.endswith("+") if written else None
