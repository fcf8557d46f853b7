import numpy as np
import pytest

import nucjax as nj
from nucjax.models.modelfile import StoredModel, read_model, save_model

MODEL = StoredModel({"params": {"layer": {"kernel": np.arange(6.0).reshape(2, 3)}}}, {"seed": 3})


def test_a_model_comes_back_whole(tmp_path):
    save_model(tmp_path / "model.npz", MODEL)
    params, record = read_model(tmp_path / "model.npz")
    np.testing.assert_equal(params, MODEL.params)
    assert record == {"format_version": 1, "seed": 3}


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    save_model(tmp_path / "model.npz", MODEL)

    def fail(file, **arrays):
        file.write(b"half")
        raise OSError

    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError):
        save_model(tmp_path / "model.npz", MODEL._replace(record={"seed": 4}))
    assert read_model(tmp_path / "model.npz").record["seed"] == 3
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "damaged"),
        (lambda path: np.savez(path, weights=np.ones(3)), "not a nucjax model"),
        (lambda path: np.savez(path, record=np.array({}, object)), "not a nucjax model"),
        (lambda path: np.savez(path, record='{"format_version": 99}'), "Upgrade"),
    ],
)
def test_other_files_are_refused(tmp_path, write, message):
    save_model(tmp_path / "model.npz", MODEL)
    write(tmp_path / "model.npz")
    with pytest.raises(nj.InputError, match=message):
        read_model(tmp_path / "model.npz")


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_runs_no_code(tmp_path):
    record, weights = '{"format_version": 1}', np.array([RunsCode(tmp_path / "ran")])
    np.savez(tmp_path / "model.npz", record=record, weights=weights)
    with pytest.raises(nj.InputError, match="not a nucjax model"):
        read_model(tmp_path / "model.npz")
    assert not (tmp_path / "ran").exists()
