"""Install nucjax into a clean environment outside the checkout, and use it as a user would.

Usage: python .ci/check_install.py wheel|git highest|lowest

The second word chooses among the allowed versions of the dependencies.
"""

import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
LARGEST_WHEEL_BYTES = 42_000_000
# File permissions do not bind root, so the commands run under an audit hook instead.
GUARDED = """
import os, sys

def guard(event, arguments):
    writes = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if event == "socket.connect" or (writes and str(arguments[0]).startswith(sys.prefix)):
        print("Not offline and read-only:", event, arguments, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(guard)
from nucjax.cli import main
main()
"""
WORKBOOK = """
import nucjax as nj
table = nj.solve("2H", "minnesota", hw=[12, 16, 20], nmax=10).query("observable == 'energy'")
table.pivot(index="hw", columns="nmax", values="value").to_excel("2H.xlsx")
"""
# Each command, and what its output must hold.
COMMANDS = {
    "extrapolate --example": "(default, Nmax 12)",
    "extrapolate 2H.xlsx --model diff --plot 2H.pdf": "2H gs energy: -2.",
    "radius 52Ca": "52Ca      3.5",
    "radius 52Ca --model pstar --plot 52Ca.png": "52Ca      3.",
    "train diff --protocol fast --members 1 --epochs 1 --out fast.npz": "optimizer: soap",
    "solve 3H --interaction emn-n3lo-500 --srg 0.04 --hw 20 --nmax 4": "gs,energy,4,20",
}


def run(*command: str | Path, folder: Path) -> str:
    environment = os.environ | {"NUCJAX_CACHE": str(folder / "cache"), "PYTHONPATH": ""}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def lowest_requirements() -> list[str]:
    """Each dependency at the first feature release that it allows."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = (re.match(r"(.*)>=([\d.]+)", each).groups() for each in declared)
    return [f"{name}=={version}{'.0' * ('.' not in version)}.*" for name, version in bounds]


def check(source: str, versions: str, folder: Path) -> None:
    venv.create(folder / "venv", with_pip=True)
    python, target = folder / "venv" / "bin" / "python", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, folder=folder)
        (wheel,) = folder.glob("*.whl")
        assert wheel.stat().st_size < LARGEST_WHEEL_BYTES, "The wheel is too large."
        target = str(wheel)
    pins = lowest_requirements() if versions == "lowest" else []
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", target, *pins, folder=folder)
    assert any(folder.glob("venv/lib/*/site-packages/nucjax/py.typed"))
    assert "extrapolate" in run(python.with_name("nucjax"), "--help", folder=folder)
    run(python, "-c", WORKBOOK, folder=folder)
    for command, expected in COMMANDS.items():
        printed = run(python, "-B", "-c", GUARDED, *command.split(), folder=folder)
        assert expected in printed, f"nucjax {command} printed:\n{printed}"


if __name__ == "__main__":
    if not re.fullmatch("(wheel|git) (highest|lowest)", " ".join(sys.argv[1:])):
        sys.exit(__doc__)
    with TemporaryDirectory() as temporary:
        check(*sys.argv[1:], Path(temporary))
    print(f"nucjax works on Python {sys.version.split()[0]}:", *sys.argv[1:])
