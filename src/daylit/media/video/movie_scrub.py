"""Blanking location and camera identity in an MP4 or QuickTime movie, without moving a byte of it."""

from contextlib import suppress

from daylit.errors import ContentError
from daylit.media.boxes import Box, Reader, boxes

#: Boxes that hold tags.
TAGS = (b"udta", b"meta", b"uuid", b"XMP_", b"sefd", b"free", b"skip")


def scrub(data: bytearray, start: int = 0, end: int | None = None, origin: int | None = None) -> int:
    """Blank the tags, and the tracks of timed data, of the movie at `start`. Return where the movie ends.

    Its offsets count from `origin`, which is `start` unless given.
    """
    reached = start
    with suppress(ContentError):  # what follows an embedded movie is not a box
        for found in boxes(data, start, end):
            if not (found.type.isascii() and found.type.strip().replace(b"_", b"").isalnum()):
                break
            _scrub_box(data, found, start if origin is None else origin)
            reached = found.end
    return reached


def _scrub_box(data: bytearray, found: Box, origin: int) -> None:
    parts = dict(_parts(data, found)) if found.type == b"trak" else {}
    handler = data[parts[b"hdlr"].inside + 8 : parts[b"hdlr"].inside + 12] if b"hdlr" in parts else None
    if handler not in (None, b"vide", b"soun", b"auxv", b"pict"):
        _blank_samples(data, parts, origin)
    elif found.type in (b"moov", b"trak"):
        for child in boxes(data, found.inside, found.end):
            _scrub_box(data, child, origin)
        return
    elif found.type not in TAGS:
        return
    data[found.start + 4 : found.start + 8] = b"free"
    data[found.inside : found.end] = bytes(found.end - found.inside)


def _parts(data: bytearray, parent: Box) -> list[tuple[bytes, Box]]:
    """List a track's tables. QuickTime has a second handler, for data, inside `minf`; it is left out."""
    found = []
    for child in boxes(data, parent.inside, parent.end):
        if child.type in (b"mdia", b"minf", b"stbl"):
            found += _parts(data, child)
        elif not (child.type == b"hdlr" and parent.type == b"minf"):
            found.append((child.type, child))
    return found


def _blank_samples(data: bytearray, parts: dict[bytes, Box], origin: int) -> None:
    width = 8 if b"co64" in parts else 4
    names = (b"co64" if width == 8 else b"stco", b"stsc", b"stsz")
    if not all(name in parts for name in names):
        return
    chunks, runs, sizes = (Reader(data, parts[name]) for name in names)
    for table in (chunks, runs, sizes):
        table.number(4)  # version and flags
    per_chunk = {}
    for _ in range(runs.number(4)):
        first, count, _ = runs.number(4), runs.number(4), runs.number(4)
        per_chunk[first] = count
    fixed, _, count = sizes.number(4), sizes.number(4), 0
    for chunk in range(1, chunks.number(4) + 1):
        count, start = per_chunk.get(chunk, count), origin + chunks.number(width)
        stop = min(start + (fixed * count or sum(sizes.number(4) for _ in range(count))), len(data))
        data[start:stop] = bytes(max(stop - start, 0))
