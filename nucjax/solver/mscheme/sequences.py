"""The tidy table of one nucleus and interaction, at every Nmax and frequency."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from nucjax.memory import usable_bytes
from nucjax.nuclide import Nuclide
from nucjax.solver.cache import on_disk
from nucjax.solver.forces.interaction import Interaction
from nucjax.solver.mscheme.basis.space import dimension
from nucjax.solver.mscheme.budget import plan_memory
from nucjax.solver.mscheme.eigensolver import NotConverged
from nucjax.solver.mscheme.ladder import Guesses, Hamiltonian, Ladder, State
from nucjax.solver.mscheme.levels import Level, by_signature, named_level
from nucjax.solver.mscheme.observables import observe
from nucjax.solver.mscheme.spaces import Spaces
from nucjax.solver.mscheme.survey import choose_levels, depth_of
from nucjax.solver.three_body.flow import ThreeBodyForce
from nucjax.table import ARROW, COLUMNS

_SURVEY_HW = 20
_RECORD = np.dtype([("level", "U40"), ("observable", "U6"), ("nmax", int), ("value", float)])


# The dense matrices are small, and waiting BLAS threads would take the solver's cores.
@threadpool_limits.wrap(1, "blas")
def compute_sequences(
    nuclide: Nuclide,
    interaction: Interaction,
    frequencies: Sequence[float],
    nmax: int,
    *,
    tolerance: float,
    states: int = 1,
    spin: Fraction | None = None,
    level: Sequence[str] = (),
    progress: Callable[[int, int], None] | None = None,
    notify: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """As `solve`, for an `interaction` that may be modified. Arguments are not checked.

    Each finished frequency is kept in the cache folder, and is not computed again.
    """
    tell = notify or (lambda line: None)
    levels = [*dict.fromkeys(named_level(label, nuclide, nmax) for label in level)]
    states, usable = len(levels) or states, usable_bytes()
    planned = partial(plan_memory, nuclide, nmax, bool(ThreeBodyForce(interaction)), usable)
    has_spin = any(count % 2 for count in nuclide) or bool(spin or level or nmax % 2)
    plan = planned(states, states - 1 + has_spin, -(-states // (2 - nuclide.A % 2)))
    tell(f"{nuclide} has {dimension(nuclide, nmax):,} basis states at Nmax {nmax}. {plan}")
    spaces = Spaces(nuclide, nmax, plan.threads)
    hamiltonian_at = lru_cache(maxsize=1)(partial(Hamiltonian, spaces, interaction))
    first = min(frequencies, key=lambda hw: abs(hw - _SURVEY_HW))
    if levels:
        depth = depth_of(hamiltonian_at(first), levels)
    else:
        levels, depth = choose_levels(hamiltonian_at(first), states, spin)
    depth += hamiltonian_at(first).is_central
    revised = planned(len(levels), sum(each.J > 0 for each in levels), depth)
    spaces.threads, spaces.has_room = revised.threads, revised.has_room
    if revised.gigabytes > plan.gigabytes:
        tell(f"It takes {depth} states at once to reach the chosen levels. {revised}")

    names = {each: each.label(nuclide, nmax) for each in levels}
    if nmax % 2 == 0 and not level:
        tell(f"gs is {names[levels[0]]}.")

    tables: list[pd.DataFrame] = []
    guesses = Guesses()
    total = sum(dimension(nuclide, size) for size in spaces.sizes)

    def report(size: int, share: float) -> None:
        if progress:
            done = sum(dimension(nuclide, lower) for lower in spaces.sizes if lower < size)
            done += len(tables) * total + int(share * dimension(nuclide, size))
            progress(done, len(frequencies) * total)

    @on_disk
    def mscheme_frequency(hw: float, *_key: object) -> np.ndarray:
        length = interaction.length(hw) / np.sqrt(2)
        records = [
            (names[a] + (ARROW + names[b] if a != b else ""), observable, size, value)
            for size, found in follow(hamiltonian_at(hw), levels, tolerance, guesses, report)
            for observable, a, b, value in observe(spaces, found, length)
        ]
        return np.array(records, _RECORD)

    for hw in sorted(map(float, frequencies)):
        records = mscheme_frequency(hw, hamiltonian_at(hw).content, nmax, repr(levels), tolerance)
        report(nmax, 1)
        tables.append(pd.DataFrame(records).assign(hw=hw))
    table = pd.concat(tables).assign(nucleus=str(nuclide), interaction=interaction.label)
    energies = table[table["observable"] == "energy"].sort_values("value")
    lowest = energies["level"].iloc[0] if level else names[levels[0]]
    states_of = {} if nmax % 2 else {lowest: "gs"}
    table["state"] = [
        ARROW.join(states_of.get(x, x) for x in label.split(ARROW)) for label in table["level"]
    ]
    return table[[*COLUMNS, "level"]].sort_values(COLUMNS[:-1], ignore_index=True)


def follow(
    hamiltonian: Hamiltonian,
    levels: Sequence[Level],
    tolerance: float,
    guesses: Guesses,
    report: Callable[[int, float], None],
) -> Iterator[tuple[int, dict[Level, State]]]:
    """Each Nmax, with those of the `levels` that its space holds."""
    groups = {
        signature: (Ladder(hamiltonian, signature, tolerance, guesses), wanted)
        for signature, wanted in by_signature(levels).items()
    }

    def report_turn(nmax: int, turn: int, share: float) -> None:
        report(nmax, (turn + share) / len(groups))

    seen: set[Level] = set()
    for nmax in hamiltonian.spaces.sizes:
        found: dict[Level, State] = {}
        for turn, (ladder, wanted) in enumerate(groups.values()):
            found |= ladder.reach(nmax, wanted, partial(report_turn, nmax, turn))
        if levels[0] in seen and levels[0] not in found:
            raise NotConverged(
                f"The level of spin {levels[0].J} was lost at Nmax {nmax} and "
                f"hw={hamiltonian.hw:g}, where it lies too high. Leave that frequency out."
            )
        seen.update(found)
        yield nmax, {level: found[level] for level in levels if level in found}
