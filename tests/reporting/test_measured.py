import numpy as np
import pytest
from made_up_results import result_of, series
from scipy.constants import physical_constants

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
        ({"state": "3+1"}, "Nothing here"),
        ({"observable": "rp"}, "Nothing here"),
        ({"nucleus": None}, "Nothing here"),
    ],
)
def test_what_is_not_measured_stays_blank_with_a_warning(labels, warning):
    row, (text,) = measured(**labels)
    assert np.isnan(row.measured) and warning in text
