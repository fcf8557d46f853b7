"""The files that nucjax ships: trained models, their training data and an example."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from nucjax.errors import InputError

FOLDER = Path(__file__).parent
SEQUENCES = FOLDER / "sequences.csv.gz"
WIDE_SET = FOLDER / "wide.csv.xz"
RESERVED_SET = FOLDER / "reserved.csv.xz"
COMPOSITES = FOLDER / "composites.csv.xz"
RESERVED_COMPOSITES = FOLDER / "reserved-composites.csv.xz"
REAL_TABLE_COUNTS = FOLDER / "real-tables.json"
EXAMPLE = FOLDER / "example.csv"

PAPER_MODES = ("diff", "abs", "abs-per-nucleon")
EXTRAPOLATORS = ("ncsm-default", *PAPER_MODES)
RADIUS_MODELS = ("radii-default", "pstar", "p")
MODELS = {name: FOLDER / f"{name}.npz" for name in (*EXTRAPOLATORS, *RADIUS_MODELS)}


class ModelFile(NamedTuple):
    name: str
    path: Path


def find_model(name: str, shipped: Collection[str], others: Sequence[str] = ()) -> ModelFile:
    """One of the `shipped` models, or else a user's file. `others` are methods without a file."""
    if name.lower() in shipped:
        return ModelFile(name.lower(), MODELS[name.lower()])
    if not Path(name).is_file():
        raise InputError(
            f"There is no model or model file {name!r}. "
            f"Choose {', '.join([*shipped, *others])} or the path of a .npz file."
        )
    return ModelFile(name, Path(name))
