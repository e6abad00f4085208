"""One photo, from the bytes of its file to the bytes of the corrected one."""

from dataclasses import dataclass, replace

from daylit.correction import Correction
from daylit.errors import ContentError
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import PictureSummary, summarise
from daylit.jobs.outcome import Outcome, Status
from daylit.media.formats import gif, raw, registry
from daylit.media.photo import Photo, UnchangeableError
from daylit.media.previews import as_jpeg, shown
from daylit.media.sniff import HEAD, sniff
from daylit.rendering.bands import Rendering
from daylit.settings import FileSettings

#: The longer side of a report's thumbnails, in pixels.
PREVIEW = 320


@dataclass(frozen=True)
class DecodedPhoto:
    """A decoded photo, its summary, and the options that are still to be applied."""

    kind: str
    photo: Photo
    summary: PictureSummary
    options: FileSettings


def kind_of(data: bytes, name: str) -> str:
    """Name the format of a photo's bytes."""
    kind = sniff(data[:HEAD], name)
    if kind is None:
        raise ContentError("not a photo or a video that daylit can read" if data else "the file is empty")
    if kind == "video":
        raise ContentError("a video, not a photo")
    return "raw" if kind == "tiff" and raw.is_sensor_data(data) else kind


def open_photo(data: bytes, name: str, corrector: ArrayCorrector, options: FileSettings) -> DecodedPhoto:
    """Decode and summarise a photo."""
    kind = kind_of(data, name)
    photo, white_balance = registry.read(data, kind, options.max_megapixels, options.white_balance)
    summary = summarise(photo.pixels, photo.space, photo.orientation, corrector.network.size)
    return DecodedPhoto(kind, photo, summary, options.changed(white_balance=white_balance))


def correction_for(opened: DecodedPhoto, corrector: ArrayCorrector, given: Correction | None = None) -> Correction:
    """Estimate a correction, or fit a given one to this photo's noise."""
    if given is None:
        return corrector.estimate_from(opened.summary, opened.options)
    return replace(given, noise=opened.summary.noise, denoiser=corrector.denoiser)


def fix_photo(
    data: bytes, name: str, corrector: ArrayCorrector, options: FileSettings,
    given: Correction | None = None, previews: bool = False, encode: bool = True,
) -> Outcome:  # fmt: skip
    """Correct a photo. Without `encode`, say what would be done and return no data."""
    try:
        opened = open_photo(data, name, corrector, options)
    except UnchangeableError as reason:
        return _unchanged(data, kind_of(data, name), options, f"not corrected, as {reason}", None)
    photo, correction = opened.photo, correction_for(opened, corrector, given)
    change, visible = correction.change_to(opened.summary.thumbnail, opened.summary.has_colour)
    to = registry.format_named(options.format) or ("jpg" if opened.kind == "raw" else opened.kind)
    if to == opened.kind and not visible and options.quality is None:
        return _unchanged(data, to, options, "needs no visible change", to)

    original = Rendering(photo.pixels, threads=corrector.threads)
    picture = corrector.rendering(correction, photo.pixels, photo.space, photo.orientation) if visible else original
    result, lost = b"", list(photo.extras) * (to != opened.kind)
    if encode:
        if to == opened.kind:
            result = registry.FORMATS[to].module.replace_pixels(photo, picture, options.quality)
        else:
            result, lost = registry.convert(photo, picture, to, options.quality)
        result = registry.FORMATS[to].module.strip(result) if options.strip else result
    small = tuple(as_jpeg(shown(photo, side, PREVIEW), 80) for side in (original, picture) if previews)
    note = f"left out, as {to} cannot hold it: {', '.join(lost)}" if lost else ""
    status: Status = "corrected" if visible else "converted"
    return Outcome(status=status, note=note, change=change, data=result, format=to, previews=small)


def _unchanged(data: bytes, kind: str, options: FileSettings, reason: str, format: str | None) -> Outcome:
    if not options.strip:
        return Outcome(status="copied", note=reason, data=data, format=format)
    module = gif if kind == "gif" else registry.FORMATS[kind].module
    note = f"{reason}; location and camera removed"
    return Outcome(status="copied", note=note, data=module.strip(data), format=format)
