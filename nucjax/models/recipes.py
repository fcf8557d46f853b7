"""Train any of the shipped kinds of model, and write its file."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nucjax import files, memory
from nucjax.ensemble import checkpoints, devices
from nucjax.errors import InputError
from nucjax.models.catalogue import MODELS, TRAINABLE, NamedModel
from nucjax.models.modelfile import LARGEST_MODEL_BYTES, StoredModel, save_model
from nucjax.ncsm.default.fitting import training as default
from nucjax.ncsm.paper import training as paper
from nucjax.radii.network import training as network
from nucjax.radii.own.updating import add_measurements
from nucjax.radii.process import training as process

Progress = Callable[[int, int], None] | None


def train_to_file(
    kind: str, out: Path, progress: Progress = None, **options: Any
) -> StoredModel | None:
    """The same call resumes after an interruption. In a cluster, only the first process writes.

    Args:
        options: Those of the model's `options` that depart from its protocol.
    """
    if kind not in TRAINABLE:
        raise InputError(f"There is no model {kind!r} to train. Choose {', '.join(TRAINABLE)}.")
    model, checkpoint = MODELS[kind], out.with_suffix(".checkpoint")
    for option in options:
        if option not in model.options:
            takers = ", ".join(name for name in TRAINABLE if option in MODELS[name].options)
            raise InputError(f"--{option.replace('_', '-')} is for {takers}, not {kind}. Omit it.")
    with devices.failing_together():
        _check_room(model, options.get("members"), out)
    with devices.claimed_by_job(out):
        trained = model.code("recipe")(kind, checkpoint=checkpoint, progress=progress, **options)
        if not devices.is_first_host():
            return None
        save_model(out, trained)
        if model.is_network:
            checkpoints.remove_all(checkpoint)
    return trained


def _check_room(model: NamedModel, members: int | None, out: Path) -> None:
    size = model.file_bytes(members)
    job = f"{model.name} with {members:,} members" if members else model.name
    if size > LARGEST_MODEL_BYTES:
        each = model.file_bytes(2) - model.file_bytes(1)
        raise InputError(
            f"{job} makes a file of {size / 2**30:.1f} GiB, and nucjax opens up to "
            f"{LARGEST_MODEL_BYTES / 2**30:g} GiB. Give at most "
            f"{1 + (LARGEST_MODEL_BYTES - model.file_bytes(1)) // each:,} members."
        )
    # The weights and Adam's two moments, at the least. A recipe may reach its largest run late.
    memory.check_fits(3 * size, job, "Give fewer --members.")
    if size > (free := shutil.disk_usage(out.resolve().parent).free):
        raise files.WriteError(
            f"Cannot write {out}: it needs {size / 1e6:,.1f} MB, and its disk has "
            f"{free / 1e6:,.1f} MB free. Make room, or name a file on another disk."
        )


def default_extrapolator(kind: str, **options: Any) -> StoredModel:
    return default.train_default(default.DEFAULT._replace(**_take_sizes(options)), **options)


def paper_extrapolator(kind: str, protocol: str = "paper", **options: Any) -> StoredModel:
    if protocol not in paper.PROTOCOLS:
        raise InputError(
            f"There is no protocol {protocol!r}. Choose {' or '.join(paper.PROTOCOLS)}."
        )
    sized = paper.PROTOCOLS[protocol]._replace(**_take_sizes(options))
    return paper.train_extrapolator(kind, sized, **options)


def dropout_network(kind: str, **options: Any) -> StoredModel:
    return network.train_network(kind, network.PAPER._replace(**_take_sizes(options)), **options)


def gaussian_process(
    kind: str,
    checkpoint: Path,
    progress: Progress,
    epochs: int = process.MOST_ITERATIONS,
    data: Sequence[Path] = (),
    accept_surprises: bool = False,
) -> StoredModel:
    if data:
        return add_measurements(data, accept_surprises)
    return process.train_process(None, epochs, progress)


def _take_sizes(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in ("members", "epochs") if name in options}
