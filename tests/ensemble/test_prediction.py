from functools import partial
from types import ModuleType, SimpleNamespace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax import ensemble
from nucjax.ensemble.adapters import Mode, adapter_for, rows_may_interact
from nucjax.ensemble.fingerprints import fingerprint

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(size=(2500, 3)).astype(np.float32)


def fit(module, y=None, optimizer=None, epochs=1):
    data = (X + 5, X[:, 0] if y is None else y)
    optimizer = optimizer or optax.adam(1e-3)
    return ensemble.train(module, optimizer, data, KEY, members=3, epochs=epochs, batch_size=50)


def test_predictions_match_numpy():
    network = ensemble.MLP([6, 1])
    params = fit(network).params
    first, second = params["params"].values()
    hidden = np.maximum(X @ first["kernel"] + first["bias"][:, None], 0)
    expected = hidden @ second["kernel"] + second["bias"][:, None]
    np.testing.assert_allclose(ensemble.predict(network, params, X), expected, atol=1e-5)


class FlaggedDropout(nn.Module):
    @nn.compact
    def __call__(self, x, train=False):
        return nn.Dense(1, use_bias=False)(nn.Dropout(0.5)(x, deterministic=not train))


class FixedDropout(nn.Module):
    deterministic: bool | None

    @nn.compact
    def __call__(self, x):
        return nn.Dense(1, use_bias=False)(nn.Dropout(0.5, deterministic=self.deterministic)(x))


@pytest.mark.parametrize("module", [FlaggedDropout(), *map(FixedDropout, (None, False, True))])
def test_dropout_samples_have_the_closed_form_moments_and_share_a_mask(module):
    params, x = fit(module).params, np.array([[1, 2, 3], [2, 4, 6]], np.float32)
    terms = params["params"]["Dense_0"]["kernel"][..., 0] * x[0]
    draws = ensemble.sample(module, params, x, KEY, draws=4001)
    assert draws.shape == (3, 4001, 2, 1)
    np.testing.assert_allclose(draws[:, :, 1], 2 * draws[:, :, 0], rtol=1e-6)
    np.testing.assert_allclose(draws[:, :, 0, 0].var(axis=1), np.sum(terms**2, axis=1), rtol=0.1)
    mean = ensemble.predict(module, params, x)[:, 0, 0]
    np.testing.assert_allclose(mean, terms.sum(axis=1), atol=1e-5)


def test_dropout_acts_in_training():
    # For the target x1 + x2 + x3 with like inputs, dropout of 1/2 shrinks each weight to about 3/4.
    params = fit(FlaggedDropout(), (X + 5).sum(axis=1), optax.sgd(1e-3), epochs=10).params
    np.testing.assert_allclose(params["params"]["Dense_0"]["kernel"], 0.75, atol=0.1)


class Normalised(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(1)(nn.BatchNorm(use_running_average=not train, momentum=0.8)(x))


def test_batch_statistics_are_learnt_and_then_frozen():
    module = Normalised()
    params = fit(module).params
    np.testing.assert_allclose(params["batch_stats"]["BatchNorm_0"]["mean"], 5, atol=0.3)
    alone, among_others = (ensemble.predict(module, params, x)[:, 0] for x in (X[:1], X))
    np.testing.assert_allclose(alone, among_others, atol=1e-5)


class Guarded(nn.Module):
    """Half of the inputs meet a dropout that only training reaches, beside `extra`."""

    extra: str = ""

    @nn.compact
    def __call__(self, x, train=False):
        if self.extra == "statistics":
            x = nn.BatchNorm(not train, epsilon=0)(x)
        if self.extra == "state":
            total = self.variable("state", "total", jnp.zeros, ())
            if train:
                total.value += x.sum()
        first, second = x[:, 0], nn.Dropout(0.5, deterministic=not train)(x[:, 1])
        return (nn.Dropout(0.5, deterministic=False)(first) if train else first) + second


def one_member(module, x):
    variables = jax.jit(module.init)(KEY, x)
    return jax.tree.map(lambda leaf: np.asarray(leaf)[None], variables or {"params": {"w": 0}})


@pytest.mark.parametrize("extra", ["", "statistics"])
def test_dropout_behind_an_if_adds_its_variance_and_statistics_stay_frozen(extra):
    module, x = Guarded(extra), np.array([[3.0, 4.0]])
    draws = ensemble.sample(module, one_member(module, x), x, KEY, draws=64)
    assert set(draws.ravel()) == {0, 6, 8, 14}


class Attending(nn.Module):
    deterministic: bool

    @nn.compact
    def __call__(self, x):
        attention = nn.MultiHeadAttention(1, dropout_rate=0.5, deterministic=self.deterministic)
        return attention(x[..., None])[..., 0]


def test_dropout_in_attention_acts_in_samples_alone():
    zeros = jax.eval_shape(Attending(True).init, KEY, X[:2])
    params = jax.tree.map(lambda leaf: np.ones((1, *leaf.shape)), zeros)
    assert ensemble.sample(Attending(True), params, X[:2], KEY, draws=16).std(axis=1).min() > 0.01
    plain = Attending(True).apply(jax.tree.map(lambda leaf: leaf[0], params), X[:2])
    np.testing.assert_allclose(ensemble.predict(Attending(False), params, X[:2])[0], plain, 1e-5)


def test_draws_that_would_lack_spread_are_refused():
    def own_key(w, x, key):
        return x * jax.random.bernoulli(jax.random.key(0), 0.5, x.shape)

    for model in (nn.Dropout(0.0), (own_key, own_key), (own_key, lambda w, x: x)):
        with pytest.raises(nj.InputError, match="No dropout acts"):
            ensemble.sample(model, {"params": {"w": np.zeros(1)}}, X[:2], KEY, draws=4)
    with pytest.raises(nj.InputError, match="only in training"):
        ensemble.sample(Guarded("state"), one_member(Guarded("state"), X), X[:2], KEY, draws=4)


def test_predict_and_sample_see_a_change_to_what_the_module_reads():
    settings, table = SimpleNamespace(power=1, name="a"), np.ones(3, np.float32)

    class Reading(nn.Module):
        @nn.compact
        def __call__(self, x):
            return {settings.name: nn.Dropout(0.5)(x**settings.power @ table)}

    params, x = {"params": {"w": np.zeros(1)}}, np.array([[1.0, 2.0, 3.0]])
    for settings.power, table[0], settings.name, total in [
        (1, 1, "a", 6),
        (2, 1, "a", 14),
        (2, 5, "a", 18),
        (2, 5, "b", 18),
    ]:
        assert ensemble.predict(Reading(), params, x) == {settings.name: total}
        draws = ensemble.sample(Reading(), params, x, KEY, draws=16)[settings.name]
        assert set(draws.ravel()) == {0, 2 * total}


FACTOR = 1.0


class Settings:
    factor = 1.0

    @property
    def doubled(self):
        return 2 * self.factor


def global_factor():
    return FACTOR


def test_a_change_is_seen_wherever_it_is_kept(monkeypatch, tmp_path):
    nested, library, file = {"a": [1.0]}, ModuleType("mine"), tmp_path / "factor"
    settings, scaled, name = Settings(), partial(lambda by: by[0], [1.0]), str(file)

    def imported():
        import os

        return float(os.environ["NUCJAX_TEST_FACTOR"])

    places = [
        (global_factor, lambda value: monkeypatch.setitem(globals(), "FACTOR", value)),
        (lambda: settings.doubled / 2, partial(monkeypatch.setattr, Settings, "factor")),
        (lambda: nested["a"][0], partial(nested["a"].__setitem__, 0)),
        (scaled, partial(scaled.args[0].__setitem__, 0)),
        (lambda: library.factor, partial(setattr, library, "factor")),
        (lambda: jnp.euler_gamma, partial(monkeypatch.setattr, jnp, "euler_gamma")),
        (lambda: np.loadtxt(name), lambda value: file.write_text(str(value))),
        (imported, lambda value: monkeypatch.setenv("NUCJAX_TEST_FACTOR", str(value))),
    ]
    for read, write in places:
        for value in (2.0, 3.0):
            write(value)
            model = (len, lambda w, x, read=read: read() * x)
            assert ensemble.predict(model, np.ones(1), np.ones(1)) == value
    assert fingerprint(lambda: np.random.normal()) is None


def test_a_change_to_flaxs_interceptors_is_seen():
    def halved(proceed, args, kwargs, context):
        return proceed(*args, **kwargs) / 2

    params = {"params": {"kernel": np.ones((1, 1, 1)), "bias": np.ones((1, 1))}}
    assert ensemble.predict(nn.Dense(1), params, np.ones((1, 1))) == 2
    with nn.intercept_methods(halved):
        assert ensemble.predict(nn.Dense(1), params, np.ones((1, 1))) == 1


@pytest.mark.parametrize("make", [Guarded, lambda: Attending(True), lambda: ensemble.MLP([4, 1])])
def test_a_usual_module_needs_no_second_trace(make):
    assert fingerprint(adapter_for(make())) == fingerprint(adapter_for(make())) is not None


def test_a_gradient_sees_a_changed_rule_and_a_traced_closure():
    def slope(factor):
        same = jax.custom_vjp(lambda x: x)
        same.defvjp(lambda x: (x, None), lambda _, gradient: (factor * gradient,))
        model = (same, lambda w, x: w * same(x))
        return jax.grad(lambda x: ensemble.predict(model, np.ones(1), x).sum())(np.ones(1))

    def scaled(factor):
        return ensemble.predict((id, lambda w, x: factor**2 * x), np.ones(1), np.ones(1)).sum()

    assert [slope(2.0), slope(3.0)] == [2, 3]
    assert [jax.grad(scaled)(2.0), jax.grad(scaled)(3.0)] == [4, 6]


INTERACTING = [
    lambda x: jax.nn.softmax(x, axis=0),
    lambda x: jnp.cumsum(x, axis=0),
    lambda x: x - x[:1],
    lambda x: x[::-1],
    lambda x: jnp.roll(x, 1, axis=0),
    lambda x: jnp.sort(x, axis=0),
    lambda x: x / len(x),
    lambda x: x + jnp.arange(len(x))[:, None],
    lambda x: x * np.linspace(0, 1, len(x))[:, None],
    lambda x: x @ x.T @ x / 1000,
    lambda x: x.T.reshape(x.shape),
    lambda x: x[jnp.argmax(x, axis=1)],
    lambda x: jax.lax.scan(lambda total, row: (total + row,) * 2, jnp.zeros(3), x)[1],
    lambda x: jax.lax.pad(x, 0.0, [(1, -1, 0), (0, 0, 0)]),
]


@pytest.mark.parametrize("function", INTERACTING)
def test_rows_that_interact_are_predicted_together(function):
    found = ensemble.predict((id, lambda w, x: w * function(x)), np.ones(1), X[:700])
    np.testing.assert_allclose(found[0], jax.jit(function)(X[:700]), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "module",
    [
        ensemble.MLP((4, 1)),
        Normalised(),
        Attending(True),
        nn.Sequential([nn.Dense(4), nn.LayerNorm(), nn.gelu, nn.softmax, lambda x: x[:, [0, 2]]]),
        nn.Sequential([lambda x: x[..., None], nn.Conv(2, (2,)), lambda x: x.reshape(len(x), -1)]),
        nn.Sequential([lambda x: x.astype(int), nn.Embed(5, 2), nn.RNN(nn.GRUCell(2))]),
    ],
)
def test_the_usual_layers_are_known_to_keep_rows_apart(module):
    network = adapter_for(module)
    params = jax.tree.map(lambda a: np.ones(a.shape), jax.eval_shape(network.init, KEY, X))
    assert not rows_may_interact(network, params, X, Mode.PREDICT)


def test_sample_refuses_rows_that_interact_and_no_others():
    def draws(function, x=X[:5]):
        module = nn.Sequential([nn.Dropout(0.5), function])
        return ensemble.sample(module, {"params": {"w": np.zeros(1)}}, x, KEY, draws=4)

    with pytest.raises(nj.InputError, match="depends on the other rows"):
        draws(INTERACTING[1])
    with pytest.raises(Exception, match="depends on the other rows"):
        jax.jit(lambda x: draws(INTERACTING[1], x))(X[:5]).block_until_ready()
    np.testing.assert_array_equal(draws(jnp.sort), np.sort(draws(lambda x: x)))


def test_draws_that_cores_share_are_those_of_one_core(monkeypatch):
    module, x = nn.Sequential([nn.Dense(8), nn.Dropout(0.5), nn.Dense(1)]), np.ones((500, 2))
    init, _ = ensemble.trainer(module, optax.sgd(1))
    params = jax.vmap(init, (0, None))(jax.random.split(jax.random.key(0)), x).params
    found = []
    for cores in (1, 7):
        monkeypatch.setattr("nucjax.ensemble.prediction.cpu_threads", lambda cores=cores: cores)
        found.append(ensemble.sample(module, params, x, jax.random.key(1), draws=125))
    assert found[1].shape == (2, 125, 500, 1)
    np.testing.assert_allclose(*found, atol=1e-6)
