import pytest

from nucjax.pshell import dataset
from nucjax.table import COLUMNS


@pytest.fixture(scope="session")
def unseen():
    """The nuclei of one reserved force, with their limits."""
    table = dataset._read([x for x in dataset.part_files(True) if x.name.startswith("rotated-0")])
    return table[[*COLUMNS, "limit"]].assign(interaction="unseen")


@pytest.fixture(scope="session")
def lithium(unseen):
    return unseen.query("nucleus == '6Li' and state == 'gs'").drop(columns="limit")
