"""The sRGB transfer curve and primaries (IEC 61966-2-1)."""

import numpy as np

from daylit.pixels.types import Floats

#: Linear sRGB to CIE XYZ, white D65.
SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
#: The weights of R, G and B in luminance.
LUMINANCE = SRGB_TO_XYZ[1]

#: Where the curve's straight toe ends, as an encoded and as a linear value, and the toe's slope.
TOE_ENCODED, TOE_LINEAR, TOE_SLOPE = 0.04045, 0.0031308, 12.92
#: A channel counts more and more as clipped over this last share of its range, in linear light.
CLIPPING = 0.25
#: All three do as the middle one crosses this range, where a camera's tone curve is already bleaching the colour.
GLARE = (0.5, 0.85)


def to_linear(srgb: Floats) -> Floats:
    """Decode sRGB values to linear light.

    >>> to_linear(np.array([0.0, 0.5, 1.0])).round(3)
    array([0.   , 0.214, 1.   ])
    """
    curved = ((np.maximum(srgb, TOE_ENCODED) + 0.055) / 1.055) ** 2.4
    return np.where(srgb <= TOE_ENCODED, srgb / TOE_SLOPE, curved)


def to_srgb(linear: Floats) -> Floats:
    """Encode linear light as sRGB values. Nothing is clipped.

    >>> to_srgb(np.array([0.18])).round(3)
    array([0.461])
    """
    curved = 1.055 * np.maximum(linear, TOE_LINEAR) ** (1 / 2.4) - 0.055
    return np.where(linear <= TOE_LINEAR, linear * TOE_SLOPE, curved)
