"""The tutorials and the README work as typed, and show what they print."""

import re
from decimal import Decimal
from itertools import zip_longest

import numpy as np
import pytest
import rerun

import nucjax as nj

# A number with decimals, and any bar in units of its last digit.
DECIMAL = re.compile(r"([-+]?\d+\.\d+)(?:\((\d+)\))?")
# The solver prints six decimals, and its vectors have single precision.
FINEST = Decimal("1e-5")


def differing_lines(shown, fresh):
    """Other processors round differently, which can move a last decimal by one but nothing else."""
    lines = zip_longest(shown.splitlines(), fresh.splitlines(), fillvalue="(no line)")
    return [pair for pair in lines if not is_alike(*pair)]


def is_alike(shown, fresh):
    if DECIMAL.sub("#", shown).split() != DECIMAL.sub("#", fresh).split():
        return False
    for (a, bar_a), (b, bar_b) in zip(*map(DECIMAL.findall, (shown, fresh)), strict=True):
        places = {len(number.partition(".")[2]) for number in (a, b)}
        if len(places) > 1 or abs(Decimal(a) - Decimal(b)) > max(
            Decimal(10) ** -min(places), FINEST
        ):
            return False
        if bool(bar_a) != bool(bar_b) or abs(int(bar_a or 0) - int(bar_b or 0)) > 1:
            return False
    return True


@pytest.mark.parametrize("page", rerun.PAGES, ids=lambda page: page.stem)
def test_a_page_runs_and_shows_its_real_output(page, tmp_path):
    shown, fresh = page.read_text(encoding="utf-8"), rerun.rerun(page, tmp_path)
    assert differing_lines(shown, fresh) == []
    assert fresh == shown or page.name != "README.md"  # it reads a shipped table
    assert all((tmp_path / x.name).is_file() and x.is_file() for x in rerun.figures_of(page))


def test_only_a_last_decimal_may_differ():
    shown = "8  -32.07(6)  5 of 5  0.168"
    assert not differing_lines(shown, "8  -32.08(7)   5 of 5  0.167")
    for old, new in [
        ("5 of", "4 of"),
        ("-32.07", "-32.09"),
        ("-32.07", "32.07"),
        ("(6)", "(60)"),
        ("(6)", ""),
        ("0.168", "0.17"),
        ("0.168", "0.168\nmore"),
    ]:
        assert differing_lines(shown, shown.replace(old, new)), new


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_links_outside_the_site_lead_somewhere(name):
    text = (rerun.ROOT / name).read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text)
    assert links
    for target, anchor in links:
        headings = re.findall(r"^#+ (.*)", (rerun.ROOT / target).read_text("utf-8"), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
        assert anchor in ("", *slugs), (target, anchor)


def test_the_reference_lists_every_public_name():
    page = (rerun.ROOT / "docs" / "reference" / "api.md").read_text(encoding="utf-8")
    names = {*nj.__all__, *(f"ensemble.{name}" for name in nj.ensemble.__all__)} - {"ensemble"}
    assert names <= set(re.findall(r":: nucjax\.([\w.]+)", page))


def test_the_demos_table_is_our_solvers():
    shipped = nj.read_ncsm(rerun.ROOT / "examples" / "6Li.csv")
    both = nj.solve("6Li", "daejeon16", hw=[15], nmax=4).merge(shipped, on=list(shipped)[:-1])
    assert len(both) == 18
    np.testing.assert_allclose(both["value_x"], both["value_y"], atol=0.005)
