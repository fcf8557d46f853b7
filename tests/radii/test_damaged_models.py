import numpy as np
import pytest

import nucjax as nj
from nucjax.models.catalogue import MODELS


@pytest.mark.parametrize(
    ("model", "entry", "damage"),
    [
        ("radii-default", "kernel/element/amplitude", lambda array: array * np.nan),
        ("radii-default", "measurements/values", lambda array: array[:-1]),
        ("pstar", "scaling/mean", lambda array: array[:1]),
        ("pstar", "nuclei", lambda array: array[0, 0]),
    ],
)
def test_a_damaged_entry_gets_a_message(tmp_path, model, entry, damage):
    arrays = dict(np.load(MODELS[model].path))
    np.savez(tmp_path / "model.npz", **arrays | {entry: damage(arrays[entry])})
    with pytest.raises(nj.InputError, match=r"model\.npz .* Make one with"):
        nj.charge_radius("52Ca", tmp_path / "model.npz")


def test_a_librarys_error_is_not_blamed_on_the_file(monkeypatch):
    def broken(*args, **kwargs):
        raise TypeError("Flax and JAX do not match")

    monkeypatch.setattr("flax.linen.Module.init", broken)
    with pytest.raises(RuntimeError, match="do not match"):
        nj.charge_radius("52Ca", "pstar")
