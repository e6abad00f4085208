"""Writing a clip anew, in the way that loses least of its container, and checking the result against it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np

from daylit.media.boxes import Data
from daylit.media.metadata import xmp
from daylit.media.sniff import HEAD, extension
from daylit.media.video import avi_tags, movie_scrub, movie_splice, movie_tags
from daylit.media.video.coding import Encoding
from daylit.media.video.contents import contents_of, is_structure, kind_of, left_out
from daylit.media.video.file_bytes import bytes_of
from daylit.media.video.movie_tracks import top_boxes
from daylit.media.video.sink import Sink, Target
from daylit.media.video.source import VideoSource, open_container, open_source

#: FFmpeg's name for the container of each extension.
CONTAINERS = {
    "mp4": "mp4", "m4v": "mp4", "3gp": "3gp", "mov": "mov", "mkv": "matroska", "webm": "webm", "avi": "avi",
    "mts": "mpegts", "m2ts": "mpegts", "ts": "mpegts", "mpg": "vob", "mpeg": "vob", "wmv": "asf",
}  # fmt: skip
MOVIES = ("mp4", "mov", "3gp")
#: The tag that says that daylit corrected a clip, in the containers that have free tags and no XMP.
MARK_TAG, TAGGED = "DAYLIT_CORRECTED", ("matroska", "webm", "asf")
#: MPEG's streams send each packet this many seconds before it is due, unless the clip starts earlier than that.
MPEG_LEAD = 0.5


class Request(NamedTuple):
    """What to write. With no `extension` it is the source's container, and with no `encoding` its very pictures."""

    extension: str | None
    encoding: Encoding | None
    strip: bool
    mark: bool


def converted_extension(source: str, destination: str) -> str | None:
    """Return the extension of `destination` if it asks for another container than the name `source` has."""
    own, wanted = extension(source), extension(destination)
    return None if own == wanted or {own, wanted} == {"mp4", "m4v"} else wanted


def is_marked(path: Path) -> bool:
    """Tell whether a clip says that daylit corrected it."""
    with path.open("rb") as file:
        data = bytes_of(file)
        if data[:4] == b"RIFF":
            return xmp.is_marked(avi_tags.xmp_of(data))
        if movie_splice.can_splice(data):
            return xmp.is_marked(movie_tags.xmp_of(data, top_boxes(data)))
    with open_container(path) as container:
        return MARK_TAG in container.metadata


class Rewrite:
    """A clip being written to `path`. It takes the source's other packets and the corrected frames, in order."""

    def __init__(
        self, source: VideoSource, data: Data, path: Path, request: Request, is_spliced: bool, stack: ExitStack
    ) -> None:
        self.source, self.data, self.path, self.request, self.is_spliced = source, data, path, request, is_spliced
        self.file: BinaryIO = stack.enter_context(path.open("wb+"))
        self.muxer = CONTAINERS[request.extension] if request.extension else self._own_muxer()
        self.avi_tags = avi_tags.AviTags(data, request.strip, request.mark) if self.muxer == "avi" else None
        self.sink: Sink | None = None
        if not is_spliced:
            self.sink = Sink(self.file, self._target(), source, request.encoding)
        elif request.encoding:
            scratch = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))  # noqa: SIM115
            target = Target(self.muxer, {"write_tmcd": "0"}, [source.stream], [], {}, request.strip)
            self.sink = Sink(scratch, target, source, request.encoding)
        if self.sink:
            stack.callback(self.sink.abandon)

    def _own_muxer(self) -> str:
        """Name the source's container by what it is, whatever its extension."""
        data, demuxer = self.data, self.source.demuxer
        if demuxer == "mov":
            is_3gp = self.source.codec == "h263" or (data[8:10] == b"3g" and not self.is_spliced)
            return "mov" if movie_tags.is_quicktime(data) else "3gp" if is_3gp else "mp4"
        if demuxer == "mpeg" and any(map(is_structure, self.source.container.streams)):
            return "dvd"
        if demuxer == "mpeg":
            return "vob" if data[4] >> 6 == 1 else "mpeg"  # MPEG-2's pack header, or MPEG-1's
        return "webm" if demuxer == "matroska" and b"webm" in data[:64] else demuxer

    def _target(self) -> Target:
        container, request, options = self.source.container, self.request, {}
        tags = {MARK_TAG: "1"} if request.mark and self.muxer in TAGGED else {}
        lead = str(int(av.time_base * np.clip((container.start_time or 0) / av.time_base - 0.2, 0, MPEG_LEAD)))
        if self.muxer == "mpegts":
            # AVCHD and Blu-ray put a time before each packet, and have stream types of their own.
            is_m2ts = request.extension != "ts" if request.extension else self.data[:HEAD][4:389:192] == b"GGG"
            options = {"mpegts_m2ts_mode": str(int(is_m2ts)), "mpegts_copyts": "1", "max_delay": lead}
            for program in () if request.extension else container.programs[:1]:
                options |= {"mpegts_service_id": str(program.id), "mpegts_pmt_start_pid": str(max(program.pmt_pid, 32))}
                tags = {} if request.strip else program.metadata
        elif self.muxer in ("mpeg", "vob"):
            options = {"preload": lead}
        elif self.muxer == "dvd":  # it moves the first packet to this time. Pictures are decoded a frame early.
            starts = [
                (stream.start_time - self.source.frame_duration * (stream is self.source.stream))
                * float(stream.time_base)
                for stream in container.streams
                if stream.type in ("video", "audio") and stream.start_time is not None
            ]
            options = {"preload": str(round(av.time_base * np.clip(min(starts, default=0), 0, 2000)))}
        elif self.muxer in MOVIES:
            options = {"strict": "unofficial"}  # for 360° and stereo boxes
        elif self.avi_tags:
            options = {"metadata_header_padding": str(self.avi_tags.room)}
        streams = [
            stream
            for stream in container.streams
            if not is_structure(stream) and (not request.strip or kind_of(stream) in ("video", "audio"))
        ]
        keeps_ids = self.muxer == "mpegts" and not request.extension
        return Target(self.muxer, options, streams, container.chapters(), tags, request.strip, keeps_ids)

    def copy(self, packet: Any) -> None:
        """Pass on a packet that is not encoded again."""
        if self.sink:
            self.sink.copy(packet)

    def encode(self, frame: Any) -> None:
        """Encode a corrected frame, at its time."""
        assert self.sink
        self.sink.encode(frame)

    def finish(self) -> list[str]:
        """End the file, compare it with the source, and return notes on how they differ.

        Raises UnchangeableError if it has lost a picture or a sound.
        """
        request, sink, lost = self.request, self.sink, []
        if sink:
            sink.finish()
        if self.is_spliced:
            lost = self._splice()
        elif self.muxer in MOVIES:
            has_tags = self.source.demuxer == "mov" and not request.strip
            movie_tags.transplant(self.data if has_tags else None, self.file, request.mark)
        elif self.avi_tags:
            self.avi_tags.write(self.file)
        if request.strip and self.muxer in MOVIES:
            self.file.truncate(movie_scrub.scrub(bytes_of(self.file)))
        self.file.flush()

        essential = ("video", "audio") if request.strip or request.extension else ("video", "audio", "cover")
        with open_container(self.path, self.is_spliced) as written:
            lost += left_out(self.source.contents, contents_of(written), essential)
        notes = []
        if sink and sink.encoder and request.encoding:
            lost += sink.encoder.left_out
            if not request.encoding.codec and sink.encoder.codec != self.source.codec:
                notes.append(f"written as {sink.encoder.codec}, since {self.source.codec} cannot be")
        return notes + [f"left out: {', '.join(dict.fromkeys(lost))}"] * bool(lost)

    def _splice(self) -> list[str]:
        if not (self.sink and self.sink.encoder):
            with self.source.path.open("rb") as original:
                shutil.copyfileobj(original, self.file)
            return []
        decoded, shown = np.array(self.sink.times).T
        movie = bytes_of(self.sink.file)
        pictures = movie_splice.Pictures(movie, decoded, shown, self.sink.encoder.is_recoloured)
        return movie_splice.splice(self.data, self.source.stream.id, pictures, self.request.mark, self.file)


@contextmanager
def rewriting(origin: Path, path: Path, request: Request, threads: int) -> Iterator[Rewrite]:
    """Open a clip, to be written to `path`. MP4 and QuickTime keep their own container; FFmpeg makes others anew."""
    with ExitStack() as stack:
        data = bytes_of(stack.enter_context(origin.open("rb")))
        is_spliced = not request.extension and movie_splice.can_splice(data)
        source = stack.enter_context(open_source(origin, threads, unedited=is_spliced))
        yield Rewrite(source, data, path, request, is_spliced, stack)
