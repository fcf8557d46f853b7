import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch comes with `make benchmark`")
def test_pytorch_gets_the_same_losses_from_the_same_weights_and_batches():
    script = Path(__file__).parents[1] / "benchmarks" / "parity.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the losses agree") == 4
