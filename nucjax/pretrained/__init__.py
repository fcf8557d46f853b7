"""The files that nucjax ships: trained models, their training data and an example."""

from pathlib import Path

FOLDER = Path(__file__).parent
SEQUENCES = FOLDER / "sequences.csv.gz"
WIDE_SET = FOLDER / "wide.csv.xz"
RESERVED_SET = FOLDER / "reserved.csv.xz"
EXAMPLE = FOLDER / "example.csv"
P_SHELL = FOLDER / "p-shell"
