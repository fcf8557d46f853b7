"""The extrapolation methods, by name or model file."""

import os

from nucjax.models.catalogue import MODELS, find_model
from nucjax.ncsm.method import Method

Model = str | os.PathLike

CLASSICAL = [m.name for m in MODELS.values() if m.task == "extrapolation" and not m.recipe]


def find_method(model: Model) -> Method:
    found = find_model(model, "extrapolation")
    method = found.model.code("method")
    return method(found.label, found.path, found.read()) if found.path else method()
