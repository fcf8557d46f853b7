import re
from pathlib import Path

import numpy as np

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.extrapolation_text import as_text

ROOT = Path(__file__).parents[1]


def test_the_readme_shows_the_real_output():
    text = as_text(nj.extrapolate(pretrained.EXAMPLE))
    assert text in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_ensemble_example_learns_its_sine():
    page, names = (ROOT / "docs" / "ensembles.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert abs(names["predictions"].mean(axis=0) - np.sin(names["x"])).max() < 0.1
    assert names["draws"].shape == (100, 50, 5, 1)
    assert names["draws"].std(axis=1).mean() > 0.005
