"""Reading a clip through PyAV (the `video` extra), and refusing one that is not whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from daylit.errors import ContentError

#: The demuxers that may be used. Others, such as playlists, could open further files or addresses.
DEMUXERS = "mov,matroska,avi,mpegts,mpeg,asf"
#: A clip is cut short if it ends this many seconds before its header says.
MISSING_SECONDS = 1.0


def open_container(path: Path, mode: str = "r", **settings: Any) -> Any:
    """Open a local file. The prefix keeps a colon in its name from being read as a protocol."""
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
        container = open_container(path, container_options={"format_whitelist": DEMUXERS, "protocol_whitelist": "file"})
    with container:
        yield Source(path, container, threads)
