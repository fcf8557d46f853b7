"""The command line. Each command imports its numerical libraries only when it runs."""

import io
import sys
from collections import Counter
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

import nucjax as nj
from nucjax.cli.info import info
from nucjax.cli.ncsm import backtest, extrapolate, forecast, plan
from nucjax.cli.output import discard, emit, note
from nucjax.cli.radius import radius
from nucjax.cli.solve import solve
from nucjax.cli.train import train
from nucjax.errors import InputError, LibraryError


class _Command(TyperCommand):
    """Refuses a second value of an option that takes one, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(
                    f"{option.opts[0]} is given {times} times, and takes one value. "
                    "Run the command once for each."
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Converged no-core shell model energies and nuclear charge radii, with error bars.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (extrapolate, forecast, backtest, plan, radius, solve, train, info):
    app.command(cls=_Command)(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        emit(f"nucjax {nj.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label may hold a character that the terminal's encoding lacks, and a write that fails
        # must do so while it can still be reported.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="nucjax")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        discard(sys.stdout)
        _fail(f"{error.filename or 'Cannot read or write'}: {error.strerror or error}.")
    except MemoryError:
        _fail("The memory ran out. Ask for less, or run it where more is free.")
    except LibraryError as error:
        _fail(str(error), status=1)


def _fail(message: str, status: int = 2) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(status)
