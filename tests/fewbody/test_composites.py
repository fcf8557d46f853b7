import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained
from nucjax.fewbody import wide_set
from nucjax.fewbody.clusters import Cluster, clusters_of, joined
from nucjax.fewbody.families import TRAINING_FAMILIES
from nucjax.fewbody.wide_set import SYSTEM
from nucjax.solver.jacobi.nuclei import find_ground_state


def oscillator(dimensions, frequency, nmax=12):
    """Its hyperradial states, in a basis of frequency 1."""
    n = np.arange(nmax // 2 + 1)
    step = np.diag(np.sqrt(n[1:] * (n[:-1] + dimensions / 2)), 1)
    p2, r2 = (np.diag(2 * n + dimensions / 2) + sign * (step + step.T) for sign in (1, -1))
    return Cluster(2 * n, (p2 + frequency**2 * r2) / 2, r2)


@settings(max_examples=10)
@given(st.sampled_from([3, 6, 9]), st.sampled_from([3, 6]), st.floats(0.2, 5))
def test_two_oscillators_join_into_one_with_their_dimensions(first, second, frequency):
    both = joined(oscillator(first, frequency), oscillator(second, frequency))
    expected = oscillator(first + second, frequency).sequences()
    np.testing.assert_allclose(both.sequences(), expected, rtol=1e-9)
    np.testing.assert_allclose(both.reduced().sequences(), expected, rtol=1e-6)


def test_a_cluster_keeps_the_solvers_energies_and_radii():
    force = TRAINING_FAMILIES["gaussian"][0]()
    (cluster,) = clusters_of(find_ground_state("3H"), force, [16], 10)
    solved = nj.solve("3H", "minnesota", hw=16, nmax=10).pivot(index="nmax", columns="observable")
    energy, size = cluster.sequences()
    np.testing.assert_allclose(energy, solved["value", "energy"], atol=1e-3)
    np.testing.assert_allclose(np.sqrt(size / 3), solved["value", "rm"], atol=1e-3)


@pytest.mark.parametrize(
    ("path", "read_clusters"),
    [
        (pretrained.COMPOSITES, wide_set.read_training),
        (pretrained.RESERVED_COMPOSITES, wide_set.read_reserved),
    ],
)
def test_composites_fall_towards_the_sum_of_their_own_familys_limits(path, read_clusters):
    table = pd.read_csv(path).query("observable == 'energy'")
    clusters = read_clusters().query("observable == 'energy' and state == 'gs'")
    name = clusters["family"] + clusters["nucleus"] + " " + clusters["interaction"]
    limits = clusters.groupby(name)["limit"].first()
    assert set(table["family"]) == set(clusters["family"])
    for row in table.drop_duplicates(SYSTEM).itertuples():
        total = sum(limits[row.family + part] for part in row.clusters.split(" + "))
        assert row.limit == pytest.approx(total, abs=1e-5)
    assert (table["limit"] <= table["value"] + table["limit_error"]).all()
    assert table.groupby([*SYSTEM, "hw"])["value"].diff().max() < 1e-5
