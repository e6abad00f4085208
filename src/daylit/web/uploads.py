"""The photos that the page of `daylit serve` sends, each visible to its sender alone."""

import secrets
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response

from daylit.correction import Correction
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.describe import cube_text
from daylit.jobs.fix_photo import DecodedPhoto, open_photo
from daylit.media.photo import UnchangeableError
from daylit.settings import FileSettings
from daylit.web.editor import ScreenCopy
from daylit.web.editor_routes import editor_routes
from daylit.web.forms import about, attachment
from daylit.web.limits import RefusalError
from daylit.web.service import Service
from daylit.web.store import Store

#: A random secret that a page makes for itself. Its uploads are kept under it.
Owner = Annotated[str, Header(alias="Daylit-Page", min_length=16, max_length=64)]


@dataclass(frozen=True)
class Upload:
    """A file that was sent. It is a `Subject` of the editor."""

    name: str
    data: bytes
    key: str

    def identity(self, options: FileSettings) -> str:
        return self.key

    def copy(self, corrector: ArrayCorrector, options: FileSettings) -> ScreenCopy:
        return ScreenCopy.of(self.decoded(corrector, options), options.white_balance)

    def decoded(self, corrector: ArrayCorrector, options: FileSettings) -> DecodedPhoto:
        return open_photo(self.data, self.name, corrector, options)

    def correction(self, copy: ScreenCopy, corrector: ArrayCorrector, options: FileSettings) -> Correction:
        return copy.estimate(corrector, options)


def upload_routes(service: Service) -> APIRouter:
    """Return the page's routes, the editor's among them. When an upload has had to go, the page sends it again."""
    store = Store[Upload](service.limits.store_bytes, lambda upload: len(upload.data))

    async def find(key: str, owner: Owner) -> Upload:
        if not (upload := store.get((owner, key))):
            raise RefusalError(404, "no such photo; it may have made room for newer ones")
        return upload

    router, editor = editor_routes(service, find), service.editor
    Found = Annotated[Upload, Depends(find)]

    @router.post("/photos")
    async def receive(request: Request, owner: Owner) -> dict[str, str]:
        def keep(data: bytes, name: str, options: FileSettings) -> dict[str, str]:
            upload, note = Upload(name, data, secrets.token_urlsafe(16)), ""
            try:
                editor.copy_of(upload, options)
            except UnchangeableError as reason:
                note = f"stays unchanged, as {reason}"
            store.put((owner, upload.key), upload)
            return {"key": upload.key, "note": note}

        return await service.with_upload(request, keep)

    @router.delete("/photos/{key}")
    async def forget(key: str, owner: Owner) -> None:
        store.remove((owner, key))

    @router.get("/photos/{key}/file")
    async def file(request: Request, upload: Found) -> Response:
        return await service.run(service.download, upload.data, upload.name, service.options(request))

    @router.get("/photos/{key}/cube")
    async def cube(request: Request, upload: Found) -> Response:
        options = service.options(request)
        with about(upload.name):
            text = await service.run(
                lambda: cube_text(editor.copy_of(upload, options).estimate(service.corrector, options))
            )
        return Response(text, headers=attachment(f"{PurePath(upload.name).stem}-daylit.cube"), media_type="text/plain")

    return router
