"""One photo or video of the library."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from daylit.correction import Correction
from daylit.errors import as_file_error
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import summarise
from daylit.jobs.fix_photo import DecodedPhoto
from daylit.jobs.history.lineage import Source
from daylit.jobs.judging.assessing import offered
from daylit.jobs.judging.decision import Decision
from daylit.jobs.judging.judgement import Judgement, unusual
from daylit.jobs.judging.opening import open_file
from daylit.jobs.judging.packing import packed, unpacked
from daylit.jobs.outcome import Task
from daylit.media.formats import jpeg
from daylit.media.sniff import HEAD, VIDEO_EXTENSIONS, extension, sniff
from daylit.settings import WHITE_BALANCE_NAMES, Adjustments, FileSettings
from daylit.web.editor import SCREEN, ScreenCopy, as_text

_ADJUSTMENTS = set(Adjustments.names())


@dataclass(eq=False)
class ReviewItem:
    """It is a `Subject` of the editor."""

    id: str
    #: Its place in the library.
    name: str
    source: Source
    task: Task
    #: The tasks of all the files that share its name: a photo, and then its sidecars and its movie.
    family: list[Task]
    #: The options for pixels that it has until somebody decides otherwise.
    usual: dict[str, Any]
    judgement: Judgement | None = None
    #: The source's SHA-256, if that is known.
    digest: str = ""
    decision: Decision | None = None
    #: Why its output has not followed.
    trouble: str = ""
    #: The library's count of changes, as of this item's latest.
    version: int = 0

    @property
    def is_video(self) -> bool:
        """Whether its name is a video's."""
        return extension(self.name) in VIDEO_EXTENSIONS

    @property
    def options(self) -> dict[str, Any]:
        """The options for pixels that the page shows."""
        return self.decision.options if self.decision else self.usual

    def settled(self, options: FileSettings) -> FileSettings:
        """Complete a client's options. It cannot name the model file that a run balanced with, so "auto" does."""
        is_model = _is_file(self.usual.get("white_balance")) and options.white_balance == "auto"
        return options.changed(white_balance=self.usual["white_balance"]) if is_model else options

    def identity(self, options: FileSettings) -> Hashable:
        return self.id, self._base(unusual(self.settled(options))) is None

    def copy(self, corrector: ArrayCorrector, options: FileSettings) -> ScreenCopy:
        """Only an estimate needs every pixel. Where the correction is known, a JPEG is decoded small."""
        if self._base(unusual(self.settled(options))) and (data := self.jpeg()):
            with as_file_error(self.name):
                photo = jpeg.reduced(data, options.max_megapixels, SCREEN * 9 // 16, (8, 4, 2))
            if photo:
                summary = summarise(photo.pixels, photo.space, photo.orientation, corrector.network.size)
                opened = DecodedPhoto("jpg", photo, summary, options)
                return ScreenCopy.of(opened, options.white_balance, jpeg.parse(data).shape)
        return ScreenCopy.of(self.decoded(corrector, options), options.white_balance)

    def jpeg(self) -> bytes:
        """Return its bytes if it is a JPEG."""
        with as_file_error(self.name), self.source.path.open("rb") as file:
            head = file.read(HEAD)
            return head + file.read() if sniff(head, self.name) == "jpg" else b""

    def decoded(self, corrector: ArrayCorrector, options: FileSettings) -> DecodedPhoto:
        with as_file_error(self.name):
            return open_file(self.source.path, corrector, self.settled(options))

    def correction(self, copy: ScreenCopy, corrector: ArrayCorrector, options: FileSettings) -> Correction:
        known = self.known_correction(unusual(self.settled(options)))
        return unpacked(known) if known else offered(copy.estimate(corrector, self.settled(options)))

    def known_correction(self, options: dict[str, Any]) -> bytes:
        """Return the correction for these options, packed, if it is one that was approved or judged, at most adjusted.

        That is what keeps a photo as it was shown, whatever the models have become since.
        """
        correction, is_adjusted = self._base(options) or (b"", False)
        if is_adjusted:
            return packed(unpacked(correction).adjust(**vars(FileSettings(**options).adjustments)))
        return correction

    def _base(self, options: dict[str, Any]) -> tuple[bytes, bool] | None:
        """Return the stored correction that these options need no estimate beyond, and whether they adjust it."""
        known = [(self.decision.options, self.decision.packed)] if self.decision else []
        known += [(self.judgement.options, self.judgement.correction)] if self.judgement else []
        for own, correction in known:
            differing = {name for name, _ in as_text(own).items() ^ as_text(options).items()}
            if correction and differing <= _ADJUSTMENTS:
                return correction, bool(differing)
        return None

    def to_json(self) -> dict[str, Any]:
        """Return what the page knows of it."""
        judgement, choice = self.judgement or Judgement("untouched"), self.decision.choice if self.decision else ""
        options, usual = _for_client(self.options), _for_client(self.usual)
        state = judgement.state if self.judgement else "waiting"
        if choice and state != "failed":
            is_as_judged = choice == "keep" and options == usual and state == "untouched"
            state = "untouched" if choice == "original" or is_as_judged else "corrected"
        shown = (self.decision and self.decision.packed) or judgement.correction
        modified = self.source.status.st_mtime if self.source.status else 0
        return {
            "id": self.id,
            "name": self.name,
            "date": judgement.taken or f"{datetime.fromtimestamp(max(modified, 86400)):%Y-%m-%d %H:%M:%S}",
            "state": state,
            "change": round(judgement.change, 2),
            "note": judgement.note,
            "is_video": self.is_video,
            "is_fixed": judgement.is_fixed,
            "choice": choice,
            "options": options,
            "usual": usual,
            "trouble": self.trouble,
            # It changes with the picture that the grid shows.
            "revision": str(hash((shown, str(options)))),
        }


def _is_file(white_balance: Any) -> bool:
    return isinstance(white_balance, str) and white_balance not in WHITE_BALANCE_NAMES


def _for_client(options: dict[str, Any]) -> dict[str, str]:
    is_hidden = _is_file(options.get("white_balance"))
    return as_text({name: value for name, value in options.items() if name != "white_balance" or not is_hidden})
