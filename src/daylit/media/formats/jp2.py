"""JPEG 2000 files (ISO/IEC 15444-1). A new codestream goes among the source's own boxes.

Pillow codes 8 bits. Deeper colour needs imagecodecs (the `jxl` extra), since Pillow would round it to 8.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from daylit.errors import ContentError, needs_extra
from daylit.media.boxes import box, boxes, holds_credentials
from daylit.media.formats import decoding
from daylit.media.inventory import ALPHA, CREDENTIALS, PRIVATE, Inventory, channels_of
from daylit.media.metadata import exif, iptc, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.types import Pixels, to_unit
from daylit.rendering.bands import Rendering

CODESTREAM = b"\xff\x4f\xff\x51"
#: Markers: the coding style, a comment, and the starts of a part of a tile and of its coded data.
STYLE, COMMENT, TILE, CODED = 0x52, 0x64, 0x90, 0x93
#: How the `uuid` boxes of metadata start.
EXIF, XMP = b"JpgTiffExif->JP2", bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
IPTC = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
#: Boxes that hold or describe pictures, and the parts of their header that do.
PICTURE = (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c", b"jpch", b"jplh", b"comp")
HEADER = (b"ihdr", b"bpcc", b"colr", b"pclr", b"cmap", b"cdef", b"res ")
#: The bodies of `colr` boxes that name sRGB, its grey, and its YCbCr.
NAMED_RGB, NAMED_GREY, NAMED_YCC = (struct.pack(">B2xI", 1, number) for number in (16, 17, 18))
QUALITY = 92
Part = tuple[bytes, bytes]


class _Coding(NamedTuple):
    height: int
    width: int
    #: Of each component. Signed ones have 128 more.
    bits: list[int]
    is_lossless: bool
    #: Where the text of each comment lies.
    comments: list[slice]


def _split(data: bytes) -> list[Part]:
    if data.startswith(CODESTREAM):
        return [(b"jp2c", data)]
    return [(found.type, data[found.inside : found.end]) for found in boxes(data)]


def _first(parts: list[Part], type: bytes, prefix: bytes = b"") -> bytes:
    return next((body[len(prefix) :] for own, body in parts if own == type and body.startswith(prefix)), b"")


def _coding(codestream: bytes) -> _Coding:
    """Read the main header and those of the tiles."""
    count = int.from_bytes(codestream[40:42])
    if not codestream.startswith(CODESTREAM) or not 0 < count <= (len(codestream) - 42) // 3:
        raise ContentError("damaged or cut short (the JPEG 2000 file holds no picture)")
    right, bottom, left, top = struct.unpack_from(">4I", codestream, 8)
    at, tile_end, is_lossless, comments = 2, 0, False, []
    while at + 4 <= len(codestream) and codestream[at] == 0xFF:
        marker, end = codestream[at + 1], at + 2 + int.from_bytes(codestream[at + 2 : at + 4])
        if marker == STYLE:
            is_lossless = codestream[at + 13 : at + 14] == b"\1"
        elif marker == COMMENT:
            comments.append(slice(at + 6, end))
        elif marker == TILE:
            tile_end = at + int.from_bytes(codestream[at + 6 : at + 10])
        at = end if marker != CODED else tile_end if tile_end > at else len(codestream)
    return _Coding(
        bottom - top, right - left, [byte + 1 for byte in codestream[42 : 42 + 3 * count : 3]], is_lossless, comments
    )


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    parts = _split(data)
    coding, header = _coding(_first(parts, b"jp2c")), _split(_first(parts, b"jp2h"))
    colour, meanings, count = _first(header, b"colr"), _first(header, b"cdef"), len(coding.bits)
    metadata = Metadata(
        icc=colour[3:] if colour[:1] in (b"\2", b"\3") else b"",
        exif=_first(parts, b"uuid", EXIF).removeprefix(b"Exif\0\0"),
        xmp=_first(parts, b"uuid", XMP),
        iptc=iptc.records_in(_first(parts, b"uuid", IPTC)),
    )
    signed = sum(holds_credentials(*part) for part in parts)
    others = sum(type not in PICTURE and not body.startswith((EXIF, XMP, IPTC)) for type, body in parts) - signed
    channels = channels_of(count)
    if ALPHA in channels and meanings and meanings[-4:-2] != b"\0\1":
        channels = channels[0], "unspecified"
    sizes = [(coding.height, coding.width)] * sum(type == b"jp2c" for type, _ in parts)
    return Inventory(sizes, channels, metadata, {PRIVATE: others, CREDENTIALS: signed})


@contextmanager
def _deep_codec() -> Iterator[Any]:
    with needs_extra("jxl", "JPEG 2000 of more than 8 bits"):
        import imagecodecs
    try:
        yield imagecodecs
    except (RuntimeError, ValueError) as error:
        raise ContentError(f"damaged or cut short ({error})") from error


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a file of one grey or RGB picture."""
    from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

    parts, contents = _split(data), inventory(data)
    coding, header = _coding(_first(parts, b"jp2c")), _split(_first(parts, b"jp2h"))
    check_size(coding.width, coding.height, max_megapixels)
    (bits, *other_depths), count = set(coding.bits), len(coding.bits)
    colour, meanings = _first(header, b"colr"), _first(header, b"cdef")
    if len(contents.sizes) > 1:
        raise UnchangeableError("it has several pictures")
    if other_depths or not 8 <= bits <= 16:
        raise UnchangeableError("its samples are not all unsigned, and of one depth from 8 to 16 bits")
    is_named = colour[:1] != b"\1" or colour[3:] in (NAMED_RGB[3:], NAMED_GREY[3:], NAMED_YCC[3:])
    # Each channel has its number, its kind (0 for colour, 2 for premultiplied opacity), and which colour it is.
    is_in_order = all(
        number + 1 == which if kind == 0 else kind != 2 and number == count - 1 and count % 2 == 0
        for number, kind, which in struct.iter_unpack(">3H", meanings[2 : 2 + (len(meanings) - 2) // 6 * 6])
    )
    if (
        count > 4
        or _first(header, b"pclr")
        or contents.metadata.icc[16:20] == b"CMYK"
        or not (is_named and is_in_order)
    ):
        raise UnchangeableError("its channels are not plain grey or RGB")
    if bits == 8:
        samples = decoding.with_pillow(data, Jpeg2KImageFile, ("L", "LA", "RGB", "RGBA")[count - 1])
    else:
        with _deep_codec() as library:
            samples = np.atleast_3d(library.jpeg2k_decode(data, planar=False, numthreads=1))
        samples = samples << 16 - bits | samples >> 2 * bits - 16
    return decoding.as_photo(data, samples, contents.metadata, exif.orientation_in(contents.metadata.exif))


def _codestream(pixels: Pixels, bits: int, quality: float | None) -> bytes:
    """With no `quality`, the samples are kept exactly."""
    decibels = quality and round(28 + quality / 5)  # the PSNR that JPEG has at about the same quality, or more
    if bits > 8:
        samples = np.rint(to_unit(pixels) * (2**bits - 1)).astype(np.uint16)
        with _deep_codec() as library:
            settings = {"codecformat": "j2k", "planar": False, "bitspersample": bits, "reversible": not quality}
            return bytes(library.jpeg2k_encode(samples, decibels, **settings))
    file, has_colour = io.BytesIO(), pixels.shape[2] >= 3
    lossy = {"irreversible": True, "quality_mode": "dB", "quality_layers": [decibels]} if quality else {}
    image = Image.fromarray(pixels if pixels.shape[2] > 1 else pixels[..., 0])
    image.save(file, "JPEG2000", no_jp2=True, mct=int(has_colour), **lossy)
    return file.getvalue()


def _joined(parts: list[Part]) -> bytes:
    return parts[0][1] if len(parts) == 1 and parts[0][0] == b"jp2c" else b"".join(box(*part) for part in parts)


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels. A lossless file stays lossless."""
    source, parts = _split(photo.data), []
    coding = _coding(_first(source, b"jp2c"))
    for type, body in source:
        if type == b"jp2c":
            parts += [(b"uuid", XMP + edit.xmp)] * bool(edit.xmp and len(source) > 1)
            quality = edit.quality or (None if coding.is_lossless else QUALITY)
            body = _codestream(edit.picture.whole(), coding.bits[0], quality)
        elif type == b"jp2h":  # the decoder has turned YCbCr into RGB
            header = [
                (own, NAMED_RGB if own == b"colr" and rest[3:] == NAMED_YCC[3:] else rest) for own, rest in _split(body)
            ]
            body = _joined(header)
        elif type == b"uuid" and body.startswith(EXIF):
            body = EXIF + exif.refreshed(body[len(EXIF) :], edit.picture)
        elif holds_credentials(type, body) or (type == b"uuid" and body.startswith(XMP)):
            continue
        parts.append((type, body))
    return _joined(parts)


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new file, which is lossless unless a `quality` is given."""
    (height, width, count), bits = picture.source.shape, 8 * picture.source.dtype.itemsize
    meanings = [(number, 0, number + 1) for number in range(count - 1)] + [(count - 1, 1, 0)]
    header = [
        (b"ihdr", struct.pack(">IIHBB2x", height, width, count, bits - 1, 7)),
        (b"colr", b"\2\0\0" + metadata.icc if metadata.icc else NAMED_RGB if count >= 3 else NAMED_GREY),
        *[(b"cdef", np.array([count, *np.ravel(meanings)], ">u2").tobytes())] * (count % 2 == 0),
    ]
    blocks = {EXIF: metadata.exif, XMP: metadata.xmp, IPTC: metadata.iptc}
    return _joined([
        (b"jP  ", b"\r\n\x87\n"), (b"ftyp", b"jp2 \0\0\0\0jp2 "), (b"jp2h", _joined(header)),
        *((b"uuid", name + block) for name, block in blocks.items() if block),
        (b"jp2c", _codestream(picture.whole(), bits, quality)),
    ])  # fmt: skip


def strip(data: bytes) -> bytes:
    """Remove location and camera identity, comments, and any box that is not known to be free of them."""
    metadata, parts = inventory(data).metadata, []
    blocks = {
        EXIF: metadata.exif and exif.stripped(metadata.exif),
        XMP: xmp.stripped_or_empty(metadata.xmp),
        IPTC: iptc.stripped_records(metadata.iptc),
    }
    for type, body in _split(data):
        if type == b"uuid" and (block := blocks.pop(body[:16], b"")):
            parts.append((type, body[:16] + block))
        elif type == b"jp2c":
            blanked = bytearray(body)
            for comment in _coding(body).comments:
                blanked[comment] = b" " * len(body[comment])
            parts.append((type, bytes(blanked)))
        elif type in PICTURE:
            parts.append(
                (type, _joined([part for part in _split(body) if part[0] in HEADER]) if type == b"jp2h" else body)
            )
    return _joined(parts)
