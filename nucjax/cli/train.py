"""nucjax train"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nucjax import pretrained
from nucjax.cli.info import describe
from nucjax.cli.options import check_writable
from nucjax.cli.terminal import note, progress_bar
from nucjax.errors import InputError

if TYPE_CHECKING:
    from nucjax.ensemble.store import StoredModel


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
    if kind not in pretrained.MODELS:
        raise InputError(f"Unknown model {model!r}. Choose {', '.join(pretrained.MODELS)}.")
    if filter and kind not in pretrained.PAPER_MODES:
        raise InputError(
            f"--filter is for {', '.join(pretrained.PAPER_MODES)}, not {kind}. Omit it."
        )
    check_writable(out, (".npz",))
    from nucjax.ensemble import hosts
    from nucjax.ensemble.store import save_model

    if distributed:
        hosts.join_cluster()
    sizes = {name: size for name, size in (("members", members), ("epochs", epochs)) if size}
    checkpoint = out.with_suffix(".checkpoint")
    with progress_bar(f"Training {kind}") as progress:
        run = {"seed": seed, "checkpoint": checkpoint, "progress": progress}
        if kind == "ncsm-default":
            trained = _default_extrapolator(sizes, data or [], run)
        elif kind in pretrained.PAPER_MODES:
            trained = _paper_mode(kind, sizes, data or [], (filter or "a").lower(), run)
        elif kind == "radii-default":
            if members or seed or (data and epochs):
                note("Ignoring the options for networks: this model is a Gaussian process.")
            trained = _process(epochs, data, progress)
        else:
            trained = _dropout_network(kind, sizes, data, run)
    if not hosts.is_first():
        return
    save_model(out, trained)
    if kind != "radii-default":
        # Moved first, so that a kill cannot leave half a checkpoint to resume from.
        with TemporaryDirectory(dir=out.parent) as discarded:
            checkpoint.rename(Path(discarded, checkpoint.name))
    note(f"Wrote {out}.")
    print(describe(trained.record))


def _default_extrapolator(
    sizes: dict[str, Any], data: list[Path], run: dict[str, Any]
) -> "StoredModel":
    from nucjax.ncsm.default.training import DEFAULT, train_default

    return train_default(DEFAULT._replace(**sizes), data=data, **run)


def _paper_mode(
    mode: str, sizes: dict[str, Any], data: list[Path], filter: str, run: dict[str, Any]
) -> "StoredModel":
    from nucjax.ncsm.training import PAPER, train_extrapolator

    return train_extrapolator(mode, PAPER._replace(**sizes), data=data, filter=filter, **run)


def _process(
    iterations: int | None, data: list[Path] | None, progress: Callable[[int, int], None]
) -> "StoredModel":
    from nucjax.radii.training import MOST_ITERATIONS, add_measurements, train_process

    if data:
        return add_measurements(data)
    return train_process(None, iterations or MOST_ITERATIONS, progress)


def _dropout_network(
    kind: str, sizes: dict[str, Any], data: list[Path] | None, run: dict[str, Any]
) -> "StoredModel":
    if data:
        raise InputError(f"{kind} trains on the paper's nuclei. Use radii-default with --data.")
    from nucjax.radii.network import PAPER, train_network

    return train_network(kind, PAPER._replace(**sizes), **run)
