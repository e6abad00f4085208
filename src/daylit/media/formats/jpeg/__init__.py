"""JPEG files. New pixels go between the source's own segments, so every tag, gain map and video stays."""

import hashlib
import math
import struct
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.formats.jpeg import encoding
from daylit.media.formats.jpeg.segments import (
    APP0,
    APP1,
    APP2,
    APP11,
    APP13,
    APP14,
    COMMENT,
    EXIF,
    EXTENDED_XMP,
    ICC,
    LARGEST,
    MPF,
    PROGRESSIVE,
    START,
    XMP,
    Jpeg,
    Piece,
    Segment,
    parse,
)  # fmt: skip
from daylit.media.inventory import CMYK, CREDENTIALS, MAPS, PREVIEWS, PRIVATE, TEXT, Inventory, channels_of
from daylit.media.metadata import exif, iptc, motion, profiles, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.rendering.bands import Rendering

QUALITY = 95
#: Above this many pixels, the decoded picture is kept in a temporary file.
HELD_PIXELS = 120e6
#: A reduced picture has at least two pixels for each of a thumbnail's, along either side.
SHORTEST_REDUCED_SIDE = 256
#: Types in a multi-picture list: smaller copies of the photo, and other views or frames.
SMALLER_COPIES, VIEWS = range(0x010001, 0x010006), range(0x020001, 0x020004)
#: The bytes of a profile, or of extended XMP, in one segment.
PART = 65400
#: The segments that stripping keeps, having vetted those that can hold a place or a camera. The last two are for HDR.
HARMLESS = [
    (APP0, b"JFIF\0"), (APP1, EXIF), (APP1, XMP), (APP2, ICC), (APP2, MPF), (APP13, iptc.PHOTOSHOP_HEADER),
    (APP14, b"Adobe"), (APP2, b"urn:iso:std:iso:ts:21496"), (0xEA, b"AROT"),
]  # fmt: skip
#: The decoder's warnings that pixels are missing or wrong.
DAMAGE = ("premature end", "bad ", "0xd9 instead")


def _metadata(parts: Jpeg) -> Metadata:
    return Metadata(
        icc=b"".join(part[2:] for part in sorted(parts.bodies(APP2, ICC), key=lambda part: part[:1])),
        exif=next(iter(parts.bodies(APP1, EXIF)), b""),
        xmp=next(iter(parts.bodies(APP1, XMP)), b""),
        iptc=iptc.records_in(b"".join(parts.bodies(APP13, iptc.PHOTOSHOP_HEADER))),
    )


def _credentials(parts: Jpeg) -> list[Segment]:
    """Find a C2PA manifest. Each segment of a JUMBF box has the box's number, and the first gives its type."""
    numbers = {body[:2] for body in parts.bodies(APP11, b"JP") if b"jumdc2pa" in body[:40]}
    return [segment for segment in parts.metadata if segment.starts(APP11, b"JP") and segment.body[2:4] in numbers]


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    parts = parse(data)
    (height, width, count), metadata, signed = parts.shape, _metadata(parts), _credentials(parts)
    roles = [piece.role for piece in parts.trailer if piece.number]
    known = [*HARMLESS, (APP1, EXTENDED_XMP), (COMMENT, b"")]
    movie = motion.parts(data, len(data) - sum(len(piece.data) for piece in parts.trailer), metadata.xmp)
    has_trailer = not movie and any(piece.data.strip(b"\0\xff") for piece in parts.trailer if not piece.number)
    found = {
        MAPS: sum(role not in (*SMALLER_COPIES, *VIEWS) for role in roles),
        **movie,
        PREVIEWS: sum(role in SMALLER_COPIES for role in roles),
        "extended XMP": parts.bodies(APP1, EXTENDED_XMP),
        TEXT: parts.bodies(COMMENT, b""),
        PRIVATE: sum(not any(s.starts(*kind) for kind in known) for s in parts.metadata) - len(signed) + has_trailer,
        CREDENTIALS: len(signed),
    }
    views = 1 + sum(role in VIEWS for role in roles)
    return Inventory([(height, width)] * views, (CMYK,) if count == 4 else channels_of(count), metadata, found)


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode the main picture."""
    parts = _checked(data, max_megapixels)
    spill = parts.shape[0] * parts.shape[1] > HELD_PIXELS and vips.has_threads()
    try:
        photo = _decoded(data, parts, spill=spill, fail_on="warning")
    except ContentError as error:
        # Only the first warning is heard, so one that is harmless could hide that the file was cut short.
        if not parts.had_end or any(words in str(error) for words in DAMAGE):
            raise
        photo = _decoded(data, parts, spill=spill)
    movies = (motion.replaceable(piece.data, photo.metadata.xmp) for piece in parts.trailer if not piece.number)
    return replace(photo, movie=next(filter(None, movies), b""))


def reduced(
    data: bytes, max_megapixels: float, shortest: int = SHORTEST_REDUCED_SIDE, shrinks: tuple[int, ...] = (8, 4)
) -> Photo | None:
    """Decode a sound picture smaller by the first of `shrinks` that leaves it `shortest` pixels along each side.

    At an eighth or a quarter of its size, that takes half the time or less.
    """
    parts = _checked(data, max_megapixels)
    height, width, count = parts.shape
    shrink = next((shrink for shrink in shrinks if min(height, width) >= shrink * shortest), None)
    if shrink and count < 4 and parts.frame.marker not in PROGRESSIVE:
        with suppress(ContentError):
            return _decoded(data, parts, shrink=shrink, fail_on="warning")
    return None


def _checked(data: bytes, max_megapixels: float) -> Jpeg:
    parts = parse(data)
    check_size(parts.shape[1], parts.shape[0], max_megapixels)
    if (bits := parts.frame.body[0]) != 8:
        raise UnchangeableError(f"it is a {bits}-bit JPEG")
    if any(piece.role in VIEWS for piece in parts.trailer):
        raise UnchangeableError("it holds several views")
    return parts


def _decoded(data: bytes, parts: Jpeg, **options: Any) -> Photo:
    # Without its other segments, the decoder's only warnings are of damage to the picture.
    wanted = [segment for segment in parts.metadata if segment.starts(APP14, b"") or segment.starts(APP0, b"JFIF\0\1")]
    plain, metadata = bytes(replace(parts, metadata=wanted, trailer=[])), _metadata(parts)
    samples = decoding.with_vips(plain, "jpegload", math.inf, unlimited=True, **options)
    return decoding.as_photo(data, samples, metadata, exif.orientation_in(metadata.exif), parts.shape[2] == 4)


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels and new previews."""
    source, picture = parse(photo.data), edit.picture
    samples = picture if photo.inks is None else Rendering(profiles.to_inks(photo, picture))
    dropped = _credentials(source)
    if photo.inks is not None and not profiles.is_for_inks(photo.metadata.icc):
        dropped += [segment for segment in source.metadata if segment.starts(APP2, ICC)]
    trailer = [_refreshed(piece, picture) if piece.role in SMALLER_COPIES else piece for piece in source.trailer]
    holder = next((piece for piece in trailer if edit.movie and not piece.number and photo.movie in piece.data), None)
    parts = replace(
        source,
        metadata=[segment for segment in source.metadata if segment not in dropped],
        trailer=[Piece(motion.with_movie(piece.data, edit.movie)) if piece is holder else piece for piece in trailer],
    )
    parts = _with_pixels(parts, samples, edit.quality).edited(APP1, EXIF, lambda block: exif.refreshed(block, picture))
    growth = len(edit.movie) - len(photo.movie) if holder else 0
    return motion.written(lambda packet: bytes(_with_xmp(parts, packet)), edit.xmp, len(photo.data), growth)


def _with_xmp(parts: Jpeg, packet: bytes) -> Jpeg:
    """Replace the main packet, or add it after EXIF. One that has outgrown its segment gives up its padding."""
    if len(XMP + packet) > LARGEST:
        packet = b"".join(map(bytes.rstrip, packet.rpartition(b"<?xpacket")))
    if len(XMP + packet) > LARGEST:
        return parts
    segments = list(parts.metadata)
    own = next((at for at, segment in enumerate(segments) if segment.starts(APP1, XMP)), None)
    at = own if own is not None else sum(1 for _ in takewhile(lambda segment: segment.marker <= APP1, segments))
    segments[at : at + (own is not None)] = [Segment(APP1, XMP + packet)] if packet else []
    return replace(parts, metadata=segments)


def _with_pixels(source: Jpeg, picture: Rendering, quality: float | None) -> Jpeg:
    fresh = encoding.encode(picture, encoding.like(source, quality))
    # Adobe's segment ends with how colours are coded: 1 for YCbCr, 0 for as they are.
    coding = bytes([picture.source.shape[2] == 3])
    parts = replace(source, tables=fresh.tables, scans=fresh.scans).edited(
        APP14, b"Adobe", lambda body: body[:6] + coding
    )
    if not any(segment.starts(APP14, b"Adobe") for segment in parts.metadata):
        parts.metadata.extend(segment for segment in fresh.metadata if segment.marker == APP14)
    return parts


def _refreshed(preview: Piece, picture: Rendering) -> Piece:
    with suppress(ContentError):
        parts = parse(preview.data)
        height, width, channels = parts.shape
        if (
            channels == picture.source.shape[2]
            and 0 < height <= picture.source.shape[0]
            and 0 < width <= picture.source.shape[1]
        ):
            return preview._replace(data=bytes(_with_pixels(parts, Rendering(picture.preview(height, width)), None)))
    return preview


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write 8-bit grey or RGB as a new file."""
    fresh = encoding.encode(picture, encoding.at_quality(quality or QUALITY))
    segments = [Segment(APP1, EXIF + metadata.exif)] if metadata.exif else fresh.metadata
    starts = range(0, len(metadata.icc), PART)
    for number, start in enumerate(starts, 1):
        segments.append(Segment(APP2, ICC + bytes([number, len(starts)]) + metadata.icc[start : start + PART]))
    if metadata.iptc:
        segments.append(Segment(APP13, iptc.PHOTOSHOP_HEADER + iptc.resource(metadata.iptc)))
    packet = metadata.xmp.rstrip(b"\0")
    parts = _with_xmp(replace(fresh, metadata=segments), packet)
    if packet and not parts.bodies(APP1, XMP):
        raise ContentError("its metadata is too large for a JPEG")
    return bytes(parts)


def strip(data: bytes, depth: int = 0) -> bytes:
    """Remove location and camera identity from the file and from everything that it embeds."""
    source = parse(data)
    harmless = [s for s in source.metadata if any(s.starts(*kind) for kind in HARMLESS) and not s.starts(APP1, XMP)]
    trailer = [piece._replace(data=_stripped_trailer(piece.data, depth)) for piece in source.trailer]
    parts = replace(source, metadata=harmless, trailer=trailer).edited(APP1, EXIF, exif.stripped)
    parts = parts.edited(APP13, iptc.PHOTOSHOP_HEADER, iptc.stripped_resources)
    parts = parts.edited(APP0, b"JFIF\0", lambda body: body[:7] + bytes(2))  # the version and the resolution
    main = xmp.stripped_or_empty(_metadata(source).xmp)

    # Extended XMP is cut into segments that each give the MD5 of the whole, its length, and their own offset.
    if pieces := source.bodies(APP1, EXTENDED_XMP):
        packet = xmp.stripped_or_empty(b"".join(piece[40:] for piece in sorted(pieces, key=lambda piece: piece[36:40])))
        digest = hashlib.md5(packet, usedforsecurity=False).hexdigest().upper().encode()
        main = main.replace(pieces[0][:32].ljust(32), digest)
        for start in range(0, len(packet), PART):
            header = EXTENDED_XMP + digest + struct.pack(">II", len(packet), start)
            parts.metadata.append(Segment(APP1, header + packet[start : start + PART]))
    return motion.written(lambda packet: bytes(_with_xmp(parts, packet)), main, len(data))


def _stripped_trailer(data: bytes, depth: int) -> bytes:
    """Strip an embedded picture or movie and blank all else. The length stays, since XMP finds them by it."""
    if data.startswith(START) and depth < 8:
        with suppress(ContentError):
            rest = b"".join(piece.data for piece in parse(data).trailer)
            room = len(data) - len(rest)
            if len(picture := strip(data[:room], depth + 1)) <= room:
                return picture.ljust(room, b"\0") + _stripped_trailer(rest, depth + 1)
    return motion.stripped(data)
