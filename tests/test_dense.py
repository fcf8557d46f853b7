import subprocess
import sys

import jax
import numpy as np
import pytest

import nucjax as nj
from nucjax.dense import relu_network
from nucjax.ncsm.default.stored import DESIGN

SMALL = relu_network((3, 1))


def layers(members=2, hidden=3):
    sizes = {"layer_0": (4, hidden), "layer_1": (hidden, 1)}
    return {
        name: {"kernel": np.ones((members, *shape)), "bias": np.ones((members, shape[1]))}
        for name, shape in sizes.items()
    }


@pytest.mark.parametrize("name", ["default", "diff"])
def test_numpy_agrees_with_flax(name):
    model = nj.load_model(name)
    network = DESIGN.layers.stored if name == "default" else relu_network(model.module.widths)
    params = jax.tree.map(lambda leaf: leaf[:8], model.params)
    x = np.tile(model.encode(nj.pretrained.EXAMPLE).inputs, (110, 1))[:550]
    expected = nj.ensemble.predict(model.module, params, x)
    np.testing.assert_allclose(network.predict(params, x), expected, rtol=1e-4, atol=1e-4)


def test_only_the_right_weights_fit():
    assert SMALL.fits(4, {"params": layers()}, 2)
    more = layers() | {"layer_2": layers()["layer_1"]}
    for wrong in (layers(1), layers(hidden=5), more, {"layer_0": layers()["layer_0"]}, np.ones(3)):
        assert not SMALL.fits(4, {"params": wrong}, 2)
    assert not SMALL.fits(5, {"params": layers()}, 2)
    assert not SMALL.fits(4, {"params": layers()}, "2")


def test_evaluating_imports_no_jax():
    script = """
import sys, nucjax as nj
from nucjax.pretrained import EXAMPLE
nj.extrapolate(EXAMPLE, ["default", "diff"]), nj.backtest(EXAMPLE), nj.plan(EXAMPLE)
nj.charge_radius("52Ca")
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
