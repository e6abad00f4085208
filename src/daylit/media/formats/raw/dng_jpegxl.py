"""DNG's JPEG XL compression, which LibRaw cannot decode. It is given an uncompressed twin of the file."""

from itertools import product
from math import prod

import numpy as np

from daylit.errors import ContentError
from daylit.media.formats import jxl
from daylit.media.formats.raw.dng import Dng
from daylit.media.formats.tiff import fields
from daylit.media.metadata.ifd import LONG, SHORT, Directory, Entry, Tiff
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.runtime.threads import for_each

JPEG_XL, UNCOMPRESSED, RGB, SEPARATE_PLANES, FLOATS = 52546, 1, 2, 2, 3
STRIP_OFFSETS, STRIP_ROWS, STRIP_LENGTHS, TILE_OFFSETS, TILE_LENGTHS = 273, 278, 279, 324, 325
LINEARISATION, WHITE_LEVEL, ROW_INTERLEAVE, COLUMN_INTERLEAVE = 50712, 50717, 50975, 52547
#: Fields that no longer hold once the samples are one plain strip.
CODING = {
    fields.PLANAR, fields.PREDICTOR, fields.TILE_WIDTH, fields.TILE_HEIGHT, TILE_OFFSETS, TILE_LENGTHS,
    ROW_INTERLEAVE, COLUMN_INTERLEAVE,
}  # fmt: skip
#: A tile may be larger than its picture by this many pixels a side.
OVERHANG = 1024
#: LibRaw opens no file of this many bytes.
LIBRAW_LIMIT = 2**31
DAMAGED = "damaged (its JPEG XL tiles do not fit its size)"


def decompressed(data: bytes, dng: Dng, threads: int) -> bytes:
    """Return a DNG that LibRaw can read: the same bytes, or new ones with plain samples and the smallest preview."""
    if dng.main.number(fields.COMPRESSION) != JPEG_XL:
        return data
    file = Tiff(data)
    shared = {tag: entry for tag, entry in dng.first.entries.items() if tag not in {fields.KIND, *fields.LAYOUT}}
    pages = [Directory(shared | dng.main.entries, dng.first.children)]
    previews = (Directory(page.entries) for page in dng.previews if _area(page) <= _area(dng.main))
    pages += sorted(previews, key=_area)[:1]
    strips = {0: _samples(data, dng.main, threads)}
    if len(pages) > 1 and pages[1].number(fields.COMPRESSION) == JPEG_XL:
        try:
            strips[1] = _preview(data, pages[1], threads)
            pages[1] = Directory(pages[1].entries | {fields.PHOTOMETRIC: Entry.of(SHORT, RGB)})
        except ContentError:
            del pages[1]

    def head(offset: int) -> bytes:
        """The file up to the strips, which start at `offset`."""
        described = pages.copy()
        for index, samples in strips.items():
            described[index] = _as_one_strip(described[index], samples, offset)
            offset += samples.nbytes
        return file.with_pages(described)

    ordered = (samples.astype(file.order + samples.dtype.char, copy=False) for samples in strips.values())
    return b"".join([head(len(head(0))), *(samples.data for samples in ordered)])


def _area(page: Directory) -> int:
    return prod(fields.size(page))


def _as_one_strip(page: Directory, samples: Pixels, offset: int) -> Directory:
    numbers = {
        fields.COMPRESSION: UNCOMPRESSED,
        STRIP_OFFSETS: offset,
        STRIP_ROWS: len(samples),
        STRIP_LENGTHS: samples.nbytes,
    }
    entries = {tag: entry for tag, entry in page.entries.items() if tag not in CODING}
    entries |= {tag: Entry.of(LONG, number) for tag, number in numbers.items()}
    entries[fields.BITS] = Entry(SHORT, np.full(samples.shape[2], 8 * samples.itemsize))
    if samples.dtype == np.uint16:  # the default would follow the new depth
        entries.setdefault(WHITE_LEVEL, Entry(LONG, np.full(samples.shape[2], _full_scale(page))))
    return Directory(entries, page.children)


def _full_scale(page: Directory) -> int:
    return 2 ** min(page.number(fields.BITS) or 16, 16) - 1


def _preview(data: bytes, page: Directory, threads: int) -> Pixels:
    samples = _samples(data, page, threads)
    return from_unit(to_unit(samples) * (1 if samples.dtype.kind == "f" else 65535 / _full_scale(page)))


def _samples(data: bytes, page: Directory, threads: int) -> Pixels:
    """Decode a directory's tiles or strips to H×W×C, in uint16 or float32."""
    (height, width), channels = fields.size(page), page.number(fields.SAMPLES, 1)
    is_tiled = TILE_OFFSETS in page.entries
    rows = page.number(fields.TILE_HEIGHT) if is_tiled else min(page.number(STRIP_ROWS, height), height)
    columns = page.number(fields.TILE_WIDTH) if is_tiled else width
    depth = 1 if page.number(fields.PLANAR) == SEPARATE_PLANES else channels
    if not (0 < rows <= height + OVERHANG and 0 < columns <= width + OVERHANG and 0 < channels <= 4 and height * width):
        raise ContentError(DAMAGED)
    starts = range(0, channels, depth), range(0, height, rows), range(0, width, columns)
    tags = (TILE_OFFSETS, TILE_LENGTHS) if is_tiled else (STRIP_OFFSETS, STRIP_LENGTHS)
    extents = [page.numbers(tag) for tag in tags]
    if any(len(numbers) != prod(map(len, starts)) for numbers in extents):
        raise ContentError(DAMAGED)
    samples = np.empty(
        (height, width, channels), np.float32 if page.number(fields.SAMPLE_FORMAT) == FLOATS else np.uint16
    )
    if len(data) + samples.nbytes >= LIBRAW_LIMIT:
        raise ContentError("too large for LibRaw once its JPEG XL is decompressed")
    table = page.entries.get(LINEARISATION)
    highest = len(table.numbers) - 1 if table else page.number(WHITE_LEVEL, _full_scale(page))

    def decode(tile: tuple[tuple[int, int, int], int, int]) -> None:
        (plane, top, left), offset, length = tile
        coded, place = data[offset : offset + length], samples[top:, left:, plane:][:rows, :columns, :depth]
        header = jxl.header_of(coded)
        if header.height > rows or header.width > columns or "animation" in header.obstacle:
            raise ContentError(DAMAGED)
        decoded = jxl.decode(coded)[: place.shape[0], : place.shape[1]]
        if decoded.shape != place.shape or (decoded.dtype.kind == "f") != (samples.dtype.kind == "f"):
            raise ContentError(DAMAGED)
        # Adobe's decoder stretches shallow samples to 16 bits, and others do not. The levels tell which is meant.
        if decoded.dtype.kind == "u" and highest >= 2**header.bits:
            decoded = np.rint(decoded * np.float32(65535 / (2**header.bits - 1)))
        place[:] = decoded

    for_each(decode, zip(product(*starts), *extents, strict=True), threads)
    for axis, tag in enumerate((ROW_INTERLEAVE, COLUMN_INTERLEAVE)):
        if (factor := page.number(tag, 1)) > 1:  # every nth line is stored first, then those after them, and so on
            stored_order = np.argsort(np.arange(samples.shape[axis]) % factor, kind="stable")
            samples = samples.take(np.argsort(stored_order), axis)
    return samples
