"""The figure that suits a result."""

from matplotlib.figure import Figure

from nucjax.estimates import Estimates
from nucjax.figures.extrapolation import extrapolation_figure
from nucjax.figures.radii import radii_figure


def plot(result: Estimates) -> Figure:
    """Draw the result of `extrapolate` beside its data, or that of `charge_radius`."""
    return radii_figure(result) if result.data is None else extrapolation_figure(result)
