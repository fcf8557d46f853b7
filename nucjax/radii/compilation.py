"""The table of measured radii."""

from functools import cache

from nucjax.radii import data
from nucjax.radii.measured import Measured, with_rows


@cache
def current() -> Measured:
    return with_rows({}, data.quoted())
