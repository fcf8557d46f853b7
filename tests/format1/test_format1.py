"""Model files of format 1, written at commit ed83517, with the answers that they gave there."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained

FOLDER = Path(__file__).parent
ANSWERS = pd.read_csv(FOLDER / "answers.csv").fillna({"observable": "radius"})
CASES = list(ANSWERS.groupby(["method", "observable"]))
NUMBERS = ["value", "sigma", "low95", "high95"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case[0]))
def test_a_stored_model_keeps_its_answers(case):
    (file, observable), expected = case
    if observable == "radius":
        result = nj.charge_radius(list(expected["nucleus"]), FOLDER / file)
    elif observable == "energy":
        result = nj.extrapolate(pretrained.EXAMPLE, FOLDER / file)
    else:
        table = nj.solve("3H", "minnesota", hw=[8, 10, 12, 16, 20, 24, 28], nmax=12)
        result = nj.extrapolate(table, FOLDER / file, observable=observable)
    # Dropout masks may change with the version of JAX.
    tolerance = 2e-3 if file.startswith("p") else 2e-4
    np.testing.assert_allclose(result.table[NUMBERS], expected[NUMBERS], rtol=0, atol=tolerance)
