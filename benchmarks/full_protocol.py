"""Time all that `nucjax train` does for one model, checkpoints and validation included."""

import resource
import time
from tempfile import TemporaryDirectory

import typer

from nucjax.ncsm.paper.training import PAPER, train_extrapolator


def main(mode: str, members: int = PAPER.members, epochs: int = PAPER.epochs, share: float = 1):
    """With --share below 1, only that share of the protocol's samples is drawn."""
    samples = tuple(round(share * size) for size in PAPER.samples)
    started, reached = time.perf_counter(), {}
    with TemporaryDirectory() as folder:
        model = train_extrapolator(
            mode,
            PAPER._replace(members=members, epochs=epochs, samples=samples),
            checkpoint=folder,
            progress=lambda done, total: reached.update({done: time.perf_counter()}),
        )
    whole = time.perf_counter() - started
    # The first epoch includes compilation, so the later ones stand for it.
    training = (reached[members * epochs] - reached[members]) * epochs / (epochs - 1)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{epochs} epochs with their checkpoints: {training:.1f} s")
    print(f"With samples, compilation and validation: {whole:.1f} s, {memory:.1f} GB on the host")
    print(model.record["validation"])


if __name__ == "__main__":
    typer.run(main)
