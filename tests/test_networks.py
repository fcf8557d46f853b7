from importlib.metadata import version

import jax
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax.models.modelfile import StoredModel, save_model


def values(model, encoded):
    return encoded.decode(nj.ensemble.predict(model.module, model.params, encoded.inputs))


def few(params, members=4):
    return jax.tree.map(lambda leaf: leaf[:members], params)


@pytest.mark.parametrize("name", ["diff", "abs-per-nucleon"])
def test_the_decoded_outputs_average_to_the_extrapolation(exponential_table, name):
    tables = [exponential_table(hw=range(12, 33, 4), nucleus=x) for x in ("4He", "6Li")]
    model = nj.load_model(name)
    encoded = model.encode(tables)
    rows = encoded.labels.assign(value=values(model, encoded).mean(axis=0))
    means = rows.groupby(["nucleus", "nmax"])["value"].mean()
    np.testing.assert_allclose(means, nj.extrapolate(tables, name).table["value"], atol=1e-4)
    assert np.isnan(encoded.targets).all()


@pytest.mark.parametrize(("observable", "limit"), [("energy", -30), ("rp", 1.5)])
def test_the_defaults_networks_find_a_limit_and_cannot_lose_their_calibration(
    exponential_table, observable, limit
):
    table = exponential_table(observable=observable, limit=limit, nucleus="4He")
    table["value"] = limit + (table["value"] + 30) * (1 if observable == "energy" else -0.03)
    model = nj.load_model("default", observable=observable)
    encoded = model.encode(table)
    assert encoded.labels["nmax"].tolist() == [6, 8, 10, 12]
    np.testing.assert_allclose(encoded.decode(encoded.targets[:, None]), limit, rtol=1e-6)
    assert values(model, encoded)[:, -1].mean() == pytest.approx(limit, rel=0.005)
    with pytest.raises(nj.InputError, match="calibrated for its own weights"):
        model.save("tuned.npz", model.params)


def test_targets_decode_to_the_known_values(exponential_table):
    energies = nj.load_model("abs-per-nucleon").encode(exponential_table(limit=-30, nucleus="6Li"))
    assert set(energies.targets) == {-5} and set(energies.decode(energies.targets[:, None])) == {
        -30
    }
    radii = nj.load_model("p").encode(["48Ca", (20, 40)])
    measured = nj.charge_radius(radii.labels["nucleus"], "formula").table["measured"]
    np.testing.assert_allclose(radii.decode(radii.targets[:, None]), measured, atol=1e-6)


def test_the_radius_networks_samples_are_its_predictions(tmp_path):
    model = nj.load_model("pstar")
    model.save(tmp_path / "copy.npz", model.params)
    encoded = model.encode("Ca")
    outputs = nj.ensemble.sample(
        model.module, model.params, encoded.inputs, jax.random.key(1), draws=1000
    )
    table = nj.charge_radius("Ca", tmp_path / "copy.npz").table
    assert (abs(encoded.decode(outputs).mean((0, 1)) - table["value"]) < table["sigma"] / 5).all()


def test_a_network_is_built_from_its_record(tmp_path, exponential_table):
    rng = np.random.default_rng(0)
    layers = {
        f"layer_{depth}": {"kernel": rng.normal(size=(2, *shape)), "bias": np.zeros((2, shape[1]))}
        for depth, shape in enumerate([(9, 5), (5, 1)])
    }
    architecture = {"layers": [9, 5, 1], "activation": "relu"}
    record = {"model": "diff", "members": 2, "architecture": architecture}
    save_model(tmp_path / "narrow.npz", StoredModel({"params": layers}, record))
    model = nj.load_model(tmp_path / "narrow.npz")
    x = model.encode(exponential_table()).inputs
    expected = np.maximum(x @ layers["layer_0"]["kernel"], 0) @ layers["layer_1"]["kernel"]
    np.testing.assert_allclose(
        nj.ensemble.predict(model.module, model.params, x), expected, atol=1e-4
    )


@pytest.mark.parametrize(("name", "shift"), [("diff", 1e-4), ("abs-per-nucleon", 0.1)])
def test_the_gradient_is_that_of_finite_differences(exponential_table, name, shift):
    table, step = exponential_table(nmax=range(2, 9, 2), nucleus="6Li"), 0.004
    model = nj.load_model(name)
    energies = table.pivot(index="nmax", columns="hw", values="value").to_numpy()
    value, gradient = jax.jit(jax.value_and_grad(lambda x: model.extrapolate(x, "6Li")))(energies)

    def extrapolated(change):
        return nj.extrapolate(table.assign(value=table["value"] + change), name).table["value"][0]

    differences = [(extrapolated(x) - extrapolated(-x)) / (2 * step) for x in step * np.eye(12)]
    assert value == pytest.approx(extrapolated(0), abs=1e-4)
    # The networks are linear in pieces, and some of them cross a corner within a step.
    np.testing.assert_allclose(gradient.ravel(), differences, atol=0.02)
    # Moving every energy moves the limit: exactly for DIFF, and as learnt for ABS'.
    assert gradient.sum() == pytest.approx(1, abs=shift)


def test_fine_tuning_carries_over_to_other_sequences_of_the_kind(tmp_path, exponential_table):
    def scaled(factor):
        table = exponential_table(interaction=f"x{factor}")
        return table.assign(value=-30 + factor * (table["value"] + 30), limit=-30.0)

    model = nj.load_model("diff")
    own = model.encode([scaled(factor) for factor in (0.6, 0.8, 1.2, 1.5)])
    fit = nj.ensemble.train(
        *(model.module, optax.adam(1e-4), (own.inputs, own.targets), jax.random.key(0)),
        **{"members": 4, "epochs": 30, "batch_size": 32, "params": few(model.params)},
    )
    model.save(tmp_path / "tuned.npz", fit.params)
    before, after = (
        abs(nj.extrapolate(scaled(1), name).table["value"] + 30).mean()
        for name in ("diff", tmp_path / "tuned.npz")
    )
    assert after < before / 3
    record = nj.load_model(tmp_path / "tuned.npz").record
    assert record["members"] == 4 and "validation" not in record


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nj.load_model("radii-default"), "no network .*Gaussian process"),
        (lambda: nj.load_model("exponential"), "no network"),
        (lambda: nj.load_model("best"), "no model or model file"),
        (lambda: nj.load_model("diff", observable="rp"), "no network for rp"),
        (lambda: nj.load_model("diff").extrapolate(np.ones((3, 4))), "4 rows"),
        (lambda: nj.load_model("abs-per-nucleon").extrapolate(np.ones((4, 3))), "the nucleus"),
        (lambda: nj.load_model("p").save("a.npz", nj.load_model("abs").params), "not weights of"),
    ],
)
def test_what_cannot_be_served_is_refused(call, message):
    with pytest.raises(nj.InputError, match=message):
        call()


def test_the_version_is_the_packages():
    assert nj.__version__ == version("nucjax")
