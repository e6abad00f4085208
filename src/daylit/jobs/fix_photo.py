"""One photo, from the bytes of its file to the bytes of the corrected one."""

from dataclasses import dataclass, replace

from daylit.correction import Correction
from daylit.errors import ContentError, MissingExtraError, needs_extra
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import PictureSummary, summarise
from daylit.jobs.first_look import if_clearly_good
from daylit.jobs.judging.assessing import assessed, unchangeable
from daylit.jobs.judging.judgement import Judgement
from daylit.jobs.outcome import NEEDS_NO_CHANGE, Outcome, Status
from daylit.jobs.second_pass import ALREADY_CORRECTED, only_what_is_asked
from daylit.media import inventory
from daylit.media.formats import gif, raw, registry
from daylit.media.inventory import MOVIE, STALE
from daylit.media.metadata import xmp
from daylit.media.photo import Edit, Photo, UnchangeableError
from daylit.media.previews import as_jpeg, shown
from daylit.media.sniff import HEAD, sniff
from daylit.rendering.bands import Rendering
from daylit.settings import FileSettings

#: The longer side of a report's thumbnails, in pixels.
PREVIEW = 320
SUGGESTED = "left alone in doubt, with a suggestion for `daylit review`"


@dataclass(frozen=True)
class DecodedPhoto:
    """A decoded photo, its summary, and the options that are still to be applied."""

    kind: str
    photo: Photo
    summary: PictureSummary
    options: FileSettings

    @property
    def was_corrected(self) -> bool:
        """Whether its XMP says that daylit has corrected it. A RAW file's pixels never have been."""
        return self.kind != "raw" and xmp.is_marked(self.photo.metadata.xmp)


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
    wide = registry.format_named(options.format) == "tiff"
    photo, white_balance = registry.read(
        data, kind, options.max_megapixels, options.white_balance, wide, corrector.threads
    )
    summary = summarise(photo.pixels, photo.space, photo.orientation, corrector.network.size)
    return DecodedPhoto(kind, photo, summary, options.changed(white_balance=white_balance))


def correction_for(opened: DecodedPhoto, corrector: ArrayCorrector, given: Correction | None = None) -> Correction:
    """Estimate a correction, or fit a given one to this photo's noise."""
    if given is None and opened.was_corrected:
        return only_what_is_asked(opened.summary, corrector, opened.options)
    if given is None:
        return corrector.estimate_from(opened.summary, opened.options)
    return replace(given, noise=opened.summary.noise, denoiser=corrector.denoiser)


def fix_photo(
    data: bytes, name: str, corrector: ArrayCorrector, options: FileSettings,
    given: Correction | None = None, previews: bool = False, encode: bool = True,
) -> Outcome:  # fmt: skip
    """Correct a photo. Without `encode`, say what would be done and return no data."""
    kind = kind_of(data, name)
    try:
        if kind == "jpg" and given is None and (good := if_clearly_good(data, corrector, options)):
            reduced, judgement = good
            outcome = _needing_nothing(reduced, kind, judgement)
        else:
            opened = open_photo(data, name, corrector, options)
            correction = correction_for(opened, corrector, given)
            change = correction.change_to(opened.summary.thumbnail, opened.summary.has_colour)
            judgement = assessed(opened.summary, opened.photo.metadata.exif, correction, options, change)
            to = registry.format_named(options.format) or ("jpg" if kind == "raw" else kind)
            if to == kind and not change.is_visible and options.quality is None:
                outcome = _needing_nothing(opened.photo, kind, judgement)
            else:
                outcome = _rewritten(opened, correction if change.is_visible else None, corrector, to, previews, encode)
                outcome = replace(outcome, change=change.levels)
    except UnchangeableError as reason:
        if kind == "raw":
            raise
        judgement = unchangeable(reason, options)
        outcome = Outcome(status="copied", note=judgement.note, data=data)
    outcome = replace(outcome, is_suggested=judgement.state == "suggested", judgement=judgement)
    return _stripped(outcome, outcome.format or kind) if options.strip and outcome.data else outcome


def _needing_nothing(photo: Photo, kind: str, judgement: Judgement) -> Outcome:
    reason = SUGGESTED if judgement.state == "suggested" else NEEDS_NO_CHANGE
    reason = ALREADY_CORRECTED if xmp.is_marked(photo.metadata.xmp) else reason
    return Outcome(status="copied", note=reason, data=photo.data, format=kind)


def _rewritten(
    opened: DecodedPhoto,
    correction: Correction | None,
    corrector: ArrayCorrector,
    to: str,
    previews: bool,
    encode: bool,
) -> Outcome:
    """Write a photo with new pixels, and compare what the result holds with what the source did."""
    photo, source = opened.photo, registry.inventory(opened.photo, opened.kind)

    def render(view: Photo, correction: Correction | None = correction) -> Rendering:
        if correction is None:
            return Rendering(view.pixels, threads=corrector.threads)
        return corrector.rendering(correction, view.pixels, view.space, view.orientation)

    packet = xmp.unsigned(photo.metadata.xmp)
    edit = Edit(render(photo), render, opened.options.quality, xmp.marked(packet) if correction else packet, b"")
    data, kept = b"", ""
    if to != opened.kind:
        inventory.check_convertible(source, to)
    if not encode:
        lost = inventory.left_out_as_a_rule(source, to != opened.kind)
    elif to != opened.kind:
        data, lost = registry.convert(photo, source, edit, to)
    else:
        if correction and MOVIE in source.parts:
            movie, kept = _corrected_movie(photo.movie, correction, corrector, opened.options)
            edit = replace(edit, movie=movie)
        module = registry.FORMATS[to].module
        data = module.replace_pixels(photo, edit)
        lost = inventory.left_out_of_rewrite(source, module.inventory(data))
    notes = [
        _left_out(f"{to} cannot hold it", [name for name in lost if name not in STALE]),
        _left_out("it would not be true of the result", [name for name in lost if name in STALE]),
        kept,
    ]
    small = tuple(as_jpeg(shown(photo, side, PREVIEW), 80) for side in (render(photo, None), edit.picture) if previews)
    status: Status = "corrected" if correction else "converted"
    return Outcome(status=status, note=_joined(notes), data=data, format=to, previews=small, correction=correction)


def _corrected_movie(
    movie: bytes, correction: Correction, corrector: ArrayCorrector, options: FileSettings
) -> tuple[bytes, str]:
    """Give a motion photo's movie its still's correction. If that cannot be done, return no movie, and a note."""
    try:
        if not movie:
            raise UnchangeableError("unknown data follows it, which may hold its length")
        with needs_extra("video", "correcting it"):
            from daylit.jobs.fix_video import fix_movie
        return fix_movie(movie, correction, corrector, options), ""
    except (ContentError, MissingExtraError) as reason:
        return b"", f"its {MOVIE} is kept as it is: {reason}"


def _stripped(outcome: Outcome, kind: str) -> Outcome:
    """Strip a finished file, and check that too. If it loses a picture, there is no safe copy to fall back on."""
    if kind == "gif":
        data, lost = gif.strip(outcome.data), []
    else:
        module = registry.FORMATS[kind].module
        data = module.strip(outcome.data)
        try:
            lost = inventory.left_out_of_stripping(module.inventory(outcome.data), module.inventory(data))
        except UnchangeableError as error:
            raise ContentError(f"cannot be stripped, as {error}") from error
    removed = "location and camera removed" * (outcome.status == "copied")
    return replace(outcome, data=data, note=_joined([outcome.note, removed, _left_out("it cannot be vetted", lost)]))


def _left_out(reason: str, names: list[str]) -> str:
    return f"left out, as {reason}: {', '.join(names)}" if names else ""


def _joined(notes: list[str]) -> str:
    return "; ".join(filter(None, notes))
