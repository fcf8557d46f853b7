"""nucjax train"""

import os
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nucjax.cli.info import describe
from nucjax.cli.terminal import note, progress_bar
from nucjax.errors import InputError


def train(
    model: Annotated[str, Argument(help="The kind of model: diff.")],
    out: Annotated[Path, Option(metavar="MODEL.npz", help="The model file to write.")],
    members: Annotated[
        int | None, Option(min=1, max=100_000, help="Networks to train. The paper has 1000.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, max=10_000, help="Passes through the data. The paper has 20.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Fixes weights and batches.")] = 0,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Train on this table, with a column limit. Repeatable."),
    ] = None,
) -> None:
    """Train an ensemble by the paper's protocol. After an interruption, run it again to resume."""
    if model.lower() != "diff":
        raise InputError(f"Unknown model {model!r}. Choose diff.")
    if out.suffix != ".npz" or out.is_dir() or not os.access(out.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {out}. Name a .npz file in a folder that you can write to.")
    from nucjax.ensemble.store import save_model
    from nucjax.ncsm.training import DIFF, train_diff

    protocol = DIFF._replace(members=members or DIFF.members, epochs=epochs or DIFF.epochs)
    checkpoint = out.with_suffix(".checkpoint")
    with progress_bar(f"Training {protocol.members} networks") as progress:
        trained = train_diff(
            protocol, seed=seed, data=data or (), checkpoint=checkpoint, progress=progress
        )
    save_model(out, trained)
    shutil.rmtree(checkpoint)
    note(f"Wrote {out}.")
    print(describe(trained.record))
