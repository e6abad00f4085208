"""Blanking all that was not vetted in an MP4 or QuickTime movie, without moving a byte of its pictures or sound.

A position or a camera's name can be in any tag, in any track of text or data, in a maker's box, or between the samples.
"""

import re
import struct
from contextlib import suppress

from daylit.errors import ContentError
from daylit.media.boxes import Box, box, boxes
from daylit.media.metadata import xmp
from daylit.media.video import movie_tags
from daylit.media.video.movie_tracks import VIDEO_FIELDS, MovieTrack, children, top_boxes, tracks_of, whole

#: The handlers of pictures, sound and timecode.
PICTURES = (b"vide", b"auxv", b"pict")
VETTED_TRACKS = (*PICTURES, b"soun", b"tmcd")
#: The boxes that a movie needs to play, at the top, in its header, and in a track.
VETTED_BOXES = (
    b"ftyp", b"styp", b"moof", b"mfra", b"sidx", b"mvhd", b"iods", b"mvex", b"tkhd", b"tref", b"edts", b"tapt", b"mdia",
)  # fmt: skip
#: Titles, dates, authors, copyright and chapters, as QuickTime, 3GPP and Apple's keys name them.
VETTED_TAGS = (b"\xa9nam", b"\xa9day", b"\xa9ART", b"\xa9aut", b"\xa9cpy", b"titl", b"auth", b"cprt", b"chpl")
VETTED_KEY = re.compile(rb"mdta(com\.apple\.quicktime\.)?(title|creationdate|author|artist|copyright)")
#: The first way of marking 360° video: a track's `uuid` box with XML, which names the program that stitched it.
SPHERICAL = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
_STITCHER = re.compile(rb"(?<=StitchingSoftware>)[^<]*(?=</)")
#: Large parts are blanked this many bytes at a time.
PIECE = 2**22


def scrub(data: bytearray, start: int = 0, end: int | None = None, origin: int | None = None) -> int:
    """Keep only what was vetted of the movie at `start`. Return where the movie ends; what follows is left alone.

    Its offsets count from `origin`, which is `start` unless given.
    """
    tops, origin = top_boxes(data, start, end), start if origin is None else origin
    kept: list[tuple[int, int]] | None = []
    for top in tops:
        if top.type == b"moov":
            try:
                kept = _scrub_header(data, top, origin)
            except ContentError:  # there is no telling what a damaged header holds
                _replace(data, top)
        elif movie_tags.is_xmp(data, top):
            _replace(data, top, box(b"uuid", movie_tags.XMP, xmp.stripped_or_empty(whole(data, top)[24:])))
        elif top.type not in (*VETTED_BOXES, b"mdat"):
            _replace(data, top)
    for top in tops if kept is not None else ():
        if top.type == b"mdat":
            at = top.inside
            for first, last in sorted(kept or ()):
                _blank(data, at, min(first, top.end))
                at = max(at, last)
            _blank(data, at, top.end)
    return tops[-1].end if tops else start


def _blank(data: bytearray, start: int, end: int) -> None:
    for at in range(max(start, 0), end := min(end, len(data)), PIECE):
        data[at : min(at + PIECE, end)] = bytes(min(PIECE, end - at))


def _replace(data: bytearray, found: Box, made: bytes = b"") -> None:
    """Put a shorter box, or nothing, in a box's place, and fill the rest with free space."""
    length = found.end - found.start
    if made and 0 <= length - len(made) < 8:  # too little for a box; zeros may end a list of tags
        made = length.to_bytes(4) + made[4:]
    else:
        made = made if len(made) + 8 <= length < 2**32 else b""
        rest = length - len(made)
        made += struct.pack(">I4s", rest, b"free") if rest < 2**32 else struct.pack(">I4sQ", 1, b"free", rest)
    data[found.start : found.start + len(made)] = made
    _blank(data, found.start + len(made), found.end)


def _scrub_header(data: bytearray, moov: Box, origin: int) -> list[tuple[int, int]] | None:
    """Scrub a `moov` box. Return where the samples of the vetted tracks are, or None if it does not locate them."""
    tracks, kept = tracks_of(data, moov), []
    references = [found for track in tracks if b"tref" in track.parts for found in children(data, track.parts[b"tref"])]
    chapters = {
        int.from_bytes(data[at : at + 4])
        for found in references
        if found.type == b"chap"
        for at in range(found.inside, found.end, 4)
    }
    is_located = all(track.is_located for track in tracks) and all(c.type != b"mvex" for c in children(data, moov))
    for track in tracks:
        starts, ends, _ = track.chunks() if track.is_located else ((), (), ())
        places = [(origin + int(first), origin + int(last)) for first, last in zip(starts, ends, strict=True)]
        if track.handler in VETTED_TRACKS or (track.handler == b"text" and track.number in chapters):
            kept += places
            _scrub_names(data, track)
            _scrub_boxes(data, track.trak)
        elif is_located:
            done = 0
            for first, last in sorted(places):  # they may lie outside the part that is being scrubbed
                _blank(data, max(first, done), last)
                done = max(done, last)
            _replace(data, track.trak)
        else:
            raise ContentError("its data cannot be told from its pictures")
    _scrub_boxes(data, moov)
    return kept if is_located else None


def _scrub_names(data: bytearray, track: MovieTrack) -> None:
    """Blank the names of a track's handler and compressor, and its vendor, which often tell the camera."""
    handler = track.parts[b"hdlr"]
    _blank(data, handler.inside + 12, handler.end)
    for entry in track.descriptions if track.handler in PICTURES else ():
        if entry.inside + VIDEO_FIELDS <= entry.end:
            _blank(data, entry.inside + 12, entry.inside + 16)
            _blank(data, entry.inside + 42, entry.inside + 74)


def _scrub_boxes(data: bytearray, parent: Box) -> None:
    for found in children(data, parent):
        if found.type == b"uuid" and data[found.inside : found.inside + 16] == SPHERICAL:
            _replace(data, found, _STITCHER.sub(lambda name: b"-" * len(name[0]), whole(data, found)))
        elif found.type not in (*VETTED_BOXES, b"trak"):
            vetted = b""
            with suppress(ContentError):
                vetted = _vetted_tags(data, found) if parent.type == b"moov" else b""
            _replace(data, found, vetted)


def _vetted_tags(data: bytearray, found: Box) -> bytes:
    """Return what may stay of a box of tags."""
    if found.type == b"udta":
        return box(b"udta", *(_vetted_tags(data, tag) for tag in children(data, found)))
    if found.type == b"XMP_":
        return box(b"XMP_", xmp.stripped_or_empty(bytes(data[found.inside : found.end])))
    if found.type != b"meta":
        return whole(data, found) if found.type in VETTED_TAGS else b""
    version = bytes(4) if data[found.inside : found.inside + 4] == bytes(4) else b""  # QuickTime's has none
    parts = {part.type: part for part in boxes(data, found.inside + len(version), found.end)}
    if not parts.keys() >= {b"hdlr", b"ilst"}:
        return b""
    # With a table of keys, an item's type is the number of its key.
    keys = [whole(data, key) for key in children(data, parts[b"keys"], 8)] if b"keys" in parts else []
    vetted = {(index + 1).to_bytes(4): key for index, key in enumerate(keys) if VETTED_KEY.fullmatch(key[4:])}
    renamed = {old: (index + 1).to_bytes(4) for index, old in enumerate(vetted)} | {tag: tag for tag in VETTED_TAGS}
    items = [item for item in children(data, parts[b"ilst"]) if item.type in renamed]
    if not items:
        return b""
    return box(
        b"meta",
        version,
        whole(data, parts[b"hdlr"]),
        box(b"keys", struct.pack(">II", 0, len(vetted)), *vetted.values()) if keys else b"",
        box(b"ilst", *(box(renamed[item.type], bytes(data[item.inside : item.end])) for item in items)),
    )
