"""The figure that suits a result."""

from collections.abc import Callable, Collection
from pathlib import Path

from matplotlib.figure import Figure

from nucjax.errors import InputError
from nucjax.files import written_whole
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.figures.convergence import hw_figure, nmax_figure
from nucjax.reporting.figures.levels import levels_figure
from nucjax.reporting.figures.nuclei import nuclei_figure, orders_figure
from nucjax.reporting.figures.overview import overview_figure
from nucjax.reporting.figures.panels import Target
from nucjax.reporting.figures.radii import chain_figure, chart_figure, radii_figure

Drawing = Callable[[Estimates, Target], Figure]
Kinds = dict[str, Drawing]


def _overview(result: Estimates, ax: Target) -> Figure:
    if ax is not None:
        raise InputError("The overview takes a whole figure. Omit ax, or choose the kind nmax.")
    return overview_figure(result)


KINDS: Kinds = {
    "overview": _overview,
    "nmax": nmax_figure,
    "hw": hw_figure,
    "levels": levels_figure,
    "nuclei": nuclei_figure,
    "orders": orders_figure,
}
_FORECAST_KINDS: Kinds = {"hw": hw_figure}
_RADIUS_KINDS: Kinds = {"chain": chain_figure, "chart": chart_figure}


def plot(result: Estimates, kind: str | None = None, *, ax: Target = None) -> Figure:
    """Draw an extrapolation, a forecast or charge radii. Measured values show where it has them.

    Args:
        kind: For an extrapolation, ``overview``, ``nmax``, ``hw``, ``levels``, ``nuclei`` or
            ``orders``. The default is ``levels`` for excitation energies, ``orders`` with
            truncation errors, and otherwise ``overview``, or ``nmax`` with `ax`. A forecast has
            ``hw``. Charge radii have ``chain``, and ``chart``, the default for more than six.
        ax: Your own axes to draw into, one for each panel.

    Returns:
        The new figure, or the one that holds `ax`.
    """
    table = result.table
    default: Drawing
    if "observable" not in table:
        kinds, default = _RADIUS_KINDS, radii_figure
    elif "target_nmax" in table:
        kinds, default = _FORECAST_KINDS, hw_figure
    elif (table["observable"] == "excitation").all():
        kinds, default = KINDS, levels_figure
    elif "order" in table:
        kinds, default = KINDS, orders_figure
    else:
        kinds, default = KINDS, nmax_figure if ax is not None else _overview
    return (default if kind is None else kinds[checked_kind(kind, kinds)])(result, ax)


def checked_kind(kind: str, kinds: Collection[str] = KINDS) -> str:
    if (name := str(kind).lower()) not in kinds:
        raise InputError(f"This result has no figure of kind {kind!r}. Choose {', '.join(kinds)}.")
    return name


def save_figure(figure: Figure, path: Path, dpi: int = 200) -> None:
    """Write a figure whole or not at all, in the format that its name says."""
    with written_whole(path) as draft:
        figure.savefig(draft, format=path.suffix[1:] or None, dpi=dpi)
