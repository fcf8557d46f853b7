"""Why a window gets no estimate, or which further runs would narrow it. Each takes one window."""

import numpy as np
import pandas as pd

from nucjax.ncsm.default.kinds import View
from nucjax.ncsm.default.predictor import Prediction
from nucjax.ncsm.default.windows import PLATEAU_CUTOFF
from nucjax.ncsm.series import Series
from nucjax.table import RADII, listed

# A sequence whose last step is at least this share of its first shows no sign of convergence.
_STALLED = 0.95
_SLOWEST_GROWTH = 0.02
# In MeV: where the training sets start, and where tables of soft forces at least end.
_LOWEST_HW, _LOW_HW = 7, 15
# Between a computed radius and an end of its 95% interval. Training has nothing like it.
_LARGEST_FACTOR = 4
_NEXT_FREQUENCY, _SAME_FREQUENCY = 1.25, 0.12  # a factor, and a distance in log hw
# In half-widths of a forecast's 95% interval: a miss that is worth a word, and one of a single
# value, which must also be so many times that of the others.
_SURPRISING, _STRAY, _ALONE = 1.5, 2, 4


def obstacle(found: Prediction, next_nmax: int) -> str | None:
    """The cause and the cure, where no interval would hold."""
    view = found.view
    values, top, nmax = view.values[0, view.usable[0]], view.highest_hw[0], view.nmax[0]
    if view.observable[0] == "energy" and _is_stalled(values, view.noise[0]):
        return f"the steps between Nmax do not shrink; compute Nmax {next_nmax}"
    if top < _LOWEST_HW or (stops_low(view) and (looks_settled(found) or not view.has_side(1)[0])):
        return (
            f"the frequencies stop at {top:.3g} MeV, too low to show what the force does at short "
            f"distances; add the same Nmax at hw 20 and above"
        )
    if view.observable[0] in RADII and _grows_freely(values, nmax, view.noise[0]):
        return (
            "the radius grows without limit at every frequency, as that of an unbound state does; "
            "if the state is bound, add lower frequencies or larger Nmax"
        )
    return None


def stops_low(view: View) -> np.ndarray:
    """It takes any number of windows, as `looks_settled` does."""
    return (view.highest_hw < _LOW_HW) & (view.cutoff < PLATEAU_CUTOFF)


def looks_settled(found: Prediction) -> np.ndarray:
    """Whether under 40% of an energy's last two steps is left, or a size moves by under 2%."""
    if found.view.observable[0] == "energy":
        return found.centre() < np.log(0.4)
    return found.kind.size(found.view) < np.expm1(0.02) * abs(found.view.origin)


def surprises(misses: pd.Series, nmax: int) -> tuple[str, ...]:
    """From how far the largest Nmax lies off its forecast at each frequency, in half-widths."""
    hw, others = abs(misses).idxmax(), misses.drop(abs(misses).idxmax())
    if len(others) > 1 and abs(misses[hw]) > max(_STRAY, _ALONE * abs(others).max()):
        return (
            f"the value at Nmax {nmax} and hw {hw:g} is far off its forecast from the Nmax below, "
            "though its neighbours meet theirs. If it is a typing error, a wrong root or a run "
            "that did not converge, the estimate is wrong too; correct or remove it",
        )
    if abs(misses).median() < _SURPRISING:
        return ()
    return (
        "these results lie outside their forecast from the Nmax below, so they converge unlike "
        "the training sets; `nucjax backtest` shows that check",
    )


def too_wide(view: View, radii: np.ndarray, next_nmax: int) -> str | None:
    low, high = np.quantile(radii, [0.025, 0.975]) / view.origin
    if 1 / _LARGEST_FACTOR < low < high < _LARGEST_FACTOR:
        return None
    return (
        "the radius is too far from convergence, and the state may be unbound in these spaces; "
        f"add lower frequencies or Nmax {next_nmax}"
    )


def advice(view: View, series: Series) -> tuple[str, ...]:
    if not (wanted := lacking_frequencies(view, series)):
        return ()
    size = "radius" if series.is_radius else "moment"
    best = "lowest energy" if series.is_energy else f"steadiest {size}"
    cause = f"the {best} is at the edge of the frequencies"
    cause = "there is only one usable frequency" if len(wanted) == 2 else cause
    sizes = {hw: lacking_nmax(view, series, hw) for hw in wanted}
    begun = [hw for hw in wanted if hw in series.grid]
    runs = [f"Nmax {listed(sizes[hw])} at hw {hw:g}" for hw in begun]
    if new := [f"{hw:g}" for hw in wanted if hw not in begun]:
        runs.append(f"the same Nmax at hw {' and '.join(new)}")
    return (f"{cause}, which widens the interval; {' and '.join(runs)} would help most",)


def lacking_frequencies(view: View, series: Series) -> list[float]:
    """One on each side of the anchor that has none."""
    ideal = [view.hw[0, 0] * _NEXT_FREQUENCY**x for x in (-1, 1) if not view.has_side(x)[0]]
    return [hw for x in ideal if lacking_nmax(view, series, hw := frequency_near(x, series))]


def frequency_near(hw: float, series: Series) -> float:
    """One at which the table has some results already, or else a round number."""
    distance = abs(np.log(series.grid.columns / hw))
    if distance.min() < _SAME_FREQUENCY:
        return float(series.grid.columns[distance.argmin()])
    return float(f"{hw:.2g}")


def lacking_nmax(view: View, series: Series, hw: float) -> list[int]:
    """Those of the window that the table lacks at this frequency."""
    length = np.isfinite(view.values[0, 0]).sum()
    sizes = range(view.nmax[0] - 2 * length + 2, view.nmax[0] + 1, 2)
    known = series.grid.reindex(index=sizes, columns=[hw])[hw]
    return known.index[known.isna()].tolist()


def _is_stalled(energies: np.ndarray, noise: float) -> bool:
    falls = -np.diff(energies)
    last, earlier = falls[:, -1], np.nanmax(falls[:, :-1], axis=1)
    return bool(np.all((last >= _STALLED * earlier) & (last > 2.5 * max(noise, 1e-3))))


def _grows_freely(radii: np.ndarray, nmax: int, noise: float) -> bool:
    """Whether r^2 gains as much with each Nmax as before, or nearly so at a free nucleon's rate."""
    gains = np.diff(radii**2)
    # Free nucleons fill the basis: r^2 ~ Nmax + 7/2, a slope of 1/2.
    slopes = np.log(radii[:, -1] / radii[:, -3]) / np.log((nmax + 3.5) / (nmax - 0.5))
    is_steady = gains[:, -1] >= (0.99 - 1.5 * slopes**2) * np.nanmean(gains[:, :-1], axis=1)
    grows = np.nanmin(np.diff(radii), axis=1) > 2.5 * noise
    return bool(np.all(is_steady & grows & (slopes > _SLOWEST_GROWTH)))
