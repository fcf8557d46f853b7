"""The products that stand in on a CPU give the values and the gradients of Flax's own."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nucjax import ensemble
from nucjax.ensemble import products

KEY = jax.random.key(0)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def step_and_plain_gradient(module, x):
    """With plain descent at the rate 1, a step takes away the gradient."""
    init, step = ensemble.trainer(module, optax.sgd(1.0))

    def plain(params):
        return jnp.mean((module.apply(params, x) - 1) ** 2)

    @jax.jit
    def both():
        state = init(KEY, x)
        y = jnp.ones(jax.eval_shape(module.apply, state.params, x).shape)
        after, loss = step(state, KEY, (x, y))
        taken = optax.tree.sub(state.params, after.params)
        return (loss, taken), jax.value_and_grad(plain)(state.params)

    return both()


def assert_close(one, other):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5), one, other)


@st.composite
def convolutions(draw):
    axes, groups = draw(st.integers(1, 2)), draw(st.integers(1, 2))
    sizes = st.tuples(*[st.integers(1, 3)] * axes)
    edges = st.tuples(*[st.tuples(st.integers(-1, 2), st.integers(0, 2))] * axes)
    padding = draw(st.sampled_from(["SAME", "VALID", "CIRCULAR"]) | edges)
    options = {"strides": draw(sizes), "kernel_dilation": draw(sizes), "padding": padding}
    if not isinstance(padding, str):
        options["input_dilation"] = draw(sizes)
    layer = nn.Conv(4, draw(sizes), feature_group_count=groups, **options)
    return nn.Sequential([nn.Dense(6), layer]), normal(3, *(9, 8)[:axes], 2)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(convolutions())
def test_a_convolution_trains_as_flax_computes_it(case):
    assert_close(*step_and_plain_gradient(*case))


def test_a_training_step_on_a_cpu_has_no_convolution_unless_unfolding_is_too_large():
    def has_convolution(module, rows):
        init, step = ensemble.trainer(module, optax.sgd(1.0))
        x = jax.ShapeDtypeStruct((rows, 100, 2), np.float32)
        return "conv_general" in str(
            jax.make_jaxpr(step)(jax.eval_shape(init, KEY, x), KEY, (x, x))
        )

    assert has_convolution(nn.Conv(2, (5,)), 8) == (jax.default_backend() != "cpu")
    assert has_convolution(nn.Conv(2, (5,)), 10**6)


def test_a_layers_own_product_stays():
    def doubled(*arguments, **options):
        return 2 * jax.lax.dot_general(*arguments, **options)

    assert_close(*step_and_plain_gradient(nn.Dense(3, dot_general=doubled), normal(8, 2)))


class WithItsSlope(nn.Module):
    """As a physics-informed network, it differentiates its own layers."""

    @nn.compact
    def __call__(self, x):
        net = nn.Sequential([nn.Dense(5), nn.tanh, ensemble.MLP((4, 1))])
        net(x)
        return sum(jax.jvp(net, (x,), (jnp.ones_like(x),)))


@pytest.mark.parametrize("rows", [8, 20_000])
def test_dense_layers_train_as_flax_computes_them_also_through_a_derivative(rows):
    assert_close(*step_and_plain_gradient(WithItsSlope(), normal(rows, 3)))


@pytest.mark.parametrize("inputs", [5, 2000])
def test_the_product_with_the_rows_last_has_the_plain_ones_derivatives(inputs):
    def hessian_product(product):
        gradient = jax.grad(lambda *factors: jnp.sum(jnp.sin(product(*factors) / inputs)), (0, 1))
        factors = normal(inputs, 3), normal(inputs, 4)
        return jax.jit(lambda: jax.jvp(gradient, factors, factors))()

    assert_close(hessian_product(products.rows_last), hessian_product(lambda w, x: w.T @ x))
