"""The colour that a clipped highlight most likely had, judged from the bright pixels at its rim."""

import numpy as np
from PIL import Image

from daylit.pixels.sampling import sample_positions
from daylit.pixels.types import Floats, Pixels, colours, highest

#: The picture is read at this many points a side, and the colours are kept in a grid of this many cells a side.
POINTS, CELLS = 384, 64
#: A channel counts as clipped more and more over this range of its limit. Demosaicing blurs the edge.
CLIPPING = (0.92, 0.98)
#: The share of a neighbourhood that must be rim for its own colour to count as much as that of a wider one.
EVIDENCE = 0.002


def rim_colours(samples: Pixels, limits: Floats) -> Floats:
    """Return CELLS×CELLS×3 camera RGB with a mean of 1. It is grey where no highlight has a rim."""
    grid = np.ones((CELLS, CELLS, 3), np.float32)
    rows, columns = (sample_positions(length, POINTS, 1).ravel() for length in samples.shape[:2])
    rgb = colours(samples[rows[:, None], columns]).astype(np.float32)
    nearness = highest(rgb / limits.astype(np.float32))
    clipped = nearness > CLIPPING[0]
    if not clipped.any():
        return grid
    beside_clipped = _blurred(clipped.astype(np.float32), POINTS // 3, POINTS) > 0
    weight = (beside_clipped & ~clipped) * np.maximum(2 * nearness - 1, 0) ** 2
    chromaticity = 3 * rgb.transpose(2, 0, 1) / np.maximum(rgb.sum(2), 1)
    for side in (1, CELLS // 16, CELLS // 8, CELLS // 4):  # each scale overrules the last where it knows more
        sums = np.dstack([_blurred(plane * weight, side, CELLS) for plane in chromaticity])
        grid = (sums + EVIDENCE * grid) / (_blurred(weight, side, CELLS)[..., None] + EVIDENCE)
    return grid


def _blurred(plane: Floats, detail: int, side: int) -> Floats:
    """Return a side×side plane that has no more detail than a detail×detail one."""
    smooth = Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(plane).resize((detail, detail), smooth).resize((side, side), smooth))
