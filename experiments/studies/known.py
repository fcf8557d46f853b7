"""Tables whose limits are known, and the scores of estimates beside those limits."""

from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from nucjax import pretrained
from nucjax.models.catalogue import MODELS, ModelName
from nucjax.models.modelfile import StoredModel, read_model, save_model
from nucjax.ncsm.default.fitting.sets import FOLDS
from nucjax.ncsm.default.windows import is_p_shell
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.pshell import dataset, runs
from nucjax.readers.reading import read_ncsm
from nucjax.reporting.estimates import Estimates
from nucjax.table import COLUMNS, HAMILTONIAN, SERIES

# The largest Nmax of the cases.
SIZES, P_SHELL_SIZES = (8, 10, 12), (6, 8, 10)
# The p-shell nuclei that the figures show.
P_SHELL = ("6He", "6Li")
_RESULTS = Path(__file__).parents[2] / "docs" / "results"


def reserved_tables() -> pd.DataFrame:
    """The energies of 2H, 3H and 4He with the unmodified forces of the reserved families."""
    plain = "design == 'plain' and state == 'gs' and observable == 'energy' and nucleus != '3He'"
    return pd.read_csv(pretrained.RESERVED_SET).query(plain)


def paper_energies(*nuclei: str) -> pd.DataFrame:
    """With the extrapolation paper's Hamiltonian, from the tables of ncsm_paper_tables.py."""
    tables = pd.concat(pd.read_csv(_RESULTS / f"ncsm-{nucleus}.csv") for nucleus in nuclei)
    return tables.query("observable == 'energy'")


def heavier_energies() -> pd.DataFrame:
    """Of 10B and 12C with JISP16 and Daejeon16, from heavier_tables.py."""
    return pd.read_csv(_RESULTS / "heavier.csv")


def real_tables(folder: str | Path, radii: bool = False) -> pd.DataFrame:
    """Every series in NUCLEUS_INTERACTION.csv that has a limit in limits.csv.

    A limit that was itself extrapolated "from Nmax N" tests only spaces up to N - 4, which the
    column `scored_up_to` holds.
    """
    limits = pd.read_csv(Path(folder, "limits.csv")).rename(columns={"uncertainty": "limit_error"})
    limits = limits[(limits["observable"] != "energy") == radii]
    source = limits["basis"].str.extract(r"from Nmax (\d+)")[0].astype(float)
    limits = limits.assign(scored_up_to=source.fillna(np.inf) - 4)
    files = {Path(folder, f"{row.nucleus}_{row.interaction}.csv") for row in limits.itertuples()}
    return read_ncsm(sorted(files)).merge(limits[[*SERIES, "limit", "limit_error", "scored_up_to"]])


def sample(table: pd.DataFrame, every: int) -> pd.DataFrame:
    """The rows of one Hamiltonian in `every`, up to the largest of `SIZES`."""
    is_kept = table.groupby(HAMILTONIAN).ngroup() % every == 0
    return table.loc[is_kept & (table["nmax"] <= max(SIZES)), [*COLUMNS, "limit"]]


def cases(
    result: Estimates, table: pd.DataFrame | None = None, sizes: Sequence[int] = SIZES
) -> pd.DataFrame:
    """Each method's estimates at `sizes`, with the `limit` and its `error`.

    Every series of `table`, or else of the result's data, has its cases, answered or not.
    """
    rows = result.data if table is None else table
    assert rows is not None
    is_scored = rows["nmax"].isin(sizes) & (rows["nmax"] <= rows.get("scored_up_to", np.inf))
    wanted = rows.loc[is_scored, [*SERIES, "nmax", "limit"]].drop_duplicates()
    found = wanted.merge(result.table[["method"]].drop_duplicates(), "cross").merge(
        result.table, "left"
    )
    return found.assign(error=abs(found["value"] - found["limit"]))


def extrapolated_cases(
    table: pd.DataFrame,
    methods: ModelName | Sequence[ModelName] = "default",
    sizes: Sequence[int] = SIZES,
) -> pd.DataFrame:
    observables = list(table["observable"].unique())
    return cases(extrapolate(table, methods, observable=observables, nmax=max(sizes)), table, sizes)


def within(cases: pd.DataFrame, truth: str = "limit") -> pd.DataFrame:
    """The columns `within_68` and `within_95`: whether that interval holds the column `truth`."""
    return pd.DataFrame(
        {f"within_{n}": cases[truth].between(cases[f"low{n}"], cases[f"high{n}"]) for n in (68, 95)}
    )


def interval_scores(cases: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean error, coverage and interval score, in thousandths of the unit.

    The score is the width of the 95% interval plus 40 times any miss, so width cannot buy coverage.
    A case without an answer counts as not covered.
    """
    keys, limit = [*SERIES, "nmax"], cases["limit"]
    miss = (cases["low95"] - limit).clip(lower=0) + (limit - cases["high95"]).clip(lower=0)
    default = cases[cases["method"] == "default"].set_index(keys)["error"].rename("default")
    table = cases.assign(
        **within(cases),
        score=1000 * (cases["high95"] - cases["low95"] + 40 * miss),
        error=1000 * cases["error"],
        default=1000 * cases.join(default, on=keys)["default"].where(cases["value"].notna()),
    )
    return table.groupby("method", sort=False).agg(
        cases=("nmax", "size"),
        answered=("value", "count"),
        mean_error=("error", "mean"),
        default_on_the_same=("default", "mean"),
        median_error=("error", "median"),
        within_68=("within_68", "sum"),
        within_95=("within_95", "sum"),
        interval_score=("score", "mean"),
    )


def rotated_tables() -> pd.DataFrame:
    """The p-shell family `rotated`, to be scored by `members_without` it."""
    jobs = (job for job in runs.light_jobs() if job.family == "rotated")
    return below_their_limits(dataset.read_jobs(jobs))


def below_their_limits(table: pd.DataFrame) -> pd.DataFrame:
    """Like real ones, an estimated limit scores only spaces four below its source."""
    depth = table.groupby(SERIES)["nmax"].transform("max")
    return table[[*COLUMNS, "limit"]].assign(scored_up_to=depth - 4)


def members_without(family: str, folder: Path) -> Path:
    """Write the shipped default with only the members that never saw this family."""
    params, record = read_model(MODELS["ncsm-default"].path)
    fold = next(index for index, names in enumerate(FOLDS) if family in names)
    members = np.arange(fold, record["members"], len(FOLDS))
    for arrays in params.values():
        arrays["network"] = jax.tree.map(lambda leaf: leaf[members], arrays["network"])
    path = folder / f"without-{family}.npz"
    save_model(path, StoredModel(params, record | {"members": len(members)}))
    return path


def real_p_shell_tables(folder: Path) -> pd.DataFrame:
    """Every variational table beyond A = 4 in NUCLEUS_INTERACTION.csv, with or without a limit."""
    table = read_ncsm([x for x in sorted(folder.glob("*_*.csv")) if not x.stem.endswith("_ls")])
    return table[is_p_shell(table)]


def gap_cases(table: pd.DataFrame, methods: Sequence[ModelName]) -> pd.DataFrame:
    """`gap` runs from the lowest computed energy to the limit. Each case has three Nmax."""
    table = table[is_p_shell(table) & (table["observable"] == "energy")].dropna(subset="limit")
    cases = extrapolated_cases(table, methods, P_SHELL_SIZES).dropna(subset="bound")
    gap = cases["bound"] - cases["limit"]
    return cases.assign(
        error=cases["error"] / gap,
        bias=(cases["value"] - cases["limit"]) / gap,
        width95=(cases["high95"] - cases["low95"]) / gap,
        **within(cases),
    )


def gap_scores(cases: pd.DataFrame, by: Sequence[str] = ("method",)) -> pd.DataFrame:
    return cases.groupby([*by], sort=False).agg(
        cases=("nmax", "size"),
        answered=("value", "count"),
        mean_error=("error", "mean"),
        bias=("bias", "mean"),
        mean_width95=("width95", "mean"),
        median_width95=("width95", "median"),
        within_68=("within_68", "sum"),
        within_95=("within_95", "sum"),
    )
