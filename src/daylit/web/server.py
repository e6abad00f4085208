"""Putting an application together, and listening."""

import secrets
import socket
import webbrowser
from pathlib import Path
from urllib.parse import quote

import python_multipart  # noqa: F401  (Starlette would miss it only at the first upload)
import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.requests import ClientDisconnect

from daylit import __version__
from daylit.errors import DaylitError, OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.web.api_routes import REFUSALS, api_routes
from daylit.web.guard import LOOPBACK, Guard, refusal
from daylit.web.limits import Limits, RefusalError
from daylit.web.service import Service
from daylit.web.uploads import upload_routes

STATIC = Path(__file__).parent / "static"
#: The system's own table is not asked: on Windows it often calls `.js` plain text, which browsers will not run.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
ALL_INTERFACES = ("0.0.0.0", "::")


def create_app(page: str, routers: list[APIRouter], limits: Limits, host: str, token: str | None) -> FastAPI:
    """Build the application around the `page` of that name in `static`, for a server that listens on `host`."""
    if host not in LOOPBACK and not token:
        raise OptionError(f"listening on {host} needs a token; give --token, or set DAYLIT_TOKEN")
    # The interactive documentation pages load their scripts from another site.
    app = FastAPI(title="daylit", version=__version__, docs_url=None, redoc_url=None)
    for router in (*routers, _page_routes(page)):
        app.include_router(router)

    @app.get("/healthz", responses={403: REFUSALS[403]})
    async def health() -> dict[str, str]:
        """Say that the server is up."""
        return {"status": "ok"}

    app.add_middleware(
        Guard, limits=limits, hosts=None if host in ALL_INTERFACES else (*LOOPBACK, host.lower()), token=token
    )

    async def refuse(request: Request, error: Exception) -> Response:
        return refusal(error.status if isinstance(error, RefusalError) else 422, str(error))

    for kind in (RefusalError, DaylitError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, refuse)
    return app


def _page_routes(page: str) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in MEDIA_TYPES}
    html = (STATIC / page / "index.html").read_text("utf-8")
    for part in (STATIC / "shared").glob("*.html"):
        html = html.replace(f"<!-- {part.name} -->", part.read_text("utf-8"))

    @router.get("/")
    async def index() -> Response:
        return HTMLResponse(html)

    @router.get("/static/{name:path}")
    async def static(name: str) -> Response:
        if name not in files:
            raise RefusalError(404, "no such file")
        return Response(files[name].read_bytes(), media_type=MEDIA_TYPES[files[name].suffix])

    return router


def _entrance(app: FastAPI, token: str) -> str:
    """Return a path that hands the token out once. Other users can read a browser's command line."""
    tickets = [secrets.token_urlsafe(16)]

    @app.get(f"/enter/{tickets[0]}", include_in_schema=False)
    async def enter() -> Response:
        return RedirectResponse(f"/#token={quote(token, safe='')}" if tickets and tickets.pop() else "/")

    return f"enter/{tickets[0]}"


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a listening socket, and its address for a browser."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DaylitError(
            f"cannot listen on {host} port {port}: {error.strerror}; choose another with --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small answers wait 40 ms for an acknowledgement
    name = "127.0.0.1" if host in ALL_INTERFACES else f"[{host}]" if ":" in host else host
    return listener, f"http://{name}:{listener.getsockname()[1]}/"


def run(app: FastAPI, listener: socket.socket, address: str, token: str | None, open_browser: bool) -> None:
    """Answer until interrupted."""
    if open_browser:
        webbrowser.open(address + (_entrance(app, token) if token else ""))
    config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


def serve(
    corrector: ArrayCorrector, limits: Limits, host: str, port: int, token: str | None, open_browser: bool
) -> None:
    """Serve the API and the page for uploads."""
    service = Service(corrector, limits)
    app = create_app("serve", [api_routes(service), upload_routes(service)], limits, host, token)
    listener, address = listen(host, port)
    service.warm_up()
    print(f"daylit is at {address}" + (" (add #token=YOUR_TOKEN for the page)" if token else ""), flush=True)
    run(app, listener, address, token, open_browser)
