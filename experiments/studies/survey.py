"""The paper's survey: one table through ABS and DIFF, trained with each of its three filters."""

import hashlib
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

from nucjax import pretrained
from nucjax.ensemble.trees import take
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import StoredModel, read_model, save_model
from nucjax.ncsm.extrapolate import extrapolate
from nucjax.ncsm.paper.pool import FILTERS
from nucjax.ncsm.paper.training import PAPER, train_extrapolator
from nucjax.readers.reading import Source
from nucjax.reporting.estimates import Estimates

CLASSICAL = ("exponential", "infrared")
# The methods of a survey's rows, by mode.
METHODS = {mode: [f"{mode} ({letter})" for letter in FILTERS] for mode in ("abs", "diff")}


def survey(
    table: Source | Iterable[Source],
    folder: str | Path,
    members: int = 100,
    progress: Callable[[int, int], None] | None = None,
    **selection: Any,
) -> Estimates:
    """Extrapolate with `METHODS` and the classical methods.

    Args:
        folder: Keeps the models. Those that it lacks are trained, and `progress` follows each.
        selection: `nmax`, `hw` or `nucleus`, as for `extrapolate`.
    """
    extrapolate(table, [*METHODS, *CLASSICAL], **selection)  # refuses a table before any training
    names = {
        str(_model(mode, letter, members, Path(folder), progress)): f"{mode} ({letter})"
        for mode, letter in product(METHODS, FILTERS)
    }
    result = extrapolate(table, [*names, *CLASSICAL], **selection)
    result.table.replace({"method": names}, inplace=True)
    return result


def _model(
    mode: str, letter: str, members: int, folder: Path, progress: Callable[[int, int], None] | None
) -> Path:
    # Models of other sequences must not pass for these.
    digest = hashlib.sha256(pretrained.SEQUENCES.read_bytes()).hexdigest()[:8]
    path = folder / f"{mode}-{letter}-{members}-{digest}.npz"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    params, record = read_model(MODELS[mode].path)
    if letter == "a" and members <= record["members"]:
        # A smaller run would train these very members.
        record = {key: value for key, value in record.items() if key != "validation"}
        model = StoredModel(take(params, slice(members)), record | {"members": members})
    else:
        protocol = PAPER._replace(members=members)
        model = train_extrapolator(mode, protocol, filter=letter, progress=progress)
    save_model(path, model)
    return path
