"""The pure functions, with the modules and optimizers that Flax and Optax document."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest

import nucjax as nj
from nucjax import ensemble

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(size=(32, 3)).astype(np.float32)
Y = np.sin(X).sum(axis=1)
W = np.random.default_rng(1).normal(size=(3, 3)).astype(np.float32)
LINE = (lambda key, x: jax.random.normal(key, x.shape[1:]), lambda w, x: x @ w)


def stepped(module, optimizer, steps=1, y=Y, **options):
    init, step = ensemble.trainer(module, optimizer, **options)

    def run(key):
        keys = jax.random.split(key, steps)
        return jax.lax.scan(lambda state, key: step(state, key, (X, y)), init(key, X), keys)

    return jax.jit(run)(KEY)


def test_a_step_follows_the_weighted_least_squares_gradient():
    init, step = ensemble.trainer(LINE, optax.sgd(0.1))
    keys, weights = jax.random.split(KEY, 3), np.linspace(0, 2, 32)
    state = jax.vmap(init, (0, None, 0))(keys, X, W)
    state, loss = jax.jit(jax.vmap(step, (0, 0, None)))(state, keys, (X, Y, weights))
    errors = W @ X.T - Y
    np.testing.assert_allclose(loss, np.mean(weights * errors**2, axis=1), rtol=1e-5)
    np.testing.assert_allclose(state.params, W - 0.2 * (weights * errors) @ X / 32, atol=1e-5)


def test_a_line_search_finds_the_least_squares_line():
    state, _ = stepped(LINE, optax.lbfgs(), steps=15)
    np.testing.assert_allclose(state.params, np.linalg.lstsq(X, Y)[0], atol=1e-3)


def test_polyaks_step_gets_the_loss():
    state, _ = stepped(LINE, optax.polyak_sgd(), steps=80, y=X @ W[0])
    np.testing.assert_allclose(state.params, W[0], atol=1e-3)


def test_an_optimizer_gets_only_the_arguments_that_it_takes():
    # With an inner step of zero, sharpness-aware minimisation is plain gradient descent.
    aware = optax.contrib.sam(optax.sgd(0.1), optax.sgd(0.0), opaque_mode=True)
    states = [stepped(LINE, optimizer)[0] for optimizer in (optax.chain(aware), optax.sgd(0.1))]
    np.testing.assert_allclose(states[0].params, states[1].params, rtol=1e-5)


def test_an_rbg_key_gives_each_member_what_it_would_get_alone():
    init, _ = ensemble.trainer(LINE, optax.sgd(0.1))
    keys = jax.random.split(jax.random.key(0, impl="rbg"), 2)
    together = jax.jit(jax.vmap(init, (0, None)))(keys, X).params
    np.testing.assert_allclose(together[1], jax.jit(init)(keys[1], X).params, rtol=1e-6)
    assert abs(together[0] - together[1]).min() > 0


def test_predictions_are_differentiable_inside_jit_and_vmap():
    def total(w, x):
        return ensemble.predict(LINE, w, x).sum()

    by_weights, by_inputs = jax.jit(jax.grad(total, (0, 1)))(W, X)
    np.testing.assert_allclose(by_weights, np.tile(X.sum(axis=0), (3, 1)), atol=1e-5)
    np.testing.assert_allclose(by_inputs, np.tile(W.sum(axis=0), (32, 1)), atol=1e-5)
    mapped = jax.vmap(lambda x: ensemble.predict(LINE, W, x))(X.reshape(2, 16, 3))
    np.testing.assert_allclose(np.hstack(mapped), W @ X.T, atol=1e-5)
    of_constants = jax.jit(lambda scale: scale * ensemble.predict(LINE, W, X))(2.0)
    np.testing.assert_allclose(of_constants, 2 * W @ X.T, atol=1e-5)


def test_samples_are_the_same_under_a_transformation():
    masked = (LINE[0], lambda w, x, key: x @ (w * jax.random.bernoulli(key, 0.5, w.shape)))
    draws = ensemble.sample(masked, W, X, KEY, draws=8)
    total = jax.value_and_grad(lambda s: ensemble.sample(masked, s * W, X, KEY, draws=8).sum())
    np.testing.assert_allclose(jax.jit(total)(1.0), draws.sum(), rtol=1e-4)
    assert draws.std(axis=1).min() > 0


@pytest.mark.parametrize(
    "x", [X[:2].tolist(), list(X[:2]), pd.DataFrame(X[:2]), np.ma.array(X[:2])]
)
def test_lists_and_frames_are_arrays_and_no_pytrees(x):
    np.testing.assert_allclose(ensemble.predict(LINE, W, x), W @ X[:2].T, atol=1e-5)


def test_outputs_with_and_without_rows_survive_the_blocks():
    x = {"a": np.tile(X, (20, 1)), "b": np.arange(640)}
    rows = (LINE[0], lambda w, x: {"line": x["a"] @ w, "same": (x["b"],)})
    output = ensemble.predict(rows, W, x)
    np.testing.assert_allclose(output["line"], W @ x["a"].T, atol=1e-5)
    np.testing.assert_array_equal(output["same"][0], [x["b"]] * 3)
    line, width = ensemble.predict((LINE[0], lambda w, x: (x["a"] @ w, w)), W, x)
    assert line.shape == (3, 640)
    np.testing.assert_array_equal(width, W)


def test_the_mean_squared_error_of_a_pytree_counts_each_element_once():
    prediction = {"a": jnp.ones((4, 1)), "b": jnp.full((4, 2), 2.0)}
    assert ensemble.mean_squared_error(prediction, {"a": np.zeros(4), "b": np.zeros((4, 2))}) == 3
    with pytest.raises(nj.InputError, match="shape"):
        ensemble.mean_squared_error(prediction, {"a": np.zeros(4), "c": np.zeros((4, 2))})


class Noisy(nn.Module):
    @nn.compact
    def __call__(self, x):
        weight, calls = self.param("weight", nn.initializers.ones, ()), self.variable("s", "n", int)
        calls.value += 1
        self.sow("s", "sown", x)
        return weight * x[:, 0] + jax.random.normal(self.make_rng("noise"))


def test_further_streams_are_served_and_sown_values_are_no_state():
    state, losses = stepped(Noisy(), optax.sgd(0.0), steps=3)
    assert state.params["s"] == {"n": 4}
    assert len(set(losses.tolist())) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ensemble.predict(nn.Dense, W, X), "pair of pure functions"),
        (lambda: ensemble.predict(LINE, (W, W[:2]), X), "members first"),
        (lambda: ensemble.predict(LINE, W, (X, X[:5])), "rows first"),
        (lambda: ensemble.predict(LINE, W, [[1, 2, 2**31]]), "inputs: 2147483648 does not fit"),
        (lambda: ensemble.predict(LINE, np.full((1, 3), -(2**40)), X), "parameters: -1099"),
        (lambda: ensemble.predict(LINE, W, np.ma.masked_less(X, 0)), "masked"),
        (lambda: ensemble.sample(LINE, W, X, 0, draws=2), "jax.random.key"),
        (lambda: stepped(LINE, optax.sgd(0.1), loss=jnp.subtract), "scalar"),
        (lambda: stepped(LINE, optax.adam), "optax.adam"),
        (lambda: stepped(LINE, optax.lookahead(optax.sgd(0.1), 2, 0.5)), "its own kind"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(nj.InputError, match=message):
        call()
