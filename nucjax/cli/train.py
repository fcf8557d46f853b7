"""nucjax train"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nucjax.cli.info import describe
from nucjax.cli.options import check_writable
from nucjax.cli.output import emit, note, progress_bar
from nucjax.cli.radius import AcceptSurprises
from nucjax.models.catalogue import MODELS, TRAINABLE


def train(
    model: Annotated[str, Argument(help=", ".join(TRAINABLE))],
    out: Annotated[Path, Option(metavar="MODEL.npz", help="The model file to write.")],
    members: Annotated[
        int | None, Option(min=1, max=100_000, help="Networks, in place of the protocol's.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, max=10_000, help="Passes, in place of the protocol's.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**31 - 1, help="Fixes weights and batches. By default, 0.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Sequences with limits, or new radii for radii-default."),
    ] = None,
    accept_surprises: AcceptSurprises = False,
    filter: Annotated[
        str | None,
        Option(help="Train on: a, all sequences; b, Nmax up to 12; c, no bare interactions."),
    ] = None,
    protocol: Annotated[
        str | None,
        Option(metavar="paper|fast", help="For diff and abs. fast is as accurate, and quicker."),
    ] = None,
    distributed: Annotated[
        bool, Option("--distributed", help="Share the members among the tasks of a cluster job.")
    ] = False,
) -> None:
    """Train a model. After an interruption, run it again to resume."""
    kind = model.lower()
    check_writable(out, (".npz",))
    options: dict[str, Any] = {"members": members, "epochs": epochs, "seed": seed, "data": data}
    options["accept_surprises"] = accept_surprises
    options["filter"] = filter and filter.lower()
    options["protocol"] = protocol and protocol.lower()
    if kind in TRAINABLE and not MODELS[kind].is_network:
        if members or seed or (data and epochs):
            note("Ignoring the options for networks: this model is a Gaussian process.")
        options |= {"members": None, "seed": None}
    given = {name: value for name, value in options.items() if value}
    from nucjax.ensemble.devices import join_cluster
    from nucjax.models.recipes import train_to_file

    if distributed:
        join_cluster()
    with progress_bar(f"Training {kind}") as progress:
        trained = train_to_file(kind, out, progress, **given)
    if trained:
        note(f"Wrote {out}.")
        emit(describe(trained.record))
