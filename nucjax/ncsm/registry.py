"""The extrapolation methods, by name or model file."""

import os

from nucjax import pretrained
from nucjax.ncsm.classical.exponential import Exponential
from nucjax.ncsm.classical.infrared import Infrared
from nucjax.ncsm.method import Method

Model = str | os.PathLike

CLASSICAL: dict[str, Method] = {method.name: method for method in (Exponential(), Infrared())}


def find_method(model: Model) -> Method:
    name = os.fspath(model)
    if name.lower() in CLASSICAL:
        return CLASSICAL[name.lower()]
    # Classical methods need no JAX.
    from nucjax.modelfile import load_model
    from nucjax.ncsm.default.model import DefaultModel
    from nucjax.ncsm.paper.models import PaperModel

    if name.lower() in ("default", "ncsm-default"):
        name, path = "default", pretrained.MODELS["ncsm-default"]
    else:
        name, path = pretrained.find_model(name, pretrained.PAPER_MODES, ["default", *CLASSICAL])
    stored = load_model(path)
    kind = DefaultModel if stored.record.get("model") == "ncsm-default" else PaperModel
    return kind(name, path, stored)
