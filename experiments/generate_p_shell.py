"""Compute the runs that nucjax/pretrained/p-shell lacks, and add each there as it finishes.

Usage: python experiments/generate_p_shell.py WORKERS [SHARE/SHARES]

Each worker takes one core and mostly under 7 GB. A run that does not fit is named and left for
later. With 2/3, this machine takes the second of every three families, so that three machines can
fill one folder.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context

from nucjax import InputError
from nucjax.pshell import dataset
from nucjax.pshell.families import FAMILIES

if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}  # for each worker
    share, shares = map(int, [*sys.argv, "1/1"][2].split("/"))
    jobs = [x for x in dataset.missing_jobs() if x.family in [*FAMILIES][share - 1 :: shares]]
    pool = ProcessPoolExecutor(int(sys.argv[1]), get_context("spawn"))
    try:
        running = {pool.submit(job.compute): job for job in jobs}
        for done, future in enumerate(as_completed(running), 1):
            job, outcome = running[future], "stored"
            try:
                dataset.store(future.result())
            except InputError as error:
                outcome = str(error)
            print(f"{done} of {len(jobs)}, {job.family} {job.name}: {outcome}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
