"""Train and evaluate many copies of any network as one computation. No physics lives here."""

from nucjax.ensemble.fits import Fit, load, save
from nucjax.ensemble.member import Plateau
from nucjax.ensemble.mlp import MLP
from nucjax.ensemble.optimizers import soap
from nucjax.ensemble.prediction import predict, sample
from nucjax.ensemble.steps import TrainState, mean_squared_error, trainer
from nucjax.ensemble.training import train

__all__ = [
    "MLP",
    "Fit",
    "Plateau",
    "TrainState",
    "load",
    "mean_squared_error",
    "predict",
    "sample",
    "save",
    "soap",
    "train",
    "trainer",
]
