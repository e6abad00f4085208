"""The routes behind the page. They are not part of the API, and may change."""

from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from daylit.jobs.describe import cube_text
from daylit.web.forms import FIELDS, attachment, schema
from daylit.web.page import Page
from daylit.web.service import Service

#: A random secret that a page makes when it loads. Its uploads are kept under it.
Owner = Annotated[str, Header(alias="Daylit-Page", min_length=16, max_length=64)]


def page_routes(service: Service) -> APIRouter:
    """Return the page's routes."""
    router, page = APIRouter(prefix="/page", include_in_schema=False), Page(service)

    @router.get("/options")
    async def options() -> dict[str, object]:
        return {name: schema(option) for name, option in FIELDS.items()}

    @router.post("/photos")
    async def upload(request: Request, owner: Owner) -> dict[str, object]:
        received, facts = await service.with_upload(request, page.received)
        return {"key": page.store.put(owner, received), **facts}

    @router.delete("/photos/{key}")
    async def forget(key: str, owner: Owner) -> None:
        page.store.remove(owner, key)

    @router.get("/photos/{key}/preview/{view}")
    async def preview(request: Request, key: str, view: str, owner: Owner) -> Response:
        return await service.run(page.preview, owner, key, view, service.options(request), heavy=False)

    @router.get("/photos/{key}/full/{view}")
    async def full(request: Request, key: str, view: str, owner: Owner) -> Response:
        return await service.run(page.full, owner, key, view, service.options(request))

    @router.get("/photos/{key}/grey")
    async def grey(
        key: str, x: Annotated[float, Query(ge=0, le=1)], y: Annotated[float, Query(ge=0, le=1)], owner: Owner
    ) -> str:
        return page.grey_at(owner, key, x, y)

    @router.get("/photos/{key}/file")
    async def file(request: Request, key: str, owner: Owner) -> Response:
        stored = page.store.get(owner, key)
        return await service.run(service.download, stored.data, stored.name, service.options(request))

    @router.get("/photos/{key}/cube")
    async def cube(request: Request, key: str, owner: Owner) -> Response:
        stored, correction = await service.run(page.current, owner, key, service.options(request))
        headers = attachment(f"{PurePath(stored.name).stem}-daylit.cube")
        return Response(await service.run(cube_text, correction), headers=headers, media_type="text/plain")

    @router.post("/archive")
    async def archive(wanted: dict[str, dict[str, str]], owner: Owner) -> Response:
        zipped = await service.run(page.archive, owner, wanted)
        chunks = iter(lambda: zipped.read(2**20), b"")
        return StreamingResponse(
            chunks,
            headers=attachment("daylit.zip"),
            media_type="application/zip",
            background=BackgroundTask(zipped.close),
        )

    return router
