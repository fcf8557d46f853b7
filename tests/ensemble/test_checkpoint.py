import shutil

import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest

import nucjax as nj
from nucjax import ensemble
from nucjax.ensemble import checkpoints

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
    checkpoints.remove_all(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["1", "state.npz"]
    assert "is a file" in refusal(tmp_path / "1" / "state.npz")
    assert "Cannot write" in refusal(tmp_path / "1" / "state.npz" / "below")
    assert (tmp_path / "1" / "state.npz").read_text() == "mine"


def test_plain_orbax_opens_a_checkpoint(tmp_path, caplog):
    model = (lambda key, x: {"line": {"w": LINE[0](key, x)}}, lambda w, x: x @ w["line"]["w"])
    trained = fit(tmp_path, model)
    fit(tmp_path, model)
    assert not caplog.records, "Orbax warns of nothing"
    (part,) = tmp_path.glob("nucjax-checkpoint/*/members-*")
    tree = ocp.StandardCheckpointer().restore(part)
    jax.tree.map(np.testing.assert_array_equal, tree["state"]["now"]["params"], trained.params)
    np.testing.assert_array_equal(tree["history"], trained.history)


def test_parameters_of_any_name_and_type_come_back(tmp_path):
    def init(key, x):
        odd = {"a/b.c": jnp.ones(2, jnp.bfloat16), "none": jnp.ones(0), "key": key, "on": True}
        return {"w": LINE[0](key, x), "W": jnp.ones(())} | odd

    model = (init, lambda w, x: w["W"] * x @ w["w"] + w["a/b.c"].sum())
    fit(tmp_path, model)
    resumed, whole = fit(tmp_path, model, epochs=3), fit(None, model, epochs=3)
    jax.tree.map(np.testing.assert_array_equal, resumed[1:], whole[1:])


def each_file(change):
    return lambda part: [change(path) for path in list(part.rglob("*")) if path.is_file()]


@pytest.mark.parametrize(
    "damage",
    [
        each_file(lambda path: path.unlink()),
        each_file(lambda path: path.write_bytes(b"")),
        shutil.rmtree,
        lambda part: (part / "history" / "0.0").unlink(),
        lambda part: (part / "history" / "0.0").write_bytes(bytes(32)),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, damage):
    fit(tmp_path)
    damage(*tmp_path.glob("*/*/members-*"))
    assert "lost files" in (message := refusal(tmp_path)) and "Delete the folder" in message


def test_a_checkpoint_of_format_1_is_named(tmp_path):
    (tmp_path / "nucjax-checkpoint.npz").write_text("unread")
    assert "Finish the run with that version" in refusal(tmp_path)


def test_a_full_disk_stops_the_run_and_spares_the_last_save(tmp_path):
    resource = pytest.importorskip("resource")
    fit(tmp_path)
    whole, limits = fit(None, epochs=3), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(done, total):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))

    try:
        message = refusal(tmp_path, epochs=3, progress=fill)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in message
    (saves := tmp_path / checkpoints.SAVES).chmod(0o555)
    assert "read-only" in refusal(tmp_path, epochs=3)
    saves.chmod(0o755)
    reports = []
    resumed = fit(tmp_path, epochs=3, progress=lambda done, total: reports.append(done))
    assert reports[0] == 4
    np.testing.assert_array_equal(resumed.params, whole.params)


def test_a_second_run_is_refused_while_the_first_finishes(tmp_path):
    messages = []

    def intrude(done, total):
        if done == total:
            messages.append(refusal(tmp_path))

    first = fit(tmp_path, progress=intrude)
    assert "Another run" in messages[0]
    np.testing.assert_array_equal(first.params, fit(tmp_path).params)
