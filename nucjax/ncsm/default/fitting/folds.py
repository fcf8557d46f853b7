"""What each of the trainings behind the calibration leaves out."""

from typing import NamedTuple

import numpy as np

from nucjax.ncsm.default.fitting.examples import Examples
from nucjax.ncsm.default.windows import is_p_shell

_BARE = "chiral"


class Fold(NamedTuple):
    """Whole families, and single bare forces of the p shell."""

    families: tuple[str, ...]
    bare_forces: tuple[str, ...] = ()

    def holds_out(self, cases: Examples) -> np.ndarray:
        is_named = _is_bare_p_shell(cases) & cases.labels["interaction"].isin(self.bare_forces)
        return (cases.labels["family"].isin(self.families) | is_named).to_numpy()

    def scores_limits(self, cases: Examples) -> np.ndarray:
        """Which of the held-out cases show the errors of limits.

        Networks that saw no bare force in the p shell take them all for soft ones. The final
        networks do not, and such errors would give every soft force a long tail.
        """
        return ~_is_bare_p_shell(cases) | bool(self.bare_forces)

    def scores_forecasts(self, cases: Examples) -> np.ndarray:
        return ~_is_bare_p_shell(cases) | (not self.bare_forces)


# Each has a family of the p shell, and few-body families that are unlike each other.
FOLDS = (
    Fold((_BARE, "gaussian-srg")),
    Fold(("chiral-srg", "chiral-3n"), ("sms-n4lo+-400",)),
    Fold(("sms-srg", "gaussian"), ("emn-n2lo-450", "emn-n3lo-450")),
    Fold(("projected", "contact"), ("sms-nlo-400",)),
    Fold(("weak", "wells", "own"), ("emn-n2lo-500",)),
)


def _is_bare_p_shell(cases: Examples) -> np.ndarray:
    # By the nucleus's name, since some windows hide its mass from the networks.
    return (is_p_shell(cases.labels) & (cases.labels["family"] == _BARE)).to_numpy()
