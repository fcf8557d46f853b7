"""Fits that release 0.2.0 saved after two epochs, with the answers that they gave there."""

from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from nucjax import ensemble

X = np.linspace(-1, 1, 8)[:, None]


class Line(NamedTuple):
    slope: jax.Array
    offset: jax.Array


LINE = (
    lambda key, x: Line(jnp.ones(1), jnp.zeros(1, jnp.bfloat16)),
    lambda w, x: w.slope * x[:, 0] + w.offset,
)
# Its members were swept to the rates 0.1 and 0.01, which they keep.
SWEPT = optax.inject_hyperparams(optax.adam)(learning_rate=0.1)


@pytest.mark.parametrize(
    ("name", "module", "optimizer", "predicted", "resumed"),
    [
        ("fit-mlp", ensemble.MLP((2, 1)), SWEPT, [0.4857346, -0.0384274], [0.2797636, 0.4047975]),
        ("fit-line", LINE, optax.adam(0.1), [-0.6011952] * 2, [0.2983552] * 2),
    ],
)
def test_a_saved_fit_keeps_its_answers(name, module, optimizer, predicted, resumed):
    fit, data = ensemble.load(Path(__file__).with_name(f"{name}.npz")), (X, X**2)
    found = ensemble.predict(module, fit.params, X[:1])
    np.testing.assert_allclose(found.ravel(), predicted, atol=1e-6)
    options = {"members": 2, "epochs": 4, "batch_size": 8, "development": data, "keep": "best"}
    longer = ensemble.train(module, optimizer, data, jax.random.key(0), resume=fit, **options)
    np.testing.assert_allclose(longer.history[:, -1], resumed, atol=1e-5)
