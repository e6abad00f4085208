"""The routes behind the page. They are not part of the API, and may change."""

import json
import shlex
import tempfile
import zipfile
from pathlib import PurePath
from typing import IO, Annotated

import numpy as np
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from daylit.correction import Correction
from daylit.errors import OptionError
from daylit.jobs.describe import cube_text
from daylit.jobs.naming import unique
from daylit.jobs.photo import open_photo
from daylit.media.photo import UnchangeableError
from daylit.media.previews import as_jpeg, fitted, for_screen
from daylit.models.rendering import Rendering
from daylit.pixels.orientation import upright
from daylit.pixels.spaces import SRGB
from daylit.pixels.types import Pixels, from_unit
from daylit.settings import CLASSICAL_METHODS, FileOptions
from daylit.web.forms import FIELDS, attachment, options_from, schema
from daylit.web.service import Service
from daylit.web.store import Store, Upload

#: The longer side of the copy that sliders work on, in pixels.
SCREEN = 1280
#: A random secret that a page makes when it loads. Its uploads are kept under it.
Owner = Annotated[str, Header(alias="Daylit-Page", min_length=16, max_length=64)]


def command_line(name: str, options: FileOptions) -> str:
    """Return the shell command that writes what the page shows.

    >>> command_line("my photo.jpg", FileOptions(exposure=0.5))
    "daylit fix 'my photo.jpg' --exposure 0.5"
    """
    words = ["daylit", "fix", f"./{name}" if name.startswith("-") else name]
    for option in FIELDS.values():
        if (value := getattr(options, option.name)) != option.default:
            text = (
                ",".join(f"{part:g}" for part in value)
                if isinstance(value, tuple)
                else f"{value:g}"
                if isinstance(value, float)
                else value
            )
            words += [f"--{option.name.replace('_', '-')}", *([] if value is True else [text])]
    return shlex.join(words)


class Page:
    """The work behind each route."""

    def __init__(self, service: Service) -> None:
        self.service, self.corrector, self.store = (service, service.corrector, Store(service.limits.store_bytes))

    def received(self, data: bytes, name: str, options: FileOptions) -> tuple[Upload, dict[str, object]]:
        """Decode an upload once, and keep what its previews need."""
        try:
            opened = open_photo(data, name, self.corrector, options)
        except UnchangeableError as reason:
            return Upload(name, data, None, np.zeros((1, 1, 3), np.uint8), SRGB), {
                "note": f"{name} stays unchanged, as {reason}."
            }
        photo = opened.photo
        small = Rendering(photo.pixels).preview(*fitted(photo.pixels.shape, SCREEN))
        screen = np.ascontiguousarray(upright(small, photo.orientation))
        height, width = photo.pixels.shape[:2][:: -1 if photo.orientation > 4 else 1]
        upload = Upload(
            name, data, opened.seen, screen, photo.space, _development(options) if opened.kind == "raw" else None
        )
        return upload, {"width": width, "height": height}

    def current(self, owner: str, key: str, options: FileOptions) -> tuple[Upload, Correction]:
        """Return an upload and its correction, developing a RAW file again if its white balance asks for that."""
        upload = self.store.get(owner, key)
        if upload.developed_with not in (None, _development(options)):
            upload = self.received(upload.data, upload.name, options)[0]
            self.store.put(owner, upload, key)
        if upload.seen is None:
            raise OptionError(f"{upload.name} is passed through unchanged, and has no correction")
        is_balanced = upload.developed_with in CLASSICAL_METHODS
        return upload, self.corrector.judge(
            upload.seen, options.changed(white_balance="off") if is_balanced else options
        )

    def preview(self, owner: str, key: str, view: str, options: FileOptions) -> Response:
        """Return the screen-sized copy `before` or `after` its correction, or its `illumination`."""
        upload, correction = self.current(owner, key, options)
        if view == "after":
            # Reducing a photo averages its noise away, as it would in the reduced result.
            is_small = upload.screen.shape[0] * upload.screen.shape[1] < SCREEN**2 / 3
            shown = correction if is_small else correction.adjust(denoise=0)
            picture = for_screen(
                shown.rendering(upload.screen, upload.space, 1, self.corrector.threads).whole(), upload.space
            )
        else:
            picture = for_screen(upload.screen, upload.space)
            picture = picture if view == "before" else from_unit(correction.illumination(picture[::2, ::2]))
        facts = {"command": command_line(upload.name, options), "histogram": _histogram(picture)}
        return Response(as_jpeg(picture, 90), headers={"Daylit-Facts": json.dumps(facts)}, media_type="image/jpeg")

    def full(self, owner: str, key: str, view: str, options: FileOptions) -> Response:
        """Return the whole photo, denoising included, in a form that any browser shows."""
        upload, correction = self.current(owner, key, options)
        photo = open_photo(upload.data, upload.name, self.corrector, options).photo
        picture = (
            self.corrector.rendering(correction, photo.pixels, photo.space, photo.orientation)
            if view == "after"
            else Rendering(photo.pixels)
        )
        return Response(
            as_jpeg(for_screen(picture.whole(), photo.space, photo.orientation), 95), media_type="image/jpeg"
        )

    def grey_at(self, owner: str, key: str, x: float, y: float) -> str:
        """Return the colour around a place, given as shares of the width and the height, as a white balance."""
        upload = self.store.get(owner, key)
        row, column = (
            min(max(int(share * side), 0), side - 1) for share, side in zip((y, x), upload.screen.shape, strict=False)
        )
        patch = for_screen(upload.screen[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4], upload.space)
        return ",".join(f"{max(value, 1.1):.1f}" for value in patch.mean((0, 1)))

    def archive(self, owner: str, wanted: dict[str, dict[str, str]]) -> IO[bytes]:
        """Zip the corrected files, each with its own options, into a file that has no name on disk."""
        file, taken = tempfile.TemporaryFile(), set[str]()  # noqa: SIM115
        with zipfile.ZipFile(file, "w") as archive:
            for key, options in wanted.items():
                upload = self.store.get(owner, key)
                fixed, name = self.service.fixed(
                    upload.data, upload.name, options_from(options.items(), self.service.limits)
                )
                archive.writestr(unique(name, upload.name, taken), fixed.data)
        file.seek(0)
        return file


def _development(options: FileOptions) -> str:
    """Name what a RAW file's development depends on: a method judges the sensor's own RGB."""
    return str(options.white_balance) if options.white_balance in CLASSICAL_METHODS else "as-shot"


def _histogram(rgb: Pixels) -> list[list[int]]:
    return [np.bincount(rgb[::8, ::8, channel].ravel() >> 2, minlength=64).tolist() for channel in range(3)]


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
