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
from daylit.media.metadata.ifd import LONG, LONG8, Directory, Entry, Tiff
from daylit.media.photo import UnchangeableError
from daylit.pixels.types import Pixels, colours

#: What to write for each compression. Any other, lossy JPEG too, becomes deflate.
COMPRESSIONS = {1: "none", 5: "lzw", 32773: "packbits"}
#: The compressions that only Pillow decodes: old-style JPEG, LZMA and Zstandard.
PILLOW_ONLY = (6, 34925, 50000)
#: Values of `SAMPLE_FORMAT`, `PLANAR` and `PREDICTOR`; and of `PHOTOMETRIC`.
FLOAT, SEPARATE, DIFFERENCES, FLOAT_DIFFERENCES = 3, 2, 2, 3
WHITE_IS_ZERO, BLACK_IS_ZERO, YCBCR = 0, 1, 6


def _changed(page: Directory, numbers: dict[int, list[int]]) -> Directory:
    """Return a page's layout with other numbers in some fields, so that a decoder sees it as it should."""
    entries = {tag: entry for tag, entry in page.entries.items() if tag in LAYOUT and tag not in numbers}
    return Directory(
        entries | {tag: Entry.of(LONG8 if max(own) >> 32 else LONG, own) for tag, own in numbers.items() if own}
    )


def decoded(file: Tiff, page: Directory) -> Pixels:
    """Decode every channel of the first page, or of one that was made up. Alpha that is multiplied in stays so."""
    count, photometric = page.number(SAMPLES, 1), page.number(PHOTOMETRIC, 1)
    if count > 1 and page.number(PLANAR) == SEPARATE and photometric != YCBCR:
        # libvips refuses separate planes in tiles, and mixes up the rows of those that are not RGB.
        return np.dstack([decoded(file, _plane(page, index)) for index in range(count)])
    if (page.number(BITS), page.number(SAMPLE_FORMAT)) == (64, FLOAT):
        return _doubles(file, page)
    extras = page.numbers(EXTRA_SAMPLES)
    needs_pillow = page.number(COMPRESSION) in PILLOW_ONLY and page.number(BITS) == 8 and not extras
    # libvips would divide alpha out, at a loss, and Pillow would turn the picture. Relabelling copies the file.
    is_plain = page.table.start > 0 and not needs_pillow and fields.PREMULTIPLIED not in extras
    data = bytes(file.data) if is_plain else file.with_pages([_changed(page, {EXTRA_SAMPLES: [0] * len(extras)})])
    if needs_pillow:
        from PIL.TiffImagePlugin import TiffImageFile

        return decoding.with_pillow(data, TiffImageFile, {1: "L", 3: "RGB", 4: "CMYK"}[fields.colour_count(page)])
    samples = _with_vips(data)
    if photometric == fields.PALETTE and samples.shape[2] == count:  # a palette of greys
        return np.dstack([colours(samples[..., :1]), samples[..., 1:]])
    return samples


def _plane(page: Directory, index: int) -> Directory:
    """Return one of a page's separate planes as a page of its own."""
    numbers = {SAMPLES: [1], PLANAR: [], EXTRA_SAMPLES: []} | {
        tag: page.numbers(tag)[:1] for tag in (BITS, SAMPLE_FORMAT)
    }
    for tag in (*fields.EXTENTS[0], *fields.EXTENTS[1]):
        each = len(page.numbers(tag)) // page.number(SAMPLES)
        numbers[tag] = page.numbers(tag)[index * each : (index + 1) * each]
    if index or page.number(PHOTOMETRIC) not in (WHITE_IS_ZERO, fields.PALETTE):
        numbers[PHOTOMETRIC] = [BLACK_IS_ZERO]
    return _changed(page, numbers)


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
    span = page.number(TILE_WIDTH) or width or 1
    spans = -(-width // span)
    numbers = {
        WIDTH: [8 * span * spans], TILE_WIDTH: [8 * span] * (TILE_WIDTH in page.entries), BITS: [8] * count,
        SAMPLE_FORMAT: [], PHOTOMETRIC: [BLACK_IS_ZERO], EXTRA_SAMPLES: [0] * (count - 1),
        PREDICTOR: [DIFFERENCES] * (predictor == FLOAT_DIFFERENCES),
    }  # fmt: skip
    rows, order = _with_vips(file.with_pages([_changed(page, numbers)])), file.order
    if predictor == FLOAT_DIFFERENCES:  # each row of a tile has its samples' first bytes, then their second, and so on
        rows, order = rows.reshape(height, spans, 8, -1).swapaxes(2, 3), ">"
    return rows.ravel().view(f"{order}f8").reshape(height, -1, count)[:, :width].astype(np.float64)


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
