"""The tutorials and the README work as typed, and show what they print."""

import re

import numpy as np
import pytest
import rerun

import nucjax as nj

NUMBER = r"-?\d+\.\d+"


def words(text):
    return re.findall(r"[A-Za-z]+", text)


@pytest.mark.parametrize("page", rerun.PAGES, ids=lambda page: page.stem)
def test_a_page_runs_and_shows_its_real_output(page, tmp_path):
    shown, fresh = page.read_text(encoding="utf-8"), rerun.rerun(page, tmp_path)
    assert words(fresh) == words(shown)
    assert fresh == shown or page.name != "README.md"  # it reads a shipped table
    # Solvers and training round differently on other processors.
    numbers = [np.array(re.findall(NUMBER, text), float) for text in (fresh, shown)]
    np.testing.assert_allclose(*numbers, rtol=0.002, atol=0.11)
    assert all((tmp_path / x.name).is_file() and x.is_file() for x in rerun.figures_of(page))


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
