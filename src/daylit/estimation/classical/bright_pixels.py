"""Bright pixels (Joze, Drew, Finlayson and Troncoso Rey, 2012)."""

import numpy as np

from daylit.pixels.types import Floats, Pixels


def bright_pixels(linear_rgb: Floats, usable: Pixels, share: float = 0.05, norm: float = 2) -> Floats:
    """Apply shades of grey to the brightest `share` of the pixels, which are often white or glossy."""
    colours = linear_rgb[usable]
    brightness = colours.sum(1)
    return np.linalg.norm(colours[brightness >= np.quantile(brightness, 1 - share)], norm, axis=0)
