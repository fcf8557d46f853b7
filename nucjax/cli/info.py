"""nucjax info"""

from collections.abc import Iterator
from json import dumps
from textwrap import shorten
from typing import Annotated, Any

from typer import Argument

from nucjax.cli.options import Json
from nucjax.cli.output import emit, note
from nucjax.models.catalogue import DEFAULTS, MODELS, TRAINABLE, Task, find_model

# A longer entry, such as a list of runs, stands whole only in JSON.
_LONGEST = 300
_UNITS = {"kev": "(keV)", "mev": "(MeV)", "fm": "(fm)"}
_COMMANDS: dict[Task, str] = {"extrapolation": "extrapolate", "radius": "radius"}


def info(
    model: Annotated[
        str | None, Argument(help="Any name that --model takes, or MODEL.npz.")
    ] = None,
    json: Json = False,
) -> None:
    """List the models, or show how one was trained and its validation error."""
    if model is None:
        emit(dumps(list(map(_record, MODELS)), indent=2) if json else "\n".join(_listing()))
        return
    record = _record(model)
    emit(dumps(record, indent=2) if json else describe(record))
    if model.lower() == "default":
        note(f"This is the default of extrapolate. That of radius is {DEFAULTS['radius']}.")


def _record(name: str) -> dict[str, Any]:
    _, model, path = find_model(name)
    about = {"model": model.name, "task": model.task, "summary": model.summary}
    if path is None:
        return about
    from nucjax.models.modelfile import read_model

    return about | read_model(path).record


def _listing() -> Iterator[str]:
    for task, command in _COMMANDS.items():
        yield f"nucjax {command} --model"
        for model in (model for model in MODELS.values() if model.task == task):
            name = model.name if model.label == model.name else f"{model.label}, {model.name}"
            size = f" ({model.path.stat().st_size / 1e6:.2g} MB)" if model.name in TRAINABLE else ""
            yield f"  {name:<24}{model.summary}{size}"
        yield ""
    yield "`nucjax info MODEL` says more. `nucjax train` makes the models that have a size."


def describe(record: dict[str, Any], indent: str = "") -> str:
    lines = []
    for key, value in record.items():
        name = indent + " ".join(_UNITS.get(word, word) for word in key.split("_"))
        if isinstance(value, dict):
            lines += [f"{name}:", describe(value, indent + "  ")]
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            text = "none" if text is None else str(text)
            lines.append(f"{name}: {text if len(text) < _LONGEST else shorten(text, 80)}")
    return "\n".join(lines)
