"""What the page asks of the server: previews, whole pictures and archives of its uploads."""

import json
import shlex
import tempfile
import zipfile
from typing import IO

import numpy as np
from fastapi import Response

from daylit.correction import Correction
from daylit.errors import OptionError
from daylit.jobs.fix_photo import open_photo
from daylit.jobs.output_names import unique
from daylit.media.photo import UnchangeableError
from daylit.media.previews import as_jpeg, fitted, for_screen
from daylit.pixels.orientation import upright
from daylit.pixels.spaces import SRGB
from daylit.pixels.types import Pixels, from_unit
from daylit.rendering.bands import Rendering
from daylit.settings import CLASSICAL_METHODS, FileSettings
from daylit.web.forms import FIELDS, options_from
from daylit.web.service import Service
from daylit.web.store import Store, Upload

#: The longer side of the copy that sliders work on, in pixels.
SCREEN = 1280


def command_line(name: str, options: FileSettings) -> str:
    """Return the shell command that writes what the page shows.

    >>> command_line("my photo.jpg", FileSettings(exposure=0.5))
    "daylit fix 'my photo.jpg' --exposure 0.5"
    """
    words = ["daylit", "fix", f"./{name}" if name.startswith("-") else name]
    for option in FIELDS.values():
        if (value := getattr(options, option.name)) != option.default:
            text = value if isinstance(value, str) else ",".join(f"{part:g}" for part in np.atleast_1d(value).tolist())
            words += [f"--{option.name.replace('_', '-')}", *([] if value is True else [text])]
    return shlex.join(words)


class Page:
    """The work behind each route."""

    def __init__(self, service: Service) -> None:
        self.service, self.corrector, self.store = service, service.corrector, Store(service.limits.store_bytes)

    def received(self, data: bytes, name: str, options: FileSettings) -> tuple[Upload, dict[str, object]]:
        """Decode an upload once, and keep what its previews need."""
        try:
            opened = open_photo(data, name, self.corrector, options)
        except UnchangeableError as reason:
            passed = Upload(name, data, None, np.zeros((1, 1, 3), np.uint8), SRGB)
            return passed, {"note": f"{name} stays unchanged, as {reason}."}
        photo = opened.photo
        small = Rendering(photo.pixels).preview(*fitted(photo.pixels.shape, SCREEN))
        screen = np.ascontiguousarray(upright(small, photo.orientation))
        height, width = photo.pixels.shape[:2][:: -1 if photo.orientation > 4 else 1]
        upload = Upload(
            name, data, opened.summary, screen, photo.space, _development(options) if opened.kind == "raw" else None
        )
        return upload, {"width": width, "height": height}

    def current(self, owner: str, key: str, options: FileSettings) -> tuple[Upload, Correction]:
        """Return an upload and its correction, developing a RAW file again if its white balance asks for that."""
        upload = self.store.get(owner, key)
        if upload.developed_with not in (None, _development(options)):
            upload = self.received(upload.data, upload.name, options)[0]
            self.store.put(owner, upload, key)
        if upload.summary is None:
            raise OptionError(f"{upload.name} is passed through unchanged, and has no correction")
        is_balanced = upload.developed_with in CLASSICAL_METHODS
        return upload, self.corrector.estimate_from(
            upload.summary, options.changed(white_balance="off") if is_balanced else options
        )

    def preview(self, owner: str, key: str, view: str, options: FileSettings) -> Response:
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

    def full(self, owner: str, key: str, view: str, options: FileSettings) -> Response:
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


def _development(options: FileSettings) -> str:
    """Name what a RAW file's development depends on: a method judges the sensor's own RGB."""
    return str(options.white_balance) if options.white_balance in CLASSICAL_METHODS else "as-shot"


def _histogram(rgb: Pixels) -> list[list[int]]:
    return [np.bincount(rgb[::8, ::8, channel].ravel() >> 2, minlength=64).tolist() for channel in range(3)]
