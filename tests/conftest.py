import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
# Subprocesses inherit both caches, and the user's own stay untouched.
_CACHES = TemporaryDirectory()
if "PYTEST_XDIST_WORKER" not in os.environ:  # the workers share the solver's
    os.environ["NUCJAX_CACHE"] = os.path.join(_CACHES.name, "nucjax")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # waiting threads would take another worker's core
os.environ["JAX_COMPILATION_CACHE_DIR"] = os.path.join(_CACHES.name, "jax")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_tables():
    folder = Path(__file__).parents[2] / "shared" / "data" / "ncsm"
    if not folder.is_dir():
        pytest.skip("other groups' NCSM tables are not part of this repository")
    return folder


@pytest.fixture(scope="session")
def exponential_table():
    """Make tables that approach -30 MeV exactly exponentially, and are lowest at hw = 20."""

    def make(nmax=range(2, 13, 2), hw=(16, 20, 24), **labels):
        rows = [
            (n, float(w), -30 + 8 * (1 + 4 * np.log(w / 20) ** 2) * np.exp(-0.4 * n))
            for n in nmax
            for w in hw
        ]
        return pd.DataFrame(rows, columns=["nmax", "hw", "value"]).assign(**labels)

    return make
