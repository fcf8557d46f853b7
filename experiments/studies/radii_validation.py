"""Tests of the radius models on nuclei that their fit did not see.

The forward test fits to the nuclei known in 2013 and predicts those measured later. No choice is
made by it: the held-out tests, which stay within the nuclei of 2013, are for that.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from nucjax.nuclide import Nuclide
from nucjax.radii import data
from nucjax.radii.measured import measure, measured_radii
from nucjax.radii.models import Formula, RadiusDraws, RadiusModel
from nucjax.radii.network.model import DropoutModel
from nucjax.radii.network.training import PAPER, train_network
from nucjax.radii.own.updating import Informed
from nucjax.radii.predict import draw_quantity, predict
from nucjax.radii.process.model import TAILS, Posterior, ProcessModel
from nucjax.radii.process.training import MOST_ITERATIONS, train_process
from nucjax.radii.selection import Quantity
from nucjax.reporting.estimates import LEVELS

_FOLDS = 5
# From rows of `measured_table` to a model that has seen no others.
Fit = Callable[[pd.DataFrame], RadiusModel]


def fit_with(name: str, steps: int | None = None) -> Fit:
    """`steps` are iterations or epochs, in place of the model's own."""

    def fit(rows: pd.DataFrame) -> RadiusModel:
        if name == "default":
            return ProcessModel(name, train_process(rows, steps or MOST_ITERATIONS))
        if name == "formula":
            return Formula()
        protocol, heavy = PAPER._replace(epochs=steps or PAPER.epochs), rows[is_heavy(rows)]
        return DropoutModel(name, train_network(name, protocol, measurements=heavy))

    return fit


def is_heavy(rows: pd.DataFrame) -> np.ndarray:
    """Whether a nucleus is in the range of the paper."""
    Z, N = data.nuclei_of(rows).T
    return (Z >= 20) & (Z + N >= 40)


def forward_test(fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
    """Predictions of what was measured after 2013, with the intervals that nucjax prints."""
    known, later = rows[rows["in_2013"]], rows.query("not in_2013 and source not in @data.FRESH")
    model = fit(known)
    return predictions(model, known, later.query("Z >= @model.lowest_z")).assign(test="forward")


def fresh_test(fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
    """Each value of `data.FRESH` as it was published, beside a fit to all the other rows."""
    is_fresh = rows["source"].isin(data.FRESH)
    model, cases = fit(rows[~is_fresh]), []
    for (Z, N), row in rows[is_fresh].iterrows():
        reference = None if row.reference == data.NO_REFERENCE else Nuclide(Z, row.reference)
        informed = Informed(model, measured_radii(), [])
        cases.append(predict([informed], [("", [Nuclide(Z, N)])], Quantity("radius", reference)))
    table = pd.concat([case.table for case in cases], ignore_index=True)
    table["pull"] = (table.measured - table.value) / np.hypot(table.sigma, table.measured_error)
    for level in (68, 95):
        table[f"in {level}%"] = table.measured.between(table[f"low{level}"], table[f"high{level}"])
    columns = ["reference", "value", "sigma", "measured", "measured_error", "pull"]
    return table.set_index("nucleus")[[*columns, "in 68%", "in 95%"]]


def held_out_sets(rows: pd.DataFrame) -> dict[str, list[np.ndarray]]:
    """For each test, masks of the rows that are held out together."""
    Z, N = data.nuclei_of(rows).T
    chain = pd.Series(N).groupby(Z)
    from_end = np.minimum(chain.rank(), chain.rank(ascending=False)).to_numpy()
    length = chain.transform("size").to_numpy()
    fold = np.random.default_rng(0).permutation(len(rows)) % _FOLDS
    # Without their reference, the shifts of a chain would lose their radius too.
    free = ~data.is_among(data.nuclei_of(rows), zip(Z, rows["reference"], strict=True))
    return {
        "5-fold": [free & (fold == k) for k in range(_FOLDS)],
        # A shorter chain would vanish whole, which is the last test.
        "chain ends": [free & (from_end <= 2) & (length >= 5)],
        "outer thirds": [free & (from_end <= length / 3) & (length >= 9)],
        "elements": [k == Z % _FOLDS for k in range(_FOLDS)],
    }


def held_out_tests(fit: Fit, rows: pd.DataFrame) -> pd.DataFrame:
    """Refit for every mask of `held_out_sets(rows)`, and predict the tabulated values."""
    found = []
    for test, masks in held_out_sets(rows).items():
        for mask in filter(np.any, masks):
            model = fit(rows[~mask])
            if isinstance(model, ProcessModel):
                model = _OnTableScale(model.name, model.stored)
            asked = rows[mask].query("Z >= @model.lowest_z")
            cases = predictions(model, rows[~mask], asked).assign(test=test)
            # A held-out value was measured with the rest of its chain, and shares their errors.
            found.append(cases if test == "elements" else cases.assign(error=0.0))
    return pd.concat(found, ignore_index=True)


class _OnTableScale(ProcessModel):
    """A held-out value shares its chain's experimental errors, so they must not widen its bar."""

    def posterior(self, nuclei: np.ndarray) -> Posterior:
        full = super().posterior(nuclei)
        return full._replace(chain_errors=0 * full.chain_errors, own_variance=0 * full.own_variance)


class _Drawn:
    """Draws made once, for the many quantities that share them."""

    def __init__(self, model: RadiusModel, nuclei: np.ndarray) -> None:
        self._radii, offsets = model.draw(nuclei)
        self._offsets = np.broadcast_to(offsets, self._radii.shape)
        self._rows = {tuple(nucleus): row for row, nucleus in enumerate(nuclei)}

    def __call__(self, nuclei: np.ndarray) -> RadiusDraws:
        rows = [self._rows[tuple(nucleus)] for nucleus in nuclei]
        return RadiusDraws(self._radii[rows], self._offsets[rows])


def predictions(model: RadiusModel, known: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """Every measured radius, shift, staggering and kink that involves a nucleus of `asked`.

    A shift is from the nearest `known` isotope or, in a new chain, from the chain's reference.
    `error` is that of the measurement, less the offset that it shares with the known isotopes.
    """
    new, cases = set(asked.index), []
    for (Z, N), row in asked.iterrows():
        isotopes = [n for z, n in known.index if z == Z]
        if isotopes:
            base = min(isotopes, key=lambda n: abs(n - N))
        else:
            base = asked.loc[Z, "radius_error"].idxmin() if row.origin < 0 else row.origin
        cases.append(("radius", Quantity("radius"), Nuclide(Z, N)))
        if base != N:
            cases.append(("shift", Quantity("radius", Nuclide(Z, base)), Nuclide(Z, N)))
    for quantity in map(Quantity, ("staggering", "kink")):
        nuclides = (Nuclide(*nucleus) for nucleus in [*known.index, *asked.index])
        cases += [(quantity.name, quantity, x) for x in nuclides if new & set(quantity.terms(x))]
    measured = [measure(measured_radii(), *case[1:]) for case in cases]
    pairs = [(*case, x) for case, x in zip(cases, measured, strict=True) if x["measured_source"]]
    drawn = _Drawn(model, np.unique([y for _, q, x, _ in pairs for y in q.terms(x)], axis=0))
    rows = []
    for name, quantity, nuclide, values in pairs:
        draws = draw_quantity(quantity, drawn, [nuclide])[0]
        low68, high68, low95, high95 = np.quantile(draws, LEVELS)
        rows.append(
            {"quantity": name, "Z": nuclide.Z, "N": nuclide.N, "measured": values["measured"]}
            | {"error": np.nan_to_num(values["measured_error"]), "value": draws.mean()}
            | {"half68": (high68 - low68) / 2, "half95": (high95 - low95) / 2}
        )
    table = pd.DataFrame(rows)
    offsets = table["Z"].map(known.groupby("Z")["radius_error"].min()).fillna(0)
    own = table["error"] ** 2 - (table["quantity"] == "radius") * offsets**2
    return table.assign(error=np.sqrt(np.maximum(own, 0)))


def score(predictions: pd.DataFrame) -> pd.Series:
    """The error, and the shares within the intervals without and with the measurement's error."""
    misses, error = abs(predictions["value"] - predictions["measured"]), predictions["error"]
    scores = {"cases": len(misses), "RMSD": np.sqrt(np.mean(misses**2))}
    for level in (68, 95):
        scores[f"in {level}%"] = np.mean(misses <= predictions[f"half{level}"])
    for level, sigmas in ((68, 1), (95, 1.96)):
        widened = np.hypot(predictions[f"half{level}"], sigmas * error)
        scores[f"in {level}% with error"] = np.mean(misses <= widened)
    return pd.Series(scores)


def best_scale(predictions: pd.DataFrame) -> float:
    """The most likely `Tails.scale` for these errors of the default.

    The degrees of freedom stay fixed: a free fit comes close to 3, where a sampled sigma hardly
    converges.
    """
    size = np.hypot(predictions["half68"], predictions["error"]) / TAILS.quantiles[1]
    pulls = (predictions["measured"] - predictions["value"]) / size
    return float(stats.t.fit(pulls, fdf=TAILS.degrees_of_freedom, floc=0)[2])


def scores(predictions: pd.DataFrame) -> pd.DataFrame:
    """By range, quantity and test. The RMSD is in fm, and for shifts in fm^2."""
    heavy = is_heavy(predictions.set_index(["Z", "N"]))
    table = predictions.assign(range=np.where(heavy, "Z >= 20, A >= 40", "light"))
    table = pd.concat([table, table.query("test == 'forward'").assign(range="all")])
    return table.groupby(["range", "quantity", "test"]).apply(score).round(4)


def largest_errors(predictions: pd.DataFrame) -> pd.DataFrame:
    """The three worst radii of each test in the paper's range, and the RMSD without them."""
    radii = predictions[is_heavy(predictions.set_index(["Z", "N"]))].query("quantity == 'radius'")
    rows = []
    for test, cases in radii.assign(miss=radii["value"] - radii["measured"]).groupby("test"):
        ranked = cases.sort_values("miss", key=abs, ascending=False)
        for place, row in enumerate(ranked[:3].itertuples(), start=1):
            rest = np.sqrt(np.mean(ranked["miss"][place:] ** 2))
            rows.append((test, str(Nuclide(row.Z, row.N)), row.miss, row.error, rest))
    return pd.DataFrame(rows, columns=["test", "nucleus", "miss", "error", "RMSD without"]).round(4)
