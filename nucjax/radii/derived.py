"""Differences of radii, each with its interval from the joint draws. All are in fm.

The arguments are those of `charge_radius`. For a chain, a range or isotones, the nuclei whose
partners lie outside the model's range are left out.
"""

from typing import Any

from nucjax.radii.predict import Models, charge_radius
from nucjax.radii.selection import Names
from nucjax.reporting.estimates import Estimates


def odd_even_staggering(nuclei: Names, model: Models = "default", **options: Any) -> Estimates:
    """The three-point difference ``R(N) - (R(N-1) + R(N+1)) / 2``, in fm.

    Normal staggering makes it negative at odd N and positive at even N. This function, `kink` and
    `mirror_difference` take the arguments of `charge_radius`.
    """
    return charge_radius(nuclei, model, quantity="staggering", **options)


def kink(nuclei: Names, model: Models = "default", **options: Any) -> Estimates:
    """The change of slope ``R(N+2) - 2 R(N) + R(N-2)`` in fm, as at a closed neutron shell."""
    return charge_radius(nuclei, model, quantity="kink", **options)


def mirror_difference(nuclei: Names, model: Models = "default", **options: Any) -> Estimates:
    """``R(Z, N) - R(N, Z)`` in fm: the radius of each nucleus less that of its mirror."""
    return charge_radius(nuclei, model, quantity="mirror", **options)
