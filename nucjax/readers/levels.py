"""Give each level one state, and each state one level, across the sources that are joined.

Every run calls its own lowest level `gs`, so that label alone cannot say which rows belong
together.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from nucjax.nuclide import parse_nuclide
from nucjax.readers.joining import agree, half_digits
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import level_label, likely_spins, natural_parity, parse_level
from nucjax.table import ARROW, HAMILTONIAN, MOMENTS, STATE, STRENGTHS, title

_LABELS = ["file", "state", "level"]
_SPACE = ["nmax", "hw"]
# The distance of two levels moves by up to this share of what their energies have yet to fall.
_DRIFT = 0.1
# A step between neighbouring spaces is a jump if it is this large, and so many times any other.
# That of `mu` is in nuclear magnetons, and the others are relative to the sum of the two sizes.
_JUMPS = {"mu": (0.15, 5), "q": (0.4, 3)} | dict.fromkeys(STRENGTHS, (0.5, 3))
_SMALLEST_SUM = 1.0


class _Name(NamedTuple):
    """What a file calls a state, or one end of a transition. Either label can be empty."""

    file: str
    state: str
    level: str


def one_level_a_state(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    """The table of points with its states renamed, and their levels filled in or NaN."""
    is_given = table["level"] != ""
    if is_given.any():
        table, finals = _without_daughters(table)
        has_levels = is_given.groupby([table[x] for x in HAMILTONIAN]).transform("any")
        labels = table[["state", "level", "fault"]].astype(object).to_numpy(copy=True)
        for names, rows in table[has_levels].groupby(HAMILTONIAN, sort=False):
            renamed = _Hamiltonian(names, rows, log).renamed()
            keys = zip(*(rows[x].tolist() for x in _LABELS), strict=True)
            labels[rows.index] = [renamed[key] for key in keys]
        faults = table["fault"].where(table["fault"].notna(), labels[:, 2])
        table = table.assign(state=labels[:, 0], level=labels[:, 1], fault=faults)
        table = _with_daughters(table, finals)
    table = _with_jumps_refused(table, is_given)
    return table.assign(
        level=table["level"].mask(table["level"] == ""),
        value=table["value"].where(table["fault"].isna()),
    )


def _without_daughters(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Take the final states off beta decays, as they are no levels of the parent nucleus."""
    labels = table.loc[table["observable"] == "bgt", ["state", "level"]]
    table = table.copy()
    table.loc[labels.index, labels.columns] = labels.map(lambda x: x.partition(ARROW)[0])
    finals = labels.map(lambda x: x.partition(ARROW)[2])
    return table, finals[(finals != "").any(axis=1)]


def _with_daughters(table: pd.DataFrame, finals: pd.DataFrame) -> pd.DataFrame:
    """A final state keeps its label, unless several levels have that."""
    for _, rows in finals.groupby([*(table[x] for x in HAMILTONIAN), "state"]):
        levels, initial = rows["level"], table.loc[rows.index]
        is_one = levels.nunique() == 1 and rows["state"].iloc[0]
        states = rows["state"] if is_one else levels.where(levels != "", rows["state"])
        table.loc[rows.index, "state"] = initial["state"] + ARROW + states
        is_named = (initial["level"] != "") & (levels != "")
        table.loc[rows.index, "level"] = (initial["level"] + ARROW + levels).where(is_named, "")
    return table


def _ends(file: str, state: str, level: str) -> list[_Name]:
    count = max(state.count(ARROW), level.count(ARROW)) + 1
    ends = (label.split(ARROW) if label else [""] * count for label in (state, level))
    return [_Name(file, *pair) for pair in zip(*ends, strict=True)]


class _Hamiltonian:
    """The rows of one nucleus and interaction, of which some have a level."""

    def __init__(self, labels: tuple[str, str], rows: pd.DataFrame, log: Log) -> None:
        self._title, self._rows, self._log = title(labels), rows, log
        self._nuclide = parse_nuclide(labels[0]) if labels[0] else None
        self._keys = list(dict.fromkeys(zip(*(rows[x].tolist() for x in _LABELS), strict=True)))
        names = dict.fromkeys(name for key in self._keys for name in _ends(*key))
        self._levels = {x: x.level or level_label(x.state, self._nuclide) for x in names}
        self._levels |= {x: self._level_of(x) for x in names if not self._levels[x]}

    def renamed(self) -> dict[tuple[str, str, str], tuple[str, str, str | None]]:
        """The state, the level and any fault, for each file, state and level that was given."""
        states, faults = self._states(), dict(self._faults())
        renamed = {}
        for key in self._keys:
            ends = _ends(*key)
            levels = [self._levels[end] for end in ends]
            renamed[key] = (
                ARROW.join(states.get(self._levels[end], end.state) for end in ends),
                ARROW.join(levels) if all(levels) else "",
                next(filter(None, map(faults.get, ends)), None),
            )
        return renamed

    def _level_of(self, name: _Name) -> str:
        """For rows without a level: the one whose values they repeat, or the only one possible."""
        own = self._sound[(self._sound[_LABELS] == list(name)).all(axis=1)]
        shared = own.merge(self._named, on=["observable", *_SPACE], suffixes=("", "_other"))
        if (shared["observable"] == "energy").any():
            shared = shared[shared["observable"] == "energy"]
        rounding = shared["half_digit"] + shared["half_digit_other"]
        is_same = list(
            map(agree, *shared[["observable", "value", "value_other"]].T.values, rounding)
        )
        matches = pd.Series(is_same, shared.index, bool).groupby(shared["level_other"]).all()
        if matches.sum() == 1:
            return str(matches.idxmax())
        called = {level for x, level in self._levels.items() if x.state == name.state and level}
        called -= {
            level for x, level in self._levels.items() if x.file == name.file and not x.level
        }
        if name.state == "gs":
            # A run for one J calls its lowest level gs too, so only a foregone one will do.
            is_foregone = not self._nuclide or len(likely_spins(self._nuclide)) == 1
            called = {x for x in called if self._is_likely_ground(x) and is_foregone}
        if len(called) != 1:
            return ""
        self._log.remarks.append(f"{name.file}: {name.state} is taken as the level {min(called)}.")
        return min(called)

    def _states(self) -> dict[str, str]:
        """The state of each level: `gs`, or a label that it alone has been given, or the level."""
        called: dict[str, set[str]] = defaultdict(set)
        for name, level in self._levels.items():
            called[name.state].add(level)
        states = {level: level for level in self._levels.values() if level}
        for level in states:
            own = [x for x, levels in called.items() if level in levels and x not in ("", "gs")]
            is_free = len(own) == 1 and called[own[0]] == {level}
            if is_free and level_label(own[0], self._nuclide) in ("", level):
                states[level] = own[0]
        for state, levels in called.items():
            if state and "" in levels and (named := sorted(levels - {""})):
                file = next(x.file for x, y in self._levels.items() if x.state == state and not y)
                self._log.warnings.append(
                    f"{file} does not say which level its {state} is, so it is kept apart from "
                    f"{' and '.join(named)}. To join them, add the column level to it."
                )
        if "" in called["gs"]:
            return states
        likely = set(filter(self._is_likely_ground, called[""]))
        ground = self._ground(called["gs"] or likely, is_stated=bool(called["gs"]))
        if called["gs"] - {ground}:
            outcome = f"{ground} is the lowest, so it" if ground else "Without energies, none"
            self._log.warnings.append(
                f"{self._title or 'The table'}: the runs have {' and '.join(sorted(called['gs']))} "
                f"as gs. {outcome} is gs here, and every other level goes by its name."
            )
        return states | {ground: "gs"} if ground else states

    def _ground(self, claimed: set[str], is_stated: bool) -> str:
        """The lowest level. A single table's own `gs` stands."""
        is_single = is_stated and len({name.file for name in self._levels}) == 1
        if not claimed or (len(claimed) == 1 and is_single):
            return min(claimed, default="")
        energies = self._energies
        if not claimed <= energies.keys():
            return min(claimed) if len(claimed) == 1 else ""

        def precedence(level: str) -> tuple:
            return level not in claimed, min(energies[level])[0] % 2, min(energies[level].values())

        lowest, *others = sorted(energies, key=precedence)
        for level in others:
            first, second = parse_level(level), parse_level(lowest)
            assert first and second
            if first[:3] == second[:3]:
                lowest = level if first.rank < second.rank else lowest
            elif _is_lower(energies[level], energies[lowest]):
                lowest = level
        return lowest

    def _faults(self) -> Iterator[tuple[_Name, str]]:
        """As where a table writes 1+ for two levels of that J and parity."""
        first: dict[tuple[str, str], str] = {}
        for name in self._levels:
            if name.level and name.state and not parse_level(name.state):
                other = first.setdefault((name.file, name.level), name.state)
                if other != name.state:
                    yield (
                        name,
                        f"{name.file}: the states {other} and {name.state} both have the level "
                        f"{name.level}. Give each its rank, as in 1+1 and 1+2, or both one state.",
                    )

    def _is_likely_ground(self, label: str) -> bool:
        level, nuclide = parse_level(label), self._nuclide
        assert level
        if not nuclide:
            return level.rank == 1
        is_first = level.rank == 1 and level.T is None and level.parity == natural_parity(nuclide)
        return is_first and 2 * level.J in likely_spins(nuclide)

    @cached_property
    def _sound(self) -> pd.DataFrame:
        rows = self._rows.dropna(subset="value")
        return rows.assign(half_digit=half_digits(rows))

    @cached_property
    def _named(self) -> pd.DataFrame:
        """The sound rows of states whose level is given, in either column."""
        rows = self._sound
        levels = [self._levels.get(_Name(*key), "") for key in rows[_LABELS].to_numpy()]
        return rows.assign(level=levels).query("level != ''")

    @cached_property
    def _energies(self) -> dict[str, dict[tuple[int, float], float]]:
        energies: dict[str, dict[tuple[int, float], float]] = defaultdict(dict)
        rows = self._rows.query("observable == 'energy'").dropna(subset="value")
        for *key, nmax, hw, value in rows[[*_LABELS, *_SPACE, "value"]].to_numpy():
            if level := self._levels.get(_Name(*key)):
                energies[level][nmax, hw] = value
        return dict(energies)


def _is_lower(own: dict[tuple[int, float], float], other: dict[tuple[int, float], float]) -> bool:
    """Whether a level is shown to lie below another. Each has its energies by Nmax and frequency.

    They are compared in the best space that they share. One of the other parity shares none, and
    must be lower even where the other has a quantum more.
    """
    shift = (min(own)[0] - min(other)[0]) % 2
    pairs = [
        (-nmax, min(energy, rival), energy - rival)
        for (nmax, hw), energy in own.items()
        if (rival := other.get((nmax + shift, hw))) is not None
    ]
    if shift:
        return bool(pairs) and min(pairs)[2] < 0
    if pairs:
        _, energy, gap = min(pairs)
        if abs(gap) > _DRIFT * (energy - min(*own.values(), *other.values())):
            return gap < 0
    return min(own.values()) < min(other.values())


def _with_jumps_refused(table: pd.DataFrame, is_given: pd.Series) -> pd.DataFrame:
    """Where no level is given, a moment that jumps between spaces betrays a second one."""
    moments = table[table["observable"].isin(MOMENTS) & (table["nmax"] > 0)].dropna(subset="value")
    faults = table["fault"].astype(object)
    for (*labels, observable), rows in moments.groupby([*STATE, "observable"]):
        if is_given[rows.index].all() or all(map(parse_level, labels[-1].split(ARROW))):
            continue
        if jump := _jump(rows.drop_duplicates(_SPACE).reset_index(drop=True), observable):
            fault, strays = jump
            is_stray = pd.MultiIndex.from_frame(table[_SPACE]).isin(strays)
            faults[(table[STATE] == labels).all(axis=1) & is_stray & faults.isna()] = fault
    return table.assign(fault=faults)


def _jump(rows: pd.DataFrame, observable: str) -> tuple[str, list[tuple[int, float]]] | None:
    """The refusal, and the spaces that jumps cut off from the largest smooth part of a series."""
    nmax, hw, values = (rows[x].to_numpy() for x in (*_SPACE, "value"))
    lines = ((np.lexsort((hw, nmax)), nmax), (np.lexsort((nmax, hw)), hw))
    neighbours = [np.c_[x[:-1], x[1:]][np.diff(fixed[x]) == 0] for x, fixed in lines]
    edges = np.concatenate(neighbours)
    steps = abs(np.diff(values[edges])[:, 0])
    if observable != "mu":
        steps = steps / np.maximum(abs(values[edges]).sum(axis=1), _SMALLEST_SUM)
    least, factor = _JUMPS[observable]
    is_jump = steps > least
    if not 0 < is_jump.sum() < len(steps) - 1:
        return None
    if steps[is_jump].min() < factor * steps[~is_jump].max():
        return None
    from scipy.sparse import coo_array, csgraph  # slow to import

    smooth = coo_array((np.ones(sum(~is_jump)), edges[~is_jump].T), shape=(len(rows),) * 2)
    parts = csgraph.connected_components(smooth, directed=False)[1]
    is_stray = parts != np.bincount(parts).argmax()
    across = edges[is_stray[edges].sum(axis=1) == 1]
    is_stray &= np.isin(parts, parts[across])  # beyond a second jump the first level may be back
    # A single value that is off is a typing error more often, and has its own check.
    if is_stray.sum() < 2 or not len(across):
        return None
    stray, usual = (rows.iloc[i] for i in sorted(across[0], key=lambda i: not is_stray[i]))
    fault = (
        f"{stray.place}: {observable} of {stray.state} is {stray.value:.4g} at Nmax {stray.nmax} "
        f"and hw {stray.hw:g}, but {usual.value:.4g} at Nmax {usual.nmax} and hw {usual.hw:g}, and "
        "is smooth on either side. So these are two levels under one label. Tell them apart in a "
        "column level, as in 1+1 and 3+1, or remove the runs of one."
    )
    return fault, list(zip(nmax[is_stray], hw[is_stray], strict=True))
