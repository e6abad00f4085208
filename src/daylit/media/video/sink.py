"""Writing a clip through PyAV: one picture stream is encoded again, and the rest is copied."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.stream import Disposition

from daylit.errors import ContentError, OptionError
from daylit.media.metadata import xmp
from daylit.media.sniff import extension
from daylit.media.video import movie_tags
from daylit.media.video.coding import choose_encoder, configure
from daylit.media.video.source import Source, open_container

#: FFmpeg's name for the container of each extension.
CONTAINERS = {
    "mp4": "mp4", "m4v": "mp4", "3gp": "3gp", "mov": "mov", "mkv": "matroska", "webm": "webm", "avi": "avi",
    "mts": "mpegts", "m2ts": "mpegts", "ts": "mpegts", "mpg": "mpeg", "mpeg": "mpeg", "wmv": "asf",
}  # fmt: skip
#: How the names of tags start that describe the old file's coding.
STALE_TAGS = (
    "major_brand", "minor_version", "compatible_brands", "encoder", "duration", "bps", "number_of_", "_statistics",
)  # fmt: skip


class Encoding(NamedTuple):
    """How to encode the pictures. None keeps the source's codec, or gives the default quality."""

    codec: str | None
    quality: float | None
    threads: int


class Sink:
    """A clip being written, with the streams, chapters and tags of its source. `left_out` lists what is not."""

    def __init__(self, container: Any, source: Source, strip: bool, encoding: Encoding | None) -> None:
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
                    choose_encoder(stream, encoding.codec, container), source.frame_rate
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
            configure(self.video, self.source.stream, original, self._encoding.quality, self._encoding.threads)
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
    fresh = {key: value for key, value in tags.items() if not key.lower().startswith(STALE_TAGS)}
    return {key: value for key, value in fresh.items() if not (strip and _is_private(key))}


def _is_private(key: str) -> bool:
    is_makers = key.startswith("com.") and "creationdate" not in key
    return is_makers or key in ("xmp", "comment") or bool(xmp.PRIVATE_NAME.search(key))


@contextmanager
def open_sink(path: Path, name: str, source: Source, strip: bool, encoding: Encoding | None) -> Iterator[Sink]:
    """Write to `path` the kind of container that `name` asks for. With no `encoding`, the pictures are copied."""
    kind = CONTAINERS.get(extension(name)) or source.container.format.name.split(",")[0]
    settings = {"fflags": "+bitexact"}  # no random identifiers, so that a rerun recognises its own output
    container = open_container(path, "w", format=kind, container_options=settings)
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
