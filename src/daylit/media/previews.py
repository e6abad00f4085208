"""Upright 8-bit sRGB copies of a photo, for showing on a screen."""

import io

import numpy as np
from PIL import Image

from daylit.media.photo import Photo
from daylit.pixels.orientation import upright
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Pixels, colours, from_unit, to_unit
from daylit.rendering.bands import Rendering


def for_screen(pixels: Pixels, space: ColourSpace, orientation: int = 1) -> Pixels:
    """Convert stored samples to upright 8-bit sRGB, without alpha."""
    rgb = colours(pixels)
    if space is not SRGB or rgb.dtype != np.uint8:
        bands = np.array_split(rgb, 1 + rgb.size // 2**20)
        rgb = np.concatenate([from_unit(space.to_srgb(to_unit(band))) for band in bands])
    return np.ascontiguousarray(upright(rgb, orientation))


def fitted(shape: tuple[int, ...], longest: int) -> tuple[int, int]:
    """Return the height and width of a picture reduced, if need be, to `longest` pixels along its longer side.

    >>> fitted((4000, 6000, 3), 300)
    (200, 300)
    """
    scale = min(1, longest / max(shape[:2]))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def shown(photo: Photo, picture: Rendering, longest: int) -> Pixels:
    """Return a reduced copy of a photo's rendering."""
    return for_screen(picture.preview(*fitted(picture.source.shape, longest)), photo.space, photo.orientation)


def as_jpeg(rgb: Pixels, quality: int) -> bytes:
    """Encode 8-bit RGB."""
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality)
    return file.getvalue()
