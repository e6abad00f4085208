"""A TIFF page's samples, decoded and encoded as they are, whatever they mean."""

import math

import numpy as np

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.formats.tiff import fields
from daylit.media.formats.tiff.fields import (
    BITS,
    COMPRESSION,
    EXTRA_SAMPLES,
    LAYOUT,
    PHOTOMETRIC,
    PLANAR,
    PREDICTOR,
    SAMPLE_FORMAT,
    SAMPLES,
    TILE_HEIGHT,
    TILE_WIDTH,
    WIDTH,
)  # fmt: skip
from daylit.media.metadata.ifd import LONG, SHORT, Directory, Entry, Tiff
from daylit.media.photo import UnchangeableError
from daylit.pixels.types import Pixels, colours

#: What to write for each compression. Any other, lossy JPEG too, becomes deflate.
COMPRESSIONS = {1: "none", 5: "lzw", 32773: "packbits"}
#: The compressions that only Pillow decodes: old-style JPEG, LZMA and Zstandard.
PILLOW_ONLY = (6, 34925, 50000)
#: Values of `SAMPLE_FORMAT` and of `PREDICTOR`.
FLOAT, DIFFERENCES, FLOAT_DIFFERENCES = 3, 2, 3


def _relabelled(file: Tiff, page: Directory, changes: dict[int, Entry]) -> bytes:
    """Return the file with one page, which has only its layout, changed so that a decoder sees it as it should."""
    return file.with_pages([Directory({tag: entry for tag, entry in page.entries.items() if tag in LAYOUT} | changes)])


def decoded(file: Tiff, page: Directory) -> Pixels:
    """Decode every channel of the first page. Alpha that is multiplied in stays so."""
    count = page.number(SAMPLES, 1)
    if (page.number(BITS), page.number(SAMPLE_FORMAT)) == (64, FLOAT):
        return _doubles(file, page)
    if page.number(COMPRESSION) in PILLOW_ONLY and page.number(BITS) == 8 and len(fields.channels(page)) == 1:
        from PIL.TiffImagePlugin import TiffImageFile

        mode = {1: "L", 3: "RGB", 4: "CMYK"}[fields.colour_count(page)]
        return decoding.with_pillow(_relabelled(file, page, {}), TiffImageFile, mode)
    data = bytes(file.data)
    if fields.PREMULTIPLIED in page.numbers(EXTRA_SAMPLES):  # which libvips would divide out, at a loss
        data = _relabelled(file, page, {EXTRA_SAMPLES: Entry.of(SHORT, [0] * len(page.numbers(EXTRA_SAMPLES)))})
    samples = _with_vips(data)
    if page.number(PHOTOMETRIC) == fields.PALETTE and samples.shape[2] == count:  # a palette of greys
        return np.dstack([colours(samples[..., :1]), samples[..., 1:]])
    return samples


def _with_vips(data: bytes) -> Pixels:
    try:
        return decoding.with_vips(data, "tiffload", math.inf)[:]
    except ContentError as error:
        if any(words in str(error) for words in ("not configured", "not implemented", "not supported", "unsupported")):
            raise UnchangeableError("its samples are coded in a way that cannot be read") from error
        raise


def _doubles(file: Tiff, page: Directory) -> Pixels:
    """Decode 64-bit floats, which libvips refuses, as the bytes of a picture eight times as wide."""
    (height, width), count, predictor = fields.size(page), page.number(SAMPLES, 1), page.number(PREDICTOR, 1)
    if predictor == DIFFERENCES:
        raise UnchangeableError("its samples are coded in a way that cannot be read")
    changes = {tag: Entry.of(LONG, 8 * page.number(tag)) for tag in (WIDTH, TILE_WIDTH) if tag in page.entries}
    span = page.number(TILE_WIDTH) or width or 1
    padded = -(-width // span) * span
    numbers = {
        BITS: [8] * count, SAMPLE_FORMAT: [1] * count, PHOTOMETRIC: [1], EXTRA_SAMPLES: [0] * (count - 1),
        PREDICTOR: [DIFFERENCES if predictor == FLOAT_DIFFERENCES else 1],
    }  # fmt: skip
    changes |= {tag: Entry.of(SHORT, own) for tag, own in numbers.items() if own} | {WIDTH: Entry.of(LONG, 8 * padded)}
    rows = _with_vips(_relabelled(file, page, changes))
    planes = np.moveaxis(rows, 2, 0) if page.number(PLANAR) == 2 else rows[None]
    if predictor == FLOAT_DIFFERENCES:  # each row of a tile has its samples' first bytes, then their second, and so on
        planes = planes.reshape(len(planes), height, padded // span, 8, -1).swapaxes(3, 4)
    order = ">" if predictor == FLOAT_DIFFERENCES else file.order
    samples = np.ascontiguousarray(planes).reshape(len(planes), height, -1).view(f"{order}f8")
    return np.moveaxis(samples, 0, 2).reshape(height, padded, count)[:, :width].astype(np.float64)


def encoded(samples: Pixels, like: Directory, order: str, threads: int) -> tuple[Directory, bytes]:
    """Compress samples `like` a page's, for a file of this byte order. Return their layout, and what it points into."""
    is_swapped = order == ">" and samples.itemsize > 1  # libvips writes only little-endian files
    options: dict[str, object] = {
        "compression": COMPRESSIONS.get(like.number(COMPRESSION, 8), "deflate"),
        "predictor": "none" if is_swapped else "float" if samples.dtype.kind == "f" else "horizontal",
        "bigtiff": samples.nbytes > 2**31,
    }
    width, height = like.number(TILE_WIDTH), like.number(TILE_HEIGHT)
    if all(side in range(16, 4097, 16) for side in (width, height)):
        options |= {"tile": True, "tile_width": width, "tile_height": height}
    data = vips.encode(samples.byteswap() if is_swapped else samples, "tiffsave", threads, **options)
    return Directory({tag: entry for tag, entry in Tiff(data).pages()[0].entries.items() if tag in LAYOUT}), data
