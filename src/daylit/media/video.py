"""Video files, through PyAV (the `video` extra): one picture stream is encoded again, and the rest is copied."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from daylit.errors import ContentError, OptionError
from daylit.media import movie_tags, xmp
from daylit.media.sniff import extension
from daylit.media.video_coding import choose_encoder, configure

#: FFmpeg's name for the container of each extension.
CONTAINERS = {
    "mp4": "mp4", "m4v": "mp4", "3gp": "3gp", "mov": "mov", "mkv": "matroska", "webm": "webm", "avi": "avi",
    "mts": "mpegts", "m2ts": "mpegts", "ts": "mpegts", "mpg": "mpeg", "mpeg": "mpeg", "wmv": "asf",
}  # fmt: skip
#: The demuxers that may be used. Others, such as playlists, could open further files or addresses.
DEMUXERS = "mov,matroska,avi,mpegts,mpeg,asf"
#: A clip is cut short if it ends this many seconds before its header says.
MISSING_SECONDS = 1.0


def _open(path: Path, mode: str = "r", **settings: Any) -> Any:
    # The prefix keeps a colon in a file's name from being read as a protocol.
    return av.open(f"file:{path}", mode, **settings)  # type: ignore[call-overload]


class Source:
    """A clip being read."""

    def __init__(self, path: Path, container: Any, threads: int) -> None:
        self.path, self.container = path, container
        pictures = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not pictures or not pictures[0].codec_context:
            raise ContentError("holds no video that can be decoded")
        self.stream = pictures[0]
        self.stream.codec_context.thread_type, self.stream.codec_context.thread_count = "AUTO", threads
        self.frame_rate = self.stream.guessed_rate or self.stream.average_rate or Fraction(30)
        if self.frame_rate > 1000 and self.stream.average_rate:  # variable rates are sometimes given as the time base
            self.frame_rate = self.stream.average_rate

    def packets(self) -> Iterator[Any]:
        """Yield every stream's packets in the file's order, then refuse the file if some are missing."""
        count, end = 0, 0.0
        with _reading():
            for packet in self.container.demux():
                if packet.is_corrupt:
                    raise ContentError("damaged or cut short (a packet is incomplete)")
                count += packet.stream is self.stream and packet.size > 0
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                yield packet
        stated = (self.container.duration or 0) / av.time_base
        is_indexed = "mov" in self.container.format.name
        if not count or (
            count < len(self.stream.index_entries)
            if is_indexed
            else end < stated - min(MISSING_SECONDS, 0.1 * stated + 0.1)
        ):
            raise ContentError(f"damaged or cut short (it ends after {end:.1f} of {stated:.1f} seconds)")

    def decode(self, packet: Any) -> list[Any]:
        """Decode a packet of the picture stream."""
        with _reading():
            frames = packet.decode()
        if any(frame.is_corrupt or frame.decode_error_flags for frame in frames):
            raise ContentError("damaged (a frame does not decode)")
        return frames

    def progress(self, packet: Any) -> float:
        """Return how far through the clip a packet is, from 0 to 1."""
        return min(max((packet.pos or 0) / max(self.container.size, 1), 0), 1)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise ContentError(f"damaged or cut short ({error.strerror})") from error


@contextmanager
def open_source(path: Path, threads: int) -> Iterator[Source]:
    """Open a clip."""
    with _reading():
        container = _open(path, container_options={"format_whitelist": DEMUXERS, "protocol_whitelist": "file"})
    with container:
        yield Source(path, container, threads)


class Sink:
    """A clip being written, with the streams, chapters and tags of its source. `left_out` lists what is not."""

    def __init__(
        self, container: Any, source: Source, strip: bool, encoding: tuple[str | None, float | None, int] | None
    ) -> None:
        self.container, self.source = container, source
        self.left_out: list[str] = []
        self.copies: dict[int, Any] = {}
        self._early: list[Any] | None = [] if encoding else None
        self._durations: dict[int, int] = {}
        self._encoding = encoding
        container.metadata.update(_tags(source.container.metadata, strip))
        container.set_chapters(source.container.chapters())
        for stream in source.container.streams:
            if stream is source.stream and encoding:
                self.video = made = container.add_stream(
                    choose_encoder(stream, encoding[0], container), source.frame_rate
                )
            elif (
                stream.type == "data"
                or (stream.type != "attachment" and not stream.codec_context)
                or (stream.disposition & Disposition.attached_pic and strip)
            ):
                # FFmpeg cannot write these back whole. QuickTime's chapters are one, and are written afresh.
                if not (stream.type == "data" and stream.name == "bin_data" and source.container.chapters()):
                    self.left_out.append(
                        f"{stream.type} track {stream.index} ({stream.metadata.get('handler_name', 'unnamed').strip()})"
                    )
                continue
            else:
                try:
                    made = self.copies[stream.index] = container.add_stream_from_template(stream, opaque=True)
                except ValueError as error:
                    raise OptionError(
                        f"this container cannot hold the clip's {stream.type} ({error}); keep its extension"
                    ) from error
            if stream.type != "attachment":
                made.time_base, made.disposition = stream.time_base, stream.disposition
                made.metadata.update(_tags(stream.metadata, strip))

    def copy(self, packet: Any) -> None:
        """Pass on a packet of a stream that is not encoded again."""
        if packet.stream.index in self.copies and packet.size:
            packet.stream = self.copies[packet.stream.index]
            self._early.append(packet) if self._early is not None else self.container.mux(packet)

    def encode(self, frame: Any, original: Any) -> None:
        """Encode a frame at the time of `original`. The first frame sets the stream up."""
        if self._early is not None:
            assert self._encoding
            configure(self.video, self.source.stream, original, *self._encoding[1:])
            self.left_out += ["Dolby Vision and HDR10+ metadata"] * any(
                kind.name.startswith(("DOVI", "DYNAMIC_HDR")) for kind in original.side_data
            )
            if matrix := original.side_data.get("DISPLAYMATRIX"):
                self.video.set_display_matrix(struct.unpack("9i", bytes(matrix)))
            self.container.start_encoding()
            early, self._early = self._early, None
            self.container.mux(early)
        frame.pts = original.pts if original.pts is not None else original.best_effort_timestamp
        frame.time_base, self._durations[frame.pts] = self.source.stream.time_base, original.duration
        self._mux(self.video.encode(frame))

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            if packet.time_base == self.source.stream.time_base:
                packet.duration = self._durations.pop(packet.pts, 0)
            self.container.mux(packet)

    def finish(self) -> None:
        """Drain the encoder."""
        if self._early is not None:
            raise ContentError("damaged (no frame decodes)")
        if self._encoding:
            self._mux(self.video.encode(None))


def _tags(tags: dict[str, str], strip: bool) -> dict[str, str]:
    """Leave out the tags that describe the old file's coding, and with `strip` those that tell a place or a camera."""
    stale = (
        "major_brand",
        "minor_version",
        "compatible_brands",
        "encoder",
        "duration",
        "bps",
        "number_of_",
        "_statistics",
    )
    return {
        key: value
        for key, value in tags.items()
        if not key.lower().startswith(stale)
        and not (
            strip
            and (
                (key.startswith("com.") and "creationdate" not in key)
                or xmp.PRIVATE_NAME.search(key)
                or key in ("xmp", "comment")
            )
        )
    }


@contextmanager
def open_sink(
    path: Path, name: str, source: Source, strip: bool, encoding: tuple[str | None, float | None, int] | None
) -> Iterator[Sink]:
    """Write to `path` the kind of container that `name` asks for. `encoding` is a codec, a quality and threads."""
    kind = CONTAINERS.get(extension(name)) or source.container.format.name.split(",")[0]
    settings = {"fflags": "+bitexact"}  # no random identifiers, so that a rerun recognises its own output
    container = _open(path, "w", format=kind, container_options=settings)
    try:
        sink = Sink(container, source, strip, encoding)
        yield sink
        sink.finish()
        container.close()
        if kind in ("mp4", "mov", "3gp") and "mov" in source.container.format.name and not strip:
            movie_tags.transplant(source.path, path)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise ContentError(f"cannot be written as {kind} with this codec ({error.strerror})") from error
    finally:
        with suppress(av.FFmpegError):
            container.close()
