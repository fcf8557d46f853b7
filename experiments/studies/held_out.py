"""The paper's networks on forces that their training never saw."""

from collections.abc import Callable

import pandas as pd

from nucjax import pretrained
from nucjax.ncsm.paper.modes import MODES
from nucjax.ncsm.paper.pool import sample_pool
from nucjax.ncsm.paper.training import PaperProtocol, draw_sets, error_figures, train_extrapolator


def held_out_errors(
    mode: str, protocol: PaperProtocol, progress: Callable[[int, int], None] | None = None
) -> pd.DataFrame:
    """Errors on forces that training never saw, in three folds of the nine shipped ones.

    Each fold holds out one force of every chiral order and of every cutoff.
    """
    table = pd.read_csv(pretrained.SEQUENCES)
    order, cutoff = (table["interaction"].str.split("-").str[part] for part in (1, 2))
    folds, figures = (pd.factorize(order)[0] + pd.factorize(cutoff)[0]) % 3, []
    for fold in range(3):
        model = train_extrapolator(mode, protocol, data=[table[folds != fold]], progress=progress)
        unseen, _ = sample_pool([table[folds == fold]], mode=MODES[mode])
        (samples,) = draw_sets(MODES[mode], unseen, protocol.samples[2:])
        figures.append(error_figures(MODES[mode], model.params, *samples))
    return pd.DataFrame(figures)
