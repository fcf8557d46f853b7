"""The machine's float32 rate on one large matrix product, with the best library at hand."""

from itertools import product

import jax
import numpy as np
import torch
from with_pytorch import DEVICE, clock
from workloads import Timing


def measure(workload, setting, together):
    """The seconds for one floating-point operation."""
    size = 8192 if DEVICE == "cuda" else 1024
    matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
    candidates = [torch.from_numpy(matrix).to(DEVICE)]
    if DEVICE == "cpu":
        candidates += [
            jax.numpy.asarray(matrix),
            matrix,
        ]  # NumPy's threads linger, so it comes last
    seconds = []
    for candidate, _ in product(candidates, range(10)):
        together()
        started = clock()
        jax.block_until_ready(candidate @ candidate)
        seconds.append(clock() - started)
    return Timing(min(seconds) / (2 * size**3), 0, None)
