"""Run a contender in fresh processes, each on its own cores."""

import math
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from workloads import Timing

CORES = sorted(os.sched_getaffinity(0))
_barrier = None


def run(contender, jobs, processes=1, cores=CORES, deadline=None):
    """Time each (workload, setting) with the module `contender`, split among the processes.

    At the `deadline`, by `time.monotonic`, the processes end and TimeoutError is raised.
    """
    context = multiprocessing.get_context("spawn")
    start = {"initializer": _keep, "initargs": (context.Barrier(processes),)}
    with ProcessPoolExecutor(processes, context, **start) as pool:
        shares = [
            pool.submit(_work, contender, jobs, cores[index::processes], processes)
            for index in range(processes)
        ]
        try:
            results = [s.result(deadline and deadline - time.monotonic()) for s in shares]
        except TimeoutError:
            for child in multiprocessing.active_children():
                child.kill()
            raise
    return [_joined(timings) for timings in zip(*results, strict=True)]


def _keep(barrier):
    global _barrier
    _barrier = barrier


def _work(contender, jobs, cores, processes):
    os.sched_setaffinity(0, cores)
    measure, timings = import_module(contender).measure, []
    for workload, setting in jobs:
        divided = "draws" if workload.task == "sample" else "members"
        share = workload._replace(**{divided: math.ceil(getattr(workload, divided) / processes)})
        try:
            timing = measure(share, setting, _barrier.wait)
        except Exception as error:
            if processes > 1:  # the others would wait for this one
                _barrier.abort()
                raise
            print(f"{workload.title} fails with {setting}: {error!r}", file=sys.stderr)
            timing = Timing(math.inf, math.nan, None)
        resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        timings.append(timing._replace(memory=timing.memory or resident))
    return timings


def _joined(timings):
    seconds, start_up, memory = zip(*timings, strict=True)
    rate = sum(1 / each for each in seconds)
    return Timing(1 / rate if rate else math.inf, max(start_up), sum(memory))
