"""JPEG XL files, through imagecodecs (the `jxl` extra).

A file that was made from a JPEG is turned back into that JPEG, corrected, and packed again. imagecodecs
neither reads nor writes the colour space of any other, so those are corrected only if they are sRGB.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from daylit.errors import ContentError, needs_extra
from daylit.media.boxes import box, boxes, holds_credentials
from daylit.media.formats import decoding, jpeg
from daylit.media.formats.jxl.header import Header, read_header, tagged_srgb
from daylit.media.inventory import CREDENTIALS, MAPS, PRIVATE, Inventory, channels_of
from daylit.media.metadata import exif, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.spaces import LINEAR, SRGB
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import Pixels, from_unit
from daylit.rendering.bands import Rendering

CODESTREAM, CONTAINER = b"\xff\x0a", box(b"JXL ", b"\r\n\x87\n")
#: A distance of 1 is the encoder's own "visually lossless".
QUALITY = 92
#: Boxes that hold or index the picture.
PICTURE = (b"JXL ", b"ftyp", b"jxll", b"jxlc", b"jxlp", b"jxli")


@contextmanager
def _library() -> Iterator[Any]:
    with needs_extra("jxl", "JPEG XL"):
        import brotli
        import imagecodecs
    try:
        yield imagecodecs
    except (RuntimeError, ValueError, brotli.error) as error:
        raise ContentError(f"damaged or cut short ({error})") from error


def _parts(data: bytes) -> list[tuple[bytes, bytes]]:
    """List the boxes' types and contents, unpacking those that are compressed."""
    if data.startswith(CODESTREAM):
        return [(b"jxlc", data)]
    parts = []
    with _library():
        import brotli

        for found in boxes(data):
            body = data[found.inside : found.end]
            unpacked = found.type == b"brob" and brotli.Decompressor().process(body[4:], output_buffer_limit=2**26)
            parts.append((body[:4], unpacked) if unpacked else (found.type, body))
    return parts


def _codestream(parts: list[tuple[bytes, bytes]]) -> bytes:
    return b"".join(body[4:] if type == b"jxlp" else body for type, body in parts if type in (b"jxlc", b"jxlp"))


def _as_jpeg(data: bytes) -> bytes:
    with _library() as library:
        return bytes(library.jpegxl_decode_jpeg(data))


def _from_jpeg(data: bytes) -> bytes:
    with _library() as library:
        packed = bytes(library.jpegxl_encode_jpeg(data, usecontainer=True))
    return b"".join(box(*part) for part in _parts(packed))  # metadata uncompressed, which more programs read


def header_of(data: bytes) -> Header:
    """Read the header of a bare codestream or of a container."""
    return read_header(_codestream(_parts(data)))


def decode(data: bytes) -> Pixels:
    """Decode samples upright. Deep ones stay on their own scale."""
    with _library() as library:
        return np.atleast_3d(library.jpegxl_decode(data, numthreads=1))


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    parts = _parts(data)
    header, named = read_header(_codestream(parts)), dict(parts)
    if b"jbrd" in named:
        return jpeg.inventory(_as_jpeg(data))
    block, signed = named.get(b"Exif", b""), sum(holds_credentials(*part) for part in parts)
    metadata = Metadata(
        exif=block[4 + int.from_bytes(block[:4]) :],
        xmp=named.get(b"xml ", b""),
        codes=(1, LINEAR) if header.linear else None,
    )
    others = sum(type not in (*PICTURE, b"Exif", b"xml ", b"jhgm") for type, _ in parts) - signed
    found = {MAPS: named.get(b"jhgm"), PRIVATE: others, CREDENTIALS: signed}
    return Inventory([(header.height, header.width)], channels_of(header.channels), metadata, found)


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a still, upright."""
    header = header_of(data)
    check_size(header.width, header.height, max_megapixels)
    if b"jbrd" in dict(_parts(data)):
        return replace(jpeg.read(_as_jpeg(data), max_megapixels), data=data)
    if header.obstacle:
        raise UnchangeableError(header.obstacle)
    pixels = decode(data)
    if pixels.dtype == np.uint16 and header.bits < 16:
        pixels = np.rint(pixels * (65535 / (2**header.bits - 1))).astype(np.uint16)
    return decoding.as_photo(data, pixels, inventory(data).metadata)


def _encoded(
    picture: Rendering, others: list[tuple[bytes, bytes]], quality: float | None, linear: bool = False
) -> bytes:
    """With no `quality`, the pixels are kept exactly.

    imagecodecs takes all deep samples for linear light. A lossy encoding is therefore given light, and either
    kind is tagged as sRGB afterwards.
    """
    pixels = picture.whole()
    if quality and pixels.dtype != np.uint8 and not linear:
        colour = (..., slice(3 if pixels.shape[2] >= 3 else 1))
        pixels[colour] = from_unit(to_linear(np.linspace(0, 1, 65536)), np.uint16)[pixels[colour]]
    settings = {"level": round(quality), "lossless": False} if quality else {"lossless": True}
    with _library() as library:
        fresh = library.jpegxl_encode(
            pixels, effort=4, usecontainer=True, planar=False, numthreads=picture.threads, **settings
        )
    parts = _parts(bytes(fresh))
    codestream = _codestream(parts) if linear else tagged_srgb(_codestream(parts))
    head = [part for part in parts if part[0] not in (b"jxlc", b"jxlp")]
    return b"".join(box(*part) for part in [*head, *others, (b"jxlc", codestream)])


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels. A lossless file stays lossless."""
    parts = _parts(photo.data)
    if b"jbrd" in dict(parts):
        return _from_jpeg(jpeg.replace_pixels(replace(photo, data=_as_jpeg(photo.data)), edit))
    block = bytes(4) + exif.refreshed(exif.oriented(photo.metadata.exif, 1), edit.picture)
    others = [
        (type, block if type == b"Exif" else body)
        for type, body in parts
        if type not in (*PICTURE, b"xml ") and not holds_credentials(type, body)
    ]
    others += [(b"xml ", edit.xmp)] * bool(edit.xmp)
    quality = edit.quality or (QUALITY if header_of(photo.data).lossy else None)
    return _encoded(edit.picture, others, quality, photo.space is not SRGB)


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new file. One that needs a profile is packed from a JPEG, which can carry it."""
    if metadata.icc:
        if picture.source.dtype != np.uint8 or picture.source.shape[2] % 2 == 0:
            raise ContentError(
                "its colour profile can be kept in JPEG XL only for 8 bits without alpha; choose avif or png"
            )
        return _from_jpeg(jpeg.create(picture, metadata, quality))
    others = [(b"Exif", metadata.exif and struct.pack(">I", 0) + metadata.exif), (b"xml ", metadata.xmp)]
    return _encoded(picture, [part for part in others if part[1]], quality or QUALITY)


def strip(data: bytes) -> bytes:
    """Remove location and camera identity, and any box that is not known to be free of them."""
    if data.startswith(CODESTREAM):
        return data
    parts = _parts(data)
    if b"jbrd" in dict(parts):
        return _from_jpeg(jpeg.strip(_as_jpeg(data)))
    edits = {
        b"Exif": lambda block: bytes(4) + exif.stripped(block[4 + int.from_bytes(block[:4]) :]),
        b"xml ": xmp.stripped_or_empty,
    }
    return b"".join(
        box(type, edits.get(type, bytes)(body)) for type, body in parts if type in (*PICTURE, *edits, b"jhgm")
    )
