"""The numbers behind the paper's tables and figures, for many seeds at once."""

import numpy as np
import pandas as pd

from nucjax.radii import data
from nucjax.radii.measured import paper_split
from nucjax.radii.network.model import DropoutModel
from nucjax.radii.network.training import PAPER, train_network

_DRAWS = 200


def train_seeds(kind: str, seeds: int, epochs: int = PAPER.epochs) -> DropoutModel:
    """One ensemble for an input set. Each member is the paper's network from another seed."""
    return DropoutModel(kind, train_network(kind, PAPER._replace(members=seeds, epochs=epochs)))


def predict_by_seed(model: DropoutModel, nuclei: np.ndarray) -> pd.DataFrame:
    """The mean radius in fm, with its mean spread over masks and its spread over seeds."""
    draws = model.draw_by_member(nuclei, _DRAWS)
    columns = {"radius": draws.mean(axis=(0, 1)), "dropout": draws.std(axis=1).mean(axis=0)}
    return pd.DataFrame(columns | {"seeds": draws.mean(axis=1).std(axis=0, ddof=1)})


def errors_by_seed(model: DropoutModel) -> pd.DataFrame:
    """Prediction less measurement in fm: a row for each nucleus with Z >= 20, A >= 40, by seed."""
    splits = {name: paper_split(name) for name in ("train", "validation")}
    rows = pd.concat(splits, names=["split"])
    means = model.draw_by_member(data.nuclei_of(rows.droplevel("split")), _DRAWS).mean(axis=1)
    return pd.DataFrame(means.T, rows.index).sub(rows["radius"], axis=0)


def rmsd_by_seed(errors: pd.DataFrame) -> pd.DataFrame:
    """Eq. (11) for the training, validation and total sets, with a row for each seed."""
    squares = errors**2
    return np.sqrt(squares.groupby("split").mean().T.assign(total=squares.mean()))


def table1(errors: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The mean and spread of the RMSD over seeds, from each input set's `errors_by_seed`."""
    rmsd = pd.concat({kind: rmsd_by_seed(table) for kind, table in errors.items()})
    return rmsd.groupby(level=0, sort=False).agg(["mean", "std"])


def table2(models: dict[str, DropoutModel]) -> pd.DataFrame:
    """The paper's predictions, with ours beside them."""
    table = data.paper_predictions()
    for kind, model in models.items():
        ours = predict_by_seed(model, data.nuclei_of(table)).set_axis(table.index)
        table = table.join(ours.add_prefix("our_").add_suffix(f"_{kind}"))
    return table
