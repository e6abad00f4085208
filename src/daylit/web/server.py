"""Putting the application together, and listening."""

import socket
import webbrowser
from pathlib import Path

import numpy as np
import python_multipart  # noqa: F401  (Starlette would miss it only at the first upload)
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from daylit import __version__
from daylit.errors import DaylitError, OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.web.api_routes import api_routes
from daylit.web.guard import LOOPBACK, Guard, refusal
from daylit.web.limits import Limits, RefusalError
from daylit.web.page_routes import page_routes
from daylit.web.service import Service

STATIC = Path(__file__).parent / "static"
ALL_INTERFACES = ("0.0.0.0", "::")


def create_app(corrector: ArrayCorrector, limits: Limits, host: str = "127.0.0.1", token: str | None = None) -> FastAPI:
    """Build the application for a server that listens on `host`."""
    if host not in LOOPBACK and not token:
        raise OptionError(f"listening on {host} needs a token; give --token, or set DAYLIT_TOKEN")
    # The interactive documentation pages load their scripts from another site.
    app = FastAPI(title="daylit", version=__version__, docs_url=None, redoc_url=None)
    service = Service(corrector, limits)
    app.include_router(api_routes(service))
    app.include_router(page_routes(service))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.add_middleware(
        Guard, limits=limits, hosts=None if host in ALL_INTERFACES else (*LOOPBACK, host.lower()), token=token
    )

    async def refuse(request: Request, error: Exception) -> Response:
        return refusal(error.status if isinstance(error, RefusalError) else 422, str(error))

    for kind in (RefusalError, DaylitError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, refuse)
    return app


def run(corrector: ArrayCorrector, limits: Limits, host: str, port: int, token: str | None, open_browser: bool) -> None:
    """Serve until interrupted."""
    app = create_app(corrector, limits, host, token)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DaylitError(
            f"cannot listen on {host} port {port}: {error.strerror}; choose another with --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small answers wait 40 ms for an acknowledgement
    corrector.fix_picture(
        np.full((32, 32, 3), 20, np.uint8), {"denoise": 1}
    )  # load everything before the first request
    name = "127.0.0.1" if host in ALL_INTERFACES else f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}/"
    print(f"daylit is at {address}" + (" (add #token=YOUR_TOKEN for the page)" if token else ""), flush=True)
    if open_browser and not token:  # a browser's command line, which would hold the token, is visible to other users
        webbrowser.open(address)
    config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
