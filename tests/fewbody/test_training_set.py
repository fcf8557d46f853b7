from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.fewbody.limits import sum_tail

TABLE = pd.read_csv(pretrained.SEQUENCES)
LIMITS = TABLE.groupby(["nucleus", "interaction"])[["limit", "limit_error"]].first()

# Bare 3H from an independent code: Nmax 0, 8 and 20 at hw 24, and the limit.
TRITON = {
    "n2lo-450": (0.5344, -7.6728, -8.3319, -8.344),
    "n2lo-500": (3.2682, -7.2184, -8.1859, -8.204),
    "n2lo-550": (5.8255, -6.4137, -8.0357, -8.099),
    "n3lo-450": (4.1885, -7.1355, -7.9635, -7.978),
    "n3lo-500": (5.7659, -5.5344, -8.0509, -8.090),
    "n3lo-550": (7.7717, -4.0574, -7.8330, -8.088),
    "n4lo-450": (3.5939, -7.2277, -8.0200, -8.034),
    "n4lo-500": (6.9304, -4.5705, -8.0228, -8.079),
    "n4lo-550": (8.5474, -3.4019, -7.8202, -8.115),
}


def test_the_table_is_the_papers_grid():
    sequences = TABLE.groupby(["nucleus", "interaction", "hw"])["nmax"].size()
    assert len(sequences) == 756
    assert sequences.groupby("nucleus").unique().map(list).to_dict() == {
        "2H": [26],
        "3H": [21],
        "4He": [13],
    }


def test_the_table_matches_independent_values():
    checks = pd.read_csv(Path(__file__).with_name("check_sequences.csv"))
    both = TABLE.merge(checks, on=list(checks.columns[:-1]))
    assert len(both) == 2 * (26 + 21 + 13)
    np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=0, atol=2e-5)
    np.testing.assert_allclose(LIMITS.loc["2H", "limit"], -2.224576, rtol=0, atol=1e-4)

    triton = TABLE.query("nucleus == '3H' and hw == 24 and nmax in (0, 8, 20)")
    for name, (*energies, limit) in TRITON.items():
        rows = triton[triton["interaction"] == f"emn-{name}"]
        assert rows["value"].tolist() == pytest.approx(energies, abs=2e-4)
        assert rows["limit"].iloc[0] == pytest.approx(limit, abs=1e-3)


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
    assert not set(example["interaction"]) & set(TABLE["interaction"])
    fresh = nj.solve("4He", "emn-nlo-500", srg=0.03, hw=28, nmax=16)
    both = example.merge(fresh, on=list(fresh.columns[:-1]))
    assert len(both) == 7
    np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=0, atol=1e-5)
    longest = fresh.query("observable == 'energy'")["value"].min()
    assert 0 < longest - example["limit"].iloc[0] < 0.01
