"""One photo, from the bytes of its file to the bytes of the corrected one."""

from dataclasses import dataclass, replace

import numpy as np

from daylit.correction import Correction
from daylit.corrector import ArrayCorrector
from daylit.errors import ContentError
from daylit.jobs.outcome import Status
from daylit.media import formats, gif, raw
from daylit.media.photo import Photo, UnchangeableError
from daylit.media.previews import as_jpeg, shown
from daylit.media.sniff import HEAD, sniff
from daylit.models.rendering import Rendering
from daylit.pixels.survey import Survey, survey
from daylit.settings import FileOptions

#: A correction is invisible if it moves the picture by less than this on average, and at most, in 8-bit levels.
INVISIBLE = (0.5, 2.5)
#: The longer side of a report's thumbnails, in pixels.
PREVIEW = 320


@dataclass(frozen=True)
class Opened:
    """A decoded photo, what was seen in it, and the options that are still to be applied."""

    kind: str
    photo: Photo
    seen: Survey
    options: FileOptions


@dataclass(frozen=True)
class Fixed:
    """A finished file. `format` is None if it could not be converted, and so keeps its own."""

    data: bytes
    format: str | None
    status: Status
    note: str = ""
    change: float = 0.0
    previews: tuple[bytes, ...] = ()


def kind_of(data: bytes, name: str) -> str:
    """Name the format of a photo's bytes."""
    kind = sniff(data[:HEAD], name)
    if kind is None:
        raise ContentError("not a photo or a video that daylit can read" if data else "the file is empty")
    if kind == "video":
        raise ContentError("a video, not a photo")
    return "raw" if kind == "tiff" and raw.is_sensor_data(data) else kind


def open_photo(data: bytes, name: str, corrector: ArrayCorrector, options: FileOptions) -> Opened:
    """Decode and survey a photo."""
    kind = kind_of(data, name)
    photo, white_balance = formats.read(data, kind, options.max_megapixels, options.white_balance)
    seen = survey(photo.pixels, photo.space, photo.orientation, corrector.network.size)
    return Opened(kind, photo, seen, options.changed(white_balance=white_balance))


def correction_for(opened: Opened, corrector: ArrayCorrector, given: Correction | None = None) -> Correction:
    """Estimate a correction, or fit a given one to this photo's noise."""
    if given is None:
        return corrector.judge(opened.seen, opened.options)
    return replace(given, noise=opened.seen.noise, denoiser=corrector.denoiser)


def change_in_levels(correction: Correction, seen: Survey) -> tuple[float, float]:
    """Return the mean and the largest change that a correction makes to a thumbnail."""
    painter = correction.painter(has_colour=seen.has_colour)
    if painter is None:
        return 0.0, 0.0
    sample = seen.thumbnail[::2, ::2]
    change = 255 * np.abs(painter.painted(sample) - sample)[..., :3]
    return float(change.mean()), float(change.max())


def fix_photo(
    data: bytes, name: str, corrector: ArrayCorrector, options: FileOptions,
    given: Correction | None = None, previews: bool = False, encode: bool = True,
) -> Fixed:  # fmt: skip
    """Correct a photo. Without `encode`, say what would be done and return no data."""
    try:
        opened = open_photo(data, name, corrector, options)
    except UnchangeableError as reason:
        return _unchanged(data, kind_of(data, name), options, f"not corrected, as {reason}", None)
    photo, correction = opened.photo, correction_for(opened, corrector, given)
    change, largest = change_in_levels(correction, opened.seen)
    visible = change >= INVISIBLE[0] or largest >= INVISIBLE[1] or correction.denoises
    to = formats.format_named(options.format) or ("jpg" if opened.kind == "raw" else opened.kind)
    if to == opened.kind and not visible and options.quality is None:
        return _unchanged(data, to, options, "needs no visible change", to)

    original = Rendering(photo.pixels, threads=corrector.threads)
    picture = corrector.rendering(correction, photo.pixels, photo.space, photo.orientation) if visible else original
    result, lost = b"", list(photo.extras) * (to != opened.kind)
    if encode:
        if to == opened.kind:
            result = formats.FORMATS[to].module.repaint(photo, picture, options.quality)
        else:
            result, lost = formats.convert(photo, picture, to, options.quality)
        result = formats.FORMATS[to].module.strip(result) if options.strip else result
    small = tuple(as_jpeg(shown(photo, side, PREVIEW), 80) for side in (original, picture) if previews)
    note = f"left out, as {to} cannot hold it: {', '.join(lost)}" if lost else ""
    return Fixed(result, to, "corrected" if visible else "converted", note, change, small)


def _unchanged(data: bytes, kind: str, options: FileOptions, reason: str, format: str | None) -> Fixed:
    if not options.strip:
        return Fixed(data, format, "copied", reason)
    module = gif if kind == "gif" else formats.FORMATS[kind].module
    return Fixed(module.strip(data), format, "copied", f"{reason}; location and camera removed")
