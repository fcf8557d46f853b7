"""Measured energies, radii, moments and strengths, each beside the estimate of its own level."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from nucjax.errors import InputError
from nucjax.nuclide import Nuclide, can_break_up, fragments, parse_nuclide
from nucjax.radii import data
from nucjax.radii.measured import measured_radii
from nucjax.readers.measured import MeasuredValue, read_measured
from nucjax.readers.points import Log
from nucjax.readers.quantum_numbers import QuantumNumbers, level_label, lowest_isospin, parse_level
from nucjax.reporting.estimates import Estimates
from nucjax.reporting.ground_states import TABLES, is_natures_ground_state, measured_ground_state
from nucjax.reporting.notation import state_name, title_of
from nucjax.table import ARROW, HAMILTONIAN, title

MeasuredFile: TypeAlias = str | os.PathLike | pd.DataFrame
# A nucleus, an observable, and a level or the two of a transition. Nature's ground state is `gs`.
_Key = tuple[Nuclide, str, tuple[str, ...]]

_COLUMNS = ["measured", "measured_error", "measured_source", "measured_signed"]
_NAMES = {"energy": "binding energy", "rch": "charge radius"}
_SHIPPED = ("energy", "excitation", "rch", "mu", "q", "be2", "bm1")
_BROAD_MEV, _MOST_NAMED = 0.5, 6
_EMITTED = ("n", "p", "2n", "2p", "2H", "3H", "3He", "4He")


class Measurement(NamedTuple):
    """Without a sign, `value` is a magnitude. `width` is that of a resonance, in MeV."""

    value: float
    error: float
    source: str
    is_signed: bool = True
    width: float = math.nan


def with_experiment(
    result: Estimates, measured: MeasuredFile | Iterable[MeasuredFile] | None = None
) -> Estimates:
    """Add the columns `measured`, `measured_error` and `measured_source`.

    Tables and figures show them. nucjax has binding energies and charge radii, and up to A = 16
    excitation energies, ``mu``, ``q``, ``be2`` and ``bm1``. A value stands only beside the level of
    its own J, parity, isospin and rank. A moment of unmeasured sign takes that of the estimate, and
    is False in a further column `measured_signed`. The result of `charge_radius` has the first
    three columns already.

    Args:
        measured: Files or DataFrames with values of your own, which add to these or replace them.
            Their columns are nucleus, level, observable, value and error.
    """
    table, log = result.table, Log()
    files = [measured] if isinstance(measured, MeasuredFile) else list(measured or ())
    if files and "observable" not in table:
        raise InputError("measured is for NCSM results. Give charge_radius your radii as data.")
    if "measured" in table and not files:
        return result
    nuclei = table["nucleus"].dropna().unique()
    only = nuclei[0] if len(nuclei) == 1 else None
    nature = _Nature(x for file in files for x in read_measured(file, only, log))
    matching = _Matching(table, nature, log.warnings)
    found = pd.DataFrame(list(map(matching.cells, table.itertuples())), table.index, _COLUMNS)
    if not found["measured_signed"].eq(False).any():
        found = found.drop(columns="measured_signed")
    table = table.drop(columns=_COLUMNS, errors="ignore").join(found)
    warnings = [*result.warnings, *log.warnings, *matching.lacking()]
    return replace(result, table=table, warnings=tuple(dict.fromkeys(warnings)))


def measured_thresholds(nuclide: Nuclide) -> dict[str, float]:
    """The total energy of each way to emit nucleons or a light cluster, from the lowest up."""
    found = {}
    for emitted in _EMITTED:
        parts = fragments(emitted)
        rest = Nuclide(nuclide.Z - sum(x.Z for x in parts), nuclide.N - sum(x.N for x in parts))
        if min(rest) > 0 and rest.A >= parts[0].A and can_break_up(nuclide, parts):
            energies = [_energy(x) for x in (rest, *parts) if x.A > 1]
            # A fragment such as 5He is too broad to mark a threshold.
            if all(energies) and (measured_ground_state(rest).is_bound or rest.A > 5):
                found[f"{rest}+{emitted}"] = sum(x.value for x in energies if x)
    return dict(sorted(found.items(), key=lambda item: item[1]))


def measured_energy(nuclide: Nuclide, level: str) -> float:
    """The total energy of a level or of gs, or NaN."""
    found = _Nature(()).of(nuclide, "energy", _ends(nuclide, [level], "energy"))
    return found.value if found else math.nan


class _Nature:
    """The user's values, and behind them the shipped ones."""

    def __init__(self, own: Iterable[MeasuredValue]) -> None:
        self._own: dict[_Key, Measurement] = {}
        self.unused: dict[_Key, str] = {}
        for each in own:
            key = each.nuclide, each.observable, _ends(each.nuclide, each.levels, each.observable)
            new = Measurement(each.value, each.error, each.source, each.is_signed)
            if self._own.setdefault(key, new).value != new.value:
                raise InputError(
                    f"{each.place} and {self.unused[key]} both give the {each.observable} of "
                    f"{each.nuclide} {ARROW.join(each.levels)}. Keep one, or give each level its "
                    "rank, as in 1+1 and 1+2."
                )
            self.unused[key] = each.place

    def of(self, nuclide: Nuclide, observable: str, levels: tuple[str, ...]) -> Measurement | None:
        key = nuclide, observable, levels
        if found := self._in(self._own, key):
            self.unused.pop(key, None)
            self.unused.pop((nuclide, observable, levels[::-1]), None)
            return found
        if levels == ("gs",) and observable in ("energy", "rch"):
            return _energy(nuclide) if observable == "energy" else _radius(nuclide)
        if levels == ("gs",) and observable == "excitation":
            return Measurement(0.0, 0.0, "")
        if observable == "energy":
            parts = self.of(nuclide, "energy", ("gs",)), self.of(nuclide, "excitation", levels)
            return _combined(parts, (1, 1))
        return self._in(_evaluated(nuclide), key)

    def _in(self, values: dict[_Key, Measurement], key: _Key) -> Measurement | None:
        """B(i -> f) (2 J_i + 1) = B(f -> i) (2 J_f + 1)."""
        nuclide, observable, levels = key
        reverse = values.get((nuclide, observable, levels[::-1]))
        if key in values or not reverse or observable == "bgt":
            return values.get(key)
        initial, final = (_spin(nuclide, level) for level in levels)
        if initial is None or final is None:
            return None
        factor = float((2 * final + 1) / (2 * initial + 1))
        return reverse._replace(value=factor * reverse.value, error=factor * reverse.error)


class _Matching:
    """Finds the measured value of each row of a result."""

    def __init__(self, table: pd.DataFrame, nature: _Nature, warnings: list[str]) -> None:
        self._nature, self._warnings = nature, warnings
        self._lacking: dict[str, None] = {}
        self._has_any = False
        # A gs without a level yields to a state that is named as nature's ground state.
        self._yielding = {
            (nucleus, title([interaction]))
            for nucleus, interaction, state in table[[*HAMILTONIAN, "state"]].to_numpy()
            if isinstance(nucleus, str)
            for end in state.split(ARROW)[:1]
            if end != "gs" and is_natures_ground_state(parse_nuclide(nucleus), end, None, 0)
        }

    def cells(self, row: Any) -> tuple[float, float, str | None, bool | None]:
        if not isinstance(row.nucleus, str) or not (found := self._of(row)):
            return math.nan, math.nan, None, None
        self._has_any = True
        if found.width >= _BROAD_MEV:
            self._warnings.append(
                f"{row.nucleus} {title([getattr(row, 'level', None)]) or row.state} is measured as "
                f"a resonance {found.width:g} MeV wide, which has no sharp counterpart in the NCSM."
            )
        value = found.value if found.is_signed else math.copysign(found.value, row.value)
        return value, found.error, found.source, found.is_signed

    def lacking(self) -> Iterator[str]:
        if names := list(self._lacking):
            more = f", and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            some = ", ".join(names[:_MOST_NAMED]) + more
            yield (
                f"nucjax has no measured value that surely belongs to {some}. "
                "You can give your own with --measured."
            )
        elif not (self._has_any or self._warnings):
            yield (
                f"Nothing here has a measured value. nucjax has those of {', '.join(_SHIPPED)}, "
                "for the levels of a named nucleus."
            )
        if places := list(self._nature.unused.values()):
            others = f" and {len(places) - 1} more" * (len(places) > 1)
            yield f"The measured value in {places[0]}{others} belongs to none of these estimates."

    def _of(self, row: Any) -> Measurement | None:
        nuclide, observable = parse_nuclide(row.nucleus), row.observable
        level, reference, origins = (
            title([getattr(row, x, None)]) for x in ("level", "reference", "reference_level")
        )
        parts = [x for x in fragments(reference) if x.A > 1] if reference else []
        parts = [nuclide] if observable == "excitation" else parts
        starts = origins.split(", ") if origins else ["gs"] * len(parts)
        ends = self._levels(row, nuclide, row.state, level, row.nmax)
        # Where it is not named, a level that is subtracted is taken to have natural parity.
        others = [self._levels(row, x, "gs", y, 0) for x, y in zip(parts, starts, strict=True)]
        if ends is None or None in others:
            return None
        terms = [(nuclide, ends), *zip(parts, filter(None, others), strict=True)]
        values = [self._nature.of(x, observable, levels) for x, levels in terms]
        found = _combined(values, (1, *[-1] * len(parts)))
        if found and observable == "rch" and len({x.Z for x, _ in terms}) < len(terms):
            # Radii of one element share an error that the tables do not give apart.
            found = found._replace(error=math.nan)
        named = [*(level or row.state).split(ARROW), *starts]
        is_ground = all(levels == ("gs",) for _, levels in terms)
        if not found and is_ground and observable in _NAMES:
            either = title([row.nucleus, reference and f"or of {reference}"])
            self._warnings.append(f"nucjax has no measured {_NAMES[observable]} of {either}.")
        elif not found and observable in _SHIPPED:
            self._lacking[title_of(row._replace(interaction=None))] = None
        elif found and ends == ("gs",) and level and measured_ground_state(nuclide).J is None:
            self._warnings.append(
                f"nucjax has no measured spin of {row.nucleus}, so the measured value may belong "
                f"to another level than {level}."
            )
        elif found and observable not in _NAMES and "gs" in named:
            self._warnings.append(
                f"The table does not say which level the gs of {nuclide} is. It is taken to be the "
                f"measured one, and {_in_nature(nuclide)}."
            )
        return found

    def _levels(
        self, row: Any, nuclide: Nuclide, state: str, level: str, nmax: int
    ) -> tuple[str, ...] | None:
        """What nature calls a state or the ends of a transition, or None if that is in doubt."""
        states = state.split(ARROW)
        levels = level.split(ARROW) if level else states
        found = list(_ends(nuclide, levels, row.observable))
        for i, (label, named) in enumerate(zip(states, levels, strict=True)):
            if label != "gs" or (i and row.observable == "bgt"):
                continue
            if is_natures_ground_state(nuclide, "gs", named, nmax):
                found[i] = "gs"
                if named == "gs" and (str(nuclide), title([row.interaction])) in self._yielding:
                    return None
            elif named == "gs":
                self._warnings.append(
                    f"{title([row.nucleus, row.interaction, state_name(row)])} gets no measured "
                    f"value, as {_in_nature(nuclide)}."
                )
                return None
        return tuple(found)


def _ends(nuclide: Nuclide, labels: Iterable[str], observable: str) -> tuple[str, ...]:
    """One name for each level. That which a beta decay ends in is of another nucleus."""
    ends = [level_label(x, nuclide) or x for x in labels]
    own = 1 if observable == "bgt" else len(ends)
    is_ground = [i < own and is_natures_ground_state(nuclide, x, x, 0) for i, x in enumerate(ends)]
    return tuple("gs" if is_gs else end for end, is_gs in zip(ends, is_ground, strict=True))


def _spin(nuclide: Nuclide, label: str) -> Fraction | None:
    if label == "gs":
        return measured_ground_state(nuclide).J
    return level.J if (level := parse_level(label)) else None


def _combined(parts: Iterable[Measurement | None], signs: tuple[int, ...]) -> Measurement | None:
    known = [part for part in parts if part]
    if len(known) < len(signs) or (len(known) > 1 and not all(x.is_signed for x in known)):
        return None
    if len(known) == 1:
        return known[0]
    # The tables have up to nine decimals, and the rest would be the subtraction's rounding.
    value = round(sum(sign * x.value for sign, x in zip(signs, known, strict=True)), 9)
    sources = dict.fromkeys(source for x in known for source in x.source.split(", ") if source)
    # A sum is an excited level's energy, and a difference starts from another level.
    width = known[signs[-1] > 0].width
    return Measurement(
        value, math.hypot(*(x.error for x in known)), ", ".join(sources), True, width
    )


def _in_nature(nuclide: Nuclide) -> str:
    ground = measured_ground_state(nuclide)
    sign = {1: "+", -1: "-", None: ""}[ground.parity]
    known = f"has parity {sign}" if ground.parity else "is the lowest of its spin"
    known = known if ground.J is None else f"is {ground.J}{sign}"
    return f"in nature the ground state of {nuclide} {known}"


@cache
def _energy(nuclide: Nuclide) -> Measurement | None:
    masses = data.masses()
    if nuclide not in masses.index or masses["extrapolated"][tuple(nuclide)]:
        return None
    return Measurement(-masses["binding_energy"][tuple(nuclide)], math.nan, "AME2020")


def _radius(nuclide: Nuclide) -> Measurement | None:
    known = measured_radii().get(nuclide)
    if known is None or math.isnan(known.radius):
        return None
    return Measurement(known.radius, known.radius_error, known.source)


@cache
def _evaluated(nuclide: Nuclide) -> dict[_Key, Measurement]:
    """ENSDF's values, of the levels whose J, parity, isospin and rank are all beyond doubt."""
    levels, transitions = (x[x["nucleus"] == str(nuclide)] for x in _ensdf())
    found: dict[_Key, Measurement] = {}
    names = {}
    for level, row in _ranked(nuclide, levels):
        names[row.position] = ends = _ends(nuclide, [level.label()], "excitation")
        found[nuclide, "excitation", ends] = Measurement(
            row.excitation, row.error, "ENSDF", width=row.width
        )
        for name in ("mu", "q"):
            value, error, is_signed = (getattr(row, name + x) for x in ("", "_error", "_signed"))
            if not math.isnan(value):
                found[nuclide, name, ends] = Measurement(value, error, "ENSDF", bool(is_signed))
    for row in transitions.itertuples():
        if row.initial in names and row.final in names:
            key = nuclide, row.observable, names[row.initial] + names[row.final]
            found[key] = Measurement(row.value, row.error, row.source)
    return found


def _ranked(nuclide: Nuclide, levels: pd.DataFrame) -> Iterator[tuple[QuantumNumbers, Any]]:
    """A level in doubt puts in doubt the rank of every higher one that it could be like."""
    lowest, analogue = lowest_isospin(nuclide), _least_analogue_energy(nuclide)
    # J, parity and T of the levels below, with None for what is open.
    sure: list[tuple] = []
    doubtful: list[tuple] = []
    for place, row in enumerate(levels.itertuples()):
        if row.position != place:  # the table leaves some out from here on
            return
        T = Fraction(row.T) if isinstance(row.T, str) else None
        T = lowest if T is None and row.excitation < analogue else T
        if row.firm and T is not None:
            kind = Fraction(row.J), int(row.parity), T
            sure.append(kind)
            if not any(all(map(_may_be, other, kind)) for other in doubtful):
                yield QuantumNumbers(*kind, sure.count(kind)), row
        else:
            spin = (Fraction(row.J), int(row.parity)) if row.firm else (None, None)
            doubtful.append((*spin, T))


def _may_be(known: object, wanted: object) -> bool:
    return known is None or known == wanted


def _least_analogue_energy(nuclide: Nuclide) -> float:
    """Below this excitation energy every level has the lowest isospin.

    A level of higher isospin is the analogue of one in the isobar with a proton less, and Coulomb's
    force only lifts it above that. A nucleus with Z > N has the levels of its mirror.
    """
    Z, N = sorted(nuclide)
    energies = data.masses()["binding_energy"]
    return energies.get((Z, N), math.nan) - energies.get((Z - 1, N + 1), -math.inf)


@cache
def _ensdf() -> list[pd.DataFrame]:
    names = "levels.csv", "transitions.csv"
    return [pd.read_csv(TABLES / name, dtype={"J": str, "T": str}) for name in names]
