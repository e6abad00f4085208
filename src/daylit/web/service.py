"""What the API and the page share: the corrector, the editor, the limits, and turns at the cores."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import anyio
import numpy as np
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.fix_photo import fix_photo, kind_of
from daylit.jobs.outcome import Outcome
from daylit.jobs.planning.output_names import beside, converted_name
from daylit.jobs.running.memory import usable_memory, workers_in
from daylit.media.formats.registry import FORMATS
from daylit.media.sniff import extension
from daylit.settings import PHOTO_FORMATS, FileSettings
from daylit.web.editor import Editor
from daylit.web.forms import about, attachment, options_from, plain_name
from daylit.web.limits import Limits, RefusalError

Result = TypeVar("Result")


class Service:
    """Pixel work runs on threads, a few at a time, so that the event loop always answers."""

    def __init__(self, corrector: ArrayCorrector, limits: Limits) -> None:
        self.corrector, self.limits, self.editor = corrector, limits, Editor(corrector)
        self._heavy = anyio.CapacityLimiter(min(corrector.threads, workers_in(usable_memory())))
        self._light = anyio.CapacityLimiter(corrector.threads)

    def warm_up(self) -> None:
        """Load the kernels and the networks, so that the first request need not."""
        self.corrector.fix_picture(np.full((32, 32, 3), 20, np.uint8), {"denoise": 1})

    async def run(self, work: Callable[..., Result], *arguments: Any, heavy: bool = True) -> Result:
        """Take a turn. Previews have turns of their own, so that a slider never waits for a download."""
        return await anyio.to_thread.run_sync(partial(work, *arguments), limiter=self._heavy if heavy else self._light)

    async def with_upload(self, request: Request, work: Callable[[bytes, str, FileSettings], Result]) -> Result:
        """Pass a multipart request's file and options to `work`. A large file waits for its turn on disk."""
        try:
            form = await request.form(max_files=1, max_fields=32)
        except (HTTPException, ValueError) as error:
            raise RefusalError(422, f"the form cannot be read: {getattr(error, 'detail', error)}") from error
        try:
            options = self.options(request, [pair for pair in form.multi_items() if pair[0] != "file"])
            if not isinstance(file := form.get("file"), UploadFile):
                raise RefusalError(422, "send the photo as the multipart field `file`")
            name = plain_name(file.filename)
            with about(name):
                return await self.run(lambda: work(file.file.read(), name, options))
        finally:
            await form.close()

    def options(self, request: Request, more: list[tuple[str, Any]] | None = None) -> FileSettings:
        """Read the options in a request's query, and `more`."""
        return options_from([*request.query_params.multi_items(), *(more or [])], self.limits)

    def fixed(self, data: bytes, name: str, options: FileSettings) -> tuple[Outcome, str]:
        """Correct a file as `daylit fix` does, and name the result."""
        with about(name):
            fixed = fix_photo(data, name, self.corrector, options)
        renamed = options.format or extension(name) not in PHOTO_FORMATS
        return fixed, beside(converted_name(name, fixed.format) if fixed.format and renamed else name)

    def download(self, data: bytes, name: str, options: FileSettings) -> Response:
        """Return the response that holds a corrected file."""
        fixed, output = self.fixed(data, name, options)
        kind = fixed.format or kind_of(data, name)
        headers = {
            **attachment(output),
            "Daylit-Status": fixed.status,
            "Daylit-Note": fixed.note.encode("ascii", "replace").decode(),
        }
        return Response(
            fixed.data, headers=headers, media_type=FORMATS[kind].media_type if kind in FORMATS else "image/gif"
        )
