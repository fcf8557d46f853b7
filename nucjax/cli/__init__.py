"""The command line. Each command imports its numerical libraries only when it runs."""

import io
import sys

import typer

from nucjax.cli.extrapolate import extrapolate
from nucjax.cli.info import info
from nucjax.cli.radius import radius
from nucjax.cli.solve import solve
from nucjax.cli.terminal import note
from nucjax.cli.train import train
from nucjax.errors import InputError

app = typer.Typer(
    help="Converged no-core shell model energies and nuclear charge radii, with error bars.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (extrapolate, radius, solve, train, info):
    app.command()(command)


def main() -> None:
    # A label may hold a character that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="nucjax")
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
