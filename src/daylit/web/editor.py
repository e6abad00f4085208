"""The work behind the editor, which `daylit serve` and `daylit review` share: previews, and the picker of grey."""

import shlex
import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol
from weakref import WeakValueDictionary

import numpy as np

from daylit.correction import Correction
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.fix_photo import DecodedPhoto, correction_for
from daylit.jobs.judging.judgement import unusual
from daylit.jobs.judging.opening import estimated
from daylit.media.photo import Photo
from daylit.media.previews import as_jpeg, for_screen
from daylit.pixels.types import Pixels, from_unit
from daylit.rendering.bands import Rendering
from daylit.settings import FileSettings, PixelSettings, WhiteBalance
from daylit.web.screen_pictures import displayed, histogram, reduced
from daylit.web.store import Store

View = Literal["before", "after", "illumination"]
#: The longer side of the copy that sliders work on, in pixels.
SCREEN = 1280
#: The bytes of such copies that are kept: about a hundred photos.
KEPT = 350_000_000


@dataclass(frozen=True)
class ScreenCopy:
    """What makes a photo's previews quick: the photo as it was `opened`, but upright and the size of a screen."""

    opened: DecodedPhoto
    #: The upright size of the photo itself.
    width: int
    height: int
    #: The white balance that it was opened with. Developing a RAW file can use that up.
    asked: WhiteBalance

    @classmethod
    def of(cls, opened: DecodedPhoto, asked: WhiteBalance, shape: tuple[int, ...] = ()) -> "ScreenCopy":
        """Reduce a photo. `shape` is that of its stored pixels, if it was decoded smaller than that."""
        photo = opened.photo
        height, width = (shape or photo.pixels.shape)[:2][:: -1 if photo.orientation > 4 else 1]
        small = Photo(b"", reduced(photo, SCREEN), photo.space, 1, photo.metadata)
        return cls(replace(opened, photo=small), width, height, asked)

    @property
    def pixels(self) -> Pixels:
        """Its samples, in the photo's own colour space."""
        return self.opened.photo.pixels[:]

    @property
    def development(self) -> WhiteBalance | None:
        """The white balance that is already in the pixels, if it is not the camera's own."""
        return None if self.asked == self.opened.options.white_balance else self.asked

    def serves(self, white_balance: WhiteBalance) -> bool:
        """Tell whether opening the photo with another white balance would give these same pixels."""
        if white_balance == self.asked:
            return True
        keeps_cameras = isinstance(white_balance, tuple) or white_balance in ("off", "as-shot")
        return not self.development and (self.opened.kind != "raw" or keeps_cameras)

    def estimate(self, corrector: ArrayCorrector, options: FileSettings) -> Correction:
        """Return the correction that `daylit fix` would find."""
        left = options.changed(white_balance=self.opened.options.white_balance) if self.development else options
        return estimated(replace(self.opened, options=left), corrector)


class Subject(Protocol):
    """A photo that can be edited: an upload, or a file of a library."""

    @property
    def name(self) -> str: ...

    def identity(self, options: FileSettings) -> Hashable:
        """Return what its copy for these options is kept under."""

    def copy(self, corrector: ArrayCorrector, options: FileSettings) -> ScreenCopy:
        """Decode it for the screen."""

    def decoded(self, corrector: ArrayCorrector, options: FileSettings) -> DecodedPhoto:
        """Decode it whole."""

    def correction(self, copy: ScreenCopy, corrector: ArrayCorrector, options: FileSettings) -> Correction:
        """Return the correction that these options stand for."""


class Editor:
    """Decodes each subject once, and draws it under any options."""

    def __init__(self, corrector: ArrayCorrector) -> None:
        self.corrector = corrector
        self._copies = Store[ScreenCopy](KEPT, lambda copy: copy.pixels.nbytes + copy.opened.summary.thumbnail.nbytes)
        self._opening: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()

    def at_hand(self, subject: Subject, options: FileSettings) -> ScreenCopy | None:
        """Return a subject's copy if it needs no decoding."""
        copies = (
            self._copies.get((subject.identity(options), str(development)))
            for development in (None, options.white_balance)
        )
        return next((copy for copy in copies if copy and copy.serves(options.white_balance)), None)

    def copy_of(self, subject: Subject, options: FileSettings) -> ScreenCopy:
        """Return a subject's copy. A second request for it waits for the first."""
        with self._opening.setdefault(subject.identity(options), threading.Lock()):
            if not (copy := self.at_hand(subject, options)):
                copy = subject.copy(self.corrector, options)
                self._copies.put((subject.identity(options), str(copy.development)), copy)
        return copy

    def preview(
        self, subject: Subject, copy: ScreenCopy, view: View, options: FileSettings, step: int = 1
    ) -> tuple[bytes, dict[str, Any]]:
        """Return a JPEG of every `step`th pixel of the copy, and what the page says about it."""
        pixels = np.ascontiguousarray(copy.pixels[::step, ::step])
        space, summary = copy.opened.photo.space, copy.opened.summary
        if view == "before":
            return as_jpeg(displayed(pixels, space), 90), {}
        correction = subject.correction(copy, self.corrector, options)
        # Reducing a photo averages its noise away, as it would in the reduced result.
        shown = correction if max(copy.width, copy.height) <= SCREEN * 0.7 else correction.adjust(denoise=0)
        picture = displayed(shown.rendering(pixels, space, 1, self.corrector.threads).whole(), space)
        facts = {
            "width": copy.width,
            "height": copy.height,
            "development": str(copy.development),
            "histogram": histogram(picture),
            "flags": flags(options),
            "changes": correction.change_to(summary.thumbnail, summary.has_colour).is_visible,
            "verdict": correction.verdict,
            "reasons": correction.reasons,
        }
        if view == "illumination":
            picture = from_unit(correction.illumination(for_screen(pixels[::2, ::2], space)))
        return as_jpeg(picture, 90), facts

    def full(self, subject: Subject, copy: ScreenCopy, view: View, options: FileSettings) -> bytes:
        """Return a JPEG of the whole photo, denoising included."""
        opened = subject.decoded(self.corrector, options)
        photo, picture = opened.photo, Rendering(opened.photo.pixels)
        if view != "before":
            correction = correction_for(opened, self.corrector, subject.correction(copy, self.corrector, options))
            picture = self.corrector.rendering(correction, photo.pixels, photo.space, photo.orientation)
        return as_jpeg(displayed(picture.whole(), photo.space, photo.orientation), 95)


def grey_at(copy: ScreenCopy, x: float, y: float) -> str:
    """Return the colour around a place, given as shares of the width and the height, as a white balance."""
    row, column = (min(int(share * side), side - 1) for share, side in zip((y, x), copy.pixels.shape, strict=False))
    patch = for_screen(copy.pixels[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4], copy.opened.photo.space)
    return ",".join(f"{max(value, 1.1):.1f}" for value in patch.mean((0, 1)))


def as_text(options: Mapping[str, Any]) -> dict[str, str]:
    """Write options as a client would send them."""
    return {
        name: value if isinstance(value, str) else ",".join(f"{part:.15g}" for part in np.atleast_1d(value))
        for name, value in options.items()
    }


def flags(options: PixelSettings) -> str:
    """Write the options that are not at their defaults for a shell.

    >>> flags(PixelSettings(exposure=0.5, white_balance=(200, 180.5, 150)))
    '--exposure 0.5 --white-balance 200,180.5,150'
    """
    texts = as_text(unusual(options))
    return shlex.join(word for name, text in texts.items() for word in (f"--{name.replace('_', '-')}", text))
