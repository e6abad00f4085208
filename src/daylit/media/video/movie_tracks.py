"""The structure of an MP4 or QuickTime movie: its boxes, and where each track's samples lie."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daylit.errors import ContentError
from daylit.media.boxes import Box, Data, Reader, boxes

Numbers = NDArray[np.int64]
#: The boxes that lead from a track to its tables.
NESTING = (b"mdia", b"minf", b"stbl")
#: How many bytes of a video's sample description come before its boxes.
VIDEO_FIELDS = 78


def top_boxes(data: Data, start: int = 0, end: int | None = None) -> list[Box]:
    """List a movie's outermost boxes. Some cameras append bytes that are not boxes, and those end the list."""
    found = []
    with suppress(ContentError):
        for top in boxes(data, start, end):
            if not (top.type.isascii() and top.type.strip().replace(b"_", b"").isalnum()):
                break
            found.append(top)
    return found


def children(data: Data, parent: Box, skip: int = 0) -> list[Box]:
    """List the boxes in a box, after `skip` bytes of its own fields."""
    return list(boxes(data, parent.inside + skip, parent.end))


def whole(data: Data, found: Box) -> bytes:
    """Return a box's bytes, with its header."""
    return bytes(data[found.start : found.end])


def table(data: Data, found: Box, columns: int = 1, width: int = 4, skip: int = 4) -> Numbers:
    """Read the rows of a box that has a count, after `skip` bytes, and then as many rows of `width`-byte numbers."""
    reader = Reader(data, found)
    reader.number(skip)
    size = reader.number(4) * columns * width
    if reader.at + size > found.end:
        raise ContentError("damaged (a box is too short for its contents)")
    return np.frombuffer(data[reader.at : reader.at + size], f">u{width}").astype(np.int64).reshape(-1, columns)


def after_times(data: Data, header: Box) -> int:
    """Return the number that follows a header's two dates: a movie's or a medium's time scale, or a track's number."""
    reader = Reader(data, header)
    reader.number(3 + 8 * (reader.number(1) + 1))
    return reader.number(4)


class Chunks(NamedTuple):
    """Where each of a track's runs of samples starts and ends, and how many samples it has."""

    starts: Numbers
    ends: Numbers
    counts: Numbers


class MovieTrack:
    """A `trak` box. `parts` holds its boxes and its tables, by type."""

    def __init__(self, data: Data, trak: Box) -> None:
        self.data, self.trak = data, trak
        self.parts: dict[bytes, Box] = {}
        parent: Box | None = trak
        for nested in (*NESTING, b""):
            # QuickTime has a second handler, for data, inside `minf`; the outer one stays.
            self.parts = {child.type: child for child in (children(data, parent) if parent else ())} | self.parts
            parent = self.parts.get(nested)
        if not self.parts.keys() >= {b"tkhd", b"mdhd", b"hdlr", b"stsd"}:
            raise ContentError("damaged (a track has no header)")
        self.number = after_times(data, self.parts[b"tkhd"])
        self.handler = bytes(data[self.parts[b"hdlr"].inside + 8 : self.parts[b"hdlr"].inside + 12])
        self.descriptions = children(data, self.parts[b"stsd"], 8)

    @property
    def is_located(self) -> bool:
        """Whether it has the usual tables, from which `chunks` works."""
        return self.parts.keys() >= {b"stsc", b"stsz"} and bool(self.parts.keys() & {b"stco", b"co64"})

    def chunks(self) -> Chunks:
        """Locate the samples."""
        data, parts = self.data, self.parts
        starts = (table(data, parts[b"co64"], width=8) if b"co64" in parts else table(data, parts[b"stco"]))[:, 0]
        runs = np.vstack([[0, 0, 0], table(data, parts[b"stsc"], 3)])
        counts = runs[np.searchsorted(runs[:, 0], np.arange(len(starts)) + 1, "right") - 1, 1]
        if fixed := Reader(data, parts[b"stsz"]).number(8) % 2**32:
            size, samples = self._sound_packet() if fixed == 1 and self.handler == b"soun" else (fixed, 1)
            return Chunks(starts, starts + -(-counts // samples) * size, counts)
        before = np.append(0, np.cumsum(table(data, parts[b"stsz"], skip=8)))
        bounds = np.minimum(np.append(0, np.cumsum(counts)), len(before) - 1)
        return Chunks(starts, starts + np.diff(before[bounds]), counts)

    def _sound_packet(self) -> tuple[int, int]:
        """Return the bytes and the samples in a packet of QuickTime sound, whose table says that each has 1 byte."""
        if not self.descriptions:
            return 1, 1
        reader = Reader(self.data, self.descriptions[0])
        _, version, _, channels, bits, _ = map(reader.number, (8, 2, 6, 2, 2, 8))
        if version == 1:
            samples, _, size = map(reader.number, (4, 4, 4))
            if samples and size:
                return size, samples
        return max(channels * bits // 8, 1), 1


def tracks_of(data: Data, moov: Box) -> list[MovieTrack]:
    """List a movie's tracks."""
    return [MovieTrack(data, child) for child in children(data, moov) if child.type == b"trak"]
