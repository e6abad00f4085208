"""`daylit review`."""

from pathlib import Path
from typing import Annotated

import typer

from daylit.cli.options import Threads
from daylit.cli.serve import PORT, NoBrowser, Port
from daylit.errors import needs_extra


def review(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder of photos and videos.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder for the results and the decisions. By default, FOLDER-daylit."),
    ] = None,
    port: Port = PORT,
    no_browser: NoBrowser = False,
    threads: Threads = None,
) -> None:
    """Look through a folder's corrections in a web page, and keep, adjust or reject each."""
    with needs_extra("web", "the web page"):
        from daylit.web.review.routes import serve_review

    serve_review(folder, output, port, not no_browser, threads)
