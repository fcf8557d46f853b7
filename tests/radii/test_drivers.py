import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("driver", ["radii_accuracy", "radii_paper"])
def test_the_drivers_run_at_toy_size(driver, tmp_path):
    script = Path(__file__).parents[2] / "experiments" / f"{driver}.py"
    argument, expected = ("default", "forward") if "accuracy" in driver else (tmp_path, "pstar")
    run = subprocess.run(
        [sys.executable, script, argument, "--toy"], capture_output=True, text=True
    )
    assert expected in run.stdout, run.stderr
