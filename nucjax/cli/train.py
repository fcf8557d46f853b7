"""nucjax train"""

import shutil
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nucjax import pretrained
from nucjax.cli.info import describe
from nucjax.cli.options import check_writable
from nucjax.cli.terminal import note, progress_bar
from nucjax.errors import InputError


def train(
    model: Annotated[str, Argument(help="diff, radii-default, pstar or p.")],
    out: Annotated[Path, Option(metavar="MODEL.npz", help="The model file to write.")],
    members: Annotated[
        int | None, Option(min=1, max=100_000, help="Networks: 1000 for diff, else 1.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, max=10_000, help="Passes: 20 for diff, 1000 for pstar and p.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Fixes weights and batches.")] = 0,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="diff: sequences with limits. radii-default: new radii."),
    ] = None,
) -> None:
    """Train a model. After an interruption, run it again to resume."""
    kind, files = model.lower(), data or []
    if kind not in pretrained.MODELS:
        raise InputError(f"Unknown model {model!r}. Choose {', '.join(pretrained.MODELS)}.")
    check_writable(out, (".npz",))
    from nucjax.ensemble.store import save_model

    sizes: dict[str, Any] = {
        name: size for name, size in (("members", members), ("epochs", epochs)) if size
    }
    checkpoint = out.with_suffix(".checkpoint")
    with progress_bar(f"Training {kind}") as progress:
        run: dict[str, Any] = {"seed": seed, "checkpoint": checkpoint, "progress": progress}
        if kind == "diff":
            from nucjax.ncsm.training import DIFF, train_diff

            trained = train_diff(DIFF._replace(**sizes), data=files, **run)
        elif kind == "radii-default":
            from nucjax.radii.training import MOST_ITERATIONS, add_measurements, train_process

            if members or seed or (files and epochs):
                note("Ignoring the options for networks: this model is a Gaussian process.")
            iterations = epochs or MOST_ITERATIONS
            trained = (
                add_measurements(files) if files else train_process(None, iterations, progress)
            )
        elif files:
            raise InputError(f"{kind} trains on the paper's nuclei. Use radii-default with --data.")
        else:
            from nucjax.radii.network import PAPER, train_network

            trained = train_network(kind, PAPER._replace(**sizes), **run)
    save_model(out, trained)
    if kind != "radii-default":
        shutil.rmtree(checkpoint)
    note(f"Wrote {out}.")
    print(describe(trained.record))
