import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from nucjax import ensemble

RNG = np.random.default_rng(0)


def updates_for(gradients, optimizer):
    def step(state, gradient):
        return optimizer.update(gradient, state, gradient)[::-1]

    gradients = jax.tree.map(jnp.asarray, gradients)
    first = jax.tree.map(lambda leaf: leaf[0], gradients)
    return jax.lax.scan(step, optimizer.init(first), gradients)


def test_without_a_basis_it_is_adam():
    gradients = {"scalar": RNG.normal(size=30), "long": RNG.normal(size=(30, 600))}
    ours, adam = (
        updates_for(gradients, optimizer)[1]
        for optimizer in (
            ensemble.soap(0.1, weight_decay=0.2),
            optax.adamw(0.1, 0.9, 0.98, weight_decay=0.2),
        )
    )
    for name in gradients:
        np.testing.assert_allclose(ours[name], adam[name], atol=1e-6)


def test_the_bases_become_the_singular_vectors():
    gradient = RNG.normal(size=(5, 4))
    layer = {"kernel": np.tile(gradient[:4], (60, 1, 1)), "bias": np.tile(gradient[4], (60, 1))}
    moments = updates_for(layer, ensemble.soap(0.1, refresh_every=1))[0][0].moments
    left, _, right = np.linalg.svd(gradient)
    np.testing.assert_allclose(abs(moments.left.basis.T @ left), np.eye(5), atol=1e-3)
    np.testing.assert_allclose(abs(right @ moments.right.basis), np.eye(4), atol=1e-3)


@pytest.mark.parametrize("size", [0, 1e-12, 1, 1e12])
def test_a_basis_stays_orthogonal_for_gradients_of_one_direction(size):
    gradients = size * RNG.normal(size=(3, 1, 1)) * np.outer(RNG.normal(size=200), np.ones(3))
    state, updates = updates_for(gradients, ensemble.soap(0.1, refresh_every=2))
    basis = state[0].moments.left.basis
    np.testing.assert_allclose(basis.T @ basis, np.eye(200), atol=2e-3)
    assert np.isfinite(updates).all()


def test_members_do_not_refresh_in_every_step():
    optimizer, weights = ensemble.soap(0.1), jnp.ones((2, 3, 3))
    program = jax.make_jaxpr(jax.vmap(optimizer.update))(
        weights, jax.vmap(optimizer.init)(weights), weights
    )
    assert "cond" in [equation.primitive.name for equation in program.eqns]


def test_an_ensemble_finds_the_solution_of_collinear_least_squares():
    rng = np.random.default_rng(1)
    mixing = np.linalg.qr(rng.normal(size=(6, 6)))[0] * np.geomspace(1, 0.02, 6)
    x, exact = rng.normal(size=(512, 6)) @ mixing.T, rng.normal(size=6)
    optimizer = ensemble.soap(optax.cosine_decay_schedule(0.02, 1200))
    sizes = {"members": 2, "epochs": 150, "batch_size": 64}
    fit = ensemble.train(nn.Dense(1), optimizer, (x, x @ exact), jax.random.key(0), **sizes)
    np.testing.assert_allclose(fit.params["params"]["kernel"][..., 0], [exact] * 2, atol=1e-4)
