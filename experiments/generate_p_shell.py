"""Compute the parts of the p-shell set that nucjax/pretrained/p-shell lacks.

Usage: python experiments/generate_p_shell.py WORKERS [SHARE/SHARES]

Each worker takes one core and up to 9 GB. With 2/3, this machine takes the second of every three
parts, so that three machines can fill one folder.
"""

import os
import sys

from nucjax import pretrained
from nucjax.cli.terminal import progress_bar
from nucjax.pshell import runs
from nucjax.solver.parts import run_parts

if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}  # for each worker
    share, shares = map(int, [*sys.argv, "1/1"][2].split("/"))
    parts = dict([*runs.parts().items()][share - 1 :: shares])
    with progress_bar("Solving the p-shell set") as progress:
        run_parts(parts, pretrained.P_SHELL, int(sys.argv[1]), progress)
