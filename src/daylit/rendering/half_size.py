"""Denoising a tile with a model file of version 1, whose network works at half size and gives the change itself."""

import numpy as np

from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.rendering.noise import LEVEL, visibility
from daylit.rendering.tiles import Settings, Tile
from daylit.runtime.compiled import compiled, read_only

#: Tiles overlap by this many pixels, and their sides are padded to a multiple of the second number.
HALO, MULTIPLE = 24, 8
#: The most rows and columns in a tile, not counting its halo.
ROWS, COLUMNS = 384, 768
#: A packed plane holds twice each value, less this.
CENTRE = np.float32(0.8)
#: The packed plane that holds the visibility.
VISIBILITY = 14


@compiled
def _pack(source: Pixels, lifted: Pixels, pixel: tuple[int, ...], numbers: Floats, packed: Floats) -> None:
    channels, step = len(pixel), len(pixel) >= 3
    scale, noise, toe_gain = numbers[0], numbers[1], numbers[2]
    twice = scale + scale
    for y in range(packed.shape[1]):
        before, after = packed[12, y], packed[13, y]
        before[:], after[:] = np.float32(LEVEL) / scale, np.float32(LEVEL) / scale * toe_gain
        for corner in range(4):
            first = corner % 2 * channels
            dark, bright = source[2 * y + corner // 2, first:], lifted[2 * y + corner // 2, first:]
            red, green, blue = packed[corner, y], packed[4 + corner, y], packed[8 + corner, y]
            for x in range(packed.shape[2]):
                i = 2 * channels * x
                r, g, b = np.float32(bright[i]), np.float32(bright[i + step]), np.float32(bright[i + 2 * step])
                red[x], green[x], blue[x] = r * twice - CENTRE, g * twice - CENTRE, b * twice - CENTRE
                after[x] += r + g + b
                before[x] += np.float32(dark[i]) + np.float32(dark[i + step]) + np.float32(dark[i + 2 * step])
        visible = packed[VISIBILITY, y]
        for x in range(packed.shape[2]):
            gain = after[x] / before[x]
            before[x], after[x] = np.sqrt(np.float32(8) * gain * noise), np.sqrt(np.float32(8 * LEVEL) * gain)
            visible[x] = visibility(gain, noise)
        packed[15, y] = 0.5


def _packed(source: Pixels, lifted: Pixels, noise: float, toe_gain: float) -> Floats:
    """Lay a tile out for the denoiser, as 16 planes at half size. The sides are even.

    Planes 0 to 11 are the lifted pixels of each 2×2 block. Then come the noise after the lift, the gain, the
    visibility, and a constant that shows where the tile ends. Black pixels are given `toe_gain`.
    """
    height, width, channels = source.shape
    packed = np.empty((16, height // 2, width // 2), np.float32)
    numbers = np.array([1 / full_scale(source.dtype), noise, toe_gain], np.float32)
    rows = [read_only(np.ascontiguousarray(side)).reshape(height, -1) for side in (source, lifted)]
    _pack(rows[0], rows[1], (0,) * channels, numbers, packed)
    return packed


@compiled
def _add_change(
    change: Floats,
    weights: Floats,
    top: int,
    left: int,
    out: Pixels,
    start: int,
    count: int,
    pixel: tuple[int, ...],
    white: np.float32,
) -> None:
    """Add the denoiser's 12 planes, read from (`top`, `left`), to `count` pixels from `start` of each row of `out`."""
    channels = len(pixel)
    rounding = np.float32(0.5 if white > 1 else 0)
    for y in range(len(out)):
        row, corner = (top + y) // 2, 2 * ((top + y) % 2)
        weight = weights[row, left // 2 :]
        for side in range(2):
            samples = out[y, (start + side) * channels :]
            for c in range(3 if channels >= 3 else 1):
                amounts = change[4 * (c if channels >= 3 else 1) + corner + side, row, left // 2 :]
                for x in range((count + 1 - side) // 2):
                    i = np.uint32(2 * channels * x + c)
                    value = np.float32(samples[i]) + amounts[x] * weight[x] * white + rounding
                    samples[i] = min(max(value, np.float32(0)), white)


def clean_tile(settings: Settings, tile: Tile) -> None:
    """Denoise one tile in `tile.out`."""
    sides = [side[:, tile.columns] for side in (tile.source, tile.lifted)]
    padding = [*((0, -length % MULTIPLE) for length in sides[0].shape[:2]), (0, 0)]
    source, lifted = (np.pad(side, padding, "edge") for side in sides)
    packed = _packed(source, lifted, settings.noise, settings.toe_gain)
    weights = packed[VISIBILITY] if settings.amount is None else np.full_like(packed[0], settings.amount)
    order = [*range(8, 12), *range(4, 8), *range(4), *range(12, 16)] if settings.bgr else list(range(16))
    _add_change(
        settings.network(packed[order])[order[:12]], weights, tile.top, tile.start - tile.columns.start,
        tile.out.reshape(len(tile.out), -1), tile.start, tile.width, (0,) * source.shape[2],
        np.float32(full_scale(source.dtype)),
    )  # fmt: skip
