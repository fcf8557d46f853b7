"""The figure that suits a result."""

from pathlib import Path

from matplotlib.figure import Figure

from nucjax.estimates import Estimates
from nucjax.figures.extrapolation import extrapolation_figure
from nucjax.figures.radii import radii_figure
from nucjax.files import written_whole


def plot(result: Estimates) -> Figure:
    """Draw the result of `extrapolate` beside its data, or that of `charge_radius`."""
    return radii_figure(result) if result.data is None else extrapolation_figure(result)


def save_figure(figure: Figure, path: Path, dpi: int = 200) -> None:
    """Write a figure whole or not at all, in the format that its name says."""
    with written_whole(path) as draft:
        figure.savefig(draft, format=path.suffix[1:] or None, dpi=dpi)
