import hashlib

import numpy as np
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.ensemble.store import load_model, save_model
from nucjax.ncsm import samples
from nucjax.ncsm.training import DIFF, sample_pool, train_diff


def test_diff_inputs_and_origin_follow_the_papers_equations():
    energies = np.array([[[0, -4, -6, -7], [1, -5, -7.5, -8], [3, -2, -5, -6.5]]])
    assert samples.diff_inputs(energies).tolist() == [[-4, -2, -1, -6, -2.5, -0.5, -5, -3, -1.5]]
    assert samples.diff_origin(energies).tolist() == [-8]


def test_samples_hold_every_ordered_triple():
    window = np.arange(5)[:, None] * np.ones(4)
    ordered = samples.in_every_order(samples.triples(window))[:, :, 0]
    assert len({tuple(row) for row in ordered if len(set(row)) == 3}) == len(ordered) == 5 * 4 * 3


def test_sets_share_no_window_and_are_scaled_within_the_range():
    # Scaling keeps the ratio of limit to energy, which here names the window.
    pool = samples.Samples(np.ones((200, 3, 4)), np.arange(200.0))
    sets = samples.draw_sets(pool, (5000, 100, 500), (0.5, 2), np.random.default_rng(0))
    assert [len(drawn.limits) for drawn in sets] == [5000, 100, 500]
    windows = [set(np.round(drawn.limits / drawn.energies[:, 0, 0])) for drawn in sets]
    assert sum(map(len, windows)) == len(set.union(*windows)) == 200
    factors = sets[0].energies[:, 0, 0]
    assert (factors.min(), factors.mean(), factors.max()) == pytest.approx((0.5, 1.25, 2), abs=0.02)


def test_the_shipped_model_is_the_full_protocol_on_the_shipped_sequences():
    pool, sequences = sample_pool([pretrained.SEQUENCES])
    # Without Nmax = 0, 2H has 22 windows, 3H 17 and 4He 9, at each of 35 triples.
    assert (sequences, len(pool.limits)) == (756, 36 * 35 * (22 + 17 + 9))
    params, record = load_model(pretrained.MODELS["diff"])
    assert (
        record["training_data"]["sha256"] == hashlib.sha256(b"".join(map(bytes, pool))).hexdigest()
    )
    assert record["protocol"]["samples"] == [1_000_000, 10_000, 50_000]
    assert (record["members"], record["protocol"]["epochs"]) == (1000, 20)
    shapes = [layer["kernel"].shape for layer in params["params"].values()]
    assert shapes == [(1000, 9, 36), (1000, 36, 36), (1000, 36, 24), (1000, 24, 1)]


def test_a_model_learns_a_users_sequences(tmp_path, exponential_table):
    table = exponential_table(nmax=range(2, 17, 2), hw=(14, 16, 20, 24, 28), limit=-30.0)
    table.to_csv(tmp_path / "own.csv", index=False)
    protocol = DIFF._replace(members=2, epochs=10, samples=(20_000, 500, 500))
    save_model(tmp_path / "own.npz", train_diff(protocol, data=[tmp_path / "own.csv"]))
    first = nj.extrapolate(table, tmp_path / "own.npz").table.iloc[0]
    assert first.bound > -29.7
    assert first.value == pytest.approx(-30, abs=0.03)


def test_training_data_needs_limits_and_enough_windows(exponential_table):
    with pytest.raises(nj.InputError, match="column called limit"):
        sample_pool([exponential_table()])
    with pytest.raises(nj.InputError, match="gives 3 windows"):
        sample_pool([exponential_table(limit=-30.0)])
