"""The family of Eq. (1) in Qian et al.: grey world, white patch, shades of grey and the grey edges."""

import numpy as np

from daylit.estimation.classical.filters import curvature, gradients, neighbourhoods, smoothed
from daylit.pixels.types import Floats, Pixels


def minkowski(linear_rgb: Floats, usable: Pixels, order: int, norm: float, scale: float) -> Floats:
    """Return the Minkowski `norm` of each channel's derivative of `order` (0 to 2), after a blur of `scale`.

    >>> pixels = np.array([[[0.3, 0.1, 0.1], [0.4, 0.3, 0.1]]])
    >>> minkowski(pixels, np.ones((1, 2), bool), order=0, norm=np.inf, scale=0)
    array([0.4, 0.3, 0.1])
    """
    blurred = smoothed(linear_rgb, usable, scale)
    if order == 0:
        values = blurred[usable]
    else:
        blocks = neighbourhoods(blurred, usable)
        values = np.linalg.norm(gradients(blocks), axis=1) if order == 1 else curvature(blocks)
    return np.linalg.norm(values, norm, axis=0)
