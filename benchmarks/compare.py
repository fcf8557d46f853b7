"""Time nucjax beside PyTorch's best settings, on this machine's GPU or else on its cores.

Usage: python benchmarks/compare.py FOLDER [WORKLOAD | protocols | scaling]..., on a quiet Linux
machine. FOLDER receives speed-cpu.csv or speed-gpu.csv after each result, and a figure. A part
that fails is reported and passed over. On a GPU the run ends after 8 minutes at the latest.
"""

import math
import subprocess
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import pandas as pd
import processes
import typer
from processes import CORES
from workloads import WORKLOADS, Setting

ON_GPU = Path("/dev/nvidiactl").exists()
PEERS = {"loop": ["loop"], "func": ["func"], "by hand": ["bmm", "bmm, rows last"]}
SIZES = (1, 10, 100, 1000, 10_000)
# The figure takes a few seconds after the deadline.
_GPU_SECONDS = 8 * 60 - 15


class Comparison:
    """Its parts yield (workload, library, setting, timing).

    Attributes:
        as_gpu: Whether to follow a GPU's plan: all members in one call, from one process.
    """

    def __init__(self, as_gpu, toy):
        self.as_gpu, self._toy, self._best = as_gpu, toy, {}
        self.deadline = time.monotonic() + _GPU_SECONDS if as_gpu else None
        self.run = partial(processes.run, deadline=self.deadline)
        # A loop costs the same for each member, so more of them would only take time.
        self._most_looped = 32 if as_gpu else 100

    def script(self, name, *arguments, **options):
        command = [sys.executable, Path(__file__).with_name(name), *arguments]
        left = self.deadline and self.deadline - time.monotonic()
        subprocess.run(command, check=True, timeout=left, **options)

    def protocols(self, out):
        sizes = ["--members", "1000" if self.as_gpu else "100"]
        sizes = ["--members", "2", "--share", "0.002"] if self._toy else sizes
        with out.open("w") as file:
            self.script(
                "full_protocol.py", "abs", *["diff"] * (not self.as_gpu), *sizes, stdout=file
            )
        print(out.read_text())
        return []

    def uncompiled(self, name):
        """nucjax, and each of PyTorch's forms at its fastest setting."""
        workload, ours = self._sized(name), {"nucjax": CORES}
        if name == "abs":
            ours |= {"without its kernel": CORES} if self.as_gpu else {"on one core": CORES[:1]}
        for form, cores in ours.items():
            job = (workload, Setting(form, 0, threads=len(cores)))
            yield workload, "nucjax", job[1], *self.run("with_nucjax", [job], cores=cores)
        peers = PEERS | ({"halved": ["halved"]} if workload.task == "sample" else {})
        peers |= {"by hand": ["grouped", "unfolded"]} if workload.positions > 1 else {}
        tried = self._try(workload, [s for x in peers.values() for s in self._grid(workload, x)])

        def fastest(forms):
            return min((s for s in tried if s.form in forms), key=lambda s: tried[s].seconds)

        self._best[name] = fastest({"halved", *peers["by hand"]})
        if not self.as_gpu:
            tried |= self._try(workload, [self._best[name]._replace(threads=len(CORES))])
        for setting in map(fastest, peers.values()):
            yield self._final(workload, setting, tried)

    def compiled(self, name):
        """Compiled code has other overheads, and may prefer another layout or other chunks."""
        workload, best = self._sized(name), self._best[name]._replace(compiled=True)
        forms, chunks = [best.form], [best.chunk]
        if not self.as_gpu:
            forms = PEERS["by hand"] if best.form in PEERS["by hand"] else forms
            chunks = {"train": [16, 32], "job": [8]}.get(workload.task, [2, 4])
            chunks = sorted({best.chunk, *chunks}) if best.chunk < 64 else [best.chunk]
        settings = [best._replace(form=x, chunk=size) for x, size in product(forms, chunks)]
        tried = self._try(workload, settings)
        yield self._final(workload, min(tried, key=lambda s: tried[s].seconds), tried)

    def scaling(self, records):
        """ABS training at each size, with the best setting of the loop and of all PyTorch forms."""
        rows = pd.DataFrame(records).query("workload == 'ABS training' and library == 'PyTorch'")
        best = Setting(*rows.sort_values("us")[list(Setting._fields)].to_numpy(object)[0])
        workload = self._sized("abs")
        # On a CPU the epochs are short, so that 10,000 members end in a minute.
        length = workload.rows if self.as_gpu else min(workload.rows, 32 * 512)
        for members in [2] if self._toy else SIZES:
            rounds = workload.rounds if members < 1000 else 1
            sized = workload._replace(title="scaling", rows=length, members=members, rounds=rounds)
            ours = Setting("nucjax", 0, threads=len(CORES))
            yield sized, "nucjax", ours, *self.run("with_nucjax", [(sized, ours)])
            share = min(best.chunk, math.ceil(members * best.threads / len(CORES)))
            peers = [best._replace(chunk=members if self.as_gpu else share)]
            for setting in peers + [Setting("loop")] * (members <= self._most_looped):
                yield sized, "PyTorch", setting, *self._pytorch(sized, [setting])

    def _sized(self, name):
        workload = WORKLOADS[name]
        if self.as_gpu and workload.task == "train":
            workload = workload._replace(members=1000)
        return workload.as_toy() if self._toy else workload

    def _grid(self, workload, forms):
        chunks, blocks = {"train": (4, 8, 16), "job": (4, 8)}.get(workload.task, (1, 4)), [1]
        if workload.task == "train" and workload.members > 32:  # the lightest networks
            chunks = [max(workload.members // len(CORES) // part, 1) for part in (4, 2, 1)]
        if self.as_gpu:
            chunks = [min(workload.draws, 250) if workload.task == "sample" else workload.members]
        elif workload.task in ("evaluate", "sample"):
            blocks = [1, 4, 16]
        return [Setting(*x) for x in product(forms, [1] if forms == ["loop"] else chunks, blocks)]

    def _try(self, workload, settings):
        """On a CPU, a shortened workload ranks the settings."""
        shorter = {"train": {"members": len(CORES)}, "evaluate": {"members": 100}}
        shorter["sample"] = {"draws": 64}
        if not self.as_gpu:
            workload = workload._replace(**shorter.get(workload.task, {}), rounds=2)
        return dict(zip(settings, self._pytorch(workload, settings), strict=True))

    def _final(self, workload, setting, tried):
        timing = tried[setting] if self.as_gpu else self._pytorch(workload, [setting])[0]
        return workload, "PyTorch", setting, timing

    def _pytorch(self, workload, settings):
        """The settings share one number of threads."""
        units = workload.members * workload.draws
        count = 1 if self.as_gpu else min(len(CORES) // settings[0].threads, units)
        few = workload._replace(members=min(workload.members, self._most_looped))
        is_looped = [s.form == "loop" and workload.task == "train" for s in settings]
        jobs = [(few if x else workload, s) for x, s in zip(is_looped, settings, strict=True)]
        return self.run("with_pytorch", jobs, count)


def record(workload, library, setting, timing, peak):
    return {
        "workload": workload.title,
        "members": workload.members,
        "library": library,
        **setting._asdict(),
        "unit": workload.unit,
        "us": float(f"{1e6 * timing.seconds:.4g}"),
        "start_up_s": round(timing.start_up, 1),
        "memory_gb": round(timing.memory / 1e9, 2),
        "share_of_peak": round(workload.flop / timing.seconds / peak, 3),
        "peak_gflops": round(peak / 1e9),
    }


def ratios(records):
    table = pd.DataFrame(records).query("workload != 'scaling' and form != 'on one core'")
    best = table.pivot_table("us", "workload", "library", "min", sort=False)
    best = best.reindex(columns=["nucjax", "PyTorch"])
    return best.assign(ratio=(best["PyTorch"] / best["nucjax"]).round(2))


def main(
    folder: Path,
    names: Annotated[list[str] | None, typer.Argument()] = None,
    rehearse: Annotated[bool, typer.Option(help="Follow the GPU's plan, at toy size.")] = False,
):
    comparison, records, faults = Comparison(ON_GPU or rehearse, toy=rehearse), [], 0
    # In the order of their importance, so that a deadline cuts the least.
    names = names or [*dict.fromkeys(["abs", "protocols", *WORKLOADS, "scaling"])]
    device = "gpu" if ON_GPU else "cpu"
    folder.mkdir(parents=True, exist_ok=True)
    comparison.script("parity.py")
    shares = 1 if comparison.as_gpu else len(CORES)
    peak = 1 / comparison.run("matmul_peak", [(WORKLOADS["abs"], None)], shares)[0].seconds

    parts = []
    for name in names:
        if name in WORKLOADS:
            parts += [partial(comparison.uncompiled, name), partial(comparison.compiled, name)]
        elif name == "protocols":
            parts += [partial(comparison.protocols, folder / f"protocols-{device}.csv")]
    parts += [partial(comparison.scaling, records)] * ("scaling" in names)
    for part in parts:
        try:
            for result in part():
                faults += math.isinf(result[-1].seconds)
                records.append(record(*result, peak))
                print(*records[-1].values(), flush=True)
                pd.DataFrame(records).to_csv(folder / f"speed-{device}.csv", index=False)
        except (TimeoutError, subprocess.TimeoutExpired):
            print("The time is up. Name the missing workloads in another run, with another folder.")
            break
        except Exception as error:
            faults += 1
            print(f"{part.func.__name__} fails: {error!r}", file=sys.stderr)
    if records:
        print(ratios(records).to_string())
        subprocess.run([sys.executable, Path(__file__).with_name("figure.py"), folder], check=True)
    if faults:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
