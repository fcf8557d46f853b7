import pytest

import nucjax as nj
from nucjax.nuclide import parse_nuclide


@pytest.mark.parametrize("name", ["208Pb", "Pb-208", "pb208", " 208PB ", (82, 126)])
def test_spellings(name):
    assert parse_nuclide(name) == (82, 126)
    assert str(parse_nuclide(name)) == "208Pb"


@pytest.mark.parametrize("name", ["", "Pb", "6Xx", "2Li", (0, 1)])
def test_what_is_no_nucleus(name):
    with pytest.raises(nj.InputError, match="not a nucleus"):
        parse_nuclide(name)
