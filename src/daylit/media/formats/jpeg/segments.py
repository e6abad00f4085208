"""A JPEG file taken apart: its metadata segments, its coded picture, and whatever follows it."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from daylit.errors import ContentError
from daylit.media.metadata import motion, samsung
from daylit.media.metadata.ifd import Entry, Tiff

START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP2, APP11, APP13, APP14, COMMENT = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEE, 0xFE
SCAN, QUANTISATION = 0xDA, 0xDB
#: What else may lie between scans: tables for Huffman and arithmetic coding, the height, and the restart interval.
_BETWEEN_SCANS = {SCAN, QUANTISATION, 0xC4, 0xCC, 0xDC, 0xDD, *range(APP0, 0xF0), COMMENT}
#: The markers that start a frame, and of those the progressive ones.
FRAMES, PROGRESSIVE = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}, (0xC2, 0xCA)
EXIF, XMP, EXTENDED_XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
ICC, MPF = b"ICC_PROFILE\0", b"MPF\0"
#: The most bytes in one segment, and the field of a multi-picture header that lists the pictures.
LARGEST, PICTURE_LIST = 65533, 0xB002
# Inside coded data, 0xFF is followed only by zero, a restart number or more 0xFF.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")


class Segment(NamedTuple):
    marker: int
    body: bytes

    def __bytes__(self) -> bytes:
        if len(self.body) > LARGEST:
            raise ContentError("its metadata is too large for a JPEG")
        return struct.pack(">BBH", 0xFF, self.marker, len(self.body) + 2) + self.body

    def starts(self, marker: int, prefix: bytes) -> bool:
        """Tell whether this is the kind of segment that `prefix` names."""
        return self.marker == marker and self.body.startswith(prefix)


class Piece(NamedTuple):
    """Bytes after the picture. `number` is their place in the multi-picture list, and `role` their type there."""

    data: bytes
    number: int = 0
    role: int = 0


@dataclass(frozen=True)
class Jpeg:
    """`tables` are the other segments before the first scan, and `scans` runs from there to the end marker."""

    metadata: list[Segment]
    tables: list[Segment]
    scans: bytes
    trailer: list[Piece]
    #: Whether the file had an end marker. `scans` always does.
    had_end: bool = True

    @property
    def frame(self) -> Segment:
        """The segment that gives the size and the components."""
        return next(segment for segment in self.tables if segment.marker in FRAMES)

    @property
    def shape(self) -> tuple[int, ...]:
        """The height, the width and the number of components."""
        return struct.unpack_from(">HHB", self.frame.body, 1)

    def bodies(self, marker: int, prefix: bytes) -> list[bytes]:
        """Return what follows the prefix in each segment of one kind."""
        return [segment.body[len(prefix) :] for segment in self.metadata if segment.starts(marker, prefix)]

    def edited(self, marker: int, prefix: bytes, edit: Callable[[bytes], bytes]) -> "Jpeg":
        """Pass the contents of each segment of one kind through `edit`."""
        metadata = [
            Segment(marker, prefix + edit(segment.body[len(prefix) :])) if segment.starts(marker, prefix) else segment
            for segment in self.metadata
        ]
        return replace(self, metadata=metadata)

    def __bytes__(self) -> bytes:
        parts = [START, *map(bytes, self.metadata + self.tables), self.scans]
        for position, segment in enumerate(self.metadata, 1):
            if segment.starts(APP2, MPF):
                origin = sum(map(len, parts[:position])) + 4 + len(MPF)
                listing = _relisted(segment.body[len(MPF) :], sum(map(len, parts)), origin, self.trailer)
                parts[position] = bytes(Segment(APP2, MPF + listing))
        return b"".join(parts + [piece.data for piece in self.trailer])


def parse(data: bytes) -> Jpeg:
    """Split a file. Bytes between segments, which decoders skip too, are dropped.

    Metadata that lies after the first scan joins the rest. A file may lack its end marker, if no scan is missing.
    """
    parts = _parse(data, samsung.start_of(data))
    movie = not parts.had_end and motion.find(data, data.find(parts.scans[:64]))
    return _parse(data, min(movie.start, samsung.start_of(data))) if movie else parts


def _parse(data: bytes, limit: int) -> Jpeg:
    metadata: list[Segment] = []
    tables: list[Segment] = []
    scans: list[bytes] = []
    coded: list[memoryview] = []
    at, run, listing, origin = len(START), 0, b"", 0
    while (found := _MARKER.search(data, at, limit)) and found[0] != END:
        marker, length = found[0][1], int.from_bytes(data[found.end() : found.end() + 2])
        if scans and (marker not in _BETWEEN_SCANS or found.end() + length > limit):
            break
        at = found.end() + length
        segment = Segment(marker, data[found.end() + 2 : at])
        if marker == SCAN:
            run = run or found.start()
            scans.append(segment.body)
        elif marker >= APP0:
            metadata.append(segment)
            if scans:
                coded.append(memoryview(data)[run : found.start()])
                run = at
            if segment.starts(APP2, MPF):
                listing, origin = segment.body[len(MPF) :], found.end() + 2 + len(MPF)
        elif not scans:
            tables.append(segment)
    if not scans or not any(segment.marker in FRAMES and len(segment.body) >= 9 for segment in tables):
        raise ContentError("damaged or cut short (the JPEG holds no picture)")
    stop, had_end = found.start() if found else limit, bool(found and found[0] == END)
    trailer = _pieces(data, stop + len(END) * had_end, listing, origin)
    parts = Jpeg(metadata, tables, b"".join([*coded, memoryview(data)[run:stop], END]), trailer, had_end)
    if not had_end and not _has_every_scan(parts.frame, scans):
        raise ContentError("damaged or cut short (some of the JPEG's scans are missing)")
    return parts


def _has_every_scan(frame: Segment, scans: list[bytes]) -> bool:
    """Tell whether these scan headers give each coefficient its last bit. The decoder finds a scan that is short."""
    if frame.marker > PROGRESSIVE[0]:  # except in arithmetic coding, where it cannot
        return False
    missing = {(component, index) for component in frame.body[6::3] for index in range(64)}
    for header in filter(lambda header: len(header) >= 6, scans):
        first, last, bits = header[-3:] if frame.marker in PROGRESSIVE else (0, 63, 0)
        if not bits & 15:
            missing -= {(component, index) for component in header[1:-3:2] for index in range(first, last + 1)}
    return not missing


def _picture_list(listing: bytes) -> tuple[Entry, np.ndarray] | None:
    """Return the field that lists the pictures, and a row for each: type, size, offset and dependants."""
    try:
        tiff = Tiff(listing)
        entry = tiff.pages()[0].entries[PICTURE_LIST]
        return entry, np.frombuffer(entry.numbers.tobytes(), f"{tiff.order}u4").reshape(-1, 4).copy()
    except (ContentError, KeyError, ValueError):
        return None


def _pieces(data: bytes, at: int, listing: bytes, origin: int) -> list[Piece]:
    listed = _picture_list(listing)
    rows = listed[1].tolist() if listed else []
    pieces = []
    for index, (role, size, offset, _) in sorted(enumerate(rows), key=lambda row: row[1][2]):
        start = origin + offset
        if index and start >= at and data.startswith(START, start):
            pieces += [Piece(data[at:start]), Piece(data[start : start + size], index, role & 0xFFFFFF)]
            at = start + size
    return [piece for piece in (*pieces, Piece(data[at:])) if piece.data]


def _relisted(listing: bytes, at: int, origin: int, trailer: list[Piece]) -> bytes:
    """Point the list at where the pictures now lie. Its offsets count from its own `origin` in the file."""
    listed = _picture_list(listing)
    if not listed or not len(listed[1]):
        return listing
    entry, rows = listed
    rows[0, 1] = at
    for piece in trailer:
        if 0 < piece.number < len(rows):
            rows[piece.number, 1:3] = len(piece.data), at - origin
        at += len(piece.data)
    return listing[: entry.offset] + rows.tobytes() + listing[entry.offset + rows.nbytes :]
