"""Checks that every request passes before any of its body is read."""

import re
import secrets
import time
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from daylit.web.limits import Limits, RefusalError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
#: What needs no token: the page's own files hold nothing private, and an entrance is a secret itself.
PUBLIC = re.compile(r"/|/healthz|/openapi\.json|/(static|enter)/.+")
#: An upload that stays under this many bytes a second has stalled. A 2G phone sends more.
SLOWEST = 4000
SAFETY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> JSONResponse:
    """Return an error's response."""
    headers = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "2"}}
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers.get(status))


class Guard:
    """Refuses other sites, other hosts, missing tokens, large or stalled bodies, and a full queue.

    `hosts` are the names that the server answers to. None is for all interfaces, where it cannot know its names
    and the token stands in for them.
    """

    def __init__(self, app: ASGIApp, limits: Limits, hosts: tuple[str, ...] | None, token: str | None) -> None:
        self.app, self.limits, self.hosts, self.token = app, limits, hosts, token
        self.at_work = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY)
            await send(message)

        is_work = not PUBLIC.fullmatch(scope["path"])
        try:
            self._check(Headers(scope=scope), is_work)
        except RefusalError as error:
            await refusal(error.status, str(error))(scope, receive, send_safely)
            return
        self.at_work += is_work
        try:
            await self.app(scope, self._within_limits(receive), send_safely)
        finally:
            self.at_work -= is_work

    def _within_limits(self, receive: Receive) -> Receive:
        """Bound a body's size and its time. Waiting spends patience and bytes restore it, so a trickle ends too."""
        received, patience, is_whole = 0, self.limits.idle_seconds, False

        async def limited() -> Message:
            nonlocal received, patience, is_whole
            if is_whole:  # a response is only listening for the client to leave
                return await receive()
            started = time.monotonic()
            try:
                with anyio.fail_after(patience):
                    message = await receive()
            except TimeoutError:
                raise RefusalError(408, "the upload stalled; send it again, or raise --max-idle") from None
            size, is_whole = len(message.get("body", b"")), not message.get("more_body")
            patience = min(patience - (time.monotonic() - started) + size / SLOWEST, self.limits.idle_seconds)
            received += size
            self._check_size(received)  # a body sent in chunks states no length
            return message

        return limited

    def _check(self, headers: Headers, is_work: bool) -> None:
        host = headers.get("host", "").lower()
        try:
            name, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}").lower()).netloc
        except ValueError:
            name, origin = None, ""
        if not name or (self.hosts is not None and name not in self.hosts):
            raise RefusalError(403, "this server does not answer to that host name")
        if origin != host or (is_work and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
            raise RefusalError(403, "requests from another site's page are refused")
        if not is_work:
            return
        if self.token and not secrets.compare_digest(
            headers.get("authorization", "").encode("latin-1"), f"Bearer {self.token}".encode()
        ):
            raise RefusalError(401, "this server needs its token, as the header Authorization: Bearer TOKEN")
        self._check_size(int(headers.get("content-length", 0)))
        if self.at_work >= self.limits.queue:
            raise RefusalError(503, "the queue is full; try again shortly")

    def _check_size(self, size: int) -> None:
        if size > self.limits.upload_bytes:
            raise RefusalError(
                413,
                f"the upload is over the limit of {self.limits.upload_bytes / 1e6:g} MB; raise it with --max-upload",
            )
