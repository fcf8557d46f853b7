"""nucjax train"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nucjax import pretrained
from nucjax.cli.info import describe
from nucjax.cli.options import check_writable
from nucjax.cli.terminal import note, progress_bar


def train(
    model: Annotated[str, Argument(help=", ".join(pretrained.MODELS))],
    out: Annotated[Path, Option(metavar="MODEL.npz", help="The model file to write.")],
    members: Annotated[
        int | None, Option(min=1, max=100_000, help="Networks, in place of the protocol's.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, max=10_000, help="Passes, in place of the protocol's.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Fixes weights and batches.")] = 0,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Sequences with limits, or new radii for radii-default."),
    ] = None,
    filter: Annotated[
        str | None,
        Option(help="Train on: a, all sequences; b, Nmax up to 12; c, no bare interactions."),
    ] = None,
    distributed: Annotated[
        bool, Option("--distributed", help="Share the members among the tasks of a cluster job.")
    ] = False,
) -> None:
    """Train a model. After an interruption, run it again to resume."""
    kind = model.lower()
    check_writable(out, (".npz",))
    if kind == "radii-default" and (members or seed or (data and epochs)):
        note("Ignoring the options for networks: this model is a Gaussian process.")
    from nucjax.ensemble.backends.hosts import join_cluster
    from nucjax.recipes import train_to_file

    if distributed:
        join_cluster()
    with progress_bar(f"Training {kind}") as progress:
        trained = train_to_file(
            kind,
            out,
            members=members,
            epochs=epochs,
            seed=seed,
            data=data or [],
            filter=filter,
            progress=progress,
        )
    if trained:
        note(f"Wrote {out}.")
        print(describe(trained.record))
