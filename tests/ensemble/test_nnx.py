import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax import ensemble

nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(5, 2, (400, 3)).astype(np.float32)


class Plain(nnx.Module):
    def __init__(self, rngs):
        self.norm = nnx.BatchNorm(3, momentum=0.9, rngs=rngs)
        self.drop = nnx.Dropout(0.5, rngs=nnx.Rngs(0))
        self.layers = nnx.List([nnx.Linear(3, 1, use_bias=False, rngs=rngs)])

    def __call__(self, x):
        return self.layers[0](self.drop(self.norm(x)))


class Flagged(Plain):
    def __call__(self, x, train=False, rngs=None):
        x = self.norm(x, use_running_average=not train)
        return self.layers[0](self.drop(x, deterministic=False, rngs=rngs))


def fit(model, x=X, rate=0.01):
    sizes = {"members": 2, "epochs": 20, "batch_size": 50}
    return ensemble.train(model, optax.sgd(rate), (x, x.sum(axis=1)), KEY, **sizes)


@pytest.mark.parametrize("make", [Plain, Flagged])
def test_statistics_are_learnt_and_frozen_and_dropout_acts_in_samples_alone(tmp_path, make):
    model = ensemble.from_nnx(make)
    ensemble.save(tmp_path / "fit.npz", fit(model))
    params = ensemble.load(tmp_path / "fit.npz").params
    statistics, norm = params["state"]["norm"], params["params"]["norm"]
    np.testing.assert_allclose(statistics["mean"], [X.mean(axis=0)] * 2, atol=0.2)
    np.testing.assert_allclose(statistics["var"], [X.var(axis=0)] * 2, rtol=0.15)
    hidden = (X[0] - statistics["mean"]) / np.sqrt(statistics["var"]) * norm["scale"] + norm["bias"]
    terms = hidden * params["params"]["layers"]["0"]["kernel"][..., 0]
    assert abs(terms[0] - terms[1]).min() > 1e-3
    found = ensemble.predict(model, params, X)[:, 0, 0]
    np.testing.assert_allclose(found, terms.sum(axis=1), rtol=1e-4)
    draws = ensemble.sample(model, params, X[[0, 1, 0]], KEY, draws=3000)[..., 0]
    np.testing.assert_array_equal(draws[..., 0], draws[..., 2])
    np.testing.assert_allclose(draws[..., 0].var(axis=1), np.sum(terms**2, axis=1), rtol=0.1)


def test_each_step_has_another_mask():
    def make(rngs):
        return nnx.Sequential(nnx.Dropout(0.5, rngs=nnx.Rngs(0)), nnx.Linear(3, 1, rngs=rngs))

    init, step = ensemble.trainer(ensemble.from_nnx(make), optax.sgd(0.0))
    losses = jax.jit(jax.vmap(lambda key: step(init(KEY, X), key, (X, X[:, 0]))[1]))
    assert len(set(losses(jax.random.split(KEY, 4)).tolist())) == 4


def split_by_hand(layer, prepare=lambda module, key: None):
    def make(key):
        rngs = nnx.Rngs(key)
        return nnx.Sequential(layer(rngs), nnx.Linear(3, 1, rngs=rngs))

    def apply(state, x, key):
        module = nnx.merge(graph, state, copy=True)
        prepare(module, key)
        return module(x)

    graph = nnx.graphdef(make(0))
    return lambda key, x: nnx.state(make(key)), apply


def dropout(rngs):
    return nnx.Dropout(0.5, rngs=rngs)


@pytest.mark.parametrize("layer", [lambda rngs: nnx.BatchNorm(3, rngs=rngs), dropout])
def test_a_pair_that_would_lose_a_layers_state_is_refused(layer):
    with pytest.raises(nj.InputError, match="from_nnx"):
        fit(split_by_hand(layer))


def test_a_pair_that_tends_its_layers_is_taken():
    def tended(module, key):
        module.eval() if key is None else nnx.reseed(module, default=key)

    frozen = split_by_hand(lambda rngs: nnx.BatchNorm(3, use_running_average=True, rngs=rngs))
    for pair in (frozen, split_by_hand(dropout, tended)):
        state = jax.tree.map(lambda leaf: leaf[jnp.newaxis], pair[0](KEY, X))
        found = ensemble.predict(pair, state, X[:2])
        np.testing.assert_allclose(found[0], pair[1](pair[0](KEY, X), X[:2], None), rtol=1e-5)
    assert ensemble.sample(pair, state, X[:2], KEY, draws=9).std(axis=1).min() > 0


def test_a_module_in_the_place_of_its_maker_is_named():
    module = nnx.Linear(3, 1, rngs=nnx.Rngs(0))
    for call in (ensemble.from_nnx, fit):
        with pytest.raises(nj.InputError, match="from_nnx"):
            call(module)


def test_a_step_through_a_convolution_takes_the_gradient_of_nnx_itself():
    def make(rngs):
        return nnx.Sequential(
            nnx.Conv(3, 4, 3, 2, rngs=rngs), nnx.Linear(4, 3, rngs=rngs), jnp.ravel
        )

    x, (init, step) = (
        X[:10].reshape(1, 10, 3),
        ensemble.trainer(ensemble.from_nnx(make), optax.sgd(1)),
    )
    state = init(KEY, x)
    after, _ = step(state, KEY, (x, np.zeros((1, 15))))
    taken = optax.tree.sub(state.params, after.params)["params"]["layers"]["0"]["kernel"]
    gradient = nnx.grad(lambda net: jnp.mean(net(x) ** 2))(make(nnx.Rngs(KEY)))
    np.testing.assert_allclose(taken, gradient["layers"][0]["kernel"][...], rtol=1e-4, atol=1e-5)
