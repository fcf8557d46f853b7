"""The files that nucjax ships: trained models, their training data and an example."""

from pathlib import Path
from typing import NamedTuple

from nucjax.errors import InputError

FOLDER = Path(__file__).parent
SEQUENCES = FOLDER / "sequences.csv.gz"
EXAMPLE = FOLDER / "example.csv"
MODELS = {"diff": FOLDER / "diff.npz"}


class ModelFile(NamedTuple):
    name: str
    path: Path


def find_model(name: str, also_known: tuple[str, ...] = ()) -> ModelFile:
    """A shipped model by name, or else a user's file. `also_known` completes the message."""
    key = "diff" if name.lower() == "default" else name.lower()
    if key in MODELS:
        return ModelFile(key, MODELS[key])
    if not Path(name).is_file():
        raise InputError(
            f"There is no model or model file {name!r}. "
            f"Choose {', '.join([*MODELS, *also_known])} or the path of a .npz file."
        )
    return ModelFile(name, Path(name))
