"""WebP files. New pixels go between the source's own chunks."""

import struct
from typing import Any

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.inventory import CREDENTIALS, PRIVATE, Inventory, channels_of
from daylit.media.metadata import exif, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError
from daylit.rendering.bands import Rendering

QUALITY = 92
SAMPLES = (b"ALPH", b"VP8 ", b"VP8L")
#: The bit of the extended header that announces each chunk, and the one for transparency.
FLAGS, ALPHA = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04}, 0x10
KNOWN = (*SAMPLES, *FLAGS, b"VP8X", b"ANIM", b"ANMF")
#: The bytes that give an animation frame's place and time, before its own chunks.
FRAME_HEADER = 16
Chunk = tuple[bytes, bytes]


def _end(data: bytes) -> int:
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise ContentError("damaged or cut short (the WebP is shorter than its header says)")
    return end


def _split(data: bytes) -> list[Chunk]:
    chunks, at = [], 0
    while at + 8 <= len(data):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        chunks.append((data[at : at + 4], data[at + 8 : at + 8 + size]))
        at += 8 + size + size % 2
    return chunks


def _chunks(data: bytes) -> list[Chunk]:
    return _split(data[12 : _end(data)])


def _packed(chunks: list[Chunk]) -> bytes:
    return b"".join(struct.pack("<4sI", name, len(part)) + part + bytes(len(part) % 2) for name, part in chunks)


def _joined(chunks: list[Chunk]) -> bytes:
    return _packed([(b"RIFF", b"WEBP" + _packed(chunks))])


def _metadata(named: dict[bytes, bytes]) -> Metadata:
    return Metadata(named.get(b"ICCP", b""), named.get(b"EXIF", b"").removeprefix(b"Exif\0\0"), named.get(b"XMP ", b""))


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    named, image = dict(_chunks(data)), decoding.header(data, "webpload")
    others = named.keys() - {*KNOWN, b"C2PA"}
    parts = {PRIVATE: len(others) + len(data) - _end(data), CREDENTIALS: b"C2PA" in named}
    return Inventory([(image.height, image.width)], channels_of(image.bands), _metadata(named), parts)


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a still."""
    named = dict(_chunks(data))
    if b"ANIM" in named:
        raise UnchangeableError("it is an animation")
    samples, metadata = decoding.with_vips(data, "webpload", max_megapixels), _metadata(named)
    return decoding.as_photo(data, samples, metadata, exif.orientation_in(metadata.exif))


def _encoded(picture: Rendering, others: list[Chunk], quality: float | None) -> bytes:
    """With no `quality`, the pixels are kept exactly."""
    settings: dict[str, Any] = (
        {"Q": round(quality), "effort": 2} if quality else {"lossless": True, "exact": True, "effort": 1}
    )
    fresh = _chunks(vips.encode(picture.whole(), "webpsave", picture.threads, **settings))
    samples = [chunk for chunk in fresh if chunk[0] in SAMPLES]
    height, width, channels = picture.source.shape
    flags = sum(FLAGS.get(name, 0) for name in dict(others)) + ALPHA * (channels % 2 == 0)
    header = bytes([flags, 0, 0, 0]) + (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    profile = [chunk for chunk in others if chunk[0] == b"ICCP"]
    rest = [chunk for chunk in others if chunk[0] != b"ICCP"]
    return _joined([(b"VP8X", header), *profile, *samples, *rest] if flags or rest else samples)


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels. A lossless file stays lossless."""
    chunks = _chunks(photo.data)
    others = [
        (name, exif.refreshed(body, edit.picture) if name == b"EXIF" else body)
        for name, body in chunks
        if name not in (*SAMPLES, b"VP8X", b"XMP ", b"C2PA")
    ]
    others += [(b"XMP ", edit.xmp)] * bool(edit.xmp)
    quality = edit.quality or (None if b"VP8L" in dict(chunks) else QUALITY)
    return _encoded(edit.picture, others, quality) + photo.data[_end(photo.data) :]


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write 8-bit samples as a new file."""
    chunks = [(b"ICCP", metadata.icc), (b"EXIF", metadata.exif), (b"XMP ", metadata.xmp)]
    return _encoded(picture, [chunk for chunk in chunks if chunk[1]], quality or QUALITY)


def strip(data: bytes) -> bytes:
    """Remove location and camera identity, and any chunk that is not known to be free of them."""
    edits = {
        b"EXIF": lambda block: exif.stripped(block.removeprefix(b"Exif\0\0")),
        b"XMP ": xmp.stripped_or_empty,
        b"ANMF": lambda frame: (
            frame[:FRAME_HEADER] + _packed([chunk for chunk in _split(frame[FRAME_HEADER:]) if chunk[0] in SAMPLES])
        ),
    }
    return _joined([(name, edits.get(name, bytes)(body)) for name, body in _chunks(data) if name in KNOWN])
