"""Run the tutorials and the README as typed, and write their outputs and figures into them.

Usage: python docs/rerun.py [PAGE]...
"""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "tutorials").glob("*.md"))]
_BLOCK = re.compile(r"(?:`(?P<file>[\w.]+)`:\n\n)?```(?P<kind>\w+)\n(?P<body>.*?)```", re.DOTALL)


def rerun(page: Path, folder: Path) -> str:
    """The page with today's outputs. A `text` block holds what the `python` before it prints."""
    names, printed = {"__name__": "__main__"}, io.StringIO()
    (folder / "examples").symlink_to(ROOT / "examples")

    def fresh(block: re.Match) -> str:
        body = block["body"]
        if block["kind"] == "csv":
            Path(block["file"]).write_text(body)
        elif block["kind"] == "python":
            printed.seek(printed.truncate(0))
            with redirect_stdout(printed):
                exec(body, names)
        elif block["kind"] == "text":
            body = printed.getvalue()
        elif block["kind"] == "console":
            body = "".join(f"$ {x}\n{_output(x)}" for x in re.findall(r"^\$ (.*)", body, re.M))
        return f"{block.string[block.start() : block.start('body')]}{body}```"

    with chdir(folder):
        return _BLOCK.sub(fresh, page.read_text(encoding="utf-8"))


def figures_of(page: Path) -> list[Path]:
    return [page.parent / x for x in re.findall(r"\]\((\S+\.png)\)", page.read_text("utf-8"))]


def _output(command: str) -> str:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return subprocess.check_output(command, shell=True, env=environment, text=True)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with TemporaryDirectory() as folder:
            page.write_text(rerun(page, Path(folder)), encoding="utf-8")
            for figure in figures_of(page):
                shutil.copy(Path(folder, figure.name), figure)
