"""One video, from its file to the corrected one; or to a copy, with the reason."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from daylit.correction import Correction
from daylit.errors import ContentError, OptionError
from daylit.estimation.corrector import ArrayCorrector
from daylit.estimation.summary import PictureSummary
from daylit.jobs import second_pass
from daylit.jobs.clip import Clip, Fixed
from daylit.jobs.outcome import NEEDS_NO_CHANGE, Outcome, Progress, Task
from daylit.media.photo import UnchangeableError
from daylit.media.video.bitstream import has_private_notes
from daylit.media.video.coding import Encoding
from daylit.media.video.rewrite import CONTAINERS, Request, Rewrite, converted_extension, is_marked, rewriting
from daylit.media.video.source import VideoSource, open_source
from daylit.pixels import grid as grids
from daylit.settings import FileSettings

STRIPPED = "location and camera removed"


def fix_video(
    task: Task,
    temporary: Path | None,
    name: str,
    corrector: ArrayCorrector,
    options: FileSettings,
    progress: Progress | None,
) -> Outcome:
    """Write the clip to `temporary`, as the container that `name` asks for. With None, only say what would be done."""
    if corrector.backend:
        raise OptionError("video is corrected on the CPU, where it is decoded; leave out the device")
    extension = converted_extension(task.source.name, name)
    if extension is not None and extension not in CONTAINERS:
        raise OptionError(f"{name}: a video's name must end in one of {', '.join(CONTAINERS)}")
    job = _VideoJob(task.source, temporary, extension, corrector, options, progress)
    if task.decision and task.decision.choice == "original" and not (options.codec or options.quality or extension):
        return job.copy(NEEDS_NO_CHANGE)
    try:
        return job.correct(task.correction)
    except UnchangeableError as reason:
        if extension:
            raise ContentError(f"cannot be converted, as {reason}; keep its extension") from reason
        return job.copy(f"not corrected, as {reason}")


def fix_movie(data: bytes, correction: Correction, corrector: ArrayCorrector, settings: FileSettings) -> bytes:
    """Give the movie of a Live Photo or a motion photo its still's correction, and keep all else in it.

    The framing moves, so only the correction's global part applies. Raises ContentError if the movie is damaged, or
    cannot be corrected without a loss.
    """
    with tempfile.TemporaryDirectory() as folder:
        source, made = Path(folder, "source"), Path(folder, "made")
        source.write_bytes(data)
        job = _VideoJob(source, made, None, corrector, settings.changed(codec=None, quality=None), None)
        job.correct(correction.adjust(smoothness=1))
        return made.read_bytes()


@dataclass(frozen=True)
class _VideoJob:
    """A clip, where it goes (nowhere, in a dry run), and the extension of the container that it is converted to."""

    path: Path
    out: Path | None
    extension: str | None
    corrector: ArrayCorrector
    options: FileSettings
    progress: Progress | None

    def correct(self, given: Correction | None) -> Outcome:
        """Correct the clip, or copy it if no frame needs anything: the source is better than any encoding of it."""
        options, was_corrected = self.options, is_marked(self.path)
        must_encode = bool(options.codec or options.quality or self.extension)
        if was_corrected and not (given or must_encode or self._is_change_asked()):
            return self.copy(second_pass.ALREADY_CORRECTED)
        fixed: Fixed | None = None
        if given:
            fixed = lambda summary: replace(given, noise=summary.noise)  # noqa: E731
        elif was_corrected:
            fixed = self._only_what_is_asked
        return self._encode(fixed, was_corrected or options.strength > 0, must_encode) or self.copy(NEEDS_NO_CHANGE)

    def copy(self, reason: str) -> Outcome:
        """Deliver the clip with its pictures as they are."""
        if not self.options.strip:
            if self.out:
                shutil.copyfile(self.path, self.out)
            return Outcome(status="copied", note=reason)
        mark = is_marked(self.path)
        with suppress(UnchangeableError), self._opened(Request(None, None, True, mark)) as (source, rewrite):
            for packet in source.packets():
                is_picture = packet.stream is source.stream
                if is_picture and has_private_notes(source.codec, bytes(packet), source.decode(packet)):
                    break
                if rewrite:
                    rewrite.copy(packet)
            else:
                return Outcome(status="copied", note=_joined(reason, STRIPPED, *(rewrite.finish() if rewrite else ())))
        # Only encoding the pictures again rids them of what the camera wrote among them.
        try:
            outcome = self._encode(lambda _: Correction(grids.neutral()), mark, True)
        except UnchangeableError as error:
            raise ContentError(f"cannot be stripped, as {error}") from error
        assert outcome
        return replace(outcome, note=_joined(reason, STRIPPED, outcome.note))

    def _only_what_is_asked(self, summary: PictureSummary) -> Correction:
        return second_pass.only_what_is_asked(summary, self.corrector, self.options)

    def _is_change_asked(self) -> bool:
        """Tell from the first frame whether the options would change a clip that has been corrected."""
        with open_source(self.path, self.corrector.threads) as source:
            clip = Clip(source, None, self.corrector, self.options, self._only_what_is_asked)
            frames = (
                frame
                for packet in source.packets()
                if packet.stream is source.stream
                for frame in source.decode(packet)
            )
            for frame in islice(frames, 1):
                clip.add(frame)
            clip.finish()
        return clip.is_changed

    def _encode(self, fixed: Fixed | None, mark: bool, must_encode: bool) -> Outcome | None:
        """Correct and encode every frame. Return None, unless it `must_encode`, if none has visibly changed."""
        encoding = Encoding(self.options.codec, self.options.quality, self.corrector.threads)
        with self._opened(Request(self.extension, encoding, self.options.strip, mark)) as (source, rewrite):
            source.check_changeable()
            clip = Clip(source, rewrite.encode if rewrite else None, self.corrector, self.options, fixed)
            for packet in source.packets():
                if packet.stream is source.stream:
                    for frame in source.decode(packet):
                        clip.add(frame)
                    if self.progress and packet.size:
                        self.progress(source.progress(packet))
                elif rewrite:
                    rewrite.copy(packet)
            clip.finish()
            if not (clip.is_changed or must_encode):
                return None
            notes = rewrite.finish() if rewrite else []
            notes += ["only its first video track is corrected"] * (len(source.pictures) > 1)
        return Outcome(status="corrected" if clip.is_changed else "converted", note=_joined(*notes), change=clip.change)

    @contextmanager
    def _opened(self, request: Request) -> Iterator[tuple[VideoSource, Rewrite | None]]:
        if self.out:
            with rewriting(self.path, self.out, request, self.corrector.threads) as rewrite:
                yield rewrite.source, rewrite
        else:
            with open_source(self.path, self.corrector.threads) as source:
                yield source, None


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))
