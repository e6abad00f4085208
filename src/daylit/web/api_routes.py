"""The HTTP API."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from daylit.jobs.describe import findings
from daylit.jobs.fix_photo import correction_for, open_photo
from daylit.settings import FileSettings
from daylit.web.forms import FIELDS, schema
from daylit.web.service import Service


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        401: "The server needs its token.",
        403: "The request came from another site's page, or named a foreign host.",
        408: "The upload stalled.",
        413: "The file has too many bytes or pixels.",
        415: "The file is not a photo that daylit can read.",
        422: "An option is wrong, or the file is missing.",
        503: "The queue is full. Retry-After says when to try again.",
    }.items()
}
_PROPERTIES = {
    "file": {"type": "string", "format": "binary"},
    **{name: schema(option) for name, option in FIELDS.items()},
}
_FORM = {"type": "object", "required": ["file"], "additionalProperties": False, "properties": _PROPERTIES}
UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


def api_routes(service: Service) -> APIRouter:
    """Return the documented routes."""
    router = APIRouter()
    photo = {200: {"description": "The corrected file.", "content": {"image/*": {}}}}

    @router.post("/v1/fix", response_class=Response, responses={**photo, **REFUSALS}, openapi_extra=UPLOAD)  # type: ignore[dict-item]
    async def fix(request: Request) -> Response:
        """Correct a photo, exactly as `daylit fix` would. Options may be form fields or query parameters."""
        return await service.with_upload(request, service.download)

    @router.post("/v1/estimate", responses=REFUSALS, openapi_extra=UPLOAD)
    async def estimate(request: Request) -> Response:
        """Return a photo's correction, as `Correction.load` reads it, with a summary under `findings`."""

        def work(data: bytes, name: str, options: FileSettings) -> Response:
            opened = open_photo(data, name, service.corrector, options)
            correction = correction_for(opened, service.corrector)
            return JSONResponse({**correction.to_json(), "findings": findings(opened, correction)})

        return await service.with_upload(request, work)

    return router
