"""Train any of the shipped kinds of model, and write its file."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nucjax import pretrained
from nucjax.ensemble.backends import hosts
from nucjax.errors import InputError
from nucjax.modelfile import StoredModel, save_model
from nucjax.ncsm.default import training as default
from nucjax.ncsm.paper import training as paper
from nucjax.radii.network import training as network
from nucjax.radii.process import training as process


def train_to_file(
    kind: str,
    out: Path,
    *,
    members: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    data: Sequence[Path] = (),
    filter: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> StoredModel | None:
    """The same call resumes after an interruption. In a cluster, only the first process writes."""
    if kind not in pretrained.MODELS:
        raise InputError(f"Unknown model {kind!r}. Choose {', '.join(pretrained.MODELS)}.")
    if filter and kind not in pretrained.PAPER_MODES:
        raise InputError(
            f"--filter is for {', '.join(pretrained.PAPER_MODES)}, not {kind}. Omit it."
        )
    sizes: dict[str, Any] = {k: n for k, n in (("members", members), ("epochs", epochs)) if n}
    checkpoint = out.with_suffix(".checkpoint")
    run: dict[str, Any] = {"seed": seed, "checkpoint": checkpoint, "progress": progress}
    if kind == "ncsm-default":
        model = default.train_default(default.DEFAULT._replace(**sizes), data=data, **run)
    elif kind in pretrained.PAPER_MODES:
        protocol, letter = paper.PAPER._replace(**sizes), (filter or "a").lower()
        model = paper.train_extrapolator(kind, protocol, data=data, filter=letter, **run)
    elif kind == "radii-default" and data:
        model = process.add_measurements(data)
    elif kind == "radii-default":
        model = process.train_process(None, epochs or process.MOST_ITERATIONS, progress)
    elif data:
        raise InputError(f"{kind} trains on the paper's nuclei. Use radii-default with --data.")
    else:
        model = network.train_network(kind, network.PAPER._replace(**sizes), **run)

    if not hosts.is_first():
        return None
    save_model(out, model)
    if kind != "radii-default":
        # Moved first, so that a kill cannot leave half a checkpoint to resume from.
        with TemporaryDirectory(dir=out.parent) as discarded:
            checkpoint.rename(Path(discarded, checkpoint.name))
    return model
