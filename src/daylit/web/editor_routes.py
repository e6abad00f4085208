"""The editor's routes. They are not part of the API, and may change."""

import json
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from daylit.settings import FileSettings, PixelSettings
from daylit.web.editor import ScreenCopy, Subject, View, grey_at
from daylit.web.forms import FIELDS, about, schema
from daylit.web.service import Service

Share = Annotated[float, Query(ge=0, le=1)]
#: A film strip's picture takes every so many pixels of a preview.
STRIP_STEP = 5


def editor_routes(service: Service, find: Callable[..., Subject | Awaitable[Subject]]) -> APIRouter:
    """Return the routes for subjects that `find`, a FastAPI dependency, looks up by the `key` in their address."""
    router, editor = APIRouter(prefix="/page", include_in_schema=False), service.editor
    Found = Annotated[Subject, Depends(find)]

    async def copy_of(subject: Subject, options: FileSettings) -> ScreenCopy:
        with about(subject.name):
            return editor.at_hand(subject, options) or await service.run(editor.copy_of, subject, options)

    async def drawn(request: Request, subject: Subject, view: View, step: int = 1) -> Response:
        options = service.options(request)
        copy = await copy_of(subject, options)
        picture, facts = await service.run(editor.preview, subject, copy, view, options, step, heavy=False)
        return Response(picture, headers={"Daylit-Facts": json.dumps(facts)}, media_type="image/jpeg")

    @router.get("/options")
    async def options() -> dict[str, object]:
        known = {name: schema(FIELDS[name]) for name in PixelSettings.names()}
        return {"options": known, "upload_bytes": service.limits.upload_bytes}

    @router.get("/photos/{key}/preview/{view}")
    async def preview(request: Request, subject: Found, view: View) -> Response:
        return await drawn(request, subject, view)

    @router.get("/photos/{key}/small")
    async def small(request: Request, subject: Found) -> Response:
        return await drawn(request, subject, "after", STRIP_STEP)

    @router.get("/photos/{key}/full/{view}")
    async def full(request: Request, subject: Found, view: View) -> Response:
        options = service.options(request)
        picture = await service.run(editor.full, subject, await copy_of(subject, options), view, options)
        return Response(picture, media_type="image/jpeg")

    @router.get("/photos/{key}/grey")
    async def grey(subject: Found, x: Share, y: Share) -> str:
        # A picked colour acts on a RAW file as the camera balanced it, so that is where it must be measured.
        options = FileSettings(white_balance="as-shot", max_megapixels=service.limits.megapixels)
        return grey_at(await copy_of(subject, options), x, y)

    return router
