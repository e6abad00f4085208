"""Denoising a tile with filters that a network steers. `nn.networks.steered` is the definition.

The tile becomes luma and two chroma planes, split into a Laplacian pyramid. The network sees a summary at a quarter of
the size. It gives the change at that size itself, and for the two finer levels the weights of a 3×3 filter. So the
costly work is done once for 16 pixels.

A tuple's length is known when Numba compiles, so counts are passed as tuples of that length.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import float32 as f32

from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.rendering.noise import LEVEL, NOISE_FLOOR
from daylit.rendering.tiles import Settings, Tile
from daylit.runtime.compiled import compiled, read_only, stage

#: The network's input planes: the coarse detail and the colour, three planes each; the luma detail at half size across,
#: down and diagonally; the roughness of luma in four directions, and of chroma; the noise after the lift; the gain.
COARSE, COLOUR, HALF_DETAIL, ROUGHNESS, CHROMA_ROUGHNESS, NOISE, GAIN, INPUTS = 0, 3, 6, 9, 13, 14, 15, 16
#: Its output planes: the coarse change, then the filters at half size and at full size. A filter's weights are for
#: luma's centre, for its neighbours across, down and along both diagonals, and for chroma's centre.
HALF_FILTER, FULL_FILTER, OUTPUTS = 3, 9, 15
#: Inputs level off at about this many times the noise, so that a strong edge does not drown its neighbours.
DETAIL_KNEE, COLOUR_KNEE, ROUGHNESS_KNEE = 3.0, 6.0, 2.0
#: The output planes that change luma.
FOR_LUMA = (0, *range(HALF_FILTER, HALF_FILTER + 5), *range(FULL_FILTER, FULL_FILTER + 5))
#: Noise can explain a roughness of this many times its deviation, taken to be at least about the second value.
EXPLAINED, LEAST_NOISE = 1.2, 1.6 * LEVEL
#: This much is added above and below the line of a gain, so that black has one.
BLACK = LEVEL / 12
#: Tiles overlap by this many pixels, and their sides are padded to a multiple of the second number.
HALO, MULTIPLE = 32, 16
#: The most rows and columns in a tile, not counting its halo.
ROWS, COLUMNS = 512, 1024


@stage
def _luma(red: f32, green: f32, blue: f32) -> f32:
    return f32(0.25) * (red + blue) + f32(0.5) * green


@compiled
def _load(
    source: Pixels, lifted: Pixels, start: int, count: int, pixel: tuple[int, ...], scale: f32, red_first: f32,
    planes: Floats, before: Floats, sums: Floats,
) -> None:  # fmt: skip
    """Fill `planes` with luma and chroma, and `before` with the source's luma at a quarter. The edges are repeated."""
    channels, step = len(pixel), len(pixel) >= 3
    for y in range(planes.shape[1]):
        row = min(y, len(source) - 1)
        dark, bright = source[row, start * channels :], lifted[row, start * channels :]
        luma, orange, tint = planes[0, y], planes[1, y], planes[2, y]
        for x in range(count):
            i = channels * x
            r, g, b = f32(bright[i]), f32(bright[i + step]), f32(bright[i + 2 * step])
            luma[x], orange[x] = _luma(r, g, b) * scale, (r - b) * (f32(0.5) * scale * red_first)
            tint[x] = ((g - r) + (g - b)) * (f32(0.25) * scale)
        if y % 4 == 0:
            sums[:] = 0
        for x in range(count):
            i = channels * x
            sums[x] += _luma(f32(dark[i]), f32(dark[i + step]), f32(dark[i + 2 * step]))
        for x in range(count, len(luma)):
            luma[x], orange[x], tint[x], sums[x] = luma[x - 1], orange[x - 1], tint[x - 1], sums[x - 1]
        if y % 4 == 3:
            _sum_fours(sums, before[y // 4], scale / f32(16))


@stage
def _sum_fours(row: Floats, out: Floats, scale: f32) -> None:
    for x in range(len(out)):
        out[x] = (row[4 * x] + row[4 * x + 1] + row[4 * x + 2] + row[4 * x + 3]) * scale


@compiled
def _halve(fine: Floats, coarse: Floats) -> None:
    for plane in range(3):
        for y in range(coarse.shape[1]):
            upper, lower, out = fine[plane, 2 * y], fine[plane, 2 * y + 1], coarse[plane, y]
            for x in range(len(out)):
                out[x] = f32(0.25) * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])


@stage
def _add_enlarged_row(coarse: Floats, y: int, out: Floats, sign: f32, line: Floats) -> None:
    """Add row `y` of a plane that is doubled bilinearly to `out`. `line` is spare."""
    near, far = coarse[y // 2], coarse[min(max(y // 2 + 2 * (y % 2) - 1, 0), len(coarse) - 1)]
    for x in range(len(near)):
        line[x + 1] = sign * (f32(3 / 16) * near[x] + f32(1 / 16) * far[x])
    line[0], line[len(near) + 1] = line[1], line[len(near)]
    for x in range(len(near)):
        middle = f32(3) * line[x + 1]
        out[2 * x] += middle + line[x]
        out[2 * x + 1] += middle + line[x + 2]


@compiled
def _add_enlarged(coarse: Floats, fine: Floats, sign: f32, line: Floats) -> None:
    for plane in range(3):
        for y in range(fine.shape[1]):
            _add_enlarged_row(coarse[plane], y, fine[plane, y], sign, line)


@stage
def _rows_around(plane: Floats, y: int) -> tuple[Floats, Floats, Floats]:
    return plane[max(y - 1, 0)], plane[y], plane[min(y + 1, len(plane) - 1)]


@stage
def _add_steps(here: Floats, there: Floats, shift: int, sums: Floats) -> None:
    """Add to `sums` how far each sample of `here` is from the one `shift` further on in `there`."""
    last = len(here) - 1
    inner, others, totals = here[1:], there[1 + shift :], sums[1:]
    for x in range(last - 1):
        totals[x] += abs(others[x] - inner[x])
    sums[0] += abs(there[max(shift, 0)] - here[0])
    sums[last] += abs(there[last + min(shift, 0)] - here[last])


@stage
def _levelled(values: Floats, units: Floats, knee: f32, height: f32, out: Floats) -> None:
    for x in range(len(out)):
        value, limit = values[x], knee * units[x]
        out[x] = height * value / np.sqrt(value * value + limit * limit)


@compiled
def _summarise(
    full: Floats, half: Floats, coarse: Floats, colour: Floats, gains: Floats, units: Floats, summary: Floats,
    sums: Floats,
) -> None:  # fmt: skip
    for y in range(summary.shape[1]):
        sums[:] = 0
        chroma, unit = sums[4], units[y]
        for row in range(4 * y, 4 * y + 4):
            _, luma, below = _rows_around(full[0], row)
            _add_steps(luma, luma, 1, sums[0])
            for direction, shift in enumerate((0, 1, -1)):
                _add_steps(luma, below, shift, sums[1 + direction])
            orange, tint = full[1, row], full[2, row]
            for x in range(len(chroma)):
                chroma[x] += abs(orange[x]) + abs(tint[x])
        for kind in range(5):
            _sum_fours(sums[kind], summary[ROUGHNESS + kind, y], f32(1 / 16))
        chroma = summary[CHROMA_ROUGHNESS, y]
        for row in range(2 * y, 2 * y + 2):
            orange, tint = half[1, row], half[2, row]
            for x in range(len(chroma)):
                both = abs(orange[2 * x]) + abs(orange[2 * x + 1]) + abs(tint[2 * x]) + abs(tint[2 * x + 1])
                chroma[x] += f32(0.25) * both
        for kind in range(5):
            rough = summary[ROUGHNESS + kind, y]
            for x in range(len(rough)):
                rough[x] = f32(4) * rough[x] / (rough[x] + f32(ROUGHNESS_KNEE) * unit[x]) - f32(1)

        upper, lower, across, down, diagonal = half[0, 2 * y], half[0, 2 * y + 1], sums[0], sums[1], sums[2]
        for x in range(len(unit)):
            a, b, c, d = upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]
            across[x], down[x] = f32(0.5) * (a - b + c - d), f32(0.5) * (a + b - c - d)
            diagonal[x] = f32(0.5) * (a - b - c + d)
        for plane in range(3):
            _levelled(coarse[plane, y], unit, f32(DETAIL_KNEE), f32(3), summary[COARSE + plane, y])
            _levelled(sums[plane], unit, f32(DETAIL_KNEE), f32(3), summary[HALF_DETAIL + plane, y])
        for plane in (1, 2):
            _levelled(colour[plane, y], unit, f32(COLOUR_KNEE), f32(2), summary[COLOUR + plane, y])
        luma, level, gain = colour[0, y], summary[COLOUR, y], gains[y]
        noise, lift = summary[NOISE, y], summary[GAIN, y]
        for x in range(len(unit)):
            level[x] = f32(2) * luma[x] - f32(0.8)
            noise[x], lift[x] = np.sqrt(f32(32) * unit[x]), np.sqrt(f32(32 * LEVEL) * gain[x])


def explained(noise: Any) -> Any:
    """Return the most roughness that noise can explain, over the `ROUGHNESS_KNEE` that its planes level off at."""
    return EXPLAINED / ROUGHNESS_KNEE * ((noise**2 + LEAST_NOISE**2) / (noise**2 + NOISE_FLOOR**2)) ** 0.5


@compiled
def _weigh(
    steering: Floats, weights: Floats, summary: Floats, limit: f32, units: Floats, colour: Floats, coarse: Floats,
    for_luma: Floats,
) -> None:  # fmt: skip
    """Scale the steering by how much is to be done, and turn its first planes into the change at a quarter size."""
    for y in range(len(units)):
        for_chroma, unit, rough = weights[y], units[y], summary[ROUGHNESS:]
        across, down, falling, rising = rough[0, y], rough[1, y], rough[2, y], rough[3, y]
        for x in range(len(unit)):
            least = min(across[x], down[x], falling[x], rising[x])
            share = limit * (f32(3) - least) / (least + f32(1.001))
            for_luma[x] = for_chroma[x] * min(share * share, f32(1))
        for plane in range(OUTPUTS):
            row, weight = steering[plane, y], for_luma if plane in FOR_LUMA else for_chroma
            for x in range(len(row)):
                row[x] *= weight[x] * (unit[x] if plane < HALF_FILTER else f32(1))
        orange, tint, orange_detail, tint_detail = colour[1, y], colour[2, y], coarse[1, y], coarse[2, y]
        for plane in (1, 2):
            row = steering[plane, y]
            for x in range(len(row)):  # so grey gains no colour
                most = f32(2) * (abs(orange[x]) + abs(tint[x]) + abs(orange_detail[x]) + abs(tint_detail[x]))
                row[x] = min(max(row[x], -most), most)


@stage
def _spread(filters: Floats, y: int, block: tuple[int, ...], out: Floats) -> None:
    """Repeat a row of each filter weight for the len(block) pixels that share it."""
    for weight in range(len(out)):
        few, many = filters[weight, y], out[weight]
        for x in range(len(few)):
            for k in range(len(block)):
                many[len(block) * x + k] = few[x]


@stage
def _filtered(rows: tuple[Floats, Floats, Floats], left: int, x: int, right: int, w: tuple[Any, ...]) -> f32:
    above, here, below = rows
    straight = w[1][x] * (here[left] + here[right]) + w[2][x] * (above[x] + below[x])
    slanted = w[3][x] * (above[left] + below[right]) + w[4][x] * (above[right] + below[left])
    return w[0][x] * here[x] + f32(0.25) * (straight + slanted)


@stage
def _change_row(
    detail: Floats, coarser: Floats, y: int, weights: Floats, out: tuple[Floats, Floats, Floats], line: Floats
) -> None:
    """Work out row `y` of the change to one level: its filtered detail, and the change to the level above it."""
    luma, rows, last = out[0], _rows_around(detail[0], y), detail.shape[2] - 1
    w = weights[0], weights[1], weights[2], weights[3], weights[4]
    for x in range(last - 1):
        line[x] = _filtered(rows, x, x + 1, x + 2, w)
    for x in range(last - 1):
        luma[x + 1] = line[x]
    luma[0], luma[last] = _filtered(rows, 0, 0, 1, w), _filtered(rows, last - 1, last, last, w)
    for plane in (1, 2):
        change, chroma, weight = out[plane], detail[plane, y], weights[5]
        for x in range(last + 1):
            change[x] = weight[x] * chroma[x]
    for plane in range(3):
        _add_enlarged_row(coarser[plane], y, out[plane], f32(1), line)


@compiled
def _change_half(half: Floats, steering: Floats, change: Floats, spare: Floats) -> None:
    weights, filters = spare[:6], steering[HALF_FILTER:]
    for y in range(half.shape[1]):
        if y % 2 == 0:
            _spread(filters, y // 2, (0, 0), weights)
        _change_row(half, steering, y, weights, (change[0, y], change[1, y], change[2, y]), spare[6])


@compiled
def _store(
    full: Floats, steering: Floats, coarser: Floats, top: int, left: int, out: Pixels, start: int, count: int,
    pixel: tuple[int, ...], white: f32, red_first: f32, spare: Floats,
) -> None:  # fmt: skip
    """Add the change, read from (`top`, `left`), to `count` pixels from `start` of each row of `out`."""
    channels, rounding = len(pixel), f32(0.5 if white > 1 else 0)
    weights, filters = spare[:6], steering[FULL_FILTER:]
    for y in range(top, top + len(out)):
        if y % 4 == 0:
            _spread(filters, y // 4, (0, 0, 0, 0), weights)
        _change_row(full, coarser, y, weights, (spare[7], spare[8], spare[9]), spare[6])
        lumas, oranges, tints = spare[7, left:], spare[8, left:], spare[9, left:]
        samples = out[y - top, start * channels :]
        for x in range(count):
            luma, orange, tint = lumas[x] * white + rounding, oranges[x] * white * red_first, tints[x] * white
            if channels >= 3:
                _add(samples, channels * x, luma + orange - tint, white)
                _add(samples, channels * x + 1, luma + tint, white)
                _add(samples, channels * x + 2, luma - orange - tint, white)
            else:
                _add(samples, channels * x, luma, white)


@stage
def _add(samples: Pixels, index: int, change: f32, white: f32) -> None:
    value = min(max(f32(samples[index]) + change, f32(0)), white)
    if isinstance(samples[index], np.float32):
        samples[index] = value
    else:
        samples[index] = np.int32(value)


@compiled
def _keep_black(luma: Floats, lifted: Pixels, top: int, left: int, out: Pixels, pixel: tuple[int, ...]) -> None:
    """Put back black pixels in or beside a 4×4 block of black, as in a bar. `out` is at (`top`, `left`)."""
    colours = 3 if len(pixel) >= 3 else 1
    for row in range(top // 4, (top + len(out) + 3) // 4):
        above, here, below = _rows_around(luma, row)
        for column in range(left // 4, (left + out.shape[1] + 3) // 4):
            least = f32(1)
            for x in (max(column - 1, 0), column, min(column + 1, len(here) - 1)):
                least = min(least, above[x], here[x], below[x])
            if least > 0:
                continue
            for y in range(4 * row - top, min(4 * row + 4 - top, len(out))):
                for x in range(4 * column - left, min(4 * column + 4 - left, out.shape[1])):
                    if max(lifted[y, x, 0], lifted[y, x, colours // 2], lifted[y, x, colours - 1]) == 0:
                        for c in range(colours):
                            out[y, x, c] = 0


def clean_tile(settings: Settings, tile: Tile) -> None:
    """Denoise one tile in `tile.out`."""
    height, count, channels = tile.source[:, tile.columns].shape
    height, width = height + -height % MULTIPLE, count + -count % MULTIPLE
    full, half, colour, eighth, sixteenth = levels = [np.empty((3, height >> n, width >> n), f32) for n in range(5)]
    before, spare = np.empty(colour.shape[1:], f32), np.empty((10, width), f32)
    pixel, white, red_first = (0,) * channels, f32(full_scale(tile.out.dtype)), f32(-1 if settings.bgr else 1)
    source, lifted = (read_only(side).reshape(len(side), -1) for side in (tile.source, tile.lifted))
    _load(source, lifted, tile.columns.start, count, pixel, f32(1) / white, red_first, full, before, spare[0])
    for fine, coarser in pairwise(levels):
        _halve(fine, coarser)
    coarse, eighth[:] = colour.copy(), 0
    for coarser, fine, sign in ((half, full, -1), (colour, half, -1), (sixteenth, eighth, 1), (eighth, coarse, -1)):
        _add_enlarged(coarser, fine, f32(sign), spare[0])

    gains = (np.maximum(colour[0], 0) + f32(BLACK * settings.toe_gain)) / (np.maximum(before, 0) + f32(BLACK))
    units = gains * f32(np.hypot(settings.noise, NOISE_FLOOR))
    summary = np.empty((INPUTS, *gains.shape), f32)
    _summarise(full, half, coarse, colour, gains, units, summary, spare[:5])
    steering, change = settings.network(summary), np.empty_like(half)
    _weigh(steering, settings.weights(gains), summary, f32(explained(settings.noise)), units, colour, coarse, spare[0])
    _change_half(half, steering, change, spare)
    left, rows = tile.start - tile.columns.start, tile.out.reshape(len(tile.out), -1)
    _store(full, steering, change, tile.top, left, rows, tile.start, tile.width, pixel, white, red_first, spare)
    if not colour[0].all():
        own = np.s_[:, tile.start : tile.start + tile.width]
        _keep_black(colour[0], tile.lifted[tile.top :][own], tile.top, left, tile.out[own], pixel)
