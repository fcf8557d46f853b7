from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nucjax import pretrained
from nucjax.fewbody.tuning import rough_energies
from nucjax.pshell import dataset, runs
from nucjax.pshell.forces import RescaledForce, decoupled
from nucjax.pshell.limits import limit_of, nearly_converged, with_limits
from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces import find_force
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.table import COLUMNS, HAMILTONIAN, STATE


@pytest.fixture(scope="module")
def table():
    return dataset.read_training()


def test_the_stored_runs_are_those_of_the_plan():
    stored = set(dataset.read_families().groupby(["family", "run"]).groups)
    light, planned = ({(x.family, x.name) for x in f()} for f in (runs.light_jobs, runs.jobs))
    assert light <= stored <= planned
    assert sum(path.stat().st_size for path in pretrained.P_SHELL.iterdir()) < 3e6


def test_the_stored_limits_are_those_of_the_rules():
    stored = dataset.read_families(["soft", "rotated"])
    pd.testing.assert_frame_equal(
        *(
            x.sort_values(["run", *COLUMNS], ignore_index=True)
            for x in (stored, with_limits(stored))
        ),
        check_like=True,
    )


def test_training_has_no_reserved_force_or_mass(table):
    assert not table["nucleus"].str.match("11[A-Z]").any()
    forces = set(zip(table["family"], table["run"].str.split("-").str[0].astype(int), strict=True))
    assert "low-momentum" not in set(table["family"])
    assert not forces & {("hard", 2), ("hard", 7), ("hard-projected", 2), ("hard-rotated", 2)}
    assert not forces & {("soft", 2), ("three-body", 2), ("three-body", 7), ("three-body", 12)}


def test_the_set_is_varied_and_leaves_out_the_forces_of_real_tables(table):
    heavier = table.query("observable == 'energy' and nucleus not in ('2H', '3H', '3He', '4He')")
    assert heavier["interaction"].nunique() >= 40 and len(heavier.groupby(STATE)) >= 280
    assert not table["interaction"].str.contains("daejeon|jisp|sms-n2lo-450").any()
    assert {9, 12, 14} <= set(heavier["nmax"]) and "12C" in set(heavier["nucleus"])
    lowest = heavier.groupby(STATE).agg({"value": "min", "limit": "first"}).dropna()
    assert (lowest["limit"] < lowest["value"]).all()


def test_weak_forces_bind_6he_and_6li_about_as_nature_does(table):
    rows = table.query("family == 'weak' and state == 'gs' and observable == 'energy'")
    limits = rows.groupby(HAMILTONIAN)["limit"].first().unstack(0)
    halo, cluster = limits["4He"] - limits["6He"], limits["4He"] + limits["2H"] - limits["6Li"]
    assert halo.between(-0.3, 1.6).all() and cluster.between(0.7, 2.5).all()


def test_a_run_is_reproduced():
    stored = dataset.read_jobs([runs.Job("projected", 0, runs.Run("6He", "0", 8, 2))])
    again = runs.Job("projected", 0, runs.Run("6He", "0", 2, 2)).compute()
    again = again.merge(stored, on=COLUMNS[:-1])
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


def test_decoupling_high_momenta_keeps_the_deuteron():
    force = find_force("emn-n3lo-500")
    mesh, potential = decoupled(force, Channel(1, 1, 0), "np", 2.2)
    kinetic = np.diag(force.hbar2_over_m * np.tile(mesh.points, 2) ** 2)
    # The force was fitted to the measured 2.2246 MeV.
    assert np.linalg.eigvalsh(kinetic + potential)[0] == pytest.approx(-2.2246, abs=2e-3)


@pytest.mark.parametrize(("ratio", "expected"), [(0.25, -100), (0.5, np.nan)])
def test_nmax_8_gives_a_limit_only_where_little_is_left(ratio, expected):
    nmax, hw = np.arange(0, 9, 2), np.array([16.0, 20, 25])
    missing = np.outer(30 * ratio ** (nmax / 2), 1 + np.log(hw / 20) ** 2)
    limit = nearly_converged(pd.DataFrame(missing - 100, nmax, hw)).value
    assert limit == pytest.approx(expected, abs=1e-3, nan_ok=True)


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
    # It fails for the very soft forces, whose A = 6 runs therefore have every frequency.
    soft = [job.run for job in runs.jobs() if job.family == "soft" and job.run]
    assert not any(run.steps for run in soft if run.nucleus in ("6He", "6Li"))
    rows, misses = rows.query("family != 'soft'"), []
    for _, one in rows.query("family != 'chiral' and nmax in (4, 6, 8, 10)").groupby(STATE):
        grid = one.pivot(index="nmax", columns="hw", values="value")
        if grid.count().tolist() != 9 * [4]:
            continue
        whole = limit_of("energy", grid, 6, np.nan)
        grid.loc[10, grid.loc[10].nlargest(7).index] = np.nan
        misses.append((limit_of("energy", grid, 6, np.nan).value - whole.value) / whole.error)
    assert len(misses) > 30 and np.sqrt(np.mean(np.square(misses))) < 0.3


def test_the_twins_limits_differ_about_as_their_energies_do(table):
    rows = table.query("state == 'gs' and observable == 'energy' and family != 'chiral'")
    at_ten = rows.query("nmax == 10").groupby(HAMILTONIAN)[["value", "limit"]].min()
    apart = at_ten.loc["6Li"] - at_ten.loc["6He"]
    assert (apart["limit"] - apart["value"]).std() < 0.1
