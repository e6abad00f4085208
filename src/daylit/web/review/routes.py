"""The routes of the review page, and starting its server. They are not part of the API, and may change."""

import json
import secrets
import signal
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, Depends, Response
from platformdirs import user_state_path
from pydantic import BaseModel

from daylit.jobs.judging.decision import Choice
from daylit.jobs.judging.packing import unpacked
from daylit.media.formats import jpeg
from daylit.media.photo import Photo
from daylit.media.previews import as_jpeg
from daylit.pixels.spaces import SRGB
from daylit.runtime.access import Access, make_folders
from daylit.settings import FileSettings
from daylit.web import server
from daylit.web.editor_routes import editor_routes
from daylit.web.forms import about, options_from
from daylit.web.limits import Limits, RefusalError
from daylit.web.review import thumbnails
from daylit.web.review.item import ReviewItem
from daylit.web.review.library import Library
from daylit.web.screen_pictures import displayed
from daylit.web.service import Service

HOST = "127.0.0.1"
#: The pixels between the two pictures of a pair, and their grey, which is the page's.
GAP, GAP_GREY = 4, 31


class Step(BaseModel):
    """One choice for some photos, each with the options that it was shown with."""

    choice: Choice
    photos: dict[str, dict[str, str]]


def pair(item: ReviewItem, service: Service) -> bytes:
    """Return a JPEG of a photo before and after, side by side."""
    options, corrector = FileSettings(**item.options, max_megapixels=service.limits.megapixels), service.corrector
    known = item.known_correction(item.options)
    copy = None if known else service.editor.copy_of(item, options)

    def decode() -> Photo:
        small = (data := item.jpeg()) and jpeg.reduced(data, options.max_megapixels)
        return small or (copy.opened if copy else item.decoded(corrector, options)).photo

    before = thumbnails.thumbnail(thumbnails.place_of(item.source, options.white_balance), decode)
    correction = item.correction(copy, corrector, options) if copy else unpacked(known)
    after = correction.adjust(denoise=0).rendering(before).whole()
    gap = np.full((len(before), GAP, 3), GAP_GREY, np.uint8)
    return as_jpeg(np.hstack([displayed(before, SRGB), gap, displayed(after, SRGB)]), 85)


def review_routes(service: Service, library: Library) -> APIRouter:
    """Return the page's routes, the editor's among them."""

    def find(key: str) -> ReviewItem:
        if not (item := library.item(key)):
            raise RefusalError(404, "that photo is not in the folder under review; reload the page")
        return item

    router = editor_routes(service, find)

    @router.get("/library")
    def news(seen: str = "") -> Response:
        # A file's name need not be valid text, and only JSON's escapes can carry that.
        return Response(json.dumps(library.news(seen)), media_type="application/json")

    @router.get("/photos/{key}/pair")
    async def before_and_after(item: Annotated[ReviewItem, Depends(find)]) -> Response:
        with about(item.name):
            return Response(await service.run(pair, item, service), media_type="image/jpeg")

    @router.put("/steps/{name}")
    def decide(name: str, step: Step) -> None:
        parsed = cache(lambda pairs: options_from(pairs, service.limits))
        shown = {find(key): parsed(tuple(options.items())) for key, options in step.photos.items()}
        library.decide(name, step.choice, shown, service.editor)

    @router.put("/steps/{name}/undone")
    def set_undone(name: str, is_undone: Annotated[bool, Body(embed=True)]) -> None:
        library.set_undone(name, is_undone)

    return router


def own_token() -> str:
    """Return the secret that keeps the machine's other users out. It is kept, so that open tabs outlast a restart."""
    path, token = user_state_path("daylit") / "review-token", secrets.token_urlsafe(18)
    with suppress(OSError):  # without a state folder, it lasts for this run
        make_folders(path.parent)
        with suppress(FileExistsError):
            Access(0o600).create_file(path)
        if kept := path.read_text("latin-1").strip():
            return kept
        path.write_text(token)
    return token


def serve_review(folder: Path, output: Path | None, port: int, open_browser: bool, threads: int | None) -> None:
    """Serve the review of a folder until interrupted."""
    listener, address = server.listen(HOST, port)
    library, token = Library(folder, output, threads), own_token()
    library.start()
    service = Service(library.corrector, Limits(megapixels=library.job.options.max_megapixels))
    app = server.create_app("review", [review_routes(service, library)], service.limits, HOST, token)
    service.warm_up()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the workers as tidily as for Ctrl-C
    print(f"daylit is at {address}#token={token}", flush=True)
    server.run(app, listener, address, token, open_browser)
