import errno
import os

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nucjax as nj
from nucjax import ensemble
from nucjax.ensemble.backends import checkpoint

X = np.random.default_rng(0).normal(size=(32, 3)).astype(np.float32)
LINE = (lambda key, x: jax.random.normal(key, x.shape[1:]), lambda w, x: x @ w)


def fit(folder, model=LINE, **options):
    options = {"members": 2, "epochs": 2, "batch_size": 8, "checkpoint": folder} | options
    return ensemble.train(model, optax.adam(0.1), (X, X[:, 0]), jax.random.key(0), **options)


def refusal(folder, **options):
    with pytest.raises(nj.InputError) as caught:
        fit(folder, **options)
    assert str(folder) in str(caught.value) and "\n" not in str(caught.value)
    return str(caught.value)


def test_a_finished_run_goes_on_for_more_epochs_and_refuses_fewer(tmp_path):
    fit(tmp_path)
    reports = []
    longer = fit(tmp_path, epochs=4, progress=lambda *pair: reports.append(pair))
    assert reports[0] == (4, 8)
    jax.tree.map(np.testing.assert_array_equal, longer, fit(None, epochs=4))
    assert "4 epochs" in refusal(tmp_path, epochs=3)


def test_what_an_inner_program_closes_over_identifies_a_run(tmp_path):
    def hidden(last):
        table = jnp.asarray(np.append(np.ones(5000), last))
        scaled = jax.jit(lambda x: x * table.mean())
        return {"model": (LINE[0], lambda w, x: jax.checkpoint(scaled)(x @ w))}

    fit(tmp_path, **hidden(1))
    fit(tmp_path, **hidden(1))
    assert "other settings" in refusal(tmp_path, **hidden(2))


def test_every_option_identifies_a_run(tmp_path):
    fit(tmp_path, params=X[:2])
    changes = {"params": X[1:3], "batch_size": 16, "threshold": 9, "plateau": ensemble.Plateau()}
    for name, value in (changes | {"weights": X[:, 0] ** 2, "development": (X, X[:, 0])}).items():
        assert "other settings" in refusal(tmp_path, **{"params": X[:2], name: value})


def test_a_users_files_outlast_a_run_and_its_removal(tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "state.npz").write_text("mine")
    fit(tmp_path)
    fit(tmp_path / "2")
    assert "the folder" not in refusal(tmp_path, members=3)
    checkpoint.remove_all(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["1", "state.npz"]
    assert "is a file" in refusal(tmp_path / "1" / "state.npz")
    assert "Cannot write" in refusal(tmp_path / "1" / "state.npz" / "below")
    assert (tmp_path / "1" / "state.npz").read_text() == "mine"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"NUMPY", b"NUMPZ")),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, damage):
    fit(tmp_path)
    damage(tmp_path / checkpoint.STATE)
    assert "Delete the folder to start afresh" in refusal(tmp_path)


def test_a_full_disk_stops_the_run_and_spares_the_last_save(tmp_path, monkeypatch):
    def fill(file, **arrays):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    fit(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill)
        assert "No space left" in refusal(tmp_path, epochs=3)
    (tmp_path / checkpoint.STATE).chmod(0o444)
    assert "read-only" in refusal(tmp_path, epochs=3)
    (tmp_path / checkpoint.STATE).chmod(0o644)
    np.testing.assert_array_equal(fit(tmp_path, epochs=3).params, fit(None, epochs=3).params)


def test_a_second_run_is_refused_while_the_first_finishes(tmp_path):
    messages = []

    def intrude(done, total):
        if done == total:
            messages.append(refusal(tmp_path))

    first = fit(tmp_path, progress=intrude)
    assert "Another run" in messages[0]
    np.testing.assert_array_equal(first.params, fit(tmp_path).params)
