"""Chromatic adaptation: the matrix that divides an illuminant out of linear sRGB."""

import numpy as np

from daylit.pixels.transfer import LUMINANCE, SRGB_TO_XYZ
from daylit.pixels.types import Floats

#: From linear sRGB to the three responses that each method scales. Von Kries scales R, G and B themselves.
RESPONSES = {
    "von-kries": np.eye(3),
    "bradford": np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
    @ SRGB_TO_XYZ,
    "cat02": np.array([[0.7328, 0.4296, -0.1624], [-0.7036, 1.6975, 0.0061], [0.0030, 0.0136, 0.9834]]) @ SRGB_TO_XYZ,
}
#: The logarithms of R, G and B by which warmth = 1 and tint = 1 move a grey. The first is about 6500 K to 4500 K.
AMBER, MAGENTA = np.array([0.3, 0.0, -0.45]), np.array([0.15, -0.15, 0.15])


def adaptation_matrix(illuminant: Floats, method: str = "von-kries") -> Floats:
    """Return the 3×3 matrix that takes `illuminant`, in linear sRGB, to a grey of the same luminance.

    >>> light = np.array([0.8, 0.5, 0.2])
    >>> (adaptation_matrix(light, "bradford") @ light).round(3)
    array([0.542, 0.542, 0.542])
    """
    responses = RESPONSES[method]
    gains = responses.sum(1) / (responses @ (illuminant / (illuminant @ LUMINANCE)))
    return np.linalg.solve(responses, gains[:, None] * responses)


def shifted(illuminant: Floats, warmth: float, tint: float) -> Floats:
    """Return the illuminant whose removal leaves the result warmer, and more magenta, by these amounts."""
    return illuminant * np.exp(-warmth * AMBER - tint * MAGENTA)
