import re
from functools import partial
from itertools import pairwise

import jax
import numpy as np
import optax
import pytest

from nucjax import ensemble
from nucjax.ensemble import mlp
from nucjax.ensemble.adapters import LinenAdapter, evaluate
from nucjax.ensemble.devices import OverMembers
from nucjax.ensemble.member import Member, in_runs

NETWORK, KEY = ensemble.MLP((48, 48, 24, 1)), jax.random.key(0)
X = np.random.default_rng(0).normal(size=(1024, 12)).astype(np.float32)
Y = np.sin(X).sum(axis=1)

needs_hopper = pytest.mark.skipif(not mlp.on_hopper(), reason="needs a Hopper GPU")


def exported_epoch(platform, kernel=None):
    loss, plateau = ensemble.mean_squared_error, ensemble.Plateau()
    member = Member(LinenAdapter(NETWORK), optax.adamw(1e-2), loss, 512, plateau, False, kernel)

    def epoch(seed, data):
        key = jax.random.key(seed)
        return member.epoch(key, member.init(key, data), 0, data, (X, Y))[0].params

    data = (in_runs(X, 512), in_runs(Y, 512))
    return exported(epoch, platform, np.arange(4), data)


def exported(function, platform, *arguments):
    unchecked = [jax.export.DisabledSafetyCheck.custom_call("mosaic_gpu_v2")]
    export = partial(jax.export.export, platforms=[platform], disabled_checks=unchecked)
    return export(OverMembers(function, function).jitted())(*arguments).mlir_module()


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_training_and_prediction_lower_with_full_float32_products(platform):
    params = jax.eval_shape(jax.vmap(NETWORK.init, (0, None)), jax.random.split(KEY, 4), X)
    prediction = exported(partial(evaluate, LinenAdapter(NETWORK)), platform, params, X)
    for program in (exported_epoch(platform), prediction):
        products = re.findall(r"stablehlo\.dot_general.*", program)
        assert len(products) >= 4
        assert all("precision = [HIGHEST, HIGHEST]" in product for product in products)


def test_the_kernel_lowers_for_cuda():
    assert "mosaic_gpu" in exported_epoch("cuda", mlp.kernel_loss_and_gradient)


def test_the_kernel_serves_only_what_it_computes():
    assert mlp.kernel_serves(NETWORK, (X, Y))
    assert not mlp.kernel_serves(NETWORK, (X[:100], Y[:100]))
    assert not mlp.kernel_serves(NETWORK, (X, Y, np.ones(len(X))))
    assert not mlp.kernel_serves(NETWORK, (X, {"y": Y}))
    assert not mlp.kernel_serves(NETWORK, (X, Y.astype(np.int32)))
    assert not mlp.kernel_serves(ensemble.MLP((64, 1)), (X, Y))
    assert not mlp.kernel_serves(ensemble.MLP((8, 2)), (X, X[:, :2]))


def test_train_takes_its_gradients_from_the_kernel_where_that_serves(monkeypatch):
    monkeypatch.setattr(mlp, "on_hopper", lambda: True)
    monkeypatch.setattr(mlp, "_TESTED_JAX", jax.__version__)
    monkeypatch.setattr(
        mlp, "kernel_loss_and_gradient", lambda weights, x, y: (7 + 0 * y[0], weights)
    )
    options = {"members": 1, "epochs": 1, "batch_size": 64}
    fit = ensemble.train(ensemble.MLP((2, 1)), optax.sgd(1.0), (X[:64], Y[:64]), KEY, **options)
    assert fit.history == 7 and not any(leaf.any() for leaf in jax.tree.leaves(fit.params))


def test_an_untested_jax_uses_the_kernel_only_where_it_agrees(monkeypatch):
    monkeypatch.setattr(mlp, "_TESTED_JAX", None)
    if mlp.on_hopper():
        assert mlp.kernel_is_trusted.__wrapped__(NETWORK.widths, 12)
    monkeypatch.setattr(mlp, "kernel_loss_and_gradient", lambda weights, x, y: (1.0, weights))
    with pytest.warns(RuntimeWarning, match="gives other gradients"):
        assert not mlp.kernel_is_trusted.__wrapped__(NETWORK.widths, 12)


def gradient_in_float64(layers, x, y):
    inputs = [x.astype(float)]
    for kernel, bias in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ kernel + bias, 0))
    error = inputs[-1] @ layers[-1][0] + layers[-1][1] - y[:, None]
    delta, gradient = 2 * error / len(y), []
    for (kernel, _), seen in zip(layers[::-1], inputs[::-1], strict=True):
        gradient.insert(0, (seen.T @ delta, delta.sum(axis=0)))
        delta = delta @ kernel.T * (seen > 0)
    return np.mean(error**2), gradient


@needs_hopper
@pytest.mark.parametrize(
    ("widths", "rows"),
    [((12, 48, 48, 24), 512), ((9, 36, 36, 24), 512), ((1, 3), 64), ((16, 63, 63, 48), 128)],
)
def test_the_kernel_is_as_accurate_as_float32(widths, rows):
    from nucjax.ensemble import hopper_kernel

    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    layers = [(normal((a, b)) / a**0.5, normal(b)) for a, b in pairwise((*widths, 1))]
    x, y = normal((rows, widths[0])), normal(rows)
    computed = jax.jit(hopper_kernel.loss_and_gradient)(layers, x, y)
    exact = gradient_in_float64(layers, x, y)
    for got, want in zip(*map(jax.tree.leaves, (computed, exact)), strict=True):
        # TensorFloat-32 would err by 3e-4.
        assert np.linalg.norm(got - want) < 2e-6 * np.linalg.norm(want)


@needs_hopper
@pytest.mark.parametrize("copies", [1, 70])
def test_the_kernel_trains_the_same_members_as_the_plain_path(copies):
    data = (np.tile(X, (copies, 1)), np.tile(Y, copies))
    options = {"members": 300, "epochs": 2, "batch_size": 512}
    train = partial(ensemble.train, NETWORK, optax.sgd(1e-3), data, KEY, **options)
    with_kernel, plain = train(), train(gpu_kernel=False)
    np.testing.assert_allclose(with_kernel.history, plain.history, rtol=1e-4)
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-4), with_kernel.params, plain.params)
    jax.tree.map(np.testing.assert_array_equal, with_kernel, train())
