"""Each row meets its own target, and a row of weight zero has no say."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax import ensemble
from nucjax.ensemble.losses import batch_loss

KEY, RNG = jax.random.key(0), np.random.default_rng(0)
P, T, W = RNG.uniform(0.5, 2, (3, 6)).astype(np.float32)
SQUARES = (P - T) ** 2


def squared(output, y):
    return jnp.mean((output - y) ** 2)


def weighted(output, y, row_weights):
    return jnp.mean(row_weights * (output - y) ** 2)


def where_flagged(output, y):
    return jnp.where(y[1], (output - y[0]) ** 2, 0).mean()


@pytest.mark.parametrize(
    ("loss", "arguments", "expected"),
    [
        (squared, (P[:, None], T), SQUARES),
        (squared, (P, T[:, None]), SQUARES),
        (squared, (P[:, None, None], T), SQUARES),
        (jax.jit(squared), (P[:, None], T), SQUARES),
        (squared, (P[:, None], T, W), W * SQUARES),
        (squared, (np.tile(P, (6, 1)).T, T[:, None]), SQUARES),
        (weighted, (P[:, None], T, W), W * SQUARES),
        (weighted, (P[:, None], T[:, None], W), W * SQUARES),
        (lambda p, t: squared(p[:, 0], t), (P[:, None], T), SQUARES),
        (lambda p, t: squared(p[:, 0], t), (P[:, None], T[:, None]), SQUARES),
        (lambda p, t: squared(p[:, :1], t), (np.c_[P, W], T), SQUARES),
        (lambda p, t: optax.l2_loss(p, t).mean(), (P[:, None], T), SQUARES / 2),
        (where_flagged, (P[:, None], (T[:, None], W > 1)), (W > 1) * SQUARES),
        (lambda p, t: squared(p[:, None], t[None, :]), (P, T), np.subtract.outer(P, T) ** 2),
        (lambda p, t: squared(p - p.T, t - t.T), (P[:, None], T[:, None]), 2 * np.var(P - T)),
    ],
)
def test_a_loss_pairs_the_rows_that_it_was_written_for(loss, arguments, expected):
    assert batch_loss(loss, *arguments) == pytest.approx(np.mean(expected), rel=1e-5)


def test_broadcasting_that_no_shape_of_the_targets_mends_is_refused():
    def gaussian(output, y):
        return jnp.mean(((output[:, :1] - y) / output[:, 1]) ** 2)

    for y in (T, T[:, None]):
        with pytest.raises(nj.InputError, match="every row with every other"):
            batch_loss(gaussian, np.c_[P, W], y)


def test_a_loss_that_is_written_out_trains_as_the_default_does():
    def history(**options):
        options |= {"members": 2, "epochs": 3, "batch_size": 3, "development": (P[:, None], T)}
        return ensemble.train(nn.Dense(1), optax.sgd(0.1), (P[:, None], T), KEY, **options).history

    with jax.numpy_rank_promotion("allow"):
        np.testing.assert_allclose(history(loss=squared), history(), rtol=1e-5)


class Normalised(nn.Module):
    @nn.compact
    def __call__(self, x, train=False):
        start = self.param("start", lambda key: x.mean())
        x = nn.BatchNorm(not train, momentum=0.9)(x)
        return nn.Dense(1)(x - x.mean()) + start


class Growing(nn.Module):
    @nn.compact
    def __call__(self, x):
        return jnp.exp(self.param("rate", nn.initializers.ones, ()) * x / 5)


def relative(output, y, row_weights):
    return jnp.sum(row_weights * jnp.log(jnp.abs(output[:, 0] / y)) ** 2) / row_weights.sum()


@pytest.mark.parametrize(
    ("module", "loss"), [(Normalised(), ensemble.mean_squared_error), (Growing(), relative)]
)
def test_rows_of_weight_zero_may_hold_anything(module, loss):
    x = RNG.normal(3, 1, (40, 1))
    # So few that some batches have none, and none among the first.
    is_used = (np.arange(40) % 4 == 0) & (np.arange(40) > 7)

    def fit(x, y):
        weights = np.stack([is_used, 2 * is_used])
        options = {"weights": weights, "validation": (x, y, is_used), "loss": loss}
        options |= {"members": 2, "epochs": 8, "batch_size": 5}
        return ensemble.train(module, optax.sgd(0.01), (x, y), KEY, **options)

    clean, spoilt = fit(x, x[:, 0]), fit(np.where(is_used[:, None], x, 1e4), is_used * x[:, 0])
    jax.tree.map(np.testing.assert_array_equal, spoilt, clean)
    assert not clean.retrainings.any()
    init, step = ensemble.trainer(module, optax.sgd(0.01), loss)
    stepped = jax.jit(lambda x: step(init(KEY, P[:, None]), KEY, (x, x[:, 0], 1.0 * is_used)))
    jax.tree.map(np.testing.assert_array_equal, stepped(x * is_used[:, None]), stepped(x))
    if "batch_stats" in clean.params:
        means = clean.params["batch_stats"]["BatchNorm_0"]["mean"]
        np.testing.assert_allclose(means, x[is_used].mean(), atol=0.4)
