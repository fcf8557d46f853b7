import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import StoredModel, read_model
from nucjax.radii import data
from nucjax.radii.features import formula_radius, paper_features
from nucjax.radii.network import training
from nucjax.radii.network.model import DropoutModel, DropoutNetwork


def test_features_follow_the_papers_equations():
    calcium, lead, mercury = paper_features(np.array([(20, 32), (82, 126), (80, 101)])).iloc
    # 20 is not among the paper's magic numbers, so calcium is six protons past 14.
    assert (calcium.nu_p, calcium.nu_n, calcium.delta, calcium.mercury) == (6, 4, 1, 0)
    assert calcium[["P", "I2"]].tolist() == pytest.approx([2.4, (12 / 52) ** 2])
    assert calcium.Pstar == pytest.approx(np.log(np.exp(6) * np.exp(4) / 10))
    assert (lead.P, lead.Pstar) == (0, 0)
    assert (mercury.mercury, mercury.delta, mercury.nu_n) == (1, 0, 19)
    assert formula_radius(np.array([(32, 32)])) == pytest.approx(0.966 * 4 * (1 + 1.652 / 64))


def test_the_optimizer_is_adam_on_the_penalised_loss():
    weights, gradient = jnp.array([3.0, -2.0]), jnp.array([-0.1, 0.5])
    ours, plain = training.optimizer(training.PAPER._replace(l2=0.05), 10), optax.adam(3e-3)
    # The penalty turns the first gradient round, which decoupled decay would not.
    expected, _ = plain.update(gradient + 2 * 0.05 * weights, plain.init(weights))
    np.testing.assert_allclose(
        ours.update(gradient, ours.init(weights), weights)[0], expected, 1e-6
    )


@pytest.mark.parametrize("kind", ["pstar", "p"])
def test_the_shipped_networks_meet_the_papers_figures(kind):
    params, _ = read_model(MODELS[kind].path)
    parts = [params["network"]["params"][part] for part in ("before_mask", "after_mask")]
    shapes = [layer["kernel"].shape[1:] for part in parts for layer in part.values()]
    assert shapes == [(10, 28), (28, 300), (300, 71), (71, 1)]
    table = nj.charge_radius(list(data.split("train").index), kind).table
    assert len(table) == 815 and table["in_training"].all()
    assert np.sqrt(np.mean((table["value"] - data.split("train")["radius"].values) ** 2)) < 0.009


def test_dropout_masks_are_shared_whatever_else_is_asked():
    pair = nj.charge_radius(["120Sn", "122Sn"], "pstar").draws
    assert np.corrcoef(pair)[0, 1] > 0.5
    np.testing.assert_allclose(nj.charge_radius("122Sn", "pstar").draws[0], pair[1], atol=1e-6)


def test_every_nucleus_of_the_papers_table_2_has_an_answer():
    paper = data.paper_predictions()
    table = nj.charge_radius(paper["nucleus"], "pstar").table
    assert np.median(abs(table["value"] - paper["radius_pstar"].to_numpy())) < 0.03
    assert not table["in_training"].any()


def test_the_network_is_built_from_the_record():
    params, record = read_model(MODELS["p"].path)
    small, nuclei = DropoutNetwork((4, 6, 1), 0.1), ["52Ca", (50, 82)]
    weights = jax.vmap(small.init, (0, None))(jax.random.key(0)[None], np.ones((2, 10)))
    record["architecture"] |= {"layers": [10, 4, 6, 1], "dropout": 0.1}
    model = DropoutModel("small", StoredModel(params | {"network": weights}, record))
    assert model.module == small
    outputs = nj.ensemble.predict(model.module, model.params, model.inputs(nuclei))
    expected = formula_radius(np.array([(20, 32), (50, 82)])) + outputs[0, :, 0]
    np.testing.assert_allclose(model.radii(outputs, nuclei), [expected], 1e-6)


@pytest.mark.parametrize(
    "network",
    [DropoutNetwork(), DropoutNetwork((4, 7, 1), 0.1), DropoutNetwork((3, 9, 4, 5, 2), 0.8)],
)
def test_sampling_by_halves_equals_plain_dropout(network):
    x, key = np.random.default_rng(0).normal(size=(530, 10)), jax.random.key(1)
    params = jax.jit(jax.vmap(network.init, (0, None)))(key[None], x)
    plain = (network.init, lambda params, x, key: network.apply(params, x, rngs={"dropout": key}))
    halved, whole = (nj.ensemble.sample(m, params, x, key, draws=12) for m in (network, plain))
    np.testing.assert_allclose(halved, whole, atol=2e-6)


def test_training_drops_half_of_the_units_independently():
    network, units = DropoutNetwork((1, 70, 70)), np.eye(70, dtype=np.float32)
    params = jax.tree.map(jnp.zeros_like, network.init(jax.random.key(0), np.ones((2, 1))))
    params["params"]["before_mask"]["layer_1"]["bias"] += 1
    params["params"]["after_mask"]["layer_0"]["kernel"] += units
    masks = network.apply(params, np.ones((4000, 1)), rngs={"dropout": jax.random.key(0)})
    assert set(np.unique(masks)) == {0, 2}
    # Each entry has a standard error of 1 / sqrt(4000).
    np.testing.assert_allclose((masks - 1).T @ (masks - 1) / 4000, units, atol=0.07)
    np.testing.assert_allclose(masks.mean(axis=0), 1, atol=0.07)
