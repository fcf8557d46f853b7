"""Shipped and stored networks as a module and its weights, for `ensemble.predict` and `train`."""

import os

from nucjax.errors import InputError
from nucjax.models.catalogue import MODELS, ModelName, find_model
from nucjax.networks.network import Network


def load_model(model: ModelName = "default", *, observable: str | None = None) -> Network:
    """Give a network as `module`, `params` and `record`, built as its file's record says.

    Args:
        model: ``default``, ``diff``, ``abs``, ``abs-per-nucleon``, ``p``, ``pstar`` or a file.
        observable: The default has networks for ``energy``, which it gives unless told otherwise,
            others for the radii ``rp``, ``rn`` and ``rm``, and others for the moments.
    """
    found = find_model(model)
    if not found.model.is_network:
        networks = ", ".join(model.label for model in MODELS.values() if model.is_network)
        raise InputError(
            f"{os.fspath(model)} is no network ({found.model.summary}). Choose {networks} or a "
            "file of one of them."
        )
    network: Network = found.model.code("method")(found.label, found.read())
    return network.of_observable(observable.lower()) if observable else network
