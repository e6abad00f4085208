"""Pixels as the pages show them: upright 8-bit sRGB, with chequers behind what is transparent."""

import numpy as np
from PIL import Image

from daylit.media.photo import Photo
from daylit.media.previews import fitted, for_screen
from daylit.pixels.orientation import upright
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.rendering.bands import Rendering

#: The two greys of the chequers, and the side of one square in pixels.
CHEQUER_GREYS, CHEQUER_SIDE = (150, 200), 12


def reduced(photo: Photo, longest: int) -> Pixels:
    """Return an upright copy of a photo's samples, at most `longest` pixels along its longer side."""
    pixels, (height, width) = photo.pixels, fitted(photo.pixels.shape, longest)
    if isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        small = np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.HAMMING, reducing_gap=1))
    else:
        small = Rendering(pixels).preview(height, width)
    return np.ascontiguousarray(upright(small, photo.orientation))


def displayed(pixels: Pixels, space: ColourSpace, orientation: int = 1) -> Pixels:
    """Convert stored samples for a browser.

    >>> from daylit.pixels.spaces import SRGB
    >>> displayed(np.array([[[9, 255], [9, 0]]], np.uint8), SRGB)[0].tolist()
    [[9, 9, 9], [150, 150, 150]]
    """
    rgb = for_screen(pixels, space, orientation)
    if pixels.shape[2] % 2:
        return rgb
    alpha = upright(from_unit(to_unit(pixels[..., -1:])), orientation)[..., 0]
    rows, columns = ((np.arange(side) // CHEQUER_SIDE % 2).astype(np.uint8) for side in alpha.shape)
    chequers = Image.fromarray(np.array(CHEQUER_GREYS, np.uint8)[rows[:, None] ^ columns])
    return np.asarray(Image.composite(Image.fromarray(rgb), chequers.convert("RGB"), Image.fromarray(alpha)))


def histogram(rgb: Pixels) -> list[list[int]]:
    """Count a sample of each channel's levels, in 64 bins."""
    return [np.bincount(rgb[::8, ::8, channel].ravel() >> 2, minlength=64).tolist() for channel in range(3)]
