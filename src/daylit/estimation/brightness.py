"""Bringing a corrected picture to the mean level that the caller asks for."""

from dataclasses import replace

import numpy as np

from daylit.correction import Correction
from daylit.pixels import grid as grids
from daylit.pixels.types import Floats

#: The most stops that are tried each way, and how near the mean must come, where white is 1.
MOST_STOPS, TOLERANCE = 8.0, 0.002


def at_brightness(correction: Correction, thumbnail: Floats, level: float) -> Correction:
    """Return `correction` with as much of its grid as `level` needs, and then as many stops as are still missing."""
    sample = np.ascontiguousarray(thumbnail[1::3, 1::3, :3])

    def mean_with(grid: Floats) -> float:
        pixel_pass = replace(correction, grid=grid).pixel_pass()
        return float((pixel_pass.apply(sample) if pixel_pass else sample).mean())

    unchanged = grids.neutral(len(correction.grid))
    before, after = mean_with(unchanged), mean_with(correction.grid)
    share = np.clip((level - before) / max(after - before, 0.05), 0, 1)
    grid = start = grids.mixed([correction.grid, unchanged], np.array([share, 1 - share]))
    low, high = -MOST_STOPS, MOST_STOPS
    stops = 0.0
    while abs((mean := mean_with(grid)) - level) > TOLERANCE and high - low > 0.01:
        low, high = (stops, high) if mean < level else (low, stops)
        stops = (low + high) / 2
        grid = grids.exposed(start, stops)
    return replace(
        correction, grid=grid, verdict="correct", reasons=("Its brightness was asked for.",), suggestion=None
    )
