"""Time nucjax beside PyTorch's best settings, on this machine's GPU or else on its cores.

Usage: python benchmarks/compare.py FOLDER [WORKLOAD | scaling]... [--toy], on a quiet Linux
machine. FOLDER receives speed-cpu.csv or speed-gpu.csv, and a figure of the scaling in each.
"""

import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from processes import CORES, run
from workloads import WORKLOADS, Setting

ON_GPU = Path("/dev/nvidiactl").exists()
PEERS = {"loop": ["loop"], "func": ["func"], "bmm": ["bmm", "bmm, rows last"]}
SIZES = (1, 10, 100, 1000, 10_000)
# A loop costs the same for each member, so more of them would only take time.
MOST_LOOPED = 32 if ON_GPU else 100


def candidates(workload, peer):
    whole = min(workload.draws, 250) if workload.task == "sample" else workload.members
    chunks = [whole] if ON_GPU else (4, 8, 16) if workload.task == "train" else (1, 4)
    blocks = (1,) if ON_GPU or workload.task == "train" else (1, 4, 16)
    grid = product(PEERS[peer], [1] if peer == "loop" else chunks, blocks)
    return [Setting(*choice) for choice in grid]


def time_pytorch(jobs):
    """The jobs share one workload and one number of threads."""
    workload, setting = jobs[0]
    units = workload.members * workload.draws
    processes = 1 if ON_GPU else min(len(CORES) // setting.threads, units)
    few = workload._replace(members=min(workload.members, MOST_LOOPED))
    jobs = [(few if s.form == "loop" and w.task == "train" else w, s) for w, s in jobs]
    return run("with_pytorch", jobs, processes)


def best_pytorch(workload):
    """Each peer's fastest setting without and with compilation, and its timing."""
    shortened = {"train": {"members": len(CORES)}, "evaluate": {"members": 200}}
    trial = workload._replace(**{} if ON_GPU else shortened.get(workload.task, {"draws": 128}))
    trial, tried = trial._replace(rounds=2), {}

    def fastest(peer, compiled=False):
        own = [s for s in tried if s.form in PEERS[peer] and s.compiled == compiled]
        return min(own, key=lambda setting: tried[setting].seconds)

    def attempt(settings):
        tried.update(zip(settings, time_pytorch([(trial, s) for s in settings]), strict=True))

    attempt([setting for peer in PEERS for setting in candidates(workload, peer)])
    if not ON_GPU:
        attempt([fastest(peer)._replace(threads=len(CORES)) for peer in ("func", "bmm")])
    # Compiled code has other overheads, and may prefer larger chunks.
    eager = fastest("bmm")
    larger = [] if ON_GPU else [eager._replace(chunk=2 * eager.chunk)]
    attempt([setting._replace(compiled=True) for setting in [eager, *larger]])
    best = [*map(fastest, PEERS), fastest("bmm", compiled=True)]
    return {s: tried[s] if ON_GPU else time_pytorch([(workload, s)])[0] for s in best}


def compare(name, workload):
    if ON_GPU and workload.task == "train":
        workload = workload._replace(members=1000)
    ours = {"nucjax": CORES}
    if name == "abs":
        ours |= {"without its kernel": CORES} if ON_GPU else {"on one core": CORES[:1]}
    for form, cores in ours.items():
        setting = Setting(form, 0, threads=len(cores))
        yield workload, "nucjax", setting, *run("with_nucjax", [(workload, setting)], cores=cores)
    for setting, timing in best_pytorch(workload).items():
        yield workload, "PyTorch", setting, timing


def scaling(table, workload, sizes):
    """ABS training at each size, with the best setting of the loop and of all PyTorch forms."""
    rows = table.query("workload == 'ABS training' and library == 'PyTorch'").sort_values("us")
    settings = rows[list(Setting._fields)].itertuples(index=False)
    best = next(Setting(*values) for values in settings)
    # On a CPU the epochs are short, so that 10,000 members end in a minute or two.
    length = workload.rows if ON_GPU else min(workload.rows, 32 * 512)
    workload = workload._replace(title="scaling", rows=length)
    for members in sizes:
        sized = workload._replace(members=members, rounds=3 if members < 1000 else 1)
        ours = Setting("nucjax", 0, threads=len(CORES))
        yield sized, "nucjax", ours, *run("with_nucjax", [(sized, ours)])
        share = members if ON_GPU else min(best.chunk, -(-members * best.threads // len(CORES)))
        peers = [best._replace(chunk=share)] + [Setting("loop")] * (members <= MOST_LOOPED)
        for setting in peers:
            yield sized, "PyTorch", setting, *time_pytorch([(sized, setting)])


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


def main(
    folder: Path, names: Annotated[list[str] | None, typer.Argument()] = None, toy: bool = False
):
    workloads = {name: each.as_toy() if toy else each for name, each in WORKLOADS.items()}
    subprocess.run([sys.executable, Path(__file__).with_name("parity.py")], check=True)
    job = (WORKLOADS["abs"], None)
    peak = 1 / run("matmul_peak", [job], 1 if ON_GPU else len(CORES))[0].seconds
    folder.mkdir(parents=True, exist_ok=True)
    out, records = folder / f"speed-{'gpu' if ON_GPU else 'cpu'}.csv", []
    for name in names or [*WORKLOADS, "scaling"]:
        if name == "scaling":
            results = scaling(pd.DataFrame(records), workloads["abs"], [2] if toy else SIZES)
        else:
            results = compare(name, workloads[name])
        for result in results:
            records.append(record(*result, peak))
            print(*records[-1].values(), flush=True)
            pd.DataFrame(records).to_csv(out, index=False)
    subprocess.run([sys.executable, Path(__file__).with_name("figure.py"), folder], check=True)


if __name__ == "__main__":
    typer.run(main)
