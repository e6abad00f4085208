"""A file as one picture to judge: a photo, or a typical frame of a video."""

from dataclasses import replace
from pathlib import Path

from daylit.correction import Correction
from daylit.errors import needs_extra
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import summarise
from daylit.jobs.fix_photo import DecodedPhoto, correction_for, kind_of, open_photo
from daylit.media.sniff import HEAD, sniff
from daylit.settings import FileSettings


def open_file(path: Path, corrector: ArrayCorrector, options: FileSettings) -> DecodedPhoto:
    """Decode a photo, or a video's frame, whose `kind` is then "video"."""
    with path.open("rb") as file:
        head = file.read(HEAD)
    if sniff(head) != "video":
        kind_of(head, path.name)  # so that a large file of another kind is not read whole
        return open_photo(path.read_bytes(), path.name, corrector, options)
    with needs_extra("video", "reading video"):
        from daylit.media.video.still import typical_frame
    frame = typical_frame(path, options.max_megapixels)
    summary = summarise(frame.pixels, frame.space, frame.orientation, corrector.network.size)
    return DecodedPhoto("video", frame, summary, options)


def estimated(opened: DecodedPhoto, corrector: ArrayCorrector) -> Correction:
    """Return the correction that `daylit fix` would find. A video gets one curve for the whole frame."""
    if opened.kind != "video" or opened.was_corrected:
        return correction_for(opened, corrector)
    correction = corrector.estimate_from(opened.summary, opened.options, one_curve=True)
    return replace(correction, suggestion=None)  # one frame's doubts are no advice for the rest
