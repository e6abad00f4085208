"""Making a judgement from a decoded photo."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from daylit.correction import Change, Correction
from daylit.errors import ContentError
from daylit.estimation.summary import PictureSummary
from daylit.jobs.judging.judgement import Judgement, State, unusual
from daylit.jobs.judging.packing import packed
from daylit.media.metadata import ifd
from daylit.media.photo import UnchangeableError
from daylit.pixels.types import from_unit
from daylit.settings import PixelSettings

DATE_TIME_ORIGINAL = 36867
#: A likeness has this many cells along each side.
CELLS = 6


def offered(correction: Correction) -> Correction:
    """Return what a review shows: the correction, or its suggestion with the reasons for doubting that."""
    if not correction.suggestion:
        return correction
    return replace(correction.suggestion, verdict=correction.verdict, reasons=correction.reasons)


def assessed(
    summary: PictureSummary, exif: bytes, correction: Correction, options: PixelSettings, change: Change | None = None
) -> Judgement:
    """Describe the correction that a photo has with these options. `change` spares measuring that again."""
    shown = offered(correction)
    if not change or shown is not correction:
        change = shown.change_to(summary.thumbnail, summary.has_colour)
    state: State = "untouched" if not change.is_visible else "suggested" if correction.suggestion else "corrected"
    used = unusual(options.changed(**vars(shown.adjustments)))  # a saved correction brings its own
    return Judgement(state, change.levels, "", used, False, _taken(exif), likeness(summary), packed(shown))


def unchangeable(reason: UnchangeableError, options: PixelSettings) -> Judgement:
    """Describe a file that can only be copied."""
    return Judgement("untouched", note=f"not corrected, as {reason}", options=unusual(options), is_fixed=True)


def likeness(summary: PictureSummary) -> str:
    """Return the mean colours of a few cells, in hexadecimal. A photo keeps them when only its tags are edited."""
    side = len(summary.thumbnail) // CELLS
    cells = summary.thumbnail[: side * CELLS, : side * CELLS].reshape(CELLS, side, CELLS, side, -1)
    return from_unit(cells.mean(1).mean(2)[..., :3]).tobytes().hex()


def are_alike(first: str, second: str) -> bool:
    """Compare two likenesses. One may be from a reduced decode, which rounds differently.

    >>> are_alike("1080", "1180"), are_alike("1080", "1084")
    (True, False)
    """
    levels = [np.frombuffer(bytes.fromhex(text), np.uint8).astype(int) for text in (first, second)]
    return bool(np.abs(levels[0] - levels[1]).max() <= 2)


def _taken(exif: bytes) -> str:
    with suppress(ContentError, KeyError):
        text = ifd.Tiff(exif).pages()[0].children[ifd.EXIF].entries[DATE_TIME_ORIGINAL].numbers.tobytes()
        if found := re.match(rb"[12]\d{3}:\d\d:\d\d \d\d:\d\d:\d\d", text):
            return found[0].decode().replace(":", "-", 2)
    return ""
