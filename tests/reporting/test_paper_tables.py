import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_results import backtest, result_of, series

import nucjax as nj
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.reporting.measured import with_experiment
from nucjax.reporting.notation import with_interval


def rows_of(latex):
    return [x.removesuffix(r" \\[3pt]").split(" & ") for x in latex.splitlines() if " & " in x]


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((-32.021, -32.07, -31.99), "-32.02^{+0.03}_{-0.05}"),
        ((2.4, 2.388, 2.45), "2.400^{+0.050}_{-0.012}"),
        ((-5.0, -5.5, -5.0), "-5.00^{+0.00}_{-0.50}"),
        ((-0.001, -0.4, 0.4), "0.0^{+0.4}_{-0.4}"),
        ((1.0, 1.1, 1.5), "1.00^{+0.50}_{+0.10}"),
        ((1.0, 1.0, 1.0), "1.000000^{+0.000000}_{-0.000000}"),
    ],
)
def test_asymmetric_errors(numbers, text):
    assert with_interval(*numbers) == text


@given(st.floats(-500, 500), st.floats(1e-6, 50), st.floats(1e-6, 50))
def test_asymmetric_errors_give_back_their_interval(value, below, above):
    text = with_interval(value, value - below, value + above)
    read = [float(x) for x in re.findall(r"[-+]?[\d.]+", text)]
    assert read == pytest.approx([value, above, -below], abs=max(below, above) / 5)


@pytest.fixture
def mixed():
    return result_of(
        series(-32.0),
        series(2.5, observable="rch", sizes=(2, 4, 6)),
        series(-30.0, state="3+1"),
        series(-0.08, observable="q"),
    )


def test_the_compact_table_has_a_row_for_each_state_at_its_largest_nmax(mixed):
    errors = "^{+0.03}_{-0.05}$"
    header, ground, excited = rows_of(mixed.to_latex(compact=True))
    assert header[3:] == ["$E$ (MeV)", r"$r_\mathrm{ch}$ (fm)", r"$Q$ ($e\,$fm$^2$)"]
    assert ground[:3] == ["$^{6}$Li", "gs", "8/6/8"]
    assert ground[3:] == [f"${x}{errors}" for x in ("-32.00", "2.50", "-0.08")]
    assert excited[1:] == ["$3^+_{1}$", "8", f"$-30.00{errors}", "--", "--"]
    wide = mixed.to_latex(compact=True, interval=95)
    assert "$-32.00^{+0.06}_{-0.12}$" in wide and "95% interval. The interaction is soft" in wide
    for options in ({"compact": True, "interval": 90}, {"interval": 95}):
        with pytest.raises(nj.InputError, match="interval"):
            mixed.to_latex(**options)


def test_methods_and_experiment_are_columns_under_their_observable():
    rows, data = series(-31.0, method="exponential")
    rows.loc[1, "value"] = np.nan
    result = with_experiment(result_of(series(-32.0), (rows, data)))
    header, methods, row = rows_of(result.to_latex(compact=True))
    assert header[-1] == r"\multicolumn{3}{c}{$E$ (MeV)}"
    assert methods[-3:] == ["default", "exponential", "measured"]
    assert [cell.partition("^")[0] for cell in row[2:]] == [
        "8/6",
        "$-32.00",
        "$-30.90",
        "$-31.994$",
    ]


def test_a_backtest_shows_its_target_frequency_and_computed_value():
    assert "<td>10</td>\n      <td>16</td>" in backtest()._repr_html_()
    assert (
        "& 8 & 10 & 20 & $-31.20(4)$ & $-31.32$ to $-31.14$ & $-31.1000$" in backtest().to_latex()
    )
    assert [row[2:5] for row in rows_of(backtest().to_latex(compact=True))[2:]] == [
        ["10", "16", "8"],
        ["10", "20", "8"],
    ]


def threshold(share, nucleus="6He", reference="4He"):
    return result_of(series(-0.9, nucleus, reference=reference, probability_bound=share))


@pytest.mark.parametrize(
    ("share", "words"),
    [
        (1.0, "is bound relative to 4He, with a probability of over 99%"),
        (0.97, "is bound relative to 4He, with a probability of 97%"),
        (0.4, "may or may not be bound relative to 4He. It is bound with a probability of 40%"),
        (0.004, "is unbound relative to 4He, with a probability of over 99%"),
    ],
)
def test_the_text_says_whether_a_state_is_bound(share, words):
    result = with_experiment(threshold(share))
    text = of_extrapolation(result)
    assert text.startswith("6He soft gs energy minus 4He: -0.90(4) MeV") and words in text
    assert "separation energy is 0.90(4) MeV (95% interval 0.84 to 1.02)" in text
    assert "a separation energy of 0.975 MeV (AME2020)" in text
    assert not re.search(r"\b(100|0)\\?%", text + result.to_latex() + result.to_latex(compact=True))


def test_a_mirror_difference_is_no_threshold():
    result = threshold(0.0, "7Be", "7Li")
    assert "bound" not in of_extrapolation(result) + result.to_latex()
    assert "separation" not in of_extrapolation(with_experiment(result))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_pdflatex_sets_the_tables_without_a_package(mixed, tmp_path):
    odd = {"interaction": "[N³LO] 50% \\input{x}\n& λ", "reference": "4He+2H"}
    results = [
        with_experiment(mixed),
        with_experiment(result_of(series(-1.5, **odd, probability_bound=1.0))),
        result_of(series(0.8, observable="mu"), series(9.0, observable="be2", state="3+1->gs")),
        result_of(*(series(0.6, "6He", "skin", reference="4He", method=x) for x in ("a_b", "[c"))),
        backtest(),
        nj.charge_radius("Ca47-48", "formula"),
        nj.charge_radius("Ca47-48", "formula", reference="40Ca"),
    ]
    body = "\n\n".join(x.to_latex(compact=compact) for x in results for compact in (False, True))
    source = f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}"
    (tmp_path / "tables.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "tables.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Warning" not in log
