"""The `daylit` command. Each subcommand imports what it needs when it runs, so that `--help` is quick.

It parses options and prints. The work is done in `jobs`, `training` and `web`.
"""

import gc
import io
import sys
from typing import Annotated

import typer

from daylit import __version__
from daylit.cli import evaluate, fix, inspect, review, serve, train
from daylit.cli.output import complain
from daylit.errors import DaylitError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(fix.fix)
app.command()(review.review)
app.command()(inspect.inspect)
app.command()(inspect.lut)
app.command()(serve.serve)
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="eval")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"daylit {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Make a dark or tinted photo or video look as if it had been shot in good light."""


def main() -> None:
    """Run the command, and turn daylit's errors into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be valid text
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    try:
        app(prog_name="daylit")
    except DaylitError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # or the interpreter would walk them all once more on its way out
