"""TIFF files. libvips writes the samples, and the source's other fields, masks and previews are put around them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from daylit.errors import ContentError
from daylit.media.formats import decoding
from daylit.media.formats.tiff import fields, samples
from daylit.media.formats.tiff.fields import (
    BITS,
    EXTENTS,
    EXTRA_SAMPLES,
    HEIGHT,
    KIND,
    LAYERS,
    LAYOUT,
    MANIFEST,
    PHOTOMETRIC,
    WIDTH,
    check_whole,
)  # fmt: skip
from daylit.media.inventory import ALPHA, CMYK, CREDENTIALS, GREY, MASK, PREVIEWS, PRIVATE, RGB, Inventory
from daylit.media.metadata import exif, ifd, iptc, profiles, xmp
from daylit.media.metadata.ifd import Directory, Entry, Tiff
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.sampling import shrink
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.rendering.bands import Rendering

#: The fields that stripping keeps besides layout and description: a page's kind, place and number, its colour and inks.
HARMLESS = {KIND, 286, 287, 297, 301, 318, 319, *range(332, 335), 336, 342, ifd.ICC, fields.DEPTH, LAYERS}
#: The offsets of old-style JPEG's tables, and the most bytes that each has.
JPEG_TABLES = {519: 64, 520: 33, 521: 272}
#: A float beyond this, like NaN, stands for a sample that is missing.
BRIGHTEST = 1e30
#: A directory, and the bytes that its strips or tiles lie in.
Page = tuple[Directory, bytes]


def _flat(pages: list[Directory]) -> list[Directory]:
    return [directory for page in pages for directory in (page, *page.sub_images)]


def _role(page: Directory, main: Directory) -> str:
    """Tell a mask, such as a scanner's infrared, and a preview from a picture in its own right."""
    if page is not main and page.number(KIND) & fields.IS_MASK:
        return MASK
    is_smaller = page.number(WIDTH) < main.number(WIDTH)
    return PREVIEWS if page.number(KIND) & fields.REDUCED and is_smaller else "picture"


def _metadata(page: Directory) -> Metadata:
    records = iptc.records_in(page.block(ifd.IPTC)) or iptc.records_in(page.block(ifd.PHOTOSHOP))
    return Metadata(icc=page.block(ifd.ICC), xmp=page.block(ifd.XMP), iptc=records)


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    pages = _flat(Tiff(data).tree())
    main = pages[0]
    roles = [_role(page, main) for page in pages]
    sizes = [fields.size(page) for page, role in zip(pages, roles, strict=True) if role == "picture"]
    known = {*LAYOUT, *HARMLESS, *exif.DESCRIPTIVE, ifd.XMP, ifd.IPTC, MANIFEST}
    parts = {
        MASK: roles.count(MASK),
        PREVIEWS: roles.count(PREVIEWS),
        PRIVATE: main.entries.keys() - known,
        CREDENTIALS: any(MANIFEST in page.entries for page in pages),
    }
    stacked = [fields.size(main)] * min(fields.planes(main) - len(sizes), 1)
    return Inventory(sizes + stacked, fields.channels(main), _metadata(main), parts, main)


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a file of one picture."""
    file = Tiff(data)
    page = file.pages()[0]
    check_size(page.number(WIDTH), page.number(HEIGHT), max_megapixels)
    check_whole([page], len(data))
    contents, count = inventory(data), fields.colour_count(page)
    # Further channels count as further pictures would.
    check_size(page.number(WIDTH), page.number(HEIGHT) * (page.number(fields.SAMPLES) // 6), max_megapixels)
    if len(contents.sizes) > 1:
        raise UnchangeableError("it has several pages")
    if LAYERS in page.entries:
        raise UnchangeableError("it has layers")
    if page.number(BITS, 1) == 1:
        raise UnchangeableError("it is black and white")
    if contents.channels[0] not in (GREY, RGB, CMYK) or (count == 4 and page.number(fields.INK_SET, 1) != 1):
        raise UnchangeableError("its samples are not grey, RGB or CMYK")
    stored = samples.decoded(file, page)
    if stored.shape[2] != count + len(contents.channels) - 1 or (count == 4 and stored.dtype.kind == "f"):
        raise UnchangeableError("its samples are not grey, RGB or CMYK")
    used = count + (contents.channels[1:2] == (ALPHA,) and count < 4)
    pixels = np.ascontiguousarray(stored[..., :used])
    if page.number(EXTRA_SAMPLES) == fields.PREMULTIPLIED and used > count:
        pixels = _with_alpha_to(-1, pixels)
    metadata = replace(contents.metadata, exif=exif.build(page, file.order))
    photo = decoding.as_photo(data, pixels, metadata, page.orientation, count == 4)
    photo = replace(photo, other_channels=stored[..., used:].copy() if used < stored.shape[2] else None)
    if pixels.dtype.kind != "f":
        return photo
    if not -BRIGHTEST < pixels.min() <= pixels.max() < BRIGHTEST:
        raise UnchangeableError("some of its samples are not numbers")
    # Floats are linear light if a profile says so, or if they exceed 1. Otherwise they are sRGB, as in arrays.
    if pixels.max() > 1.001 or not photo.space.is_perceptual:
        return replace(photo, space=ColourSpace(photo.space.matrix, unbounded=True))
    return photo


def _with_alpha_to(power: int, pixels: Pixels) -> Pixels:
    """Multiply colours by alpha (1), or divide it out (-1)."""
    values = to_unit(pixels) if pixels.dtype.kind == "u" else pixels.copy()
    values[..., :-1] *= np.maximum(values[..., -1:], 1e-6) ** power
    return from_unit(values, pixels.dtype) if pixels.dtype.kind == "u" else values


def _page(stored: Pixels, old: Directory, meaning: dict[int, Entry], order: str, threads: int) -> Page:
    """Encode samples under an old directory's other fields. `meaning` says what their channels are."""
    layout, data = samples.encoded(stored, old, order, threads)
    if meaning:
        layout.entries = {tag: entry for tag, entry in layout.entries.items() if tag != EXTRA_SAMPLES} | meaning
    others = {tag: entry for tag, entry in old.entries.items() if tag not in LAYOUT}
    if ifd.IPTC in others:  # bytes that are declared as longs, and must not be swapped
        others[ifd.IPTC] = Entry.of(ifd.UNDEFINED, old.block(ifd.IPTC))
    return Directory(layout.entries | others, old.children), data


def _joined(tree: list[list[Page]], order: str, is_big: bool = False) -> bytes:
    """Make a file of pages, each followed by those that hang from it. The first one's maker note stays where it lay."""
    is_big = (
        is_big
        or sum(part.stop - part.start for own in tree for page, _ in own for part in fields.extents(page)) > 2**31
    )
    out, note = bytearray(ifd.header(order, is_big)), tree[0][0][0].maker_note
    reserved = range(note.offset, note.offset + note.numbers.nbytes) if note else range(0)
    for page, data in (page for own in tree for page in own):
        page.entries.pop(MANIFEST, None)
        for offsets, lengths in (pair for pair in EXTENTS if page.entries.keys() >= set(pair)):
            places = []
            for offset, length in zip(page.numbers(offsets), page.numbers(lengths), strict=False):
                if len(out) < reserved.stop and len(out) + length > reserved.start:
                    out += bytes(reserved.stop + reserved.stop % 2 - len(out))
                places.append(len(out))
                out += memoryview(data)[offset : offset + length]
            page.entries[offsets] = Entry.of(ifd.LONG8 if is_big else ifd.LONG, places)
            page.entries[lengths] = Entry.of(ifd.LONG8 if is_big else ifd.LONG, page.numbers(lengths))
    if note:
        out += bytes(max(reserved.stop - len(out), 0))
        out[reserved.start : reserved.stop] = note.numbers.tobytes()
    tops = [replace(own[0][0], sub_images=[page for page, _ in own[1:]]) for own in tree]
    return Tiff(out).with_pages(tops, note)


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels and new previews. Masks and further channels stay as they are."""
    file, picture = Tiff(photo.data), edit.picture
    tree = file.tree()
    main, count = tree[0], fields.colour_count(tree[0])
    stored = picture.whole() if photo.inks is None else profiles.to_inks(photo, picture)
    if main.number(EXTRA_SAMPLES) == fields.PREMULTIPLIED and stored.shape[2] > count:
        stored = _with_alpha_to(1, stored)
    if photo.other_channels is not None:
        stored = np.dstack([stored, photo.other_channels])
    meaning = {PHOTOMETRIC: Entry.of(ifd.SHORT, {1: 1, 3: 2, 4: 5}[count])}
    if extra := stored.shape[2] - count:
        kinds = main.numbers(EXTRA_SAMPLES) or [fields.UNASSOCIATED]
        meaning[EXTRA_SAMPLES] = Entry.of(ifd.SHORT, (kinds + [0] * extra)[:extra])
    if edit.xmp:
        main.entries[ifd.XMP] = Entry.of(ifd.BYTE, edit.xmp)
    if count == 4 and not profiles.is_for_inks(photo.metadata.icc):
        main.entries.pop(ifd.ICC, None)
    # Bytes that are carried over whole may depend on the byte order.
    order = file.order if len(_flat(tree)) > 1 or main.maker_note else "<"

    def renewed(page: Directory) -> Page:
        (height, width), (full_height, full_width) = fields.size(page), fields.size(main)
        if page is main:
            return _page(stored, page, meaning, order, picture.threads)
        # A preview of another shape has bars, or shows something else, such as a slide's label.
        if _role(page, main) == PREVIEWS and height * width and abs(height - width * full_height / full_width) <= 2:
            return _page(shrink(stored, height, width), page, meaning, order, picture.threads)
        return page, photo.data

    return _joined([[renewed(page) for page in (top, *top.sub_images)] for top in tree], order, file.is_big)


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new file."""
    page, order = Directory(), "<"
    with suppress(ContentError):
        block = Tiff(metadata.exif)
        page = block.pages()[0]
        order = block.order if page.maker_note else order
    blocks = [
        (ifd.ICC, ifd.UNDEFINED, metadata.icc),
        (ifd.XMP, ifd.BYTE, metadata.xmp),
        (ifd.IPTC, ifd.UNDEFINED, metadata.iptc),
    ]
    page.entries = {tag: entry for tag, entry in page.entries.items() if tag not in (*LAYOUT, KIND, ifd.ICC)}
    page.entries |= {tag: Entry.of(kind, block) for tag, kind, block in blocks if block}
    return _joined([[_page(picture.whole(), page, {}, order, picture.threads)]], order)


def strip(data: bytes) -> bytes:
    """Keep the samples where they lie, blank all else, and add fields without location or camera identity."""
    file, blanked = Tiff(data), bytearray(len(data))
    tree = file.tree()
    for page in _flat(tree):
        for span in _sample_spans(page, fields.planes(page) if len(tree) == 1 else 1):
            blanked[span] = data[span]
    for page in _flat(tree):
        _blank(blanked, page)
    header = ifd.header(file.order, file.is_big)
    blanked[: len(header)] = header
    return Tiff(blanked).with_pages([_vetted(page) for page in tree])


def _sample_spans(page: Directory, planes: int) -> list[slice]:
    """List where a page's samples lie. Those whose length is not given are taken to run to the end."""
    spans = list(fields.extents(page))
    if spans and planes > 1:
        spans.append(slice(spans[0].start, spans[0].start + planes * sum(span.stop - span.start for span in spans)))
    spans += [
        slice(page.number(start), None) for start, length in EXTENTS if page.number(start) and not page.number(length)
    ]
    return spans + [slice(at, at + most) for tag, most in JPEG_TABLES.items() for at in page.numbers(tag)]


def _vetted(page: Directory) -> Directory:
    edits = {ifd.XMP: xmp.stripped_or_empty, ifd.IPTC: iptc.stripped_records, ifd.PHOTOSHOP: iptc.stripped_resources}
    vetted = exif.anonymous(page, LAYOUT | HARMLESS)
    vetted.entries |= {
        tag: Entry.of(ifd.BYTE, block) for tag, edit in edits.items() if (block := edit(page.block(tag)))
    }
    return replace(vetted, sub_images=[_vetted(sub_image) for sub_image in page.sub_images])


def _blank(data: bytearray, directory: Directory) -> None:
    for span in (directory.table, *(slice(e.offset, e.offset + e.numbers.nbytes) for e in directory.entries.values())):
        data[span] = bytes(len(data[span]))
    for child in directory.children.values():
        _blank(data, child)
