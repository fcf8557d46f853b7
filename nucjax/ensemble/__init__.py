"""Train and evaluate many copies of any Flax module as one computation. No physics lives here."""

from nucjax.ensemble.member import Plateau, mean_squared_error
from nucjax.ensemble.mlp import MLP
from nucjax.ensemble.prediction import predict, sample
from nucjax.ensemble.training import Fit, train

__all__ = ["MLP", "Fit", "Plateau", "mean_squared_error", "predict", "sample", "train"]
