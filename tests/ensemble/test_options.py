"""What `train` does with starting weights, row weights, sweeps and finished fits."""

from collections import namedtuple
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax import ensemble

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(32, 3)).astype(np.float32)
Y, START = np.sin(X).sum(axis=1), RNG.normal(size=(2, 3)).astype(np.float32)
LINE = (lambda key, x: jax.random.normal(key, x.shape[1:]), lambda w, x: x @ w)
SWEPT = optax.inject_hyperparams(optax.sgd)(learning_rate=0.1)


def fit(model=LINE, optimizer=SWEPT, data=(X, Y), key=KEY, **options):
    options = {"members": 2, "epochs": 1, "batch_size": 32} | options
    return ensemble.train(model, optimizer, data, key, **options)


def assert_same(one, other):
    jax.tree.map(np.testing.assert_array_equal, one, other)


def test_each_member_starts_from_its_weights_with_its_rate_and_rows():
    rates, weights = np.array([0.1, 0.01]), RNG.poisson(1, (2, 32))
    options = {"hyperparams": {"learning_rate": rates}, "validation": (X, Y, weights == 0)}
    result = fit(params=START, weights=weights, **options)
    gradient = 2 * (weights * (START @ X.T - Y)) @ X / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.params, START - rates[:, None] * gradient, atol=1e-5)
    left_out = np.average((result.params @ X.T - Y) ** 2, axis=1, weights=weights == 0)
    np.testing.assert_allclose(result.validation_loss, left_out, rtol=1e-5)


def test_weights_follow_their_rows_into_runs_and_batches():
    x = np.ones((70_000, 3))
    y = np.arange(70_000) % 2
    for weights, expected in [(y, [1, 1]), (np.stack([y, 1 - y]), [1, 0])]:
        line = fit(data=(x, y), weights=weights, batch_size=512).params
        np.testing.assert_allclose(line.sum(axis=1), expected, atol=1e-4)


def test_a_loss_that_is_no_mean_over_rows_must_take_the_weights_itself():
    def root(output, y, row_weights=1):
        return jnp.sqrt(jnp.mean(row_weights * (output - y) ** 2))

    weights = np.linspace(0, 2, 32)
    with pytest.raises(nj.InputError, match="row_weights"):
        fit(weights=weights, params=START, loss=lambda output, y: root(output, y))
    expected = np.sqrt(np.mean(weights * (START @ X.T - Y) ** 2, axis=1))
    history = fit(weights=weights, params=START, loss=root).history
    np.testing.assert_allclose(history[:, 0], expected, rtol=1e-5)


def test_the_best_weights_are_those_of_the_best_epoch():
    # On its way from 0 to 1, the line passes the development data's 0.5 or so.
    options = {"params": 0 * START, "development": (X, Y / 2), "keep": "best"}
    best = fit(epochs=12, plateau=ensemble.Plateau(threshold=0), **options)
    assert 0 < best.history[0].argmin() < 8
    np.testing.assert_array_equal(best.validation_loss, best.history.min(axis=1))
    losses = np.mean((best.params @ X.T - Y / 2) ** 2, axis=1)
    np.testing.assert_allclose(losses, best.history.min(axis=1), rtol=1e-5)


class Weights(NamedTuple):
    slope: jax.Array
    steps: jax.Array
    key: jax.Array


def test_a_saved_fit_of_any_pytree_goes_on_as_if_never_stopped(tmp_path):
    def init(key, x):
        return Weights(jnp.zeros(3, jnp.bfloat16), jnp.int32(7), key)

    model = (init, lambda w, x: {"y": x[0] @ w.slope.astype(float)})
    options = {"data": ((X,), {"y": Y}), "batch_size": 8}
    options["optimizer"] = optax.chain(optax.trace(0.5), optax.noisy_sgd(0.1, key=0))
    first, whole = fit(model, epochs=2, **options), fit(model, epochs=4, **options)
    ensemble.save(tmp_path / "fit.npz", first)
    loaded = ensemble.load(tmp_path / "fit.npz")
    assert_same(*(ensemble.predict(model, each.params, (X,)) for each in (first, loaded)))
    resumed = fit(model, epochs=4, resume=loaded, **options)
    assert_same(resumed[1:], whole[1:])
    assert resumed.params.steps.tolist() == [7, 7]


@pytest.mark.parametrize("optimizer", [optax.adam(0.1), ensemble.soap(0.1)])
def test_a_saved_fit_finds_its_fields_by_name(tmp_path, optimizer):
    def model(fields):
        kind = namedtuple("Weights", fields)
        start = kind(**dict(zip(sorted(kind._fields), START, strict=True)))
        return lambda key, x: start, lambda w, x: x @ w.linear + x**2 @ w.square

    first = fit(model("linear square"), optimizer, epochs=2)
    ensemble.save(tmp_path / "fit.npz", first)
    loaded, swapped = ensemble.load(tmp_path / "fit.npz"), model("square linear")
    expected = first.params.linear @ X.T + first.params.square @ X.T**2
    np.testing.assert_allclose(ensemble.predict(swapped, loaded.params, X), expected, atol=1e-5)
    resumed = fit(swapped, optimizer, epochs=4, resume=loaded)
    whole = fit(model("linear square"), optimizer, epochs=4)
    np.testing.assert_allclose(resumed.params.linear, whole.params.linear, atol=1e-5)
    with pytest.raises(nj.InputError, match="differ at"):
        ensemble.predict(model("linear quadratic"), loaded.params, X)


def test_a_rate_given_on_resuming_acts_and_an_unchanged_one_leaves_a_sweep_alone():
    def after_a_step(w, rates):
        return w - np.c_[rates] * 2 * (w @ X.T - Y) @ X / len(X)

    first = fit(hyperparams={"learning_rate": [0.02, 0.05]})
    same = fit(epochs=2, resume=first)
    np.testing.assert_allclose(same.params, after_a_step(first.params, [0.02, 0.05]), atol=1e-5)
    slower = optax.inject_hyperparams(optax.sgd)(learning_rate=0.003)
    other = fit(optimizer=slower, epochs=2, resume=first)
    np.testing.assert_allclose(other.params, after_a_step(first.params, [0.003] * 2), atol=1e-5)
    back = fit(epochs=3, resume=other)
    np.testing.assert_allclose(back.params, after_a_step(other.params, [0.1] * 2), atol=1e-5)


@pytest.mark.parametrize(
    ("target", "scale", "options"),
    [
        (Y + 5, 1, {"development": (X, Y + 5)}),
        (Y, 50, {"loss": lambda output, y: 50 * jnp.mean((output - y) ** 2)}),
    ],
)
def test_after_a_resume_the_best_loss_is_one_of_the_new_data_and_loss(target, scale, options):
    same = {"development": (X, Y), "keep": "best", "optimizer": optax.adam(0.1)}
    first = fit(epochs=6, **same)
    longer = fit(epochs=9, resume=first, **same | options)
    real = scale * np.mean((longer.params @ X.T - target) ** 2, axis=1)
    np.testing.assert_allclose(longer.validation_loss, real, rtol=1e-5)
    np.testing.assert_array_equal(longer.validation_loss, longer.history[:, 6:].min(axis=1))


def test_a_resume_with_the_same_data_keeps_the_best_epoch_and_the_plateau():
    options = {"params": 0 * START, "development": (X, Y / 2), "keep": "best"}
    options["plateau"] = ensemble.Plateau(0.5, 2)
    first = fit(epochs=8, **options)
    assert first.history[0].argmin() < 7
    assert_same(fit(epochs=12, resume=first, **options), fit(epochs=12, **options))


def test_parameters_that_a_resume_would_ignore_are_refused():
    first = fit(params=START)
    for same in (START, first.params):
        assert_same(fit(epochs=2, resume=first, params=same)[:5], fit(epochs=2, params=START)[:5])
    for other in ({"resume": first, "params": -START}, {"resume": first._replace(params=START)}):
        with pytest.raises(nj.InputError, match="leave resume out"):
            fit(epochs=2, **other)


def test_a_plateau_forgets_the_old_datas_loss():
    plateau = {"plateau": ensemble.Plateau(0.5, 0)}
    first, new = fit(epochs=2, **plateau), (X, Y + 9 * X[:, 0])
    # Each epoch improves on the one before, but none on the old data's loss.
    resumed = fit(data=new, epochs=6, resume=first, **plateau)
    uncut = fit(data=new, epochs=4, params=first.params)
    np.testing.assert_allclose(resumed.params, uncut.params, rtol=1e-5)


@pytest.mark.parametrize("rate", [1e25, 1e4])
def test_the_best_epoch_does_not_save_a_member_that_diverges(rate):
    options = {"development": (X, Y), "validation": (X, Y), "keep": "best", "epochs": 12}
    with pytest.warns(RuntimeWarning, match="1 of 2"):
        assert fit(hyperparams={"learning_rate": [rate, 0.1]}, **options).kept.tolist() == [1]


def test_a_sweep_names_the_members_that_it_keeps_and_resumes_them(tmp_path):
    options = {"members": 2, "hyperparams": {"learning_rate": [1e30, 0.1]}}
    with pytest.warns(RuntimeWarning, match="1 of 2"):
        first = fit(epochs=3, **options)
        ensemble.save(tmp_path / "fit.npz", first)
        assert_same(ensemble.load(tmp_path / "fit.npz"), first)
        assert_same(fit(epochs=5, resume=first, **options), fit(epochs=5, **options))
    assert first.kept.tolist() == [1]


@contextmanager
def compilations():
    seen = []

    def listen(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_a_second_call_compiles_nothing_and_a_changed_loss_is_noticed():
    scale = np.ones(())

    def loss(output, y):
        return scale * jnp.mean((output - y) ** 2)

    def masked(w, x, key):
        return x @ w if key is None else x @ (w * jax.random.bernoulli(key, 0.5, w.shape))

    def everything(seed):
        key, x, model = jax.random.key(seed), X + seed, (LINE[0], masked)
        result = fit(model, optax.adam(1e-3), (x, Y), key, loss=loss, validation=(x, Y))
        ensemble.sample(model, result.params, x, key, draws=3)
        ensemble.predict(ensemble.MLP([1]), {"params": {"layer_0": layer}}, x)
        return result.history

    layer = {"kernel": START[..., None], "bias": START[:, :1]}
    with compilations() as first:
        history = everything(0)
    with compilations() as second:
        everything(1)
    assert len(first) >= 5 and not second
    scale[...] = 3
    np.testing.assert_allclose(everything(0), 3 * history, rtol=1e-5)


def test_a_second_call_spares_the_trace_until_the_model_the_loss_or_the_optimizer_changes():
    now = SimpleNamespace(gain=1.0, scale=1.0, rate=0.1)
    model = (LINE[0], lambda w, x: now.gain * x @ w)

    def loss(output, y):
        return now.scale * jnp.mean((output - y) ** 2)

    def check(decay=0.0):
        optimizer = optax.chain(optax.add_decayed_weights(decay), optax.sgd(lambda step: now.rate))
        gradient = 2 * now.scale * now.gain * (now.gain * START @ X.T - Y) @ X / len(X)
        found = fit(model, optimizer, params=START, loss=loss).params
        np.testing.assert_allclose(found, START - now.rate * (gradient + decay * START), atol=1e-5)

    check()
    with mock.patch("jax.make_jaxpr", side_effect=AssertionError("traced again")):
        check()
    for name in ("gain", "scale", "rate"):
        setattr(now, name, 0.5)
        check()
    check(decay=0.3)


SCHEDULED = optax.inject_hyperparams(optax.sgd)(learning_rate=lambda step: 0.1)
STARTED = optax.inject_hyperparams(optax.rmsprop)(learning_rate=0.1, initial_scale=1.0)
RATES = {"hyperparams": {"learning_rate": [0.1, 0.2]}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"params": START[0]}, r"shape \(3,\)"),
        ({"params": {"other": START}}, "differ at"),
        ({"params": START * np.nan}, "not finite"),
        ({"weights": np.ones(31)}, r"\(2, 32\)"),
        ({"weights": np.linspace(-1, 9, 32)}, "negative"),
        ({"weights": np.outer([1, 0], np.ones(32))}, "all zero"),
        ({"hyperparams": {"learning_rate": [0.1]}}, "each of the 2"),
        ({"hyperparams": {"rate": [0.1, 0.2]}}, "'rate'"),
        ({"optimizer": optax.sgd(0.1), **RATES}, "inject_hyperparams"),
        ({"optimizer": SCHEDULED, **RATES}, "no schedule"),
        ({"optimizer": STARTED, "hyperparams": {"initial_scale": [1.0, 9.0]}}, "no effect"),
        ({"data": (X, np.ma.masked_less(Y, 0))}, "targets: some values are masked"),
        ({"data": (list(np.ma.masked_less(X, 0)), Y)}, "inputs: some values are masked"),
        ({"weights": np.ma.masked_less(Y**2, 1)}, "weights: some values are masked"),
        ({"params": np.ma.masked_less(START, 0)}, "params: some values are masked"),
        ({"data": (X, np.arange(32) << 28)}, "2147483648 does not fit in int32"),
        ({"data": (X, np.full(32, 2**32, np.uint64))}, "does not fit in uint32"),
        ({"data": (X, np.full(32, 1e39))}, "does not fit in float32"),
        ({"data": (X, np.full(32, 1e-42))}, "too small"),
        ({"keep": "best"}, "development"),
        ({"plateau": ensemble.Plateau(factor=2)}, "out of range"),
        ({"epochs": 2.5}, "whole number"),
        ({"members": 10**13}, "GB of memory"),
        ({"epochs": 10**13}, "GB of memory"),
    ],
)
def test_bad_options_are_named(change, message):
    with pytest.raises(nj.InputError, match=message):
        fit(**change)
