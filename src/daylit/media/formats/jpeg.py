"""JPEG files. New pixels go between the source's own segments, so every tag, gain map and video stays."""

import hashlib
import struct
from contextlib import suppress
from dataclasses import replace

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding, jpeg_coding
from daylit.media.formats.jpeg_segments import (
    APP0,
    APP1,
    APP2,
    APP13,
    APP14,
    EXIF,
    EXTENDED_XMP,
    ICC,
    MPF,
    START,
    XMP,
    Jpeg,
    Piece,
    Segment,
    parse,
)  # fmt: skip
from daylit.media.metadata import exif, iptc, profiles, xmp
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.media.video.movie_scrub import scrub
from daylit.rendering.bands import Rendering

QUALITY = 95
#: Above this many pixels, the decoded picture is kept in a temporary file.
HELD_PIXELS = 120e6
#: Types in a multi-picture list: smaller copies of the photo, and other views or frames.
PREVIEWS, VIEWS = range(0x010001, 0x010006), range(0x020001, 0x020004)
#: The bytes of a profile, or of extended XMP, in one segment.
PART = 65400
#: The segments that stripping keeps, having vetted those that can hold a place or a camera. The last two are for HDR.
HARMLESS = [
    (APP0, b"JFIF\0"), (APP1, EXIF), (APP1, XMP), (APP2, ICC), (APP2, MPF), (APP13, iptc.PHOTOSHOP_HEADER),
    (APP14, b"Adobe"), (APP2, b"urn:iso:std:iso:ts:21496"), (0xEA, b"AROT"),
]  # fmt: skip


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode the main picture."""
    parts = parse(data)
    bits, height, width = struct.unpack_from(">BHH", parts.frame.body)
    check_size(width, height, max_megapixels)
    if bits != 8:
        raise UnchangeableError(f"it is a {bits}-bit JPEG")
    if any(piece.role in VIEWS for piece in parts.trailer):
        raise UnchangeableError("it holds several views")
    # Without its other segments, the decoder's only warnings are of damage to the picture.
    wanted = [(APP1, EXIF), (APP1, XMP), (APP2, ICC), (APP13, b""), (APP14, b""), (APP0, b"JFIF\0\1")]
    plain = replace(parts, metadata=[s for s in parts.metadata if any(s.starts(*kind) for kind in wanted)], trailer=[])
    spill = width * height > HELD_PIXELS and vips.has_threads()
    try:
        photo = decoding.read(bytes(plain), "jpegload", max_megapixels, spill, fail_on="warning", unlimited=True)
    except ContentError as error:
        if "premature end" in str(error) or "bad " in str(error):
            raise
        photo = decoding.read(bytes(plain), "jpegload", max_megapixels, spill, unlimited=True)
    extras = {
        "gain map or depth map": any(piece.number and piece.role not in PREVIEWS for piece in parts.trailer),
        "motion video": any(b"ftyp" in piece.data for piece in parts.trailer if not piece.number),
        "extended XMP": any(segment.starts(APP1, EXTENDED_XMP) for segment in parts.metadata),
    }
    return replace(photo, data=data, extras=tuple(name for name, present in extras.items() if present))


def replace_pixels(photo: Photo, picture: Rendering, quality: float | None) -> bytes:
    """Return the file with new pixels and new previews."""
    source = parse(photo.data)
    samples = picture if photo.inks is None else Rendering(profiles.to_inks(photo, picture))
    trailer = [_refreshed(piece, picture) if piece.role in PREVIEWS else piece for piece in source.trailer]
    parts = replace(_with_pixels(source, samples, quality), trailer=trailer)
    return bytes(parts.edited(APP1, EXIF, lambda block: exif.refreshed(block, picture)))


def _with_pixels(source: Jpeg, picture: Rendering, quality: float | None) -> Jpeg:
    fresh = jpeg_coding.encode(picture, jpeg_coding.like(source, quality))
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
        height, width, channels = struct.unpack_from(">HHB", parts.frame.body, 1)
        if (
            channels == picture.source.shape[2]
            and 0 < height <= picture.source.shape[0]
            and 0 < width <= picture.source.shape[1]
        ):
            return preview._replace(data=bytes(_with_pixels(parts, Rendering(picture.preview(height, width)), None)))
    return preview


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write 8-bit grey or RGB as a new file."""
    fresh = jpeg_coding.encode(picture, jpeg_coding.at_quality(quality or QUALITY))
    segments = [Segment(APP1, EXIF + metadata.exif)] if metadata.exif else fresh.metadata
    if metadata.xmp:
        segments.append(Segment(APP1, XMP + metadata.xmp.rstrip(b"\0")))
    starts = range(0, len(metadata.icc), PART)
    for number, start in enumerate(starts, 1):
        segments.append(Segment(APP2, ICC + bytes([number, len(starts)]) + metadata.icc[start : start + PART]))
    if metadata.iptc:
        segments.append(Segment(APP13, iptc.PHOTOSHOP_HEADER + iptc.resource(metadata.iptc)))
    return bytes(replace(fresh, metadata=segments))


def strip(data: bytes, depth: int = 0) -> bytes:
    """Remove location and camera identity from the file and from everything that it embeds."""
    source = parse(data)
    harmless = [segment for segment in source.metadata if any(segment.starts(*kind) for kind in HARMLESS)]
    trailer = [piece._replace(data=_stripped_trailer(piece.data, depth)) for piece in source.trailer]
    parts = replace(source, metadata=harmless, trailer=trailer)
    parts = parts.edited(APP1, EXIF, exif.stripped).edited(APP1, XMP, xmp.stripped_or_empty)
    parts = parts.edited(APP13, iptc.PHOTOSHOP_HEADER, iptc.stripped_resources)

    # Extended XMP is cut into segments that each give the MD5 of the whole, its length, and their own offset.
    pieces = [s.body[len(EXTENDED_XMP) :] for s in source.metadata if s.starts(APP1, EXTENDED_XMP)]
    if pieces:
        packet = xmp.stripped_or_empty(b"".join(piece[40:] for piece in sorted(pieces, key=lambda piece: piece[36:40])))
        digest = hashlib.md5(packet, usedforsecurity=False).hexdigest().upper().encode()
        parts = parts.edited(APP1, XMP, lambda main: main.replace(pieces[0][:32], digest))
        for start in range(0, len(packet), PART):
            header = EXTENDED_XMP + digest + struct.pack(">II", len(packet), start)
            parts.metadata.append(Segment(APP1, header + packet[start : start + PART]))
    return bytes(parts)


def _stripped_trailer(data: bytes, depth: int) -> bytes:
    """Strip an embedded picture or movie and blank all else. The length stays, since XMP finds them by it."""
    if data.startswith(START) and depth < 8:
        with suppress(ContentError):
            if len(picture := strip(data, depth + 1)) <= len(data):
                return picture.ljust(len(data), b"\0")
    start = data.find(b"ftyp") - 4
    if start < 0:
        return bytes(len(data))
    movie = bytearray(data)
    end = scrub(movie, start)
    return bytes(start) + movie[start:end] + bytes(len(data) - end)
