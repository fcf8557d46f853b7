"""The fitted constants of a chiral potential, and its contact terms."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import combinations_with_replacement

import numpy as np

from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces.momentum import MomentumForce

Fit = tuple[tuple[str, float], ...]

_TO_MEV = {
    "1": 1.0,
    "MeV": 1.0,
    **{f"GeV^-{power}": 1e-3**power for power in (1, 2, 3)},
    **{f"1e4 GeV^-{power}": 1e4 * 1e-3**power for power in (2, 4, 6, 8)},
}

# For the waves (l', l) of a contact term, each constant's monomials as powers of (p', p).
_CONTACT_POWERS = {
    (0, 0): {"Ct": [(0, 0)], "C": [(2, 0), (0, 2)], "Dh": [(4, 0), (0, 4)], "D": [(2, 2)]},
    (1, 1): {"C": [(1, 1)], "D": [(3, 1), (1, 3)]},
    (2, 2): {"D": [(2, 2)]},
    (3, 3): {"E": [(3, 3)]},
    (2, 0): {"C": [(2, 0)], "Dh": [(4, 0)], "D": [(2, 2)]},
    (3, 1): {"D": [(3, 1)]},
}


@dataclass(frozen=True)
class ChiralForce(MomentumForce):
    """A potential whose `fit` lists the name of each constant, with its value in powers of MeV."""

    name: str
    fit: Fit = field(repr=False)

    @property
    def constants(self) -> Mapping[str, float]:
        """A constant that the fit lacks is zero."""
        return defaultdict(float, self.fit)

    def contact_terms(
        self, channel: Channel, charge: str, p: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Each constant's name and term, at the momenta `p` in MeV and before any regulator."""
        constants, waves = dict(self.fit), np.array(channel.waves)
        for ket, bra in combinations_with_replacement(channel.waves, 2):
            for prefix, monomials in _CONTACT_POWERS.get((bra, ket), {}).items():
                letters = "SPDF"[ket] + ("SPDF"[bra] if bra != ket else "")
                stem = f"{prefix}_{2 * channel.s + 1}{letters}{channel.j}"
                name = stem if stem in constants else f"{stem}_{charge}"
                if name in constants:
                    polynomial = sum(np.outer(p**a, p**b) for a, b in monomials)
                    term = constants[name] * np.kron(
                        np.outer(waves == bra, waves == ket), polynomial
                    )
                    yield name, term if bra == ket else term + term.T


def read_fits(file_name: str) -> dict[str, Fit]:
    """The fit of each potential in one of the shipped tables."""
    text = (files("nucjax.solver.forces") / "tables" / file_name).read_text(encoding="utf-8")
    fits: dict[str, Fit] = defaultdict(tuple)
    for row in csv.DictReader(text.splitlines()):
        fits[row["interaction"]] += ((row["name"], float(row["value"]) * _TO_MEV[row["unit"]]),)
    return fits
