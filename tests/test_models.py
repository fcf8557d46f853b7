import json

import jax.numpy as jnp
import numpy as np
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.errors import LibraryError
from nucjax.models import modelfile
from nucjax.models.catalogue import MODELS, TRAINABLE
from nucjax.models.modelfile import StoredModel, read_model, save_model


def test_each_listed_model_has_its_code_and_each_shipped_file_is_listed():
    for model in MODELS.values():
        parts = [part for part in ("method", "recipe") if getattr(model, part)]
        assert all(callable(model.code(part)) for part in parts)
    assert {path.stem for path in pretrained.FOLDER.glob("*.npz")} == set(TRAINABLE)


def test_a_files_size_is_known_before_it_is_trained(tmp_path):
    model = nj.load_model("diff")
    layers = {
        name: {part: array[:300] for part, array in layer.items()}
        for name, layer in model.params["params"].items()
    }
    model.save(tmp_path / "a.npz", {"params": layers})
    assert MODELS["diff"].file_bytes(300) == pytest.approx(
        (tmp_path / "a.npz").stat().st_size, 0.01
    )


@pytest.mark.parametrize(
    ("params", "record"),
    [
        ({"a": {"b": np.array([1, np.inf])}}, {}),
        ({"a": np.array([1j])}, {}),
        ({"a": np.array(["text"])}, {}),
        ({"a": None}, {}),
        ({"a": jnp.ones(2, jnp.bfloat16)}, {}),
        ({"a": np.ones(2), "a/b": np.ones(2)}, {}),
        ({"record": np.ones(2)}, {}),
        ({"a": np.ones(2)}, {"seed": np.int64(3)}),
        ({"a": np.ones(2000)}, {}),
    ],
)
def test_what_could_not_be_opened_is_not_written(tmp_path, monkeypatch, params, record):
    monkeypatch.setattr(modelfile, "LARGEST_MODEL_BYTES", 10_000)
    save_model(tmp_path / "a.npz", StoredModel({"a": np.ones(3)}, {"format_version": 7}))
    with pytest.raises(nj.InputError, match="was not written"):
        save_model(tmp_path / "a.npz", StoredModel(params, record))
    assert read_model(tmp_path / "a.npz").params["a"].tolist() == [1, 1, 1]


def test_a_broken_library_is_not_taken_for_a_broken_file(monkeypatch):
    def broken(*args, **kwargs):
        raise AttributeError("module 'jax.core' has no attribute")

    monkeypatch.setattr("flax.linen.Module.init", broken)
    with pytest.raises(LibraryError, match=r"Flax .* with JAX .*jax\.core"):
        nj.load_model("pstar")


@pytest.mark.parametrize(
    "change",
    [
        {"model": ["diff"]},
        {"model": "exponential"},
        {"members": "1000"},
        {"architecture": None},
        {"architecture": {"layers": [9, -36, "36", 24, 1], "activation": "relu"}},
        {"architecture": {"layers": [9, 36, 36, 24, 1], "activation": "tanh"}},
    ],
)
def test_a_record_that_does_not_describe_its_weights_is_refused(tmp_path, change):
    arrays = dict(np.load(MODELS["diff"].path))
    record = json.dumps(json.loads(str(arrays["record"])) | change)
    np.savez(tmp_path / "a.npz", **arrays | {"record": record})
    with pytest.raises(nj.InputError, match="no usable"):
        nj.load_model(tmp_path / "a.npz")
