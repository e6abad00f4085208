"""The fields of a TIFF directory that describe its samples, and what they come to."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress

from daylit.errors import ContentError
from daylit.media.inventory import ALPHA, CMYK, GREY, RGB
from daylit.media.metadata import ifd
from daylit.media.metadata.ifd import Directory

KIND, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, DESCRIPTION, SAMPLES = 254, 256, 257, 258, 259, 262, 270, 277
PLANAR, PREDICTOR, TILE_WIDTH, TILE_HEIGHT, INK_SET, EXTRA_SAMPLES, SAMPLE_FORMAT = 284, 317, 322, 323, 332, 338, 339
DEPTH, METAMORPH_PLANES, LAYERS, MANIFEST = 32997, 33629, 37724, 52545
#: Fields that describe how samples are laid out and coded.
LAYOUT = {
    255, *range(256, 260), 262, 266, 273, *range(277, 282), 284, 288, 289, 292, 293, 317, 320, *range(322, 326),
    ifd.SUB_IMAGES, 338, 339, 340, 341, 347, *range(512, 522), *range(529, 533),
}  # fmt: skip
#: The pairs of fields that give the offsets and the lengths of strips, tiles and JPEG data.
EXTENTS = ((273, 279), (324, 325), (513, 514))
#: Bits of `KIND`.
REDUCED, IS_MASK = 1, 4
#: The colours of each photometric interpretation. A palette and YCbCr are decoded to RGB.
COLOURS = {0: GREY, 1: GREY, 2: RGB, 3: RGB, 5: CMYK, 6: RGB}
PALETTE, PREMULTIPLIED, UNASSOCIATED = 3, 1, 2


def check_whole(pages: list[Directory], length: int) -> None:
    """Refuse a file whose samples run past its end."""
    if any(extent.stop > length for page in pages for extent in extents(page)):
        raise ContentError("damaged or cut short (its samples run past the end)")


def extents(page: Directory) -> Iterator[slice]:
    """Yield where a page's strips, tiles and JPEG data lie."""
    for offsets, lengths in EXTENTS:
        for offset, size in zip(page.numbers(offsets), page.numbers(lengths), strict=False):
            yield slice(offset, offset + size)


def size(page: Directory) -> tuple[int, int]:
    """Return a page's height and width."""
    return page.number(HEIGHT), page.number(WIDTH)


def colour_count(page: Directory) -> int:
    """Count the channels that hold a page's colour, once decoded."""
    return {RGB: 3, CMYK: 4}.get(channels(page)[0], 1)


def channels(page: Directory) -> tuple[str, ...]:
    """Name a page's colours, and its further channels. Only the first can be transparency."""
    photometric = page.number(PHOTOMETRIC, 1)
    colour = COLOURS.get(photometric, f"photometric {photometric}")
    stored = 1 if photometric == PALETTE else {RGB: 3, CMYK: 4}.get(colour, 1)
    meanings = [ALPHA if page.number(EXTRA_SAMPLES, UNASSOCIATED) else "unspecified"] + ["unspecified"] * 255
    return colour, *meanings[: max(page.number(SAMPLES, 1) - stored, 0)]


def planes(page: Directory) -> int:
    """Count the pictures behind one directory. ImageJ, tifffile and MetaMorph list only the first of a stack."""
    description, counts = page.block(DESCRIPTION), [1, page.number(DEPTH), len(page.numbers(METAMORPH_PLANES)) // 2]
    if found := re.match(rb"(?s)ImageJ=.*?\nimages=(\d{1,9})", description):
        counts.append(int(found[1]))
    with suppress(ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        shape = json.loads(description.rstrip(b"\0"))["shape"] if b'"truncated": true' in description else []
        counts.append(math.prod(map(int, shape)) // (math.prod(size(page)) * page.number(SAMPLES, 1)))
    return max(counts)
