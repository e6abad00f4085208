"""BMP files. New rows go behind the source's own header, which holds its resolution and its colour space."""

import struct
from typing import NamedTuple

import numpy as np

from daylit.errors import ContentError
from daylit.media.formats import decoding
from daylit.media.inventory import ALPHA, GREY, RGB, Inventory
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.types import Pixels, colours
from daylit.rendering.bands import Rendering

#: The sizes of the file's header, and of the picture's in OS/2 and in versions 3 and 5.
FILE_HEADER, OS2, V3, V5 = 14, 12, 40, 124
#: Kinds of compression: none, and none with masks that say where each channel lies.
PLAIN, MASKED = 0, 3
#: Where a picture's header has its masks, its kind of colour space, and its profile's offset and length.
MASKS, SPACE, PROFILE = 40, 56, 112
EMBEDDED, LINKED, NAMED_SRGB = b"DEBM", b"KNIL", b"BGRs"
_BGRA = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)


class _Bitmap(NamedTuple):
    #: The picture's header, in version 3 or later.
    header: bytes
    height: int
    width: int
    bits: int
    compression: int
    channels: tuple[str, ...]
    #: A profile, or the name of its file.
    profile: bytes


def _v3_header(height: int, width: int) -> bytes:
    return struct.pack("<IiiH26x", V3, width, height, 1)


def _parse(data: bytes) -> _Bitmap:
    start, size = struct.unpack_from("<II", data, 10)
    header = data[FILE_HEADER : FILE_HEADER + size]
    if len(header) < size:
        raise ContentError("damaged or cut short (the BMP's header is not whole)")
    if size == OS2:
        width, height, _, bits = struct.unpack_from("<4H", header, 4)
        header, compression = _v3_header(height, width), PLAIN
    else:
        width, height, _, bits, compression = struct.unpack_from("<iiHHI", header, 4)
    channels: tuple[str, ...] = (RGB,)
    if bits <= 8:
        palette, step = data[FILE_HEADER + size : start][: 4 << bits], 3 if size == OS2 else 4
        count = len(palette) // step
        channels = (GREY if palette[::step][:count] == palette[1::step][:count] == palette[2::step][:count] else RGB,)
    elif compression == MASKED and any(header[MASKS + 12 : SPACE]):
        channels = (RGB, ALPHA)
    elif (bits, compression) == (32, PLAIN) and np.frombuffer(data, np.uint8)[start + 3 :: 4][
        : width * abs(height)
    ].any():
        channels = (RGB, ALPHA)  # the fourth byte is spare, but many programs keep alpha there
    profile = b""
    if size == V5 and header[SPACE : SPACE + 4] in (EMBEDDED, LINKED):
        offset, length = struct.unpack_from("<II", header, PROFILE)
        profile = data[FILE_HEADER + offset :][:length]
    return _Bitmap(header, abs(height), width, bits, compression, channels, profile)


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    file = _parse(data)
    icc = file.profile if file.header[SPACE : SPACE + 4] == EMBEDDED else b""
    return Inventory([(file.height, file.width)], file.channels, Metadata(icc))


def _samples(data: bytes, file: _Bitmap) -> Pixels:
    from PIL.BmpImagePlugin import BmpImageFile

    if (file.compression, file.channels) == (PLAIN, (RGB, ALPHA)):  # Pillow reads alpha only where a mask names it
        data = _wrapped(file.header, 32, data[int.from_bytes(data[10:14], "little") :], with_masks=True)
    return decoding.with_pillow(data, BmpImageFile, {GREY: "L", RGB: "RGB", ALPHA: "RGBA"}[file.channels[-1]])


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a file. A palette of colours becomes RGB, since a local correction needs more."""
    file = _parse(data)
    check_size(file.width, file.height, max_megapixels)
    if file.bits == 1:
        raise UnchangeableError("it is black and white")
    if file.compression > MASKED or file.bits > 32 or (file.bits == 16 and ALPHA in file.channels):
        raise UnchangeableError("its samples are packed in a way that cannot be read")
    return decoding.as_photo(data, _samples(data, file), inventory(data).metadata)


def _wrapped(like: bytes, bits: int, rows: bytes, profile: bytes = b"", with_masks: bool = False) -> bytes:
    """Make a file of rows, under a header `like` another."""
    header = bytearray(like if len(like) > 64 else like[:V3])  # OS/2's second header only starts as version 3 does
    if len(header) == V3 and (with_masks or profile):
        header = (header + bytes(16) + NAMED_SRGB).ljust(V5, b"\0")
    palette = bytes(level for grey in range(256) for level in (grey, grey, grey, 0)) if bits == 8 else b""
    struct.pack_into("<I", header, 0, len(header))
    struct.pack_into("<HII", header, 14, bits, MASKED if with_masks else PLAIN, len(rows))
    struct.pack_into("<II", header, 32, len(palette) // 4, 0)
    if with_masks:
        header[MASKS:SPACE] = _BGRA
    if profile:
        header[SPACE : SPACE + 4] = like[SPACE : SPACE + 4] or EMBEDDED
        struct.pack_into("<II", header, PROFILE, len(header) + len(palette) + len(rows), len(profile))
    start = FILE_HEADER + len(header) + len(palette)
    front = struct.pack("<2sI4xI", b"BM", (start + len(rows) + len(profile)) % 2**32, start)
    return b"".join([front, header, palette, rows, profile])


def _encoded(pixels: Pixels, like: bytes, profile: bytes, with_masks: bool = True) -> bytes:
    height, _, count = pixels.shape
    if count > 1:
        pixels = np.dstack([colours(pixels)[..., ::-1], pixels[..., count - 1 + count % 2 :]])
    is_top_down = int.from_bytes(like[8:12], "little", signed=True) < 0
    rows = pixels.reshape(height, -1)[:: 1 if is_top_down else -1]
    rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)])
    return _wrapped(like, 8 * pixels.shape[2], rows.tobytes(), profile, with_masks and count % 2 == 0)


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels."""
    file = _parse(photo.data)
    return _encoded(edit.picture.whole(), file.header, file.profile, file.compression == MASKED)


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write 8-bit samples as a new file. It has a place for a profile, and for no other metadata."""
    return _encoded(picture.whole(), _v3_header(*picture.source.shape[:2]), metadata.icc)


def strip(data: bytes) -> bytes:
    """Blank whatever follows the rows, except a profile. The header has no place for a location or a camera."""
    file, start = _parse(data), int.from_bytes(data[10:14], "little")
    if file.compression in (PLAIN, MASKED):
        length = file.height * ((file.width * file.bits + 31) // 32 * 4)
    else:
        length = int.from_bytes(file.header[20:24], "little") or len(data)
    out = bytearray(data[: start + length].ljust(len(data), b"\0"))
    if file.header[SPACE : SPACE + 4] == EMBEDDED:
        at = FILE_HEADER + int.from_bytes(file.header[PROFILE : PROFILE + 4], "little")
        out[at : at + len(file.profile)] = file.profile
    return bytes(out)
