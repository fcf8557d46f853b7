"""The jobs that every contender gets. Nothing here imports JAX or PyTorch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    """One job, in float32.

    Attributes:
        task: train, evaluate, sample, or job: all of a short training, from fresh weights.
        layers: The widths of the network, from its inputs to its output.
        dropout: Whether this is the radius network, with a mask before its third layer and Adam.
        draws: The dropout masks that each member is sampled with.
        rounds: How often it is timed, after a warm-up. The fastest round counts.
        activation: With any but relu, nucjax trains a plain module of `nn.Dense` layers.
        nnx: Whether nucjax gets that module as one of Flax NNX.
        positions: With more than one, the hidden layers are convolutions along them, and the last
            layer reads their mean. A row then holds the inputs of each position in turn.
    """

    title: str
    task: str
    layers: tuple[int, ...]
    rows: int
    members: int
    batch_size: int = 512
    dropout: bool = False
    draws: int = 1
    rounds: int = 3
    activation: str = "relu"
    nnx: bool = False
    positions: int = 1

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        shape = self.rows, self.positions * self.layers[0]
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        return x, np.sin(x).sum(axis=1, keepdims=True)

    def as_toy(self) -> "Workload":
        """Small enough for a test that the drivers run. Its times mean nothing."""
        return self._replace(rows=self.batch_size, members=2, draws=min(self.draws, 2), rounds=1)

    @property
    def steps(self) -> int:
        return -(-self.rows // self.batch_size)

    @property
    def unit(self) -> str:
        return {"train": "member-step", "sample": "draw"}.get(self.task, "member")

    @property
    def flop(self) -> int:
        """The arithmetic that one `unit` cannot do without."""
        products = [2 * inputs * outputs for inputs, outputs in pairwise(self.layers)]
        if self.positions > 1:
            products[:-1] = [self.positions * WINDOW * each for each in products[:-1]]
        step = self.batch_size * (3 * sum(products) - products[0])  # the inputs need no gradient
        return {
            "train": step,
            "job": step * self.steps * JOB_EPOCHS,
            "evaluate": self.rows * sum(products),
            "sample": self.rows * sum(products[MASKED_LAYER:]) // 2,  # half are dropped
        }[self.task]


class Setting(NamedTuple):
    """How a contender runs.

    Attributes:
        chunk: The members, or the draws, in one call.
        blocks: The parts that the rows of an evaluation are cut into.
        threads: The cores of each process. The processes share all cores among them.
    """

    form: str
    chunk: int = 1
    blocks: int = 1
    threads: int = 1
    compiled: bool = False


class Timing(NamedTuple):
    """The seconds for each unit of a workload and for start-up, and the peak memory in bytes."""

    seconds: float
    start_up: float
    memory: int | None


MASKED_LAYER, JOB_EPOCHS, WINDOW = 2, 10, 5
ADAMW = {"rate": 1e-2, "decay": 1e-4}
ADAM = {"rate": 3e-3, "decay": 6e-9}

_ABS, _DIFF, _RADII = (12, 48, 48, 24, 1), (9, 36, 36, 24, 1), (10, 28, 300, 71, 1)
WORKLOADS = {
    "abs": Workload("ABS training", "train", _ABS, 1_000_000, 32),
    "diff": Workload("DIFF training", "train", _DIFF, 1_000_000, 32),
    "evaluate": Workload("ABS evaluation", "evaluate", _ABS, 10_000, 1000),
    "dropout": Workload("MC-dropout training", "train", _RADII, 815, 32, 64, dropout=True),
    "sample": Workload("MC-dropout sampling", "sample", _RADII, 3193, 1, dropout=True, draws=1000),
    "tanh": Workload("Dense, tanh", "train", (20, 64, 64, 1), 2**17, 64, 128, activation="tanh"),
    "gelu": Workload("Dense, GELU", "train", (8, 128, 128, 1), 2**17, 32, 256, activation="gelu"),
    "silu": Workload("Dense, SiLU", "train", (5, 32, 32, 32, 1), 2**15, 256, 32, activation="silu"),
    "nnx": Workload("NNX", "train", (16, 96, 48, 1), 2**17, 32, 256, nnx=True),
    "conv": Workload("Convolutions", "train", (3, 16, 32, 1), 2**14, 32, 64, positions=24),
    "job512": Workload("Small job, batch 512", "job", _ABS, 4096, 16),
    "job64": Workload("Small job, batch 64", "job", _ABS, 4096, 16, 64),
}
