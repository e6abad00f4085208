"""EXIF blocks. They are patched where they lie, since maker notes point into them by absolute offset."""

import io
from collections.abc import Set
from contextlib import suppress

from PIL import Image

from daylit.errors import ContentError
from daylit.media.metadata import ifd
from daylit.media.metadata.ifd import Directory, Entry, Tiff
from daylit.media.previews import as_jpeg, fitted, for_screen
from daylit.pixels.spaces import SRGB
from daylit.rendering.bands import Rendering

#: The most EXIF that one JPEG segment holds, in bytes.
LARGEST = 65527
PREVIEW_START, PREVIEW_LENGTH = 513, 514
#: Fields of a TIFF or RAW file that describe the photo and not its samples: description, make, model, orientation,
#: resolution, software, date, artist, rating, copyright, the Windows text fields, and the camera's serial number.
DESCRIPTIVE = {270, 271, 272, 274, 282, 283, 296, 305, 306, 315, 18246, 18249, 33432, *range(40091, 40096), 50735}
#: Of those, what tells the camera: make, model, software, and serial number.
IDENTIFYING = {271, 272, 305, 50735}
#: The fields of the EXIF directory that stripping keeps: exposure, dates, sizes and colour space.
HARMLESS = {
    33434, 33437, 34850, 34855, 34864, 34866, 36864, 36867, 36868, 37121, *range(37377, 37381), *range(37383, 37387),
    *range(37520, 37523), *range(40960, 40964), *range(41985, 41995), 42240, 36880, 36881, 36882,
}  # fmt: skip


def build(page: Directory, order: str = "<") -> bytes:
    """Make an EXIF block from the descriptive fields of a TIFF or RAW file's first directory.

    The maker note is put at its old offset, and is left out if the block would then not fit in a JPEG.
    """
    header = ifd.header(order)
    kept = Directory({tag: entry for tag, entry in page.entries.items() if tag in DESCRIPTIVE}, dict(page.children))
    if note := page.maker_note:
        details = page.children[ifd.EXIF]
        if len(header) <= note.offset < LARGEST:
            block = Tiff(header.ljust(note.offset, b"\0") + note.numbers.tobytes()).with_pages([kept], note)
            if len(block) <= LARGEST:
                return block
        others = {tag: entry for tag, entry in details.entries.items() if tag != ifd.MAKER_NOTE}
        kept.children[ifd.EXIF] = Directory(others, details.children)
    return Tiff(header).with_pages([kept])


def anonymous(page: Directory, also: Set[int] = frozenset()) -> Directory:
    """Return a top directory with only the fields that tell neither a place nor a camera, and those in `also`."""
    children = {}
    if details := page.children.get(ifd.EXIF):
        harmless = {tag: entry for tag, entry in details.entries.items() if tag in HARMLESS}
        children[ifd.EXIF] = Directory(harmless)
        if rules := details.children.get(ifd.INTEROPERABILITY):  # its first two fields tell sRGB from Adobe RGB
            kept = {tag: entry for tag, entry in rules.entries.items() if tag in (1, 2)}
            children[ifd.EXIF].children[ifd.INTEROPERABILITY] = Directory(kept)
    return Directory(
        {tag: entry for tag, entry in page.entries.items() if tag in DESCRIPTIVE - IDENTIFYING | also}, children
    )


def stripped(block: bytes) -> bytes:
    """Rebuild a block from its harmless fields. A damaged one cannot be vetted, and becomes empty."""
    try:
        tiff = Tiff(block)
        return build(anonymous(tiff.pages()[0]), tiff.order)
    except ContentError:
        return build(Directory())


def orientation_in(block: bytes) -> int:
    """Return the orientation that a block gives, or 1."""
    with suppress(ContentError):
        return Tiff(block).pages()[0].orientation
    return 1


def oriented(block: bytes, orientation: int) -> bytes:
    """Return a block, made afresh if there is none, that gives this orientation."""
    with suppress(ContentError):
        tiff, out = Tiff(block), bytearray(block)
        pages = tiff.pages()
        if ifd.ORIENTATION in pages[0].entries and pages[0].number(ifd.ORIENTATION, -1) >= 0:
            tiff.put(out, pages[0].entries[ifd.ORIENTATION], orientation)
            return bytes(out)
        pages[0].entries[ifd.ORIENTATION] = Entry.of(ifd.SHORT, orientation)
        return block if orientation == 1 else tiff.with_pages(pages, pages[0].maker_note)
    return block if orientation == 1 else build(Directory({ifd.ORIENTATION: Entry.of(ifd.SHORT, orientation)}))


def refreshed(block: bytes, picture: Rendering) -> bytes:
    """Replace the block's preview, if it has one that can be read, with one of `picture`."""
    try:
        tiff = Tiff(block)
        fields = tiff.pages()[1]
        start = fields.number(PREVIEW_START)
        length = min(fields.number(PREVIEW_LENGTH), len(block) - start)
        longest = max(Image.open(io.BytesIO(block[start : start + length]), formats=["JPEG"]).size)
    except (ContentError, IndexError, OSError, Image.DecompressionBombError):
        return block
    small = for_screen(picture.preview(*fitted(picture.source.shape, min(longest, 640))), SRGB)
    is_last = not block[start + length :].strip(b"\0\xff")
    for quality in (85, 70, 50, 25, 5):
        preview = as_jpeg(small, quality)
        place = start if is_last or len(preview) <= length else len(block)
        if place + len(preview) <= max(LARGEST, len(block)):
            out = bytearray(block)
            out[start : start + length] = bytes(length)
            out[place : place + len(preview)] = preview
            tiff.put(out, fields.entries[PREVIEW_START], place)
            tiff.put(out, fields.entries[PREVIEW_LENGTH], len(preview))
            return bytes(out)
    return block
