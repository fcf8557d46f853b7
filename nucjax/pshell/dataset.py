"""The p-shell set, stored as one tidy table for each family of force."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from nucjax import pretrained
from nucjax.files import written_whole
from nucjax.nuclide import parse_nuclide
from nucjax.pshell import runs
from nucjax.pshell.families import FAMILIES, is_reserved
from nucjax.pshell.limits import with_limits
from nucjax.table import COLUMNS

_STORED = [*COLUMNS, "limit", "limit_error", "family", "run", "cpu_seconds"]


def read_training() -> pd.DataFrame:
    """All that is not reserved, with `limit`, `limit_error`, `family`, `run` and `cpu_seconds`.

    A row has no limit where the largest spaces of its series do not say enough.
    """
    return read_jobs(job for job in runs.jobs() if not _is_reserved(job))


def read_reserved() -> pd.DataFrame:
    """The tests, in the same form. Never train, select or calibrate a model on them."""
    return read_jobs(filter(_is_reserved, runs.jobs()))


def read_jobs(jobs: Iterable[runs.Job]) -> pd.DataFrame:
    """The stored results of some jobs. A point that several have computed stands once."""
    table = _read((job.family, job.name) for job in jobs)
    return table.drop_duplicates(COLUMNS[:-1], ignore_index=True)


def read_runs(names: Mapping[str, str]) -> pd.DataFrame:
    """The rows of the runs that a model's record names: a line of them for each family."""
    return _read((family, name) for family, line in names.items() for name in line.split())


def read_families(families: Iterable[str] = FAMILIES) -> pd.DataFrame:
    """Every stored row, reserved or not."""
    paths = filter(Path.exists, map(_path, families))
    tables = [pd.read_csv(path) for path in paths]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_STORED)


def missing_jobs() -> list[runs.Job]:
    stored = set(read_families().groupby(["family", "run"]).groups)
    return [job for job in runs.jobs() if (job.family, job.name) not in stored]


def store(results: pd.DataFrame) -> None:
    """Add the results of jobs to their families' files, and renew the limits there."""
    for family, new in results.groupby("family"):
        old = read_families([family])
        table = pd.concat([old[~old["run"].isin(new["run"])], new]) if len(old) else new
        table = with_limits(table.sort_values("run", kind="stable", ignore_index=True))
        with written_whole(_path(family)) as draft:
            table.reindex(columns=_STORED).to_csv(draft, index=False)


def _read(keys: Iterable[tuple[str, str]]) -> pd.DataFrame:
    wanted = pd.DataFrame(keys, columns=["family", "run"])
    return read_families(wanted["family"].unique()).merge(wanted)


def _path(family: str) -> Path:
    return pretrained.P_SHELL / f"{family}.csv.xz"


def _is_reserved(job: runs.Job) -> bool:
    return is_reserved(job.family, job.member, parse_nuclide(job.run.nucleus).A if job.run else 0)
