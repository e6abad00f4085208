"""Chromatic adaptation: how an illuminant is divided out of linear sRGB.

A camera makes a cast in its sensor's RGB, and then bends the highlights with a tone curve. The `camera` method
retraces that: it undoes a typical shoulder, scales a typical sensor's channels, and puts the shoulder back. Scaling
sRGB's own channels instead turns skin and shadows green under a strong warm light, which has clipped their blue.

The formulas take NumPy arrays or PyTorch tensors.
"""

from typing import Any, NamedTuple

import numpy as np

from daylit.pixels.transfer import LUMINANCE, SRGB_TO_XYZ
from daylit.pixels.types import Floats, constant_like

#: From a typical sensor's white-balanced RGB to linear sRGB.
CAMERA_TO_SRGB = np.array([[1.75, -0.65, -0.10], [-0.20, 1.55, -0.35], [0.03, -0.55, 1.52]])
#: From linear sRGB to the three responses that each method scales. Von Kries scales R, G and B themselves.
RESPONSES = {
    "camera": np.linalg.inv(CAMERA_TO_SRGB),
    "von-kries": np.eye(3),
    "bradford": np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
    @ SRGB_TO_XYZ,
    "cat02": np.array([[0.7328, 0.4296, -0.1624], [-0.7036, 1.6975, 0.0061], [0.0030, 0.0136, 0.9834]]) @ SRGB_TO_XYZ,
}
_FROM_RESPONSES = {method: np.linalg.inv(matrix) for method, matrix in RESPONSES.items()}
#: The shoulder that each method undoes. At 1, a curve is twice as steep at black, and half as steep at white.
SHOULDERS = dict.fromkeys(RESPONSES, 0.0) | {"camera": 1.0}
#: A shoulder pales a cast towards white, so an illuminant is the colour of a grey of this luminance.
MIDDLE_GREY = 0.2
#: The logarithms of R, G and B by which warmth = 1 and tint = 1 move a grey. The first is about 6500 K to 4500 K.
AMBER, MAGENTA = np.array([0.3, 0.0, -0.45]), np.array([0.15, -0.15, 0.15])


class Balance(NamedTuple):
    """A white balance on linear light: `with_shoulder(matrix @ without_shoulder(light)) * gain`."""

    matrix: Any
    shoulder: float = 0.0
    gain: float = 1.0


def with_shoulder(scene_light: Any, shoulder: float) -> Any:
    """Compress highlights as a camera does. Black and white stay, and so does light beyond white."""
    return scene_light * (1 + shoulder) / (1 + shoulder * scene_light.clip(0, 1))


def without_shoulder(linear_rgb: Any, shoulder: float) -> Any:
    """Invert `with_shoulder`.

    >>> without_shoulder(with_shoulder(np.array([-0.1, 0.25, 3.0]), 1.0), 1.0).round(6).tolist()
    [-0.1, 0.25, 3.0]
    """
    return linear_rgb / (1 + shoulder * (1 - linear_rgb.clip(0, 1)))


def at_unit_luminance(linear_rgb: Any) -> Any:
    """Scale …×3 colours to a luminance of 1."""
    return linear_rgb / (linear_rgb * constant_like(linear_rgb, LUMINANCE)).sum(-1)[..., None]


def adaptation_matrix(illuminant: Any, method: str = "von-kries") -> Any:
    """Return the …×3×3 matrices that take …×3 illuminants, in linear sRGB, to greys of the same luminance.

    >>> light = np.array([0.8, 0.5, 0.2])
    >>> (adaptation_matrix(light, "bradford") @ light).round(3)
    array([0.542, 0.542, 0.542])
    """
    responses, back = (constant_like(illuminant, table[method]) for table in (RESPONSES, _FROM_RESPONSES))
    gains = responses.sum(1) / (at_unit_luminance(illuminant)[..., None, :] * responses).sum(-1)
    return back @ (gains[..., None] * responses)


def balance_of(illuminant: Any, method: str, gain: float = 1.0) -> Balance:
    """Return the balance that takes the colour of …×3 illuminants out of a middle grey."""
    scene_light = without_shoulder(MIDDLE_GREY * at_unit_luminance(illuminant), SHOULDERS[method])
    return Balance(adaptation_matrix(scene_light, method), SHOULDERS[method], gain)


def illuminant_from(linear_grey: Floats, method: str) -> Floats:
    """Return the illuminant whose balance makes this colour grey, however bright the colour is."""
    scene_light = at_unit_luminance(without_shoulder(linear_grey, SHOULDERS[method]))
    level = MIDDLE_GREY
    for _ in range(8):  # find the level at which the colour shows with a middle grey's luminance
        shown = with_shoulder(level * scene_light, SHOULDERS[method])
        level *= MIDDLE_GREY / float(shown @ LUMINANCE)
    return at_unit_luminance(shown)


def shifted(illuminant: Floats, warmth: float, tint: float) -> Floats:
    """Return the illuminant whose removal leaves the result warmer, and more magenta, by these amounts."""
    return illuminant * np.exp(-warmth * AMBER - tint * MAGENTA)
