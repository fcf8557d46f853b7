import numpy as np
import pandas as pd
import pytest
from made_up_results import result_of, series
from scipy.constants import physical_constants

import nucjax as nj
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.reporting.measured import with_experiment


def measured(*arguments, **labels):
    result = with_experiment(result_of(series(0.0, *arguments, **labels)))
    return result.table.iloc[-1], result.warnings


def codata(*names):
    return sum(physical_constants[f"{name} mass energy equivalent in MeV"][0] for name in names)


@pytest.mark.parametrize(
    ("nucleus", "reference", "whole", "parts"),
    [
        ("2H", None, "deuteron", ["proton", "neutron"]),
        ("4He", None, "alpha particle", ["proton", "neutron"] * 2),
        ("4He", "2H+2H", "alpha particle", ["deuteron"] * 2),
        ("4He", "3H+p", "alpha particle", ["triton", "proton"]),
        ("3H", "1H+2n", "triton", ["proton", "neutron", "neutron"]),
    ],
)
def test_energies_agree_with_the_nuclear_masses_of_codata(nucleus, reference, whole, parts):
    row, warnings = measured(nucleus, reference=reference)
    assert row.measured == pytest.approx(codata(whole) - codata(*parts), abs=2e-4)
    assert row.measured_source == "AME2020" and not warnings


def test_charge_radii_agree_with_codata_and_their_differences_with_them():
    deuteron, helium, halo = (measured(name, "rch")[0] for name in ("2H", "4He", "6He"))
    known = physical_constants["deuteron rms charge radius"][0] * 1e15
    assert deuteron.measured == pytest.approx(known, abs=2 * deuteron.measured_error)
    shift, other = (measured("6He", "rch", reference=name)[0] for name in ("4He", "2H"))
    assert shift.measured == pytest.approx(halo.measured - helium.measured)
    assert np.isnan(shift.measured_error)
    assert other.measured_error == np.hypot(halo.measured_error, deuteron.measured_error)


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        ({"nucleus": "5Be"}, "no measured binding energy of 5Be"),  # it is only estimated
        ({"nucleus": "20He"}, "no measured binding energy of 20He"),
        ({"observable": "rch", "reference": "5He"}, "no measured charge radius of 6Li or of 5He"),
        ({"state": "3+2"}, "no measured value that surely belongs to 6Li 3+2 energy"),
        ({"observable": "rp"}, "Nothing here"),
        ({"nucleus": None}, "Nothing here"),
    ],
)
def test_what_is_not_measured_stays_blank_with_a_warning(labels, warning):
    row, (text,) = measured(**labels)
    assert np.isnan(row.measured) and warning in text


@pytest.mark.parametrize(
    ("nucleus", "observable", "level", "origin", "value"),
    [
        ("6Li", "excitation", "3+1", "1+1", 2.186),
        ("6Li", "excitation", "2+1 T=1", "1+1", 5.366),
        ("6Li", "excitation", "0+1", "1+1", None),  # that at 3.56 MeV has T = 1
        ("7Li", "excitation", "5/2-2", "3/2-1", 7.4595),
        ("7Li", "excitation", "3/2-1", "1/2-1", -0.477612),
        ("7Li", "excitation", "7/2-1", "1/2-1", 4.63 - 0.477612),
        ("9Li", "excitation", "1/2-1", "3/2-1", None),  # its spin is tentative
        ("9Be", "excitation", "7/2-1", "3/2-1", None),  # so is that of a level below it
        ("8Be", "excitation", "2+2", "0+1", None),  # its isospin is mixed
        ("10B", "excitation", "0+2 T=1", "3+1", None),  # the table has a jump below it
        ("12C", "excitation", "1+1 T=1", "0+1", 15.11),  # those in doubt below it have T = 0
        ("11Be", "excitation", "5/2+1", None, None),  # it may start from the 1/2-
        ("6Li", "energy", "3+1", None, -31.993987 + 2.186),
        ("7Li", "q", "3/2-1", None, -4.06),
        ("7Li", "mu", "1/2-1", None, None),
        ("6Li", "be2", "3+1->1+1", None, 10.69),
        ("6Li", "be2", "1+1->3+1", None, 10.69 * 7 / 3),
        ("10Be", "be2", "2+1->0+1", None, 9.2),  # the newer of two
        ("14N", "bm1", "1+3->1+1", None, None),  # it is doubtful
        ("10B", "be2", "3+2->3+1", None, None),  # it is only a limit
    ],
)
def test_a_level_gets_its_own_value_or_none(nucleus, observable, level, origin, value):
    row, warnings = measured(nucleus, observable, state=level, level=level, reference_level=origin)
    if value is None:
        assert np.isnan(row.measured) and warnings
    else:
        assert row.measured == pytest.approx(value) and row.measured_source


def test_the_helions_moment_is_that_of_codata():
    known = physical_constants["helion mag. mom. to nuclear magneton ratio"][0]
    assert measured("3He", "mu", level="1/2+1")[0].measured == pytest.approx(known, abs=1e-6)


def test_a_moment_without_a_sign_is_compared_by_its_magnitude():
    result = with_experiment(result_of(series(-0.3, "13N", "mu", level="1/2-1")))
    assert result.table["measured"].eq(-0.3222).all() and not result.table["measured_signed"].any()
    assert "magnitude is 0.32220(40)" in of_extrapolation(result)
    assert "$|0.32220(40)|$" in result.to_latex(compact=True)
    assert np.isnan(measured("13N", "mu", level="1/2-1", reference="13C")[0].measured)


def test_a_broad_resonance_is_named():
    _, (text,) = measured("8Be", "excitation", state="2+1", reference_level="0+1")
    assert "1.513 MeV wide" in text


def own_values(source):
    levels = {"excitation": "1/2-1", "mu": "3/2-1", "be2": "3/2-1->1/2-1", "q": "3/2-1"}
    parts = [
        series(
            1.0, "7Li", x, state=y, level=y, reference_level="3/2-1" if x == "excitation" else None
        )
        for x, y in levels.items()
    ]
    table = nj.with_experiment(result_of(*parts), measured=source).table
    return table.query("nmax == 8")[["measured", "measured_error"]].to_numpy()


@pytest.mark.parametrize(
    "text",
    [
        "nucleus,level,observable,value,error\n7Li,1/2-1,excitation,0.5,0.01\n"
        "7Li,gs,mu,3.1,0.2\n7Li,1/2-1->gs,be2,20,2\n",
        "Our values\n\nNuclide;J^pi;Quantity;Measured;Unit\nLi-7;1/2-;Ex;500(10);keV\n"
        ";3/2-;μ;3,1 ± 0,2;\n;3/2- → 1/2-;B(E2);10(1);e2 fm4\n",
        "state\tE_x [keV]\tEx_err\tmu (exp.)\terror\tB(E2) [W.u.]\ng.s.\t\t\t+3.1\t0.2\t\n"
        "1/2-\t500\t10\t\t\t\n1/2- -> g.s.\t\t\t\t\t25.145(2.5145)\n",
        "Z,A,J,parity,Ex,mu,B(E2; 1/2- -> gs)\n,,,,keV,,\n3,7,0.5,-1,500(10),,20(2)\n"
        "3,7,1.5,-1,,3.1(2),\n",
    ],
)
def test_the_users_values_replace_the_shipped_ones_however_they_are_written(text, tmp_path):
    (path := tmp_path / "ours.csv").write_text(text, "utf-8")
    expected = [(0.5, 0.01), (3.1, 0.2), (10, 1), (-4.06, 0.08)]
    np.testing.assert_allclose(own_values(path), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"level": ["1/2-"], "Ex": [478]}, "cannot be 478 MeV"),
        ({"level": ["1/2-"], "energy": [0.478]}, "call it excitation"),
        ({"level": ["7/2-"], "Ex [keV]": ["4,630"]}, "may part thousands"),
        ({"level": ["5/2-", "5/2-"], "Ex": [6.6, 7.4]}, "give each level its rank"),
        ({"level": ["1-"], "Ex": [0.4]}, "7Li has no level 1-"),
        ({"level": ["1/2-"], "B(E2)": [16]}, "Write it as 2\\+1->gs"),
        ({"level": ["gs"], "mu": [3], "Q": [-4], "error": [1]}, "unclear which values"),
        ({"level": ["gs"], "observable": ["g"], "value": [2]}, "'g' is unknown"),
        ({"a": [1], "b": [2]}, "no measured value"),
    ],
)
def test_measured_values_in_doubt_are_refused(columns, message):
    with pytest.raises(nj.InputError, match=message):
        own_values(pd.DataFrame(columns))
