"""The current table of measured radii, built from `measured.csv` and `later.csv`.

1. The IAEA's preliminary radii re-evaluate whole chains. They replace those of 2013 that differ.
2. A later isotope shift replaces both. Among shifts, a published one beats a preliminary one, and
   then the newer wins.
3. A shift on another scale than a larger later set of its chain is set aside.
4. Where later shifts show a 2013 chain to be on another scale, the rest of it is rescaled.
"""

from functools import cache

import numpy as np
import pandas as pd

from nucjax.radii import data
from nucjax.radii.data import COMPILED, NO_REFERENCE, PRELIMINARY
from nucjax.radii.measured import Measured, as_frame, with_rows

# Two mean squares of a nucleus that differ by more than this, in fm^2, are on two scales.
OTHER_SCALE = 0.05
# How far the atomic factors may be off: the field shift's as a share, the mass shift's in fm^2 u.
_FACTOR_ERRORS = np.array([0.1, 100.0])
_SCATTER = 0.01


@cache
def current() -> Measured:
    quoted = data.quoted()
    is_shift = quoted["reference"] != NO_REFERENCE
    radii = with_rows({}, _radii(quoted[~is_shift]))
    shifts = _best_shifts(_with_systematics(quoted[is_shift]), radii)
    rescaled = [_rescaled(chain, radii) for _, chain in shifts.groupby("Z")]
    joined = with_rows(radii, pd.concat([shifts, *(rows for rows in rescaled if len(rows))]))
    # The IAEA worked from the same shifts, and knew which errors they share with their reference.
    errors = {key: x.radius_error for key, x in radii.items() if x.source == PRELIMINARY}
    return joined | {key: joined[key]._replace(radius_error=x) for key, x in errors.items()}


@cache
def table() -> pd.DataFrame:
    """`current`, indexed by (Z, N). `in_2013` marks the nuclei that the 2013 compilation has."""
    rows = as_frame(current()).drop(columns="pull")
    return rows.assign(in_2013=rows.index.isin(data.measured().query("source == @COMPILED").index))


def paper_split(name: str) -> pd.DataFrame:
    """The `radius` and `error` of the paper's ``train`` or ``validation`` nuclei.

    It trains on the values of 2013. It validates on nickel, and on later nuclei with Z >= 20 and
    A >= 40.
    """
    if name == "train":
        return data.split("train")[["radius", "error"]]
    rows = table().query("Z >= 20 and Z + N >= 40 and (Z == 28 or not in_2013)")
    return rows.dropna(subset="radius")[["radius"]].assign(error=rows["radius_error"])


def _radii(quoted: pd.DataFrame) -> pd.DataFrame:
    old, new = (
        quoted[quoted["source"] == x].set_index(["Z", "N"]) for x in (COMPILED, PRELIMINARY)
    )
    # An error of zero marks a chain whose radii are only relative to that isotope. They are hung
    # on the chain's best absolute radius, and their errors counted from there.
    for Z, origin in new.query("error == 0").index:
        anchor, chain = old.loc[[Z], "error"].idxmin(), new.loc[[Z]]
        signed = chain["error"] * np.sign(chain.index.get_level_values("N") - origin)
        squares = chain["value"] ** 2 - chain["value"][anchor] ** 2 + old["value"][anchor] ** 2
        new.loc[chain.index, "value"] = np.sqrt(squares).round(4)
        new.loc[chain.index, "error"] = np.hypot(signed - signed[anchor], old["error"][anchor])
    changed = new[new["value"] != old["value"].reindex(new.index)]
    return pd.concat([old.drop(changed.index, errors="ignore"), changed]).reset_index()


def _with_systematics(shifts: pd.DataFrame) -> pd.DataFrame:
    """A shift without a systematic error shares that of its publication, in proportion."""
    size = shifts["value"].abs()
    share = (shifts["systematic"] / size).groupby(shifts["source"]).transform("median")
    return shifts.assign(systematic=shifts["systematic"].fillna(share * size).fillna(0))


def _best_shifts(shifts: pd.DataFrame, radii: Measured) -> pd.DataFrame:
    bases = [
        radii[x].square if x in radii else 0 for x in zip(shifts.Z, shifts.reference, strict=True)
    ]
    shifts = shifts.assign(square=shifts["value"] + bases)
    later = pd.concat([shifts, as_frame(radii).query("source == @PRELIMINARY").reset_index()])
    later["size"] = later.groupby(["Z", "source"])["N"].transform("size")
    largest = later.sort_values("size").groupby(["Z", "N"])["square"].last().rename("largest")
    kept = shifts.join(largest, ["Z", "N"]).query("abs(square - largest) <= @OTHER_SCALE")
    # Publications go by author and year. A preliminary analysis has no year.
    year = kept["source"].str.extract(r"(\d{4})$")[0].astype(float).fillna(0)
    return kept.loc[year.groupby([kept["Z"], kept["N"]]).idxmax(), data.ROW]


def _rescaled(shifts: pd.DataFrame, radii: Measured) -> pd.DataFrame:
    """The 2013 radii that one chain's later `shifts` lack, as shifts on their scale if need be."""
    Z, reference = shifts["Z"].iloc[0], shifts["reference"].mode()[0]
    squares = {N: x.square for (z, N), x in radii.items() if z == Z and x.source == COMPILED}
    old = pd.Series(squares, dtype=float) - squares.get(reference, np.nan)
    both = shifts[shifts["N"].isin(old.index) & (shifts["reference"] == reference)].set_index("N")
    change, rest = (
        both["value"] - old[both.index],
        old.drop([reference, *shifts["N"]], errors="ignore"),
    )
    if not (abs(change) > OTHER_SCALE).any():
        return shifts[:0]

    def effects(N: pd.Index) -> np.ndarray:
        return np.column_stack([old[N], 1 / (Z + reference) - 1 / (Z + N)]) * _FACTOR_ERRORS

    def carried_over(known: pd.Series) -> np.ndarray:
        """To the other isotopes, through the most probable change of the two atomic factors."""
        design, noise = effects(both.index), _SCATTER**2 + both["error"].fillna(0) ** 2
        return (
            effects(rest.index)
            @ design.T
            @ np.linalg.solve(design @ design.T + np.diag(noise), known)
        )

    systematic = abs(carried_over(both["systematic"] * np.sign(both.index - reference)))
    columns = {"Z": Z, "N": rest.index, "reference": reference, "error": np.nan}
    columns |= {"value": rest.to_numpy() + carried_over(change), "systematic": systematic}
    return pd.DataFrame(columns).round(4).assign(source=f"{COMPILED} rescaled")
