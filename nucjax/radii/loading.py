"""A radius model by its name or its file."""

import os

from nucjax.models.catalogue import find_model
from nucjax.radii.model import RadiusModel

Model = str | os.PathLike


def find_radius_model(model: Model) -> RadiusModel:
    found = find_model(model, "radius")
    method = found.model.code("method")
    return method(found.label, found.read()) if found.path else method()
