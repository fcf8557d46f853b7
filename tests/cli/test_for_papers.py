import json

import pandas as pd
import pytest
from made_up_results import result_of, series

import nucjax as nj

EXAMPLE = ("extrapolate", "--example", "--model", "exponential")


def test_every_format_can_show_the_measured_value(nucjax, tmp_path):
    assert "measured" not in nucjax(*EXAMPLE, "--csv").out
    command = (*EXAMPLE, "--experiment")
    assert json.loads(nucjax(*command, "--json").out)[0]["measured"] == -28.295662
    assert "measured value is -28.296 MeV (AME2020)" in nucjax(*command).out
    assert "$-28.296$" in nucjax(*command, "--latex").out
    figure = ("--plot", tmp_path / "a.svg", "--kind", "hw")
    table = nucjax(*command, "--latex", "--compact", "--interval", 95, *figure).out
    assert "95% interval" in table and table.count("$^{4}$He") == 1 and "$-28.296$" in table
    assert "measured" in (drawing := (tmp_path / "a.svg").read_text()) and "68%" in drawing


def test_a_difference_is_asked_for_and_named(nucjax, monkeypatch):
    def difference(*arguments, minus, **options):
        return result_of(series(-1.5, reference=minus, probability_bound=1.0))

    monkeypatch.setattr(nj, "extrapolate", difference)
    assert "energy minus 4He+2H: -1.50(4)" in nucjax(*EXAMPLE, "--minus", "4He+2H").out


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("--kind hw", "--plot"),
        ("--kind pie --plot a.png", "Choose overview, nmax, hw, levels, nuclei"),
        ("--interval 95", "--compact"),
        ("--compact --interval 90", "68 or 95"),
        ("--compact --csv", "not both"),
    ],
)
def test_options_that_cannot_work_are_refused_at_once(nucjax, options, cure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = nucjax(*EXAMPLE, *options.split(), status=2)
    assert cure in printed.err and not printed.out


def test_a_grid_of_fixed_cutoff_lacks_no_points(nucjax, exponential_table, tmp_path):
    cutoffs = range(100, 400, 23)
    scans = (exponential_table([n], [x / (n + 3.5) for x in cutoffs]) for n in range(4, 13, 2))
    pd.concat(scans).to_csv(tmp_path / "scan.csv", index=False)
    printed = nucjax("extrapolate", tmp_path / "scan.csv", "--model", "exponential")
    assert "points: 70, at frequencies that differ" in printed.err and "missing" not in printed.err
