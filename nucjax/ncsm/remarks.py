"""Warnings about series, worded so that each stands once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nucjax.table import listed

_MOST_NAMED = 4


class Remark(NamedTuple):
    """What is to be said of a `subject`, or of one method's estimate of it at one Nmax."""

    subject: str
    text: str
    method: str = ""
    nmax: int = 0


def worded(remarks: Iterable[Remark]) -> Iterator[str]:
    """Remarks with the same text join, as far as they are of the same Nmax."""
    sizes: dict[Remark, set[int]] = {}
    for remark in remarks:
        sizes.setdefault(remark._replace(nmax=0), set()).add(remark.nmax)
    subjects: dict[str, list[str]] = {}
    for (subject, text, method, _), each in sizes.items():
        place = f", {method} at Nmax {listed(sorted(each))}" if method else ""
        subjects.setdefault(f"{place}: {text}", []).append(subject)
    for rest, names in subjects.items():
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        yield "; ".join(names[:_MOST_NAMED]) + more + rest
