"""Measuring noise, judging where a lift makes it visible, and moving tiles to and from the denoiser."""

import numpy as np
from numba.extending import register_jitable

from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.runtime.compiled import compiled, read_only, stage

#: Noise is measured on PATCHES × PATCHES squares, each of PATCH × PATCH pixels at full resolution.
PATCHES, PATCH = 8, 16
#: One 8-bit level.
LEVEL = 1 / 255
#: Compression turns grain into blocks and steps that a patch does not show. They count as this much noise.
NOISE_FLOOR = 0.4 * LEVEL
#: In noise alone, the dim patches' figure is seldom over this many times the smoothest patches'.
SPREAD = 1.4
#: Denoising fades in as the noise after the lift goes from the first value to the second ...
VISIBLE = (2.0 * LEVEL, 3.5 * LEVEL)
#: ... and as the gain does likewise. Grain that was not lifted is the photographer's own.
LIFTED = (1.2, 1.6)
#: A packed plane holds twice each value, less this.
CENTRE = np.float32(0.8)
#: The packed plane that holds the visibility.
VISIBILITY = 14


def patch_positions(length: int) -> Pixels:
    """Return the indices, along an axis of at least PATCH pixels, of the patches that noise is measured on."""
    starts = ((2 * np.arange(PATCHES) + 1) * length // (2 * PATCHES) - PATCH // 2).clip(0, length - PATCH)
    return (starts[:, None] + np.arange(PATCH)).astype(np.uint32)


@compiled
def _summarise(pixels: Pixels, rows: Pixels, columns: Pixels, means: Floats, deviations: Floats) -> None:
    colours = 3 if pixels.shape[2] >= 3 else 1
    for i in range(PATCHES):
        for j in range(PATCHES):
            total = energy = np.float32(0)
            for k in range(0, PATCH - 4, 2):
                y0, y1, y2 = rows[i, k], rows[i, k + 2], rows[i, k + 4]
                for m in range(0, PATCH - 4, 2):
                    x0, x1, x2 = columns[j, m], columns[j, m + 2], columns[j, m + 4]
                    for c in range(colours):
                        bend = (
                            _bend(pixels, y0, x0, x1, x2, c)
                            - 2 * _bend(pixels, y1, x0, x1, x2, c)
                            + _bend(pixels, y2, x0, x1, x2, c)
                        )
                        energy += bend * bend
                        total += pixels[y1, x1, c]
            count = colours * (PATCH // 2 - 2) ** 2
            means[i, j], deviations[i, j] = total / count, np.sqrt(energy / count) / 6


@stage
def _bend(pixels: Pixels, y: int, x0: int, x1: int, x2: int, c: int) -> np.float32:
    return np.float32(pixels[y, x0, c]) - np.float32(2) * np.float32(pixels[y, x1, c]) + np.float32(pixels[y, x2, c])


def measure_noise(pixels: Pixels) -> float:
    """Return the deviation of a photo's noise, where full scale is 1.

    It is Immerkær's (1996) second difference, taken two pixels apart because demosaicing makes neighbours
    alike. The smoothest quarter of the dim patches is taken to hold noise alone. Where all shadows have
    texture that is too much, so the three smoothest patches of any level bound it.

    >>> grain = np.random.default_rng(0).normal(0.2, 0.01, (256, 256, 3)).astype(np.float32)
    >>> round(measure_noise(grain), 2)
    0.01
    """
    if min(pixels.shape[:2]) < PATCH:
        return 0.0
    rows, columns = (patch_positions(length) for length in pixels.shape[:2])
    means, deviations = np.empty((2, PATCHES, PATCHES))
    _summarise(read_only(pixels), rows, columns, means, deviations)
    scale = full_scale(pixels.dtype)
    dim = (means > LEVEL * scale) & (means < 0.6 * scale)  # black and white clip their noise away
    usable = np.sort(deviations[dim] if dim.any() else deviations, axis=None)
    unclipped = np.sort(deviations[(means > LEVEL * scale) & (means < 0.96 * scale)])
    most = SPREAD * unclipped[:3].mean() / scale + NOISE_FLOOR if len(unclipped) else 1.0
    return float(min(usable[len(usable) // 4] / scale, most))


@register_jitable
def _ramp(value: float, low: float, high: float) -> np.float32:
    return min(max((value - np.float32(low)) * np.float32(1 / (high - low)), np.float32(0)), np.float32(1))


@register_jitable
def visibility(gain: float, noise: float) -> np.float32:
    """Return how much denoising a region needs, from 0 to 1, given its gain and the photo's noise."""
    lifted_noise = gain * np.sqrt(noise * noise + np.float32(NOISE_FLOOR**2))
    return _ramp(lifted_noise, VISIBLE[0], VISIBLE[1]) * _ramp(gain, LIFTED[0], LIFTED[1])


@compiled
def _pack(source: Pixels, lifted: Pixels, start: int, pixel: tuple[int, ...], numbers: Floats, packed: Floats) -> None:
    channels, step = len(pixel), len(pixel) >= 3
    scale, noise, toe_gain = numbers[0], numbers[1], numbers[2]
    twice = scale + scale
    for y in range(packed.shape[1]):
        before, after = packed[12, y], packed[13, y]
        before[:], after[:] = np.float32(LEVEL) / scale, np.float32(LEVEL) / scale * toe_gain
        for corner in range(4):
            first = (start + corner % 2) * channels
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


def pack(source: Pixels, lifted: Pixels, noise: float, toe_gain: float, columns: slice = slice(0, None)) -> Floats:
    """Lay `columns` of a band out for the denoiser, as 16 planes at half size. The sides are even.

    Planes 0 to 11 are the lifted pixels of each 2×2 block. Then come the noise after the lift, the gain, the
    visibility, and a constant that shows where the tile ends. Black pixels are given `toe_gain`.
    """
    height, width, channels = source[:, columns].shape
    packed = np.empty((16, height // 2, width // 2), np.float32)
    numbers = np.array([1 / full_scale(source.dtype), noise, toe_gain], np.float32)
    rows = [read_only(np.ascontiguousarray(side)).reshape(height, -1) for side in (source, lifted)]
    _pack(rows[0], rows[1], columns.start, (0,) * channels, numbers, packed)
    return packed


@compiled
def add_change(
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
