import numpy as np
import pytest

from nucjax.ncsm.paper.model import count_peaks
from nucjax.reporting.estimates import Basis, Collector, normal_draws
from nucjax.reporting.notation import with_uncertainty


def summarise(rows, draws, basis, warnings):
    collector = Collector(len(rows))
    for entry in zip(rows, draws, basis, strict=True):
        collector.add(*entry)
    return collector.estimates(warnings)


@pytest.mark.parametrize(
    ("value", "sigma", "text"),
    [
        (-32.0212, 0.0413, "-32.02(4)"),
        (-32.0212, 0.0126, "-32.021(13)"),
        (-32.0212, 0.097, "-32.02(10)"),
        (-147.28, 1.86, "-147.3(1.9)"),
        (-32.86, 0.97, "-32.9(1.0)"),
        (-147.28, 41.0, "-147(41)"),
        (-2.0, 0.0, "-2.000000(0)"),
        (-2.0, 5e-7, "-2.0000000(5)"),
    ],
)
def test_the_fields_notation(value, sigma, text):
    assert with_uncertainty(value, sigma) == text


def test_normal_draws_give_the_textbook_intervals():
    row = summarise([{}], [normal_draws(10, 2)], [Basis("")], []).table.iloc[0]
    assert row.tolist() == pytest.approx([10, 2, 8, 12, 10 - 3.92, 10 + 3.92], abs=5e-3)


def test_peaks_are_counted_and_skew_is_not():
    rng = np.random.default_rng(0)
    assert count_peaks(rng.normal(size=6000)) == 1
    assert count_peaks(rng.lognormal(size=6000)) == 1
    assert count_peaks(rng.normal(size=6000) + 5 * (rng.random(6000) < 0.3)) == 2


def test_skewed_draws_give_their_median_and_the_distance_that_holds_68_percent():
    draws = -np.log((np.arange(10_000) + 0.5) / 10_000)
    row = summarise([{}], [draws], [Basis("", skewed=True)], []).table.iloc[0]
    # An exponential distribution has sinh(d) of its mass within d of its median.
    assert (row.value, row.sigma) == pytest.approx((np.log(2), np.arcsinh(0.6827)), abs=1e-3)


def test_a_large_job_keeps_a_fair_sample_of_its_draws():
    collector, draws = Collector(most_rows=100_000), np.tile(np.arange(10.0), 6000)
    collector.add({}, draws, Basis(""))
    result = collector.estimates([])
    assert result.table["value"].iloc[0] == 4.5 and result.draws.shape == (1, 6000)
    assert result.draws.mean() == pytest.approx(4.5, abs=0.01)


@pytest.fixture
def labelled():
    labels = {"nucleus": "9Be", "interaction": r"<b>N3LO_50% \input{x}", "state": "3/2-1 T=3/2"}
    row = labels | {"observable": "energy", "nmax": 8, "method": "default", "unit": "MeV"}
    draws = [normal_draws(-58.1623, 0.041), None]
    return summarise([row, row], draws, [Basis("")] * 2, ["<script>"])


def test_latex_has_the_fields_notation_and_keeps_labels_text(labelled):
    header, first, second = (x for x in labelled.to_latex().splitlines() if x.endswith(r"\\"))
    assert r"$N_\mathrm{max}$ & Estimate & 95\% interval" in header
    assert first.startswith(
        r"$^{9}$Be & \textless{}b\textgreater{}N3LO\_50\% \textbackslash{}input"
    )
    assert first.endswith(
        r"$T=3/2$ & $E$ & default & 8 & $-58.16(4)$ & $-58.24$ to $-58.08$ & MeV \\"
    )
    assert "-- & --" in second


def test_a_notebook_shows_a_table_and_keeps_labels_text(labelled):
    page = labelled._repr_html_()
    assert "<td>-58.16(4)</td>" in page and "&lt;script&gt;" in page and "<b>" not in page
