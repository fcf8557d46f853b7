"""Score every method, Nmax and filter on the reserved families and on other groups' tables."""

from pathlib import Path

import typer

from nucjax.ncsm.default.windows import is_p_shell
from studies import known
from studies.ncsm_paper import filter_shifts, scores, survey

METHODS = ["diff", "abs", "abs-per-nucleon", "exponential", "infrared"]


def main(real_tables: Path, models: Path = Path("filter-models"), members: int = 100):
    """REAL_TABLES holds limits.csv and NUCLEUS_INTERACTION.csv."""
    real = known.real_tables(real_tables)
    sets = {
        "Reserved families": known.reserved_tables(),
        "Real tables, A <= 4": real[~is_p_shell(real)],
        "Real tables, A = 6 to 8": real[is_p_shell(real)],
    }
    for name, table in sets.items():
        cases = known.extrapolated_cases(table, METHODS)
        filters = known.cases(survey(table, models, members, nmax=12), table)
        print(f"\n## {name}", scores(cases, ["method"]).to_string(), sep="\n")
        print(scores(cases, ["method", "nmax"])["mean_error_kev"].unstack())
        print(scores(filters, ["method"]).to_string())
        print(filter_shifts(filters))


typer.run(main)
