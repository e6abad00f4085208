"""Illuminant estimators that learn little or nothing.

Each takes H×W×3 linear RGB and an H×W mask of usable pixels, and returns an RGB vector of any length.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from daylit.estimation.classical.bright_pixels import bright_pixels
from daylit.estimation.classical.gamut import gamut_mapping
from daylit.estimation.classical.grey_pixel import grey_pixel
from daylit.estimation.classical.minkowski import minkowski
from daylit.estimation.classical.weighted_edge import weighted_grey_edge
from daylit.pixels.types import Floats, Pixels

#: Scales are in pixels of a 64×64 picture.
METHODS: dict[str, Callable[[Floats, Pixels], Floats]] = {
    "grey-world": partial(minkowski, order=0, norm=1, scale=0),
    "white-patch": partial(minkowski, order=0, norm=np.inf, scale=0),
    "shades-of-grey": partial(minkowski, order=0, norm=4, scale=0),
    "general-grey-world": partial(minkowski, order=0, norm=9, scale=1),
    "grey-edge": partial(minkowski, order=1, norm=2, scale=0.5),
    "second-order-grey-edge": partial(minkowski, order=2, norm=2, scale=0.5),
    "weighted-grey-edge": weighted_grey_edge,
    "bright-pixels": bright_pixels,
    "grey-pixel": grey_pixel,
    "gamut-mapping": gamut_mapping,
}
