"""Run a long computation in parts, on several cores, so that it can resume."""

from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from nucjax.files import written_whole

Parts = Mapping[str, Callable[[], pd.DataFrame]]


def run_parts(
    parts: Parts,
    folder: Path,
    workers: int = 2,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Compute each named part that `folder` lacks, store it there, and return all as one table.

    `progress` is called with the number of finished parts, and their total. Several machines can
    fill one folder: each skips the parts that another has finished.
    """
    paths = {name: folder / f"{name}.csv.xz" for name in parts}
    missing = [name for name, path in paths.items() if not path.exists()]
    report = progress or (lambda done, total: None)
    report(len(parts) - len(missing), len(parts))
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        running = [pool.submit(_store, parts[name], paths[name]) for name in missing]
        for done, future in enumerate(as_completed(running), len(parts) - len(missing) + 1):
            future.result()
            report(done, len(parts))
    finally:
        pool.shutdown(cancel_futures=True)
    return pd.concat(map(pd.read_csv, paths.values()), ignore_index=True)


def _store(compute: Callable[[], pd.DataFrame], path: Path) -> None:
    if not path.exists():
        table = compute()
        with written_whole(path) as draft:
            table.to_csv(draft, index=False)
