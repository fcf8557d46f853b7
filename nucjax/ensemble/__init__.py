"""Train and evaluate many copies of any network as one computation. No physics lives here."""

from nucjax.ensemble.adapters import from_nnx
from nucjax.ensemble.fits import Fit, load, save
from nucjax.ensemble.losses import mean_squared_error
from nucjax.ensemble.member import Plateau, TrainState, trainer
from nucjax.ensemble.mlp import MLP
from nucjax.ensemble.optimizers import soap
from nucjax.ensemble.prediction import predict, sample
from nucjax.ensemble.training import train

__all__ = [
    "MLP",
    "Fit",
    "Plateau",
    "TrainState",
    "from_nnx",
    "load",
    "mean_squared_error",
    "predict",
    "sample",
    "save",
    "soap",
    "train",
    "trainer",
]
