"""TIFF files. libvips writes the samples, and the source's other fields are added to its directory."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.metadata import exif, ifd, iptc, profiles, xmp
from daylit.media.metadata.ifd import Directory, Entry, Tiff
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.types import Pixels
from daylit.rendering.bands import Rendering

WIDTH, HEIGHT, BITS, COMPRESSION, KIND, LAYERS = 256, 257, 258, 259, 254, 37724
#: Fields that describe how samples are laid out and coded.
LAYOUT = {
    254, 255, *range(256, 260), 262, 266, 273, *range(277, 282), 284, 288, 289, 292, 293, 317, 320, *range(322, 326),
    ifd.SUB_IMAGES, 332, 338, 339, 340, 341, 347, *range(512, 522), *range(529, 533),
}  # fmt: skip
#: The pairs of fields that give the offsets and the lengths of strips, tiles and JPEG data.
EXTENTS = ((273, 279), (324, 325), (513, 514))
#: What to write for each compression. Any other, lossy JPEG too, becomes deflate.
COMPRESSIONS = {1: "none", 5: "lzw", 32773: "packbits"}


def check_whole(pages: list[Directory], length: int) -> None:
    """Refuse a file whose samples run past its end."""
    for page in pages:
        for offsets, lengths in EXTENTS:
            if offsets in page.entries and lengths in page.entries:
                extents = zip(
                    page.entries[offsets].numbers.tolist(), page.entries[lengths].numbers.tolist(), strict=False
                )
                if any(offset + size > length for offset, size in extents):
                    raise ContentError("damaged or cut short (its samples run past the end)")


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a file of one page."""
    tiff = Tiff(data)
    page, *others = tiff.pages()
    check_size(page.number(WIDTH), page.number(HEIGHT), max_megapixels)
    check_whole([page], len(data))
    if any(not other.number(KIND) & 1 for other in others):  # the lowest bit marks a preview
        raise UnchangeableError("it has several pages")
    if LAYERS in page.entries:
        raise UnchangeableError("it has layers")
    if page.number(BITS, 1) == 1:
        raise UnchangeableError("it is black and white")
    photo = decoding.read(data, "tiffload", max_megapixels)
    photo = replace(photo, metadata=replace(photo.metadata, exif=exif.build(page, tiff.order)))
    if photo.pixels.dtype.kind != "f":
        return photo
    samples = photo.pixels[:]
    if not np.isfinite(samples).all():
        raise UnchangeableError("some of its samples are not numbers")
    # Floats are linear light if a profile says so, or if they exceed 1. Otherwise they are sRGB, as in arrays.
    if samples.max() > 1.001 or not photo.space.is_perceptual:
        return replace(photo, space=ColourSpace(photo.space.matrix, unbounded=True))
    return photo


def _encoded(samples: Pixels, threads: int, fields: Directory, inks: bool = False) -> bytes:
    compression = COMPRESSIONS.get(fields.number(COMPRESSION, 8), "deflate")
    predictor = "float" if samples.dtype.kind == "f" else "horizontal"
    fresh = Tiff(
        vips.encode(
            samples,
            "tiffsave",
            threads,
            inks,
            compression=compression,
            predictor=predictor,
            bigtiff=samples.nbytes > 2**31,
        )
    )
    layout = {tag: entry for tag, entry in fresh.pages()[0].entries.items() if tag in LAYOUT}
    others = {tag: entry for tag, entry in fields.entries.items() if tag not in LAYOUT}
    if records := others.get(ifd.IPTC):  # bytes that are declared as longs, and must not be swapped
        others[ifd.IPTC] = Entry.of(ifd.UNDEFINED, records.numbers.tobytes())
    return fresh.with_pages([Directory(layout | others, fields.children)])


def replace_pixels(photo: Photo, picture: Rendering, quality: float | None) -> bytes:
    """Return the file with new pixels."""
    samples = picture.whole() if photo.inks is None else profiles.to_inks(photo, picture)
    return _encoded(samples, picture.threads, Tiff(photo.data).pages()[0], photo.inks is not None)


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new file."""
    fields = Directory()
    with suppress(ContentError):
        fields = Tiff(metadata.exif).pages()[0]
    blocks = [
        (ifd.ICC, ifd.UNDEFINED, metadata.icc),
        (ifd.XMP, ifd.BYTE, metadata.xmp),
        (ifd.IPTC, ifd.UNDEFINED, metadata.iptc),
    ]
    fields.entries |= {tag: Entry.of(kind, block) for tag, kind, block in blocks if block}
    fields.entries.pop(COMPRESSION, None)
    return _encoded(picture.whole(), picture.threads, fields)


def strip(data: bytes) -> bytes:
    """Blank every page's old fields, and add new ones without location or camera identity."""
    blanked, pages = bytearray(data), []
    edits = {ifd.XMP: xmp.stripped_or_empty, ifd.IPTC: iptc.stripped_records, ifd.PHOTOSHOP: iptc.stripped_resources}
    for page in Tiff(data).pages():
        _blank(blanked, page)
        vetted = exif.anonymous(page)
        # Private tags, such as GeoTIFF's, cannot be vetted.
        known = {ifd.ICC, LAYERS, *exif.DESCRIPTIVE, *edits}
        vetted.entries = {tag: entry for tag, entry in vetted.entries.items() if tag < 32768 or tag in known}
        for tag in vetted.entries.keys() & edits.keys():
            vetted.entries[tag] = Entry.of(ifd.BYTE, edits[tag](vetted.entries[tag].numbers.tobytes()))
        pages.append(vetted)
    return Tiff(blanked).with_pages(pages)


def _blank(data: bytearray, directory: Directory) -> None:
    for span in (directory.table, *(slice(e.offset, e.offset + e.numbers.nbytes) for e in directory.entries.values())):
        data[span] = bytes(len(data[span]))
    for child in directory.children.values():
        _blank(data, child)
