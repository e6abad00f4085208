"""Denoising video: each sample is averaged with its own past where nothing has moved, and else with its neighbours.

It is a tenth of the cost of the photo network, and where the scene is still it has more to go by.
"""

import numpy as np
from numpy import float32 as f32

from daylit.pixels.types import Floats, Pixels
from daylit.runtime.compiled import compiled, read_only

#: Motion is judged on blocks of BLOCK rows and twice as many samples.
BLOCK = 8
#: The share of a new frame in a still block. It leaves a third of the noise.
LEAST_SHARE = 0.2


@compiled
def _compare(plane: Pixels, past: Floats, signed: Floats, unsigned: Floats, columns: Floats) -> None:
    for row in range(len(signed)):
        columns[:] = 0
        total, size = columns[0], columns[1]
        top, bottom = BLOCK * row, min(BLOCK * row + BLOCK, len(past))
        for y in range(top, bottom):
            now, before = plane[y], past[y]
            for x in range(len(before)):
                change = f32(now[x]) - before[x]
                total[x] += change
                size[x] += abs(change)
        for block in range(signed.shape[1]):
            left, right = 2 * BLOCK * block, min(2 * BLOCK * (block + 1), past.shape[1])
            share = f32(1 / ((right - left) * (bottom - top)))
            signed[row, block] = abs(total[left:right].sum()) * share
            unsigned[row, block] = size[left:right].sum() * share


@compiled
def _blend(
    plane: Pixels,
    past: Floats,
    shares: Floats,
    apart: int,
    noise: f32,
    grain: f32,
    amount: f32,
    rounding: f32,
    rows: Floats,
) -> None:
    height, width = past.shape
    share, own, above, result = rows[0], rows[1], rows[2], rows[3]
    for x in range(width):
        above[apart + x] = plane[0, x]
    per_noise, reach = f32(1) / noise, f32(1.5) * grain
    for y in range(height):
        if y % BLOCK == 0:
            for x in range(width):
                share[x] = shares[y // BLOCK, x // (2 * BLOCK)]
        now, below, before = plane[y], plane[min(y + 1, height - 1)], past[y]
        left, middle, right, up = own, own[apart:], own[2 * apart :], above[apart:]
        for x in range(width):
            middle[x] = now[x]
        for x in range(apart):
            left[x], middle[width + x] = middle[x], middle[width - apart + x]
        for x in range(width):
            value = middle[x]
            pull = f32(0)
            for neighbour in (left[x], right[x], up[x], f32(below[x])):
                pull += min(max(neighbour - value, -reach), reach)
            # A sample that changed by far more than noise does has moved, whatever the rest of its block did.
            new = min(max(share[x], abs(value - before[x]) * per_noise * f32(0.5) - f32(1.3)), f32(1))
            mean = before[x] + new * (value + pull * (f32(0.08) + f32(0.1) * new) - before[x])
            before[x], up[x], result[x] = mean, value, value + amount * (mean - value) + rounding
        for x in range(width):
            now[x] = result[x]


class TemporalFilter:
    """Cleans one plane of a video in place, frame after frame. A sample's like is `apart` samples along its row."""

    def __init__(self, apart: int = 1) -> None:
        self.apart = apart
        self.past: Floats | None = None

    def forget(self) -> None:
        """Start afresh, as after a cut."""
        self.past = None

    def clean(self, plane: Pixels, width: int, grain: float, amount: float) -> None:
        """Filter the first `width` samples of each row. `grain` is the deviation of the noise, in samples."""
        height = len(plane)
        shares = np.ones((-(-height // BLOCK), -(-width // (2 * BLOCK))), np.float32)
        noise = grain
        if self.past is None or self.past.shape != (height, width):
            self.past = np.zeros((height, width), np.float32)
        else:
            signed, unsigned = np.empty((2, *shares.shape), np.float32)
            _compare(read_only(plane), self.past, signed, unsigned, np.empty((2, width), np.float32))
            # The calmer blocks show the noise, unless everything is moving; then the picture's own grain bounds it.
            calm = np.partition(unsigned.ravel()[::3], unsigned.size // 8)[unsigned.size // 8]
            noise = float(np.clip(1.25 * calm, 0.5 * grain, 2 * grain))
            shares = np.clip(np.maximum(1.5 * unsigned / noise - 1.4, 1.5 * signed / noise - 0.4), LEAST_SHARE, 1)
        numbers = np.array([noise, grain, amount, 0.5 * (plane.dtype.kind == "u")], np.float32)
        _blend(plane, self.past, shares, self.apart, *numbers, np.empty((4, width + 2 * self.apart), np.float32))  # type: ignore[call-arg]
