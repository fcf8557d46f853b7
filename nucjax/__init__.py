"""Converged no-core shell model results from ensembles of small neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nucjax.errors import InputError

if TYPE_CHECKING:
    from nucjax import ensemble
    from nucjax.estimates import Estimates
    from nucjax.fewbody.solve import solve
    from nucjax.ncsm.extrapolate import extrapolate
    from nucjax.ncsm.table import read_ncsm

__all__ = ["Estimates", "InputError", "ensemble", "extrapolate", "read_ncsm", "solve"]

# Imported on first use: JAX and pandas take seconds to load.
_HOMES = {
    "Estimates": "nucjax.estimates",
    "extrapolate": "nucjax.ncsm.extrapolate",
    "read_ncsm": "nucjax.ncsm.table",
    "solve": "nucjax.fewbody.solve",
}


def __getattr__(name: str) -> Any:
    if name == "ensemble":
        return import_module("nucjax.ensemble")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'nucjax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
