"""The tidy table: one row for each computed value."""

from collections.abc import Iterable

# The columns that tell apart two Hamiltonians, two states and two series of values.
HAMILTONIAN = ["nucleus", "interaction"]
STATE = [*HAMILTONIAN, "state"]
SERIES = [*STATE, "observable"]
COLUMNS = [*SERIES, "nmax", "hw", "value"]

RADII = ("rp", "rn", "rm")
MOMENTS = ("q", "mu", "be2")
# The state of a `be2` is the initial and the final one, with this between them.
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
}

# An eigensolver's tolerance, or rounding to keV, can lift a converged energy by this much.
RISE_TOLERANCE_MEV = 1.5e-3
LARGEST_RADIUS_FM = 10


def title(labels: Iterable[object]) -> str:
    """The labels that are given, on one line."""
    return " ".join(word for label in labels if isinstance(label, str) for word in label.split())
