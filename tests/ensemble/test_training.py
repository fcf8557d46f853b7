import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nucjax as nj
from nucjax import ensemble
from nucjax.ensemble.adapters import LinenAdapter
from nucjax.ensemble.member import Member, batch_rows, draw_order, in_runs, member_key

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
Y = np.sin(X).sum(axis=1, keepdims=True)
NETWORK = ensemble.MLP((8, 8, 1))


def fit(module=NETWORK, optimizer=None, data=(X, Y), key=KEY, **options):
    options = {"members": 5, "epochs": 3, "batch_size": 32} | options
    return ensemble.train(module, optimizer or optax.adamw(1e-2), data, key, **options)


def flat(params):
    return np.hstack([np.reshape(leaf, (len(leaf), -1)) for leaf in jax.tree.leaves(params)])


@pytest.fixture(scope="module")
def trained_alone():
    """Each member by a plain loop over its batches, without vmap, scan or the engine's step."""
    optimizer, weights = optax.adamw(1e-2), []
    gradient = jax.jit(jax.grad(lambda p, x, y: jnp.mean((NETWORK.apply(p, x) - y) ** 2)))
    for member in range(5):
        key = member_key(KEY, member)
        params = NETWORK.init(jax.random.fold_in(key, 0), X)
        state = optimizer.init(params)
        for epoch in range(3):
            order = draw_order(jax.random.split(jax.random.fold_in(key, epoch + 1))[0])
            for step in range(4):
                rows = batch_rows(order, step, len(X), 32)
                updates, state = optimizer.update(gradient(params, X[rows], Y[rows]), state, params)
                params = optax.apply_updates(params, updates)
        weights.append(np.hstack([leaf.ravel() for leaf in jax.tree.leaves(params)]))
    return np.array(weights)


@pytest.mark.parametrize(("members", "chunk_size"), [(1, None), (5, None), (5, 1), (5, 3), (4, 9)])
def test_a_member_follows_the_same_member_trained_alone(trained_alone, members, chunk_size):
    together = fit(members=members, chunk_size=chunk_size)
    np.testing.assert_allclose(flat(together.params), trained_alone[:members], rtol=0, atol=1e-5)


def test_epochs_can_share_a_call(trained_alone):
    together = fit(epochs_at_once=2)
    np.testing.assert_allclose(flat(together.params), trained_alone, rtol=0, atol=1e-5)
    np.testing.assert_allclose(together.history, fit().history, rtol=1e-5)


def test_large_data_is_shuffled_once_and_read_in_runs():
    rows = np.arange(70_000)
    runs = in_runs(rows, 512)
    assert runs.shape == (1094, 64)
    assert set(runs.ravel()) == set(rows)
    np.testing.assert_array_equal(in_runs(np.c_[rows, -rows], 512)[..., 1], -runs)
    # The mean of 64 uniform draws has this spread.
    assert runs.mean(axis=1).std() == pytest.approx(70_000 / np.sqrt(12 * 64), rel=0.1)


def test_a_line_is_learnt_from_large_sorted_data():
    x = np.linspace(-1, 1, 70_000)[:, None]
    line = fit(nn.Dense(1), optax.sgd(0.3), (x, 2 * x + 1), epochs=1, batch_size=512)
    np.testing.assert_allclose(flat(line.params), [[1, 2]] * 5, atol=1e-4)


def test_members_differ_and_a_run_repeats_bit_for_bit():
    weights = flat(fit().params)
    assert len(np.unique(weights[:, 0])) == 5
    np.testing.assert_array_equal(flat(fit().params), weights)


def test_each_member_follows_the_least_squares_gradient():
    linear, y = nn.Dense(1, use_bias=False), Y[:, 0]
    w1, w2 = (
        flat(fit(linear, optax.sgd(0.1), (X, y), epochs=n, batch_size=999).params) for n in (1, 2)
    )
    np.testing.assert_allclose(w2, w1 - 0.1 * 2 * (w1 @ X.T - y) @ X / len(y), rtol=0, atol=1e-6)


@given(st.integers(1, 3000), st.integers(1, 600), st.integers(0, 1000))
def test_an_epoch_visits_every_row_once_or_twice(rows, batch_size, seed):
    batch_size = min(batch_size, rows)
    order, steps = draw_order(jax.random.key(seed)), -(-rows // batch_size)
    every = jax.jit(jax.vmap(lambda step: batch_rows(order, step, rows, batch_size)))
    visits = np.bincount(np.ravel(every(jnp.arange(steps))), minlength=rows)
    assert len(visits) == rows and visits.min() == 1 and visits.max() <= 2


def test_batches_mix_sorted_data_like_a_random_draw():
    order = draw_order(KEY)
    rows = jax.vmap(lambda step: batch_rows(order, step, 10**6, 512))(jnp.arange(1954))
    batch_means = np.mean(np.array(rows) / 10**6, axis=1)
    assert batch_means.std() == pytest.approx((12 * 512) ** -0.5, rel=0.1)


def test_each_member_has_its_own_plateau_schedule_with_pytorchs_patience():
    plateau = ensemble.Plateau(factor=0.5, patience=1)
    member = Member(LinenAdapter(NETWORK), optax.sgd(0.0), ensemble.mean_squared_error, 32, plateau)
    data, keys = (jnp.array(X[:, None]), jnp.array(Y[:, None])), jax.random.split(KEY, 2)
    epoch = jax.jit(jax.vmap(lambda key, state, dev: member.epoch(key, state, 0, data, dev)))
    state, scales = jax.vmap(member.init, (0, None))(keys, data), []
    for offset in (50, 40, 30, 20, 10):
        # The first member's development loss stalls, and the second's keeps falling.
        state, _ = epoch(keys, state, (jnp.stack([X, X]), jnp.stack([Y, Y + offset])))
        scales.append(state.now.opt_state[1].scale.tolist())
    assert scales == [[1, 1], [1, 1], [0.5, 1], [0.5, 1], [0.25, 1]]


def test_a_cut_shortens_the_steps():
    def weights(epochs):
        # The gradient is 1 for ever, and the development loss never improves by 99%.
        options = {"loss": lambda out, y: 1000 + out.mean(), "epochs": epochs, "batch_size": 100}
        plateau, data = ensemble.Plateau(0.1, 0, 0.99), (np.ones((100, 1)), Y)
        linear = nn.Dense(1, use_bias=False)
        return flat(fit(linear, optax.sgd(1.0), data, plateau=plateau, **options).params)

    np.testing.assert_allclose(weights(1) - weights(4), 1 + 0.1 + 0.01, atol=1e-5)


def test_members_above_the_threshold_are_retrained_and_the_rest_left_alone():
    first = fit(validation=(X, Y))
    threshold = np.sort(first.validation_loss)[3:].mean()
    second = fit(validation=(X, Y), threshold=threshold)
    passed = first.validation_loss <= threshold
    np.testing.assert_array_equal(second.retrainings == 0, passed)
    np.testing.assert_array_equal(flat(second.params)[passed], flat(first.params)[passed])
    errors = np.mean((ensemble.predict(NETWORK, second.params, X) - Y) ** 2, axis=(1, 2))
    np.testing.assert_allclose(second.validation_loss, errors, rtol=1e-5)
    assert (errors <= threshold).all()


class OftenBroken(nn.Module):
    @nn.compact
    def __call__(self, x):
        weight = self.param("weight", lambda key: jax.random.uniform(key) - 0.7)
        return jnp.sqrt(weight) * x[:, :1]


def test_a_member_that_keeps_diverging_is_left_out():
    with pytest.warns(RuntimeWarning, match="left out"):
        result = fit(OftenBroken(), optax.sgd(1e-4), members=20)
    assert len(result.discarded) + len(flat(result.params)) == 20
    assert np.isfinite(flat(result.params)).all() and result.retrainings.max() == 3
    with pytest.raises(nj.InputError, match="5 of 5 members"):
        fit(threshold=0.0)


@pytest.mark.parametrize(("stop_at", "saved"), [(8, 5), (17, 16)])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, stop_at, saved):
    """The later stop falls within a retraining."""
    options = {"development": (X, Y), "plateau": ensemble.Plateau(0.5, 0, 0.5)}
    options["threshold"] = np.sort(fit(**options).validation_loss)[3:].mean()

    def interrupt(done, total):
        if done >= stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path, progress=interrupt, **options)
    reports = []
    resumed = fit(checkpoint=tmp_path, progress=lambda *pair: reports.append(pair), **options)
    assert reports[0][0] == saved, "the saved epochs are passed over whole"
    assert reports[-1][0] == reports[-1][1]
    jax.tree.map(np.testing.assert_array_equal, resumed, fit(**options))


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    fit(checkpoint=tmp_path)
    changes = {
        "optimizer": optax.adamw(2e-2),
        "data": (X, -Y),
        "key": jax.random.key(1),
        "members": 4,
    }
    for name, value in changes.items():
        with pytest.raises(nj.InputError, match="other settings"):
            fit(checkpoint=tmp_path, **{name: value})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": (X, Y[1:])}, "100 inputs and 99 targets"),
        ({"data": (X, np.where(np.arange(100) == 7, np.nan, 1))}, "row 7"),
        ({"data": (X, X)}, "shape"),
        ({"members": 0}, "members is 0"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(nj.InputError, match=message):
        fit(**change)
