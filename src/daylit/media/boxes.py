"""The boxes of ISO base media files (HEIF, AVIF, MP4, QuickTime) and of JPEG XL."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from daylit.errors import ContentError

Data = bytes | bytearray
_C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")


class Box(NamedTuple):
    """A box's type, and where it starts, its contents start, and it ends."""

    type: bytes
    start: int
    inside: int
    end: int


def boxes(data: Data, start: int = 0, end: int | None = None) -> Iterator[Box]:
    """Yield the boxes between two offsets."""
    end = len(data) if end is None else end
    while start + 8 <= end:
        size, inside = int.from_bytes(data[start : start + 4]), start + 8
        if size == 1:
            size, inside = int.from_bytes(data[inside : inside + 8]), inside + 8
        stop = start + size if size else end
        if not inside <= stop <= end:
            raise ContentError("damaged or cut short (a box runs past the end)")
        yield Box(bytes(data[start + 4 : start + 8]), start, inside, stop)
        start = stop


def box(type: bytes, *contents: bytes) -> bytes:
    """Wrap bytes as one box."""
    return b"".join([struct.pack(">I4s", 8 + sum(map(len, contents)), type), *contents])


def holds_credentials(type: bytes, contents: bytes) -> bool:
    """Tell whether a box is a C2PA manifest, as JUMBF or under C2PA's own UUID."""
    return (type == b"jumb" and b"jumdc2pa" in contents[:24]) or (type == b"uuid" and contents.startswith(_C2PA))


class Reader:
    """Reads big-endian numbers, one after another, from inside a box."""

    def __init__(self, data: Data, inside: Box) -> None:
        self.data, self.at, self.end = data, inside.inside, inside.end

    def number(self, size: int) -> int:
        """Read a number of `size` bytes."""
        self.at += size
        if self.at > self.end:
            raise ContentError("damaged (a box is too short for its contents)")
        return int.from_bytes(self.data[self.at - size : self.at])
