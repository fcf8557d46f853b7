from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nucjax import pretrained
from nucjax.fewbody.tuning import rough_energies
from nucjax.pshell import dataset, runs
from nucjax.pshell.forces import RescaledForce
from nucjax.pshell.limits import limit_of
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces import find_force
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.table import COLUMNS, HAMILTONIAN, STATE


@pytest.fixture(scope="module")
def table():
    return dataset.read_training()


def test_the_shipped_parts_are_those_of_the_plan():
    files = {path.name: path.stat().st_size for path in pretrained.P_SHELL.iterdir()}
    assert set(files) == {f"{name}.csv.xz" for name in runs.parts()}
    assert sum(files.values()) < 3e6


def test_the_set_is_varied_and_leaves_out_the_forces_of_real_tables(table):
    heavier = table.query("observable == 'energy' and nucleus not in ('2H', '3H', '3He', '4He')")
    assert heavier["interaction"].nunique() >= 40 and len(heavier.groupby(STATE)) >= 280
    assert not table["interaction"].str.contains("daejeon|jisp|sms-n2lo-450|-rot").any()
    assert {9, 12, 14} <= set(heavier["nmax"]) and "12C" in set(heavier["nucleus"])
    lowest = heavier.groupby(STATE).agg({"value": "min", "limit": "first"}).dropna()
    assert (lowest["limit"] < lowest["value"]).all()


def test_weak_forces_bind_6he_and_6li_about_as_nature_does(table):
    rows = table.query("family == 'weak' and state == 'gs' and observable == 'energy'")
    limits = rows.groupby(HAMILTONIAN)["limit"].first().unstack(0)
    halo, cluster = limits["4He"] - limits["6He"], limits["4He"] + limits["2H"] - limits["6Li"]
    assert halo.between(-0.3, 1.6).all() and cluster.between(0.7, 2.5).all()


def test_a_part_is_reproduced():
    stored = pd.read_csv(pretrained.P_SHELL / "projected-0-6He-n8-s2.csv.xz")
    again = runs._solve("projected", 0, runs.Run("6He", "0", 2, 2)).merge(stored, on=COLUMNS[:-1])
    assert len(again) > 150
    np.testing.assert_allclose(again["value_x"], again["value_y"], atol=2e-3)


def test_a_rotation_keeps_the_deuteron():
    rotated = runs.FAMILIES["rotated"][2]()
    plain = replace(rotated, force=replace(rotated.force, angles=(0, 0)))
    energies = rough_energies(find_ground_state("2H"), [rotated, plain], hw=30.0)
    assert energies[0] == pytest.approx(energies[1], abs=1e-4)
    deuteron = Channel(1, 1, 0)
    assert (
        abs(rotated.force.matrix(deuteron, "np") - plain.force.matrix(deuteron, "np")).max() > 0.5
    )


def test_rescaling_touches_two_waves_alone():
    source = find_force("emn-nlo-450")
    forces = RescaledForce("weak", source, 1.1, 0.5), source
    for channel, factor in {(0, 0, 1): 1.1, (1, 2, 1): 0.5, (1, 0, 1): 1}.items():
        new, old = (x.between_states(Channel(*channel), "nn", 0, 2.0, 6) for x in forces)
        np.testing.assert_allclose(new, factor * old)


def test_the_limit_of_a_slower_than_geometric_sequence_lies_within_its_error():
    nmax, hw = np.arange(6, 13, 2), np.array([12.0, 15, 19, 24])
    missing = np.outer(200 * np.exp(-1.9 * np.sqrt(nmax + 3)), 1 + np.log(hw / 17) ** 2)
    limit, error = limit_of("energy", pd.DataFrame(missing - 30, nmax, hw), 6, 15)
    assert abs(limit + 30) < error < 0.3 * missing.min()


def test_limits_do_not_drift_with_the_depth_that_they_come_from(table):
    deep = table.query("state == 'gs' and observable == 'energy' and family != 'chiral'")
    deep = deep[deep["nucleus"].isin(["6He", "6Li"])]
    deep = deep[deep.groupby(STATE)["nmax"].transform("max") == 14]
    drifts = []
    for _, rows in deep.groupby(STATE):
        grid = rows.pivot(index="nmax", columns="hw", values="value").loc[:10]
        limit, error = limit_of("energy", grid, 6, np.nan)
        drifts.append((limit - rows["limit"].iloc[0]) / error)
    assert len(drifts) > 25 and abs(np.mean(drifts)) < 0.4 and np.std(drifts) < 1


def test_two_frequencies_give_the_limit_of_the_whole_grid(table):
    rows = table.query("nucleus == '6Li' and state == 'gs' and observable == 'energy'")
    misses = []
    for _, one in rows.query("family != 'chiral' and nmax in (4, 6, 8, 10)").groupby(STATE):
        grid = one.pivot(index="nmax", columns="hw", values="value")
        whole = limit_of("energy", grid, 6, np.nan)
        grid.loc[10, grid.loc[10].nlargest(7).index] = np.nan
        misses.append((limit_of("energy", grid, 6, np.nan).value - whole.value) / whole.error)
    assert len(misses) > 30 and np.sqrt(np.mean(np.square(misses))) < 0.3


def test_the_twins_limits_differ_about_as_their_energies_do(table):
    rows = table.query("state == 'gs' and observable == 'energy' and family != 'chiral'")
    at_ten = rows.query("nmax == 10").groupby(HAMILTONIAN)[["value", "limit"]].min()
    apart = at_ten.loc["6Li"] - at_ten.loc["6He"]
    assert (apart["limit"] - apart["value"]).std() < 0.1
