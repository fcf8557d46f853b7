"""A default model of format 1 that knows the p shell, with the medians that its release gave."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nucjax as nj

FOLDER = Path(__file__).parent
MODEL, TABLE = FOLDER / "p-shell-default.npz", FOLDER / "6Li.csv"


def test_it_keeps_its_limits_and_forecasts():
    wanted = {"observable": ["energy", "rn", "q", "mu"]}
    found = [nj.extrapolate(TABLE, MODEL, **wanted), nj.forecast(TABLE, 14, MODEL, **wanted)]
    expected = pd.read_csv(FOLDER / "p-shell-answers.csv")
    table = pd.concat([x.table for x in found], ignore_index=True)[expected.columns]
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=0, atol=2e-4)
    assert len(nj.plan(TABLE, MODEL, hw=table["hw"].min()))


def test_it_is_still_a_flax_module():
    model = nj.load_model(MODEL)
    rows = model.encode(TABLE)
    values = rows.decode(nj.ensemble.predict(model.module, model.params, rows.inputs))
    np.testing.assert_allclose(values[0], nj.extrapolate(TABLE, MODEL).table["value"], atol=0.02)
    with pytest.raises(nj.InputError, match="format version 1"):
        model.extrapolate(np.ones((3, 1)), hw=[20], nmax=[2, 4, 6])
