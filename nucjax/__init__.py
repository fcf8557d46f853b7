"""Converged no-core shell model energies and nuclear charge radii, with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nucjax.errors import InputError, InputWarning

if TYPE_CHECKING:
    from nucjax import ensemble
    from nucjax.ncsm.extrapolate import extrapolate
    from nucjax.ncsm.forecast import backtest, forecast
    from nucjax.ncsm.plan import plan
    from nucjax.networks import load_model
    from nucjax.radii.derived import kink, measure_next, mirror_difference, odd_even_staggering
    from nucjax.radii.predict import charge_radius
    from nucjax.readers.reading import read_ncsm
    from nucjax.reporting.estimates import Estimates
    from nucjax.reporting.figures.plot import plot
    from nucjax.reporting.measured import with_experiment
    from nucjax.solver.solve import solve

    __version__: str

__all__ = [
    "Estimates",
    "InputError",
    "InputWarning",
    "backtest",
    "charge_radius",
    "ensemble",
    "extrapolate",
    "forecast",
    "kink",
    "load_model",
    "measure_next",
    "mirror_difference",
    "odd_even_staggering",
    "plan",
    "plot",
    "read_ncsm",
    "solve",
    "with_experiment",
]

# Imported on first use: JAX and pandas take seconds to load.
_HOMES = {
    "Estimates": "nucjax.reporting.estimates",
    "extrapolate": "nucjax.ncsm.extrapolate",
    "charge_radius": "nucjax.radii.predict",
    "forecast": "nucjax.ncsm.forecast",
    "backtest": "nucjax.ncsm.forecast",
    "plan": "nucjax.ncsm.plan",
    "kink": "nucjax.radii.derived",
    "load_model": "nucjax.networks",
    "measure_next": "nucjax.radii.derived",
    "mirror_difference": "nucjax.radii.derived",
    "odd_even_staggering": "nucjax.radii.derived",
    "plot": "nucjax.reporting.figures.plot",
    "read_ncsm": "nucjax.readers.reading",
    "solve": "nucjax.solver.solve",
    "with_experiment": "nucjax.reporting.measured",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("nucjax")
    if name == "ensemble":
        return import_module("nucjax.ensemble")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'nucjax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
