"""What every radius model gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from nucjax.errors import InputError
from nucjax.models.catalogue import unusable
from nucjax.nuclide import Nuclide
from nucjax.radii import data

# Oxygen and fluorine have four measurements, and held out, two miss their 95% intervals.
LOWEST_Z = 10


class RadiusDraws(NamedTuple):
    """Joint draws of radii in fm, as arrays (nuclei, draws).

    Attributes:
        offsets: The part of `radii` that is the experimental offset of a whole isotopic chain.
        statistics: Each nucleus's `estimates.STATISTICS`, where they are known in closed form.
    """

    radii: np.ndarray
    offsets: np.ndarray | float = 0.0
    statistics: np.ndarray | None = None


class RadiusModel(Protocol):
    """`uncertainty` says what the error bar means. `fitted` holds the nuclei that it was fit to."""

    name: str
    uncertainty: str
    lowest_z: int
    fitted: np.ndarray

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        """Draws for distinct nuclei, given as an array (rows, 2) of Z and N."""


@contextmanager
def reading_entries(name: str) -> Iterator[None]:
    """Blame the file for a missing or misshapen entry. Calls of JAX and Flax stay outside."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise unusable(name, "radius") from error


def in_range(nucleus: tuple[int, int], lowest_z: int) -> bool:
    return nucleus[0] >= lowest_z and tuple(nucleus) in data.deformations().index


def check_range(nuclide: Nuclide, lowest_z: int, where: str = "") -> None:
    if in_range(nuclide, lowest_z):
        return
    opening = f"{where}: {nuclide}" if where else str(nuclide)
    if lowest_z > nuclide.Z:
        raise InputError(f"{opening} is outside the model's range, which starts at Z = {lowest_z}.")
    known = data.deformations().loc[nuclide.Z].index
    first, last = (Nuclide(nuclide.Z, N) for N in (known.min(), known.max()))
    raise InputError(
        f"{opening} is outside the model's range, as it has no calculated deformation. "
        f"Choose from {first} to {last}."
    )


def some_names(nuclei: np.ndarray, most: int = 12) -> str:
    names = ", ".join(str(Nuclide(*nucleus)) for nucleus in nuclei[:most])
    return names + (f" and {len(nuclei) - most} more" if len(nuclei) > most else "")
