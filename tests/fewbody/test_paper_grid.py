from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.fewbody.paper_grid import sum_tail
from nucjax.table import COLUMNS

TABLE = pd.read_csv(pretrained.SEQUENCES)
LIMITS = TABLE.groupby(["nucleus", "interaction"])[["limit", "limit_error"]].first()


def test_the_table_is_the_papers_grid():
    sequences = TABLE.groupby(["nucleus", "interaction", "hw"])["nmax"].size()
    assert len(sequences) == 756
    assert sequences.groupby("nucleus").unique().map(list).to_dict() == {
        "2H": [26],
        "3H": [21],
        "4He": [13],
    }


def test_the_deuteron_matches_independent_values():
    checks = pd.read_csv(Path(__file__).parents[1] / "solver" / "check_sequences.csv").query(
        "nucleus == '2H'"
    )
    two_body = TABLE.assign(interaction=TABLE["interaction"].str.replace("-3nfull", ""))
    both = two_body.merge(checks, on=list(checks.columns[:-1]))
    assert len(both) == 2 * 26
    np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=0, atol=2e-5)
    np.testing.assert_allclose(LIMITS.loc["2H", "limit"], -2.224576, rtol=0, atol=1e-4)


def test_every_force_gives_the_measured_triton_at_every_alpha():
    triton = LIMITS.loc["3H", "limit"]
    np.testing.assert_allclose(triton, -8.482, rtol=0, atol=0.0035)
    by_force = triton.groupby(lambda label: label.split("-3n")[0])
    assert by_force.ngroups == 9
    assert by_force.agg(np.ptp).max() < 0.005


def test_helium_4_matches_independent_values():
    labels = [f"emn-n2lo-500-3nfull{flow}" for flow in ("", "-srg0.04", "-srg0.08")]
    limits = LIMITS.loc["4He", "limit"][labels]
    np.testing.assert_allclose(limits, [-29.42, -27.75, -27.54], rtol=0, atol=0.01)


def test_every_limit_is_a_lower_bound_known_to_a_few_kev():
    assert (TABLE["limit"] <= TABLE["value"] + TABLE["limit_error"]).all()
    assert LIMITS["limit_error"].max() < 0.003


def test_the_tail_of_a_geometric_sequence_is_exact():
    limit = sum_tail(-8 + 0.5 ** np.arange(8))
    assert limit.value == pytest.approx(-8)
    assert limit.error == pytest.approx(0.5**7)
    with pytest.raises(ArithmeticError):
        sum_tail(-np.arange(8.0))


def test_the_tail_from_a_shorter_sequence_finds_the_limit_within_its_error():
    """The limits come from longer runs than the grid: by 4 in Nmax for 4He, more for the rest."""
    for system, rows in TABLE.groupby(["nucleus", "interaction"]):
        best = rows[rows["hw"] == rows.loc[rows["value"].idxmin(), "hw"]]
        shorter, (limit, error) = sum_tail(best["value"].to_numpy()), LIMITS.loc[system]
        # A weakly bound tail is slower than geometric, which matters below 0.1 keV.
        assert abs(shorter.value - limit) <= shorter.error + error + 1e-4, system


def test_the_example_is_the_solvers_and_outside_the_training_set():
    example = nj.read_ncsm(pretrained.EXAMPLE)
    assert not set(example["interaction"]) & set(TABLE["interaction"].str.replace("-3nfull", ""))
    fresh = nj.solve("4He", "emn-nlo-500", srg=0.03, hw=28, nmax=16)
    both = example.merge(fresh, on=COLUMNS[:-1])
    assert len(both) == 7
    np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=0, atol=1e-5)
    longest = fresh.query("observable == 'energy'")["value"].min()
    assert 0 < longest - example["limit"].iloc[0] < 0.01
