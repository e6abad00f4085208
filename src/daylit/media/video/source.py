"""Reading a clip through PyAV (the `video` extra), and refusing one that is not whole."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from daylit.errors import ContentError
from daylit.media.photo import UnchangeableError
from daylit.media.video import bitstream
from daylit.media.video.contents import FIELD_ORDERS, Contents, contents_of

#: The demuxers that may be used. Others, such as playlists, could open further files or addresses.
DEMUXERS = "mov,matroska,avi,mpegts,mpeg,asf"
#: A clip is cut short if it ends this many seconds before its header says.
MISSING_SECONDS = 1.0
#: Timestamps may fall this many seconds behind, through rounding, and be moved up.
SLIP_SECONDS = 0.5
#: The containers that store when a frame is decoded, and not when it is shown.
UNORDERED = ("avi", "asf")
TRANSPARENT = "it has transparency, which would be lost"


def open_container(path: Path, unedited: bool = False) -> Any:
    """Open a local file. An `unedited` MP4 or QuickTime movie gives every frame that it stores, at its media time."""
    options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"} | (
        {"ignore_editlist": "1"} if unedited else {}
    )
    with _reading():  # the prefix keeps a colon in the name from being read as a protocol
        return av.open(f"file:{path}", container_options=options)


class VideoSource:
    """A clip being read. `stream` is its moving picture, and `contents` what its headers say."""

    def __init__(self, path: Path, container: Any, threads: int) -> None:
        self.path, self.container = path, container
        self.pictures = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not self.pictures or not self.pictures[0].codec_context:
            raise ContentError("holds no video that can be decoded")
        self.stream = stream = self.pictures[0]
        self.contents: Contents = contents_of(container)
        decoder = stream.codec_context
        decoder.thread_type, decoder.thread_count, decoder.copy_opaque = "AUTO", threads, True
        self.codec: str = decoder.codec.canonical_name
        self.is_interlaced = decoder.field_order in FIELD_ORDERS
        self.demuxer: str = container.format.name.split(",")[0]

        rate, average = stream.guessed_rate or stream.average_rate or 30, stream.average_rate
        if average and float(rate) > 2.5 * float(average):  # for a variable rate, the guess is the timestamps' grain
            rate = average
        self.frame_rate = Fraction(rate.numerator, rate.denominator).limit_denominator(1001) or Fraction(1)
        self.frame_duration = max(round(1 / float(self.frame_rate) / float(stream.time_base)), 1)

    def check_changeable(self) -> None:
        """Refuse a clip that shows more than its decoded frames do."""
        stream, size = self.stream, (self.stream.codec_context.width, self.stream.codec_context.height)
        if {name.lower(): value for name, value in stream.metadata.items()}.get("alpha_mode", "0") != "0":
            raise UnchangeableError(TRANSPARENT)
        # The eighth byte of Dolby Vision's record names the standard that its pictures can be shown by without it.
        if stream.codec_context.coded_side_data.get("dovi_conf", b"")[7:8] == b"\0":
            raise UnchangeableError("its colours depend on Dolby Vision metadata, which cannot be written")
        twins = [s for s in self.pictures[1:] if s.codec_context and size == (s.cctx.width, s.cctx.height)]
        if twins or stream.disposition & Disposition.multilayer:
            raise UnchangeableError("it has a second lens or eye, which would no longer match")

    def packets(self) -> Iterator[Any]:
        """Yield every stream's packets in the file's order, then refuse the file if some are missing."""
        count, end = 0, 0.0
        with _reading():
            for packet in self.container.demux():
                if packet.is_corrupt:
                    raise ContentError("damaged or cut short (a packet is incomplete)")
                count += packet.stream is self.stream and packet.size > 0
                time = packet.dts if packet.pts is None else packet.pts
                if time is not None and packet.time_base:
                    end = max(end, (time + (packet.duration or 0)) * float(packet.time_base))
                yield packet
        stated = (self.container.duration or 0) / av.time_base
        if not count or (
            count < len(self.stream.index_entries)
            if self.demuxer == "mov"
            else end < stated - min(MISSING_SECONDS, 0.1 * stated + 0.1)
        ):
            raise ContentError(f"damaged or cut short (it ends after {end:.1f} of {stated:.1f} seconds)")

    def decode(self, packet: Any) -> list[Any]:
        """Decode a packet of the picture stream. A frame's `opaque` holds the camera's notes from its packet."""
        if packet.size:
            if self.demuxer in UNORDERED:
                packet.pts = packet.dts
            if self.codec == "dvvideo":
                packet.opaque = bytes(packet)
            elif self.codec == "h264" and (note := bitstream.camcorder_sei(memoryview(packet))):
                packet.opaque = note
        with _reading():
            frames = packet.decode()
        if any(frame.is_corrupt or frame.decode_error_flags for frame in frames):
            raise ContentError("damaged (a frame does not decode)")
        return frames

    def progress(self, packet: Any) -> float:
        """Return how far through the clip a packet is, from 0 to 1."""
        return min(max((packet.pos or 0) / max(self.container.size, 1), 0), 1)


class Timestamps:
    """Gives frames rising times, where a container has only the order of decoding or leaves times out.

    Each frame is given to `note` as it is decoded, and some frames later takes the `next` time.
    """

    def __init__(self, source: VideoSource) -> None:
        self.source = source
        self._waiting: list[int] = []
        self._following = 0
        self._last: int | None = None

    def note(self, frame: Any) -> None:
        """Note a frame's time."""
        time = self._following if frame.pts is None else frame.pts
        self._following = time + (frame.duration or self.source.frame_duration)
        heapq.heappush(self._waiting, time)

    def next(self) -> int:
        """Return the earliest time that has not been taken."""
        time = heapq.heappop(self._waiting)
        self._last = time if self._last is None else later_than(self._last, time, self.source.stream.time_base)
        return self._last


def later_than(last: int, time: int, time_base: Any) -> int:
    """Return `time`, or the tick after `last` if it slipped a little behind that."""
    if (last - time) * float(time_base) > SLIP_SECONDS:
        raise UnchangeableError("its timestamps run backwards")
    return max(time, last + 1)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise ContentError(f"damaged or cut short ({error.strerror})") from error


@contextmanager
def open_source(path: Path, threads: int, unedited: bool = False) -> Iterator[VideoSource]:
    """Open a clip, as `open_container` does."""
    with open_container(path, unedited) as container:
        yield VideoSource(path, container, threads)
