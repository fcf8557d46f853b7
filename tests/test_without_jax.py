"""The commands evaluate the networks with NumPy, by the functions that the Flax modules call."""

import subprocess
import sys

import jax
import numpy as np
import pytest

import nucjax as nj
from nucjax.models.modelfile import layers_fit
from nucjax.ncsm.default.network import forward
from nucjax.perceptron import layer_shapes, perceptron


def layers(members=2, hidden=3):
    return {
        name: {"kernel": np.ones((members, *shape)), "bias": np.ones((members, shape[1]))}
        for name, shape in layer_shapes(4, (hidden, 1)).items()
    }


@pytest.mark.parametrize(
    ("name", "function"),
    [("default", forward), ("diff", lambda *x: perceptron(*x, lambda y: y.clip(0)))],
    ids=["default", "diff"],
)
def test_numpy_agrees_with_flax(name, function):
    model = nj.load_model(name)
    params = jax.tree.map(lambda leaf: leaf[:4], model.params)
    x = model.encode(nj.pretrained.EXAMPLE).inputs
    found = function(params["params"], np.broadcast_to(x, (4, *x.shape)))
    assert isinstance(found, np.ndarray)
    np.testing.assert_allclose(found, nj.ensemble.predict(model.module, params, x), 1e-4, 1e-4)


def test_only_the_right_weights_fit():
    shapes = layer_shapes(4, (3, 1))
    assert layers_fit({"params": layers()}, shapes, 2)
    more = layers() | {"layer_2": layers()["layer_1"]}
    for wrong in (layers(1), layers(hidden=5), more, {"layer_0": layers()["layer_0"]}, np.ones(3)):
        assert not layers_fit({"params": wrong}, shapes, 2)
    assert not layers_fit({"params": layers()}, layer_shapes(5, (3, 1)), 2)
    assert not layers_fit({"params": layers()}, shapes, "2")


def test_evaluating_imports_no_jax():
    script = """
import sys, nucjax as nj
from nucjax.pretrained import EXAMPLE
nj.extrapolate(EXAMPLE, ["default", "diff"]), nj.backtest(EXAMPLE), nj.plan(EXAMPLE)
nj.charge_radius("52Ca")
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
