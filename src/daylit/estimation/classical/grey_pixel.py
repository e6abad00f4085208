"""Grey pixel (Yang, Gao and Li, 2015), with the local deviation as its measure of contrast."""

import numpy as np

from daylit.estimation.classical.filters import neighbourhoods
from daylit.pixels.types import Floats, Pixels


def grey_pixel(linear_rgb: Floats, usable: Pixels, share: float = 0.02) -> Floats:
    """Average the `share` of pixels that are most likely grey.

    The light's colour cancels in the local contrast of a logarithm. Where that contrast is the same in
    all three channels, and the pixel is bright enough to trust, the surface is probably grey.
    """
    blocks = neighbourhoods(linear_rgb, usable)
    contrast = np.log(blocks + 1e-9).std((2, 3))
    textured = contrast.min(1) > 1e-3
    colours, contrast = blocks[textured, :, 1, 1], contrast[textured]
    doubt = contrast.std(1) / contrast.mean(1) / (colours.mean(1) + 1e-9)
    return colours[np.argsort(doubt)[: int(share * len(doubt)) + 1]].sum(0)
