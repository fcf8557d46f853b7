"""nucjax info"""

from json import dumps
from typing import Annotated, Any

from typer import Argument

from nucjax import pretrained
from nucjax.cli.options import Json
from nucjax.cli.terminal import printable

_UNITS = {"kev": "(keV)", "mev": "(MeV)", "fm": "(fm)"}


def info(
    model: Annotated[
        str | None, Argument(help="A shipped model or MODEL.npz. By default, all shipped ones.")
    ] = None,
    json: Json = False,
) -> None:
    """Show how a model was trained, and its validation error."""
    from nucjax.modelfile import load_model

    names = [model] if model else list(pretrained.MODELS)
    records = [
        load_model(pretrained.find_model(name, pretrained.MODELS).path).record for name in names
    ]
    if json:
        print(dumps(records[0] if model else records, indent=2))
    else:
        print("\n\n".join(map(describe, records)))


def describe(record: dict[str, Any], indent: str = "") -> str:
    lines = []
    for key, value in record.items():
        name = indent + " ".join(_UNITS.get(word, word) for word in key.split("_"))
        if isinstance(value, dict):
            lines += [f"{name}:", describe(value, indent + "  ")]
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
            lines.append(f"{name}: {'none' if text is None else text}")
    return printable("\n".join(lines))
