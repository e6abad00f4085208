"""The photo formats and what each can hold; reading any photo, and converting it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from daylit.errors import ContentError
from daylit.media.formats import bmp, heif, jp2, jpeg, jxl, png, raw, tiff, webp
from daylit.media.inventory import Inventory, channels_of, left_out_of_conversion
from daylit.media.metadata import exif, profiles, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError
from daylit.pixels.orientation import upright
from daylit.pixels.spaces import SRGB
from daylit.pixels.types import colours, from_unit, full_scale, to_unit
from daylit.rendering.bands import Rendering
from daylit.settings import PHOTO_FORMATS, WhiteBalance


@dataclass(frozen=True)
class Format:
    """How to handle one format, and what it can hold."""

    module: Any
    create: Callable[[Rendering, Metadata, float | None], bytes]
    media_type: str
    deepest: type = np.uint16
    alpha: bool = True
    #: Whether it can name a colour space by H.273 codes, as HDR needs.
    codes: bool = False
    #: Whether every viewer turns it as its EXIF says.
    turned_by_exif: bool = False


FORMATS = {
    "jpg": Format(jpeg, jpeg.create, "image/jpeg", np.uint8, alpha=False, turned_by_exif=True),
    "png": Format(png, png.create, "image/png", codes=True),
    "tiff": Format(tiff, tiff.create, "image/tiff", np.float64, turned_by_exif=True),
    "webp": Format(webp, webp.create, "image/webp", np.uint8),
    "heic": Format(heif, heif.create, "image/heic", codes=True),
    "avif": Format(heif, heif.create_avif, "image/avif", codes=True),
    "jxl": Format(jxl, jxl.create, "image/jxl"),
    "jp2": Format(jp2, jp2.create, "image/jp2"),
    "bmp": Format(bmp, bmp.create, "image/bmp", np.uint8),
}
#: The H.273 code of the only primaries besides sRGB's that libvips has a profile for.
DISPLAY_P3 = 12


def format_named(extension: str | None) -> str | None:
    """Return the key in `FORMATS` of the format that an extension names."""
    return PHOTO_FORMATS.get(extension or "")


def read(
    data: bytes, kind: str, max_megapixels: float, white_balance: WhiteBalance, wide: bool = False, threads: int = 1
) -> tuple[Photo, WhiteBalance]:
    """Decode a photo of a kind that `sniff` named, and return the white balance that is still to be done.

    RAW is developed on `threads`, to sRGB or a `wide` gamut.
    """
    if kind == "gif":
        raise UnchangeableError("it is a GIF, whose few colours cannot hold a correction")
    if kind == "raw":
        return raw.read(data, max_megapixels, white_balance, wide, threads)
    return FORMATS[kind].module.read(data, max_megapixels), white_balance


def inventory(photo: Photo, kind: str) -> Inventory:
    """List what a photo's file holds. Of a RAW file, that is what developing it gave."""
    if kind != "raw":
        return FORMATS[kind].module.inventory(photo.data)
    height, width, count = photo.pixels.shape
    return Inventory([(height, width)], channels_of(count), photo.metadata)


def convert(photo: Photo, source: Inventory, edit: Edit, to: str) -> tuple[bytes, list[str]]:
    """Write the edited photo in another format with its metadata. Also list what that format could not take."""
    target, picture = FORMATS[to], edit.picture
    pixels, orientation = picture.whole(), photo.orientation
    is_opaque = pixels.shape[2] % 2 == 1 or bool((pixels[..., -1] >= full_scale(pixels.dtype)).all())
    if pixels.shape[2] % 2 == 0 and not target.alpha:
        if not is_opaque:
            raise ContentError("it has transparency, which JPEG cannot hold; choose png, webp or avif")
        pixels = pixels[..., :-1]
    metadata = _colour_tags(photo, to)
    is_narrowed = metadata is None
    if metadata is None:
        values, count = to_unit(pixels), 3 if pixels.shape[2] >= 3 else 1
        values[..., :count] = photo.space.to_srgb(colours(values))[..., :count]
        pixels, metadata = from_unit(values, np.uint16), replace(photo.metadata, icc=b"", codes=None)
    if not np.can_cast(pixels.dtype, target.deepest):
        pixels = np.concatenate([from_unit(to_unit(band), target.deepest) for band in np.array_split(pixels, 16)])
    if not target.turned_by_exif:
        pixels, orientation = upright(pixels, orientation), 1
    finished = Rendering(pixels, threads=picture.threads)
    block = exif.refreshed(exif.oriented(metadata.exif, orientation), finished)
    metadata = replace(metadata, exif=block, xmp=xmp.oriented(xmp.detached(edit.xmp), orientation))
    data = target.create(finished, metadata, edit.quality)
    return data, left_out_of_conversion(source, target.module.inventory(data), is_narrowed, is_opaque)


def _colour_tags(photo: Photo, to: str) -> Metadata | None:
    """Return the photo's metadata with its colour space named in a way that `to` can hold, if there is one."""
    metadata, space = photo.metadata, photo.space
    if space.unbounded and to != "tiff":
        return None
    is_misfit = to in ("webp", "bmp") and metadata.icc[16:20] == b"GRAY"  # they write grey as RGB
    if is_misfit and space is not SRGB:
        return None
    if photo.inks is not None or is_misfit or (to == "jxl" and space is SRGB):
        metadata = replace(metadata, icc=b"")
    if not metadata.codes or space is SRGB or (metadata.icc and not space.is_hdr):
        return replace(metadata, codes=None)
    if FORMATS[to].codes:
        return metadata
    if metadata.codes[0] == DISPLAY_P3 and not space.is_hdr:
        return replace(metadata, icc=profiles.built_in_profile("p3"))
    return None
