import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.fewbody import wide_set
from nucjax.fewbody.families import RESERVED_FAMILIES, TRAINING_FAMILIES
from nucjax.fewbody.wide_set import SYSTEM
from nucjax.solver.jacobi.nuclei import find_ground_state
from nucjax.solver.jacobi.sequences import JacobiLadder
from studies.training_set import convergence_shapes, step_ratios


@pytest.fixture(scope="module")
def training():
    return wide_set.read_training()


@pytest.fixture(scope="module")
def reserved():
    return wide_set.read_reserved()


@pytest.fixture(scope="module")
def energies(training, reserved):
    return pd.concat([training, reserved]).query("observable == 'energy'")


def test_the_training_set_is_wide_and_small(training):
    sequences = training.drop_duplicates([*SYSTEM, "observable", "hw"])
    assert (sequences["observable"].value_counts()[["energy", "rm"]] >= 5000).all()
    assert set(training["nucleus"]) == {"2H", "3H", "3He", "4He"}
    assert set(training["state"]) == {"gs", "0+2", "1/2+2"}
    assert (training["hw"].min(), training["hw"].max()) == (8, 50)
    assert pretrained.WIDE_SET.stat().st_size + pretrained.RESERVED_SET.stat().st_size < 3e6

    systems = training.query("observable == 'energy'").drop_duplicates(SYSTEM)
    separation = systems["threshold"] - systems["limit"]
    assert (separation < 0.5).sum() >= 30
    two_scale = systems[(separation < 0.3 * -systems["threshold"])]
    assert (two_scale["fragments"].value_counts()[["2+1", "3+1", "2+2"]] >= 10).all()


def test_reserved_families_stay_out_of_training(training, reserved):
    assert set(training["family"]) == set(TRAINING_FAMILIES)
    assert set(reserved["family"]) == set(RESERVED_FAMILIES)
    assert not set(training["family"]) & set(reserved["family"])
    for _, family in reserved.groupby("family"):
        assert {"2H", "3H", "4He"} <= set(family["nucleus"])
    example = nj.read_ncsm(pretrained.EXAMPLE)["interaction"].iloc[0]
    assert not training["interaction"].str.startswith(example).any()


def test_every_state_is_bound_and_variational(energies):
    assert (energies["limit"] + energies["limit_error"] < energies["threshold"] - 0.14).all()
    assert (energies["limit"] <= energies["value"] + energies["limit_error"]).all()
    assert energies.groupby([*SYSTEM, "hw"])["value"].diff().max() < 1e-5


def test_every_limit_is_known_well_within_what_is_left_to_extrapolate(energies):
    lowest = energies.groupby([*SYSTEM, "nmax"])[["value", "limit", "limit_error"]].min()
    share = lowest["limit_error"] / np.maximum(lowest["value"] - lowest["limit"], 0.01)
    assert share.xs(12, level="nmax").max() < 0.101
    assert share.max() < 0.201


def test_every_excited_state_lies_above_a_ground_state_of_the_table(energies):
    limits = energies.groupby(SYSTEM)["limit"].first().reset_index("state")
    ground = limits.loc[limits["state"] == "gs", "limit"]
    excited = limits.loc[limits["state"] != "gs", "limit"]
    assert (excited > ground[excited.index]).all()


@pytest.mark.parametrize(
    ("nucleus", "name", "exact"),
    [
        ("2H", "minnesota", -2.2023),
        ("3H", "minnesota", -8.3858),
        ("4He", "minnesota", -29.947),
        ("2H", "volkov-coulomb", -0.5459),
        ("3H", "volkov-coulomb", -8.4649),
        ("3H", "emn-n3lo-500", -8.090),
    ],
)
def test_limits_match_independent_methods(energies, nucleus, name, exact):
    row = energies.query("nucleus == @nucleus and interaction == @name and state == 'gs'").iloc[0]
    assert row["limit"] == pytest.approx(exact, abs=row["limit_error"] + 5e-4)


@pytest.mark.parametrize("nucleus", ["3He", "4He"])
def test_a_rows_parameters_reproduce_its_values(training, nucleus):
    rows = training.query("family == 'gaussian' and nucleus == @nucleus and nmax == 6")
    for _, row in rows.query("design != 'plain'").sample(4, random_state=0).iterrows():
        runs, level = [(wide_set.interaction_of(row), row["hw"])], int(row["state"] != "gs")
        ladder = JacobiLadder(find_ground_state(nucleus), runs, 6, level=level, residual=1e-5)
        assert ladder.step(6)[row["observable"]][0] == pytest.approx(row["value"], abs=2e-4)


@pytest.mark.parametrize("family", wide_set.FAMILIES)
def test_each_family_still_gives_its_shipped_deuterons(energies, family):
    rows = energies.query("family == @family and nucleus == '2H' and nmax == 8")
    row = rows.sort_values("member").iloc[-1]
    ladder = JacobiLadder(find_ground_state("2H"), [(wide_set.interaction_of(row), row["hw"])], 8)
    assert ladder.step(8)["energy"][0] == pytest.approx(row["value"], abs=2e-6)


def test_the_figure_shows_the_ratio_of_an_exponential(training, exponential_table):
    table = exponential_table(nucleus="6Li", interaction="made-up", state="gs")
    table = table.assign(observable="energy", limit=-30.0, limit_error=0.01)
    np.testing.assert_allclose(step_ratios(table).dropna(axis=1), np.exp(-0.8))
    figure = convergence_shapes(training, training, pd.read_csv(pretrained.SEQUENCES), table)
    assert "6Li, made-up" in [text.get_text() for text in figure.legends[0].get_texts()]
