import hashlib

import jax
import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import ensemble, pretrained
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import read_model, save_model
from nucjax.ncsm.paper import samples
from nucjax.ncsm.paper.samples import ABS, DIFF, MODES
from nucjax.ncsm.paper.training import FAST, PAPER, Whitening, sample_pool, train_extrapolator


def test_inputs_and_targets_follow_the_papers_equations():
    energies = np.array([[[0, -4, -6, -7], [1, -5, -7.5, -8], [3, -2, -5, -6.5]]])
    sample = samples.Samples(energies, np.array([-8.5]))
    assert DIFF.inputs(energies).tolist() == [[-4, -2, -1, -6, -2.5, -0.5, -5, -3, -1.5]]
    assert ABS.inputs(energies).tolist() == [[0, -4, -6, -7, 1, -5, -7.5, -8, 3, -2, -5, -6.5]]
    assert (DIFF.targets(sample), ABS.targets(sample)) == (-0.5, -8.5)
    assert (DIFF.layers, ABS.layers) == ((9, 36, 36, 24, 1), (12, 48, 48, 24, 1))


def test_samples_hold_every_ordered_triple():
    window = np.arange(5)[:, None] * np.ones(4)
    ordered = samples.in_every_order(samples.triples(window))[:, :, 0]
    assert len({tuple(row) for row in ordered if len(set(row)) == 3}) == len(ordered) == 5 * 4 * 3


def test_sets_share_no_window():
    pool = samples.Samples(np.ones((200, 3, 4)), np.arange(200.0))
    sets = samples.disjoint_sets(pool, (5000, 100, 500), np.random.default_rng(0))
    assert [len(drawn.limits) for drawn in sets] == [5000, 100, 500]
    windows = [set(drawn.limits) for drawn in sets]
    assert sum(map(len, windows)) == len(set.union(*windows)) == 200


@pytest.mark.parametrize(("mode", "scale", "shift"), [(DIFF, (0.5, 2), 0), (ABS, (0.25, 4), 20)])
def test_samples_are_scaled_and_shifted_within_the_papers_ranges(mode, scale, shift):
    plain = samples.Samples(np.tile(np.arange(4.0), (5000, 3, 1)), np.full(5000, 7.0))
    energies, limits = mode.augmented(plain, np.random.default_rng(0))
    b, a = energies[:, 0, 0], energies[:, 2, 1] - energies[:, 0, 0]
    np.testing.assert_allclose(limits, 7 * a + b)
    assert (a.min(), a.max(), b.min(), b.max()) == pytest.approx((*scale, -shift, shift), abs=0.05)


def test_whitening_gives_unit_covariance_and_vanishes_into_the_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(-30, 30, (2000, 1)) + rng.normal(0, 0.2, (2000, 12))
    whitening, network = Whitening.of(x, x[:, 0]), ensemble.MLP((8, 8, 1))
    white, _ = whitening.apply(x, x[:, 0])
    np.testing.assert_allclose(np.cov(white.T), np.eye(12), atol=0.1)
    params = jax.vmap(network.init, (0, None))(jax.random.split(jax.random.key(0), 3), x)
    trained = ensemble.predict(network, params, white)
    stored = ensemble.predict(network, whitening.absorb(jax.device_get(params)), x)
    expected = whitening.target_mean + whitening.target_spread * trained
    np.testing.assert_allclose(stored, expected, rtol=0, atol=1e-3)


@pytest.fixture(scope="module")
def sequences():
    return pd.read_csv(pretrained.SEQUENCES)


# Without Nmax = 0, 2H has 22 windows, 3H 17 and 4He 9, of which 3 end by Nmax 12.
@pytest.mark.parametrize(("filter", "windows"), [("a", 4 * 48), ("b", 4 * 9), ("c", 3 * 48)])
def test_filters_keep_the_papers_share_of_the_windows(sequences, filter, windows):
    one_force = sequences[sequences["interaction"].str.startswith("emn-n3lo-500")]
    assert len(sample_pool([one_force], filter)[0].limits) == 35 * windows


@pytest.mark.parametrize(
    ("name", "members"), [("diff", 1000), ("abs", 1000), ("abs-per-nucleon", 200)]
)
def test_the_shipped_models_are_the_full_protocol_on_the_shipped_sequences(name, members):
    pool, count = sample_pool([pretrained.SEQUENCES], mode=MODES[name])
    params, record = read_model(MODELS[name].path)
    digest = hashlib.sha256(b"".join(map(bytes, pool))).hexdigest()
    assert (count, record["training_data"]["sha256"]) == (756, digest)
    assert record["protocol"]["samples"] == [1_000_000, 10_000, 50_000]
    assert (record["members"], record["protocol"]["epochs"]) == (members, 20)
    assert params["params"]["layer_0"]["kernel"].shape == (members, *MODES[name].layers[:2])


@pytest.mark.parametrize(
    ("mode", "error"), [("diff", 0.03), ("abs", 0.1), ("abs-per-nucleon", 0.2)]
)
def test_a_model_learns_a_users_sequences(tmp_path, exponential_table, mode, error):
    hw = (14, 16, 20, 24, 28)
    table = exponential_table(nmax=range(2, 17, 2), hw=hw, limit=-30.0, nucleus="4He")
    protocol = PAPER._replace(members=2, samples=(40_000, 500, 500))
    save_model(tmp_path / "own.npz", train_extrapolator(mode, protocol, data=[table]))
    first = nj.extrapolate(table, tmp_path / "own.npz").table.iloc[0]
    assert first.bound > -29.7
    assert first.value == pytest.approx(-30, abs=error)


def test_unusable_training_data_is_refused(exponential_table):
    with pytest.raises(nj.InputError, match="column called limit"):
        sample_pool([exponential_table()])
    with_limit = [exponential_table(limit=-30.0)]
    for options, message in [
        ({}, "gives 3 windows"),
        ({"filter": "c"}, "srg in their name"),
        ({"filter": "d"}, "no filter 'd'"),
        ({"mode": MODES["abs-per-nucleon"]}, "names no nucleus"),
    ]:
        with pytest.raises(nj.InputError, match=message):
            sample_pool(with_limit, **options)


@pytest.mark.slow
def test_the_fast_protocol_reaches_the_error_of_the_papers(tmp_path):
    fast = train_extrapolator("diff", FAST._replace(members=2), checkpoint=tmp_path).record
    paper = train_extrapolator("diff", PAPER._replace(members=2)).record
    assert "--protocol fast" in fast["command"]
    errors = [record["validation"]["mean_absolute_error_kev"] for record in (fast, paper)]
    assert errors[0] < 1.05 * errors[1]  # two members scatter by a few percent
