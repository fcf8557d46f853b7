import pytest

from nucjax.pshell import dataset, runs
from nucjax.table import COLUMNS
from studies import known


@pytest.fixture(scope="session")
def unseen():
    """The nuclei of a force that the `outsiders` never saw, with their limits."""
    table = dataset.read_jobs(job for job in runs.light_jobs() if job[:2] == ("rotated", 0))
    return table[[*COLUMNS, "limit"]].assign(interaction="unseen")


@pytest.fixture(scope="session")
def outsiders(tmp_path_factory):
    return known.members_without("rotated", tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def lithium(unseen):
    return unseen.query("nucleus == '6Li' and state == 'gs'").drop(columns="limit")
