"""The tidy table: one row for each computed value."""

from collections.abc import Iterable

SERIES = ["nucleus", "interaction", "state", "observable"]
COLUMNS = [*SERIES, "nmax", "hw", "value"]
RADII = ("rp", "rn", "rm")
OBSERVABLES = ("energy", *RADII)

# An eigensolver's tolerance, or rounding to keV, can lift a converged energy by this much.
RISE_TOLERANCE_MEV = 1.5e-3
LARGEST_RADIUS_FM = 10


def title(labels: Iterable[object]) -> str:
    """The labels that are given, on one line."""
    return " ".join(word for label in labels if isinstance(label, str) for word in label.split())
