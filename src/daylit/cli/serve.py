"""`daylit serve`."""

from typing import Annotated

import typer

from daylit.cli.options import Denoiser, Model, Threads
from daylit.errors import needs_extra

PORT = 8765
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open the page.")]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. Any but 127.0.0.1 needs a token.")] = "127.0.0.1",
    port: Port = PORT,
    token: Annotated[str | None, typer.Option(envvar="DAYLIT_TOKEN", help="Require this bearer token.")] = None,
    no_browser: NoBrowser = False,
    max_upload: Annotated[float, typer.Option(min=0.001, help="The largest upload, in megabytes.")] = 200,
    max_megapixels: Annotated[float, typer.Option(min=0.001, help="The largest picture.")] = 150,
    queue: Annotated[int, typer.Option(min=1, help="The most requests at work or waiting. Further ones get 503.")] = 64,
    max_idle: Annotated[
        float, typer.Option(min=0.1, help="The seconds that an upload may stall. Then it gets 408.")
    ] = 10,
    model: Model = None,
    denoiser: Denoiser = None,
    threads: Threads = None,
) -> None:
    """Open a web page for correcting photos, and serve the HTTP API."""
    with needs_extra("web", "the web page"):
        from daylit.estimation.corrector import ArrayCorrector
        from daylit.web import server
        from daylit.web.limits import Limits

    limits = Limits(int(max_upload * 1e6), max_megapixels, queue, max_idle)
    server.serve(ArrayCorrector(model, threads, denoiser=denoiser), limits, host, port, token, not no_browser)
