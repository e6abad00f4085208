"""Carrying the chunks in an AVI's header into a new one: its capture date, its tags, and cameras' own notes."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from daylit.media.boxes import Data
from daylit.media.metadata import xmp
from daylit.media.video.file_bytes import bytes_of

#: What FFmpeg writes afresh, by the chunk's name or the list's: the structure, and the indexes.
STRUCTURE = (b"hdrl", b"avih", b"strl", b"strh", b"strf", b"strn", b"vprp", b"indx", b"odml", b"movi", b"idx1")
#: The capture date, and the timecode.
VETTED = (b"IDIT", b"ISMP")


def _chunks(data: Data, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's name, or a list's own name, and where it starts and ends."""
    while start + 8 <= end:
        name, size = struct.unpack("<4sI", data[start : start + 8])
        stop = start + 8 + size + size % 2
        if stop > end:
            return
        yield bytes(data[start + 8 : start + 12]) if name == b"LIST" else name, start, stop
        start = stop


def _chunk(name: bytes, *contents: bytes) -> bytes:
    size = sum(map(len, contents))
    return b"".join([struct.pack("<4sI", name, size), *contents, bytes(size % 2)])


def _outermost(data: Data) -> list[tuple[bytes, int, int]]:
    return list(_chunks(data, 12, min(8 + int.from_bytes(data[4:8], "little"), len(data))))


def xmp_of(data: Data) -> bytes:
    """Return an AVI's XMP."""
    return next((bytes(data[at + 8 : end]).rstrip(b"\0") for name, at, end in _outermost(data) if name == b"_PMX"), b"")


class AviTags:
    """The chunks of an AVI that FFmpeg would not write, each with its place."""

    def __init__(self, data: Data, strip: bool, mark: bool) -> None:
        def carried(found: list[tuple[bytes, int, int]]) -> list[bytes]:
            # Olympus and Pentax put their notes in chunks that are named as padding.
            chunks = [(name, bytes(data[at:end])) for name, at, end in found if name not in (*STRUCTURE, b"_PMX")]
            chunks = [(name, c) for name, c in chunks if name != b"JUNK" or c[8:12] in (b"OLYM", b"PENT", b"CASI")]
            return [chunk for name, chunk in chunks if not strip or name in VETTED]

        tops = _outermost(data) if data[:4] == b"RIFF" else []
        header = [part for name, at, end in tops if name == b"hdrl" for part in _chunks(data, at + 12, end)]
        self.beside, self.in_header = carried(tops), carried(header)
        self.in_streams = [carried(list(_chunks(data, at + 12, end))) for name, at, end in header if name == b"strl"]
        packet = xmp_of(data) if tops else b""
        packet = xmp.stripped_or_empty(packet) if strip and packet else packet
        if packet := xmp.marked(packet) if mark else packet:
            self.beside.append(_chunk(b"_PMX", packet))

    @property
    def room(self) -> int:
        """How much padding the new header needs, in bytes."""
        return 8 + sum(len(chunk) for chunks in (self.beside, self.in_header, *self.in_streams) for chunk in chunks)

    def write(self, made: BinaryIO) -> None:
        """Put the chunks in the place of the padding. The samples cannot move, since indexes hold their offsets."""
        data = bytes_of(made)
        tops = _outermost(data)
        (_, start, end), *others = tops[: [name for name, _, _ in tops].index(b"movi")]
        own = iter(self.in_streams)
        header = [
            _chunk(b"LIST", data[at + 8 : stop], *next(own, [])) if name == b"strl" else data[at:stop]
            for name, at, stop in _chunks(data, start + 12, end)
        ]
        has_tags = any(chunk[8:12] == b"INFO" for chunk in self.beside)
        tags = [data[at:stop] for name, at, stop in others if name == b"INFO" and not has_tags]
        new = b"".join([_chunk(b"LIST", b"hdrl", *header, *self.in_header), *tags, *self.beside])
        room = others[-1][2] - start
        data[start : start + room] = new + _chunk(b"JUNK", bytes(room - len(new) - 8))
