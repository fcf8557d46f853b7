"""The one list of named models: what each is, how it loads, how it trains and how large it gets.

A model's code is named here as an entry point is, and imported when it is used. So the list costs
nothing to read, and every part of nucjax can import it.
"""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from nucjax import pretrained
from nucjax.errors import InputError

if TYPE_CHECKING:
    from nucjax.models.modelfile import StoredModel

ModelName = str | os.PathLike
Task = Literal["extrapolation", "radius"]
DEFAULTS: dict[Task, str] = {"extrapolation": "ncsm-default", "radius": "radii-default"}


class NamedModel(NamedTuple):
    """A named model.

    Attributes:
        method: The class that gives its estimates.
        recipe: The function that trains it. A model with a recipe ships as a file.
        options: The options of `nucjax train` that the recipe takes.
        is_network: Whether that class is a `Network`, which `nucjax.load_model` gives.
    """

    name: str
    task: Task
    summary: str
    method: str
    recipe: str = ""
    options: tuple[str, ...] = ()
    is_network: bool = False

    @property
    def path(self) -> Path:
        return pretrained.FOLDER / f"{self.name}.npz"

    @property
    def label(self) -> str:
        """Its name in results, and for `--model`."""
        return "default" if self.name == DEFAULTS[self.task] else self.name

    def code(self, part: Literal["method", "recipe"]) -> Any:
        return resolve_name(f"nucjax.{getattr(self, part)}")

    def file_bytes(self, members: int | None = None) -> int:
        """The size of its file with that many members, or else with as many as it ships with."""
        from nucjax.models.modelfile import bytes_with_members

        return bytes_with_members(self.path, members)


_NETWORK_OPTIONS = ("members", "epochs", "seed")


def _paper_extrapolator(name: str, inputs: str) -> NamedModel:
    return NamedModel(
        name,
        "extrapolation",
        f"The extrapolation paper's networks, on {inputs}",
        method="ncsm.paper.model:PaperModel",
        recipe="models.recipes:paper_extrapolator",
        options=(*_NETWORK_OPTIONS, "data", "filter", "protocol"),
        is_network=True,
    )


def _dropout_network(name: str, factor: str) -> NamedModel:
    return NamedModel(
        name,
        "radius",
        f"The radius paper's dropout network, with the Casten factor {factor}",
        method="radii.network.model:DropoutModel",
        recipe="models.recipes:dropout_network",
        options=_NETWORK_OPTIONS,
        is_network=True,
    )


_THEORY_TABLES = {
    "hfb24": "HFB-24",
    "skms": "SkM*",
    "skp": "SkP",
    "sly4": "SLy4",
    "sv": "SV",
    "unedf0": "UNEDF0",
    "unedf1": "UNEDF1",
    "me2": "ME2",
    "medelta": "ME-delta",
    "nl3s": "NL3*",
    "pc1": "PC1",
}

MODELS = {
    model.name: model
    for model in (
        NamedModel(
            "ncsm-default",
            "extrapolation",
            "Networks for energies and radii, with calibrated intervals",
            method="ncsm.default.model:DefaultModel",
            recipe="models.recipes:default_extrapolator",
            options=(*_NETWORK_OPTIONS, "data"),
            is_network=True,
        ),
        _paper_extrapolator("diff", "the steps between Nmax"),
        _paper_extrapolator("abs", "the energies"),
        _paper_extrapolator("abs-per-nucleon", "the energies per nucleon"),
        NamedModel(
            "exponential",
            "extrapolation",
            "An exponential in Nmax, fitted to the table",
            method="ncsm.classical.exponential:Exponential",
        ),
        NamedModel(
            "infrared",
            "extrapolation",
            "An exponential in the infrared length of the basis, fitted to the table",
            method="ncsm.classical.infrared:Infrared",
        ),
        NamedModel(
            "crossover",
            "extrapolation",
            "The radius where the curves of the two largest Nmax cross",
            method="ncsm.classical.crossover:Crossover",
        ),
        NamedModel(
            "radii-default",
            "radius",
            "A Gaussian process over the chart of nuclei, with calibrated intervals",
            method="radii.process.model:ProcessModel",
            recipe="models.recipes:gaussian_process",
            options=("epochs", "data", "accept_surprises"),
        ),
        _dropout_network("pstar", "P*"),
        _dropout_network("p", "P"),
        NamedModel(
            "formula", "radius", "A smooth formula in Z and N", method="radii.models:Formula"
        ),
        *(
            NamedModel(
                name,
                "radius",
                f"The radii of the {title} mass table",
                method="radii.models:TheoryTable",
            )
            for name, title in _THEORY_TABLES.items()
        ),
    )
}
TRAINABLE = [name for name, model in MODELS.items() if model.recipe]


class Found(NamedTuple):
    """What a name or a path stands for. `path` is None for a model without a file."""

    label: str
    model: NamedModel
    path: Path | None

    def read(self) -> "StoredModel":
        from nucjax.models.modelfile import read_model

        assert self.path
        return read_model(self.path)


def choices(task: Task | None = None) -> str:
    names = [m.label if task else m.name for m in MODELS.values() if task in (None, m.task)]
    return f"{', '.join(names)} or the path of a .npz file"


def find_model(name: ModelName, task: Task | None = None) -> Found:
    """A named model or else a model file. Without a `task`, ``default`` is the extrapolator."""
    if not isinstance(name, ModelName):
        raise InputError(f"A {type(name).__name__} names no model. Choose {choices(task)}.")
    name = os.fspath(name)
    key = name.lower()
    model = MODELS.get(DEFAULTS[task or "extrapolation"] if key == "default" else key)
    if model and task in (None, model.task):
        return Found(model.label, model, model.path if model.recipe else None)
    if not os.path.isfile(name):
        raise InputError(
            f"There is no {f'{task} ' if model else ''}model or model file {name!r}. "
            f"Choose {choices(task)}."
        )
    from nucjax.models.modelfile import read_record

    kind = read_record(name).get("model")
    if kind not in TRAINABLE or task not in (None, MODELS[kind].task):
        raise unusable(name, task)
    return Found(name, MODELS[kind], Path(name))


def unusable(path: str | Path, task: Task | None) -> InputError:
    """The refusal of a file whose content does not fit what it was given for."""
    command = f"nucjax train {DEFAULTS[task]}" if task else "nucjax train"
    return InputError(
        f"{path} holds no usable {f'{task} ' if task else ''}model. Make one with `{command}`."
    )
