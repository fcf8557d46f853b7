from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from nucjax.fewbody.parts import run_parts
from nucjax.solver.cache import fingerprint, on_disk
from nucjax.solver.forces import find_force
from nucjax.solver.forces.force import ThreeNucleonForce
from nucjax.solver.forces.interaction import Interaction, ParentSpace
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder


@pytest.fixture
def counted(monkeypatch, tmp_path):
    """A cached function in an empty cache, and the arguments that it really computed."""
    monkeypatch.setenv("NUCJAX_CACHE", str(tmp_path / "cache"))
    calls = []

    @on_disk
    def ramp(size):
        calls.append(size)
        return np.arange(size)

    return ramp, calls


def test_each_result_is_computed_once(counted):
    ramp, calls = counted
    assert [ramp(size).tolist() for size in (2, 3, 2)] == [[0, 1], [0, 1, 2], [0, 1]]
    assert calls == [2, 3]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:999] + b[::-1]])
def test_a_damaged_file_is_replaced(counted, tmp_path, damage):
    ramp, calls = counted
    ramp(1000)
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(damage(file.read_bytes()))
    for _ in range(2):
        np.testing.assert_array_equal(ramp(1000), np.arange(1000))
    assert calls == [1000, 1000]


def test_a_folder_that_cannot_be_made_only_costs_time(counted, tmp_path):
    ramp, calls = counted
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert ramp(2).tolist() == ramp(2).tolist() == [0, 1]
    assert calls == [2, 2]


def test_concurrent_callers_all_get_whole_results(counted, tmp_path):
    ramp, _ = counted
    sizes = np.repeat(np.arange(100_000, 100_005), 8).tolist()
    with ThreadPoolExecutor(8) as pool:
        for size, result in zip(sizes, pool.map(ramp, sizes), strict=True):
            np.testing.assert_array_equal(result, np.arange(size))
    assert len(list(tmp_path.rglob("*.npz"))) == 5


def tritons(forces, alpha, three_body):
    parent = ParentSpace(32.0, (4,))
    runs = [(Interaction(force, alpha, True, three_body, parent=parent), 24.0) for force in forces]
    return JacobiLadder(find_ground_state("3H"), runs, 2).step(2)["energy"]


@pytest.mark.parametrize(
    ("name", "change", "alpha", "three_body"),
    [
        ("minnesota", lambda: {"terms": find_force("volkov").terms}, 0.01, "induced"),
        ("emn-lo-450", lambda: {"fit": find_force("emn-lo-500").fit}, 0.0, "none"),
        ("sms-lo-450", lambda: {"fit": find_force("sms-lo-500").fit}, 0.0, "none"),
        ("daejeon16", lambda: {"table": find_force("jisp16").table}, 0.0, "none"),
        (
            "emn-n2lo-500",
            lambda: {"three_nucleon": ThreeNucleonForce(500.0, (0, 0, 0, 0, 1))},
            0.001,
            "full",
        ),
    ],
)
def test_two_forces_of_one_name_share_no_result(name, change, alpha, three_body):
    force = find_force(name)
    twins = [force, replace(force, **change()), replace(force, name="another", **change())]
    original, namesake, renamed = tritons(twins, alpha, three_body)
    assert namesake == pytest.approx(renamed, abs=1e-8)
    assert abs(namesake - original) > 0.01


def test_a_fingerprint_sees_every_element_of_an_array():
    arrays = [np.zeros(2000), np.zeros((40, 50)), np.eye(1, 2000, 1000)[0] * 1e-7]
    assert len({*map(fingerprint, arrays)}) == 3


@pytest.mark.parametrize("argument", [lambda r: r, find_force("volkov"), object()])
def test_what_is_not_plain_data_cannot_name_a_file(counted, argument):
    ramp, _ = counted
    with pytest.raises(TypeError, match="not plain data"):
        ramp(argument)


def test_a_run_resumes_with_the_parts_that_it_lacks(tmp_path):
    first, failing = partial(pd.DataFrame, {"x": [1]}), partial(pd.DataFrame, "not a table")
    with pytest.raises(ValueError, match="constructor"):
        run_parts({"a": first, "b": failing}, tmp_path, workers=1)

    reports, second = [], partial(pd.DataFrame, {"x": [2]})
    table = run_parts({"a": failing, "b": second}, tmp_path, 1, lambda *x: reports.append(x))
    assert table["x"].tolist() == [1, 2]
    assert reports == [(1, 2), (2, 2)]
