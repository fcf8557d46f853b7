"""Time all that `nucjax train` does for one model, checkpoints and validation included.

Usage: python benchmarks/full_protocol.py abs [--members 100], for both protocols in turn.
"""

import time
from tempfile import TemporaryDirectory

import typer

from nucjax.ncsm.paper.training import PROTOCOLS, train_extrapolator


def time_protocol(mode, name, members, share):
    protocol = PROTOCOLS[name]
    samples = tuple(round(share * size) for size in protocol.samples)
    started, reached = time.perf_counter(), {}
    with TemporaryDirectory() as folder:
        model = train_extrapolator(
            mode,
            protocol._replace(members=members, samples=samples),
            checkpoint=folder,
            progress=lambda done, total: reached.update({done: time.perf_counter()}),
        )
    whole, epochs = time.perf_counter() - started, protocol.epochs
    # The first epoch includes compilation, so the later ones stand for it.
    training = (reached[members * epochs] - reached[members]) * epochs / (epochs - 1)
    times = {"training_s": round(training, 1), "whole_s": round(whole, 1)}
    return (
        {"model": mode, "protocol": name, "members": members} | times | model.record["validation"]
    )


def main(modes: list[str], members: int = 1000, share: float = 1):
    """With --share below 1, only that share of the protocol's samples is drawn."""
    runs = [(mode, name) for mode in modes for name in PROTOCOLS]
    for index, run in enumerate(runs):
        figures = time_protocol(*run, members, share)
        if index == 0:
            print(*figures, sep=",")
        print(*figures.values(), sep=",", flush=True)


if __name__ == "__main__":
    typer.run(main)
