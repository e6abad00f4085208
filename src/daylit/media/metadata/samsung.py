"""The trailer of Samsung's phones: named blocks, then a directory that finds each by its distance back from itself."""

import struct
from typing import NamedTuple

MOVIE = b"MotionPhoto_Data"
#: In a HEIC, the movie's block holds only this word, and the movie's offset in the file and its length.
_RECORD = MOVIE + b"mpv2"
#: The blocks that can hold neither a place nor a camera, once the movie has been scrubbed.
HARMLESS = (MOVIE, b"MotionPhoto_Version", b"Image_UTC_Data")


class Block(NamedTuple):
    """A block's name; where it starts, its contents start, and it ends; and where the directory lists it."""

    name: bytes
    start: int
    inside: int
    end: int
    entry: int


def _directory(data: bytes) -> int:
    at = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return at if data.endswith(b"SEFT") and at >= 0 and data.startswith(b"SEFH", at) else len(data)


def blocks(data: bytes) -> list[Block]:
    """List the blocks of the trailer that `data` ends with, if it does."""
    found, directory = [], _directory(data)
    for entry in range(directory + 12, len(data) - 19, 12):
        back, size = struct.unpack_from("<II", data, entry + 4)
        start = directory - back
        if 8 <= size <= back <= directory:
            length = int.from_bytes(data[start + 4 : start + 8], "little")
            if length <= min(size - 8, 255):
                found.append(
                    Block(data[start + 8 : start + 8 + length], start, start + 8 + length, start + size, entry)
                )
    return found


def start_of(data: bytes) -> int:
    """Return where the trailer starts, or the length of data that has none."""
    return min((block.start for block in blocks(data)), default=len(data))


def spliced(data: bytes, place: slice, new: bytes) -> bytes:
    """Put `new` in the place of some bytes, and make the directory follow."""
    out, growth = bytearray(data), len(new) - (place.stop - place.start)
    for block in blocks(data):
        if block.start < place.start:
            back, size = struct.unpack_from("<II", data, block.entry + 4)
            struct.pack_into("<II", out, block.entry + 4, back + growth, size + growth * (block.end >= place.stop))
    out[place] = new
    return bytes(out)


def vetted_spans(data: bytes) -> list[slice]:
    """Return what stripping keeps of the trailer: the directory, every block's name, and harmless contents."""
    spans = [slice(block.start, block.end if block.name in HARMLESS else block.inside) for block in blocks(data)]
    return [*spans, slice(_directory(data), len(data))]


def recorded_movie(data: bytes, after: int) -> slice | None:
    """Return where a file's record, which lies beyond `after`, says that its movie is."""
    at = data.find(_RECORD, after, len(data) - 8)
    if at < 0:
        return None
    start, length = struct.unpack_from(">II", data, at + len(_RECORD))
    return slice(start, start + length)


def repointed(data: bytes, movie: slice) -> bytes:
    """Make a file's record, if it has one, point to its movie."""
    if not recorded_movie(data, movie.stop):
        return data
    at = data.index(_RECORD, movie.stop) + len(_RECORD)
    return b"".join([memoryview(data)[:at], struct.pack(">II", movie.start, movie.stop - movie.start), data[at + 8 :]])
