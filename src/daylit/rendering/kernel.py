"""The one pass over the pixels: white balance, the slice and the division. `nn.slicing` is its definition.

Each row is cut into chunks. A chunk is loaded into planes of float32 that stay in the first-level cache,
and each stage is a branch-free loop along a plane, which LLVM turns into vector code. The grid is
interpolated in y once a row. Along the guide it is a sum of hinges, Σ kᵈ·max(z, d), which needs no lookup.

A tuple's length is known when Numba compiles, so channel counts are passed as tuples of that length.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from daylit.pixels.grid import AFFINE_CHANNELS, DEPTH, GAIN_CHANNELS
from daylit.pixels.spaces import CURVE_POINTS
from daylit.pixels.transfer import CLIPPING, GLARE, TOE_ENCODED, TOE_LINEAR, TOE_SLOPE
from daylit.pixels.types import Floats, Pixels
from daylit.runtime.compiled import compiled, stage

CHUNK = 256
#: Loops over part of a chunk run on to a multiple of this, so that they need no scalar tail.
LANES = 16
# Where each plane starts in the work buffer. RED, GREEN and BLUE follow one another.
RED, GREEN, BLUE, EXCESS = (plane * CHUNK for plane in range(4))
PADDED = CHUNK + LANES
GUIDE, CELLS = 4 * CHUNK, 4 * CHUNK + PADDED
LINE = CELLS + AFFINE_CHANNELS * PADDED

#: Least-squares fits to the sRGB curve above its toe, lowest power first, true to 0.03 of an 8-bit level.
#: The first decodes; the second encodes, from the square root of light. A power would not vectorise.
DECODE = (0.00092763392, 0.032398018, 0.52250157, 0.65696236, -0.29407402, 0.081364203)
ENCODE = (-0.043323192, 1.6102857, -2.2872385, 5.8745262, -10.2005, 10.701843, -6.1062528, 1.4506985)
#: How samples relate to light.
SRGB_CURVE, TABLE, LINEAR = range(3)


class KernelParameters(NamedTuple):
    """A correction in the form that the kernel reads. `rendering.pixel_pass` builds it."""

    #: H×(W·C·D): at each node and channel, a constant and the weights of the hinges at 0 to D − 2.
    hinges: Floats
    #: Three matrices: the white balance in the picture's own primaries, then to and from sRGB's.
    matrices: Floats
    #: The largest gain of the white balance, or 0 where there is none.
    top_gain: np.float32
    #: The shoulder that is undone around the white balance, or 0, and the gain that its matrix includes.
    shoulder: np.float32
    gain: np.float32
    #: The most light that a stored sample can hold, and that an sRGB channel may then have.
    peak: np.float32
    headroom: np.float32
    curve: int


def work_buffer(parameters: KernelParameters) -> Floats:
    """Allocate one thread's planes, starting on a cache line."""
    buffer = np.zeros(LINE + parameters.hinges.shape[1] + LANES, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :]


@stage
def _decode_srgb(work: Floats) -> None:
    for i in range(3 * CHUNK):
        value = abs(work[i])  # mirrored below zero, for colours outside the sRGB gamut
        light = f32(DECODE[5])
        for term in (DECODE[4], DECODE[3], DECODE[2], DECODE[1], DECODE[0]):
            light = light * value + f32(term)
        work[i] = np.copysign(light if value > f32(TOE_ENCODED) else value * f32(1 / TOE_SLOPE), work[i])


@stage
def _encode_srgb(work: Floats) -> None:
    for i in range(3 * CHUNK):
        light = min(abs(work[i]), f32(1))
        even, odd = f32(ENCODE[6]), f32(ENCODE[7])  # both are polynomials in light, so neither waits for the root
        for power in (4, 2, 0):
            even, odd = even * light + f32(ENCODE[power]), odd * light + f32(ENCODE[power + 1])
        value = even + odd * np.sqrt(light)
        work[i] = np.copysign(value if light > f32(TOE_LINEAR) else light * f32(TOE_SLOPE), work[i])


@stage
def _look_up(work: Floats, table: Floats) -> None:
    for i in range(3 * CHUNK):
        place = min(max(work[i], f32(0)), f32(1)) * f32(CURVE_POINTS - 1)
        low = min(np.uint32(place), np.uint32(CURVE_POINTS - 1))
        work[i] = table[low] + (place - f32(low)) * (table[low + np.uint32(1)] - table[low])


@stage
def _entries(m: Floats) -> tuple[Any, ...]:
    """Read a matrix into registers. Read inside a loop, it might be changed by each store."""
    return m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1], m[1, 2], m[2, 0], m[2, 1], m[2, 2]


@stage
def _times(m: tuple[Any, ...], r: f32, g: f32, b: f32) -> tuple[f32, f32, f32]:
    return m[0] * r + m[1] * g + m[2] * b, m[3] * r + m[4] * g + m[5] * b, m[6] * r + m[7] * g + m[8] * b


@stage
def _mix(work: Floats, matrix: Floats) -> None:
    m = _entries(matrix)
    for i in range(CHUNK):
        work[RED + i], work[GREEN + i], work[BLUE + i] = _times(m, work[RED + i], work[GREEN + i], work[BLUE + i])


@stage
def _unclipped(before: f32, after: f32, white: f32, glare: f32, top_gain: f32, per_peak: f32) -> f32:
    """A clipped channel was brighter than it says. Raise it towards the others, so that highlights stay white."""
    clipped = max((before * per_peak - f32(1 - CLIPPING)) * f32(1 / CLIPPING), glare)
    return after + clipped * max(min(white, before * top_gain) - after, f32(0))


@stage
def _divided(r: f32, g: f32, b: f32, scale: f32, base: f32, slope: f32, most: f32) -> tuple[f32, f32, f32]:
    """Return scale·v / (base + slope·v) for each channel, with v held between 0 and `most` below the line.

    Undoing a shoulder and putting it back both have this form. The three share one division, which is slow.
    """
    x, y = base + slope * min(max(r, f32(0)), most), base + slope * min(max(g, f32(0)), most)
    z = base + slope * min(max(b, f32(0)), most)
    shared = scale / (x * y * z)
    return r * (y * z * shared), g * (x * z * shared), b * (x * y * shared)


@stage
def _has_highlights(work: Floats, peak: f32) -> bool:
    """Tell whether any pixel is bright enough for `_unclipped` to change it."""
    found, clips, glares = np.int32(0), f32(1 - CLIPPING) * peak, f32(GLARE[0]) * peak
    for i in range(CHUNK):
        r, g, b = work[RED + i], work[GREEN + i], work[BLUE + i]
        found = np.int32(found | ((max(r, g, b) > clips) | (_middle(r, g, b) > glares)))
    return int(found) > 0


@stage
def _middle(r: f32, g: f32, b: f32) -> f32:
    return max(min(r, g), min(max(r, g), b))


@stage
def _balance(work: Floats, parameters: KernelParameters) -> None:
    """Three short loops are faster than one, whose constants would not fit in the 16 registers of AVX2."""
    shoulder, gain, has_highlights = parameters.shoulder, parameters.gain, _has_highlights(work, parameters.peak)
    if has_highlights:
        for i in range(3 * CHUNK):
            work[CELLS + i] = work[i]  # these planes are free until the slice
    m, top_gain, per_peak = _entries(parameters.matrices[0]), parameters.top_gain, f32(1) / parameters.peak
    for i in range(CHUNK):
        r, g, b = _divided(work[RED + i], work[GREEN + i], work[BLUE + i], f32(1), f32(1) + shoulder, -shoulder, f32(1))
        work[RED + i], work[GREEN + i], work[BLUE + i] = _times(m, r, g, b)
    for i in range(CHUNK):
        work[RED + i], work[GREEN + i], work[BLUE + i] = _divided(
            work[RED + i], work[GREEN + i], work[BLUE + i], f32(1) + shoulder, f32(1), shoulder / gain, gain
        )
    if not has_highlights:
        return
    for i in range(CHUNK):
        r, g, b = work[CELLS + RED + i], work[CELLS + GREEN + i], work[CELLS + BLUE + i]
        red, green, blue = work[RED + i], work[GREEN + i], work[BLUE + i]
        white = max(red, green, blue, min(r, g, b))
        glare = min(max((_middle(r, g, b) * per_peak - f32(GLARE[0])) * f32(1 / (GLARE[1] - GLARE[0])), f32(0)), f32(1))
        work[RED + i] = _unclipped(r, red, white, glare, top_gain, per_peak)
        work[GREEN + i] = _unclipped(g, green, white, glare, top_gain, per_peak)
        work[BLUE + i] = _unclipped(b, blue, white, glare, top_gain, per_peak)


@stage
def _has_excess(work: Floats) -> bool:
    found = np.int32(0)
    for i in range(3 * CHUNK):
        found = np.int32(found | (abs(work[i]) > f32(1)))
    return int(found) > 0


@stage
def _set_excess_aside(work: Floats, headroom: f32) -> None:
    """Scale light above white down to white, keeping its hue, and note the factor."""
    for i in range(CHUNK):
        excess = max(abs(work[RED + i]), abs(work[GREEN + i]), abs(work[BLUE + i]), f32(1))
        work[EXCESS + i], scale = min(excess, headroom), f32(1) / excess
        for plane in (RED, GREEN, BLUE):
            work[plane + i] *= scale


@stage
def _hinges(work: Floats, node: int) -> tuple[Any, ...]:
    """Read one node's weights into registers."""
    k = work[node:]
    return k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7]


@stage
def _along_guide(k: tuple[Any, ...], z: f32) -> f32:
    low = k[0] + k[1] * z + k[2] * max(z, f32(1)) + k[3] * max(z, f32(2)) + k[4] * max(z, f32(3))
    return low + k[5] * max(z, f32(4)) + k[6] * max(z, f32(5)) + k[7] * max(z, f32(6))


@stage
def _interpolate(work: Floats, node: int, stride: int, out: int, start: int, count: int, t: f32, step: f32) -> None:
    """Fill part of one channel's plane from the hinges of the nodes to its left and right."""
    before, after = _hinges(work, node), _hinges(work, node + stride)
    for i in range(count):
        z = work[np.uint64(GUIDE + start + i)]  # an unsigned index is not checked for counting from the end
        left, right = _along_guide(before, z), _along_guide(after, z)
        work[np.uint64(out + start + i)] = left + (t + f32(np.int32(i)) * step) * (right - left)


@stage
def _slice(work: Floats, parameters: KernelParameters, cell: tuple[int, ...], x: int, count: int, width: int) -> None:
    for i in range(CHUNK):
        peak = max(work[RED + i], work[GREEN + i], work[BLUE + i], f32(0))
        work[GUIDE + i] = np.sqrt(min(peak, f32(1))) * f32(DEPTH - 1)
    stride = len(cell) * DEPTH
    spans = parameters.hinges.shape[1] // stride - 1
    step = spans / max(width - 1, 1)
    start = 0
    while start < count:
        span = min(int((x + start) * step), spans - 1)
        end = count if span == spans - 1 else min(max(int((span + 1) / step) + 1 - x, start + 1), count)
        rounded, t = (end - start + LANES - 1) // LANES * LANES, f32((x + start) * step - span)
        for channel in range(len(cell)):
            node = LINE + span * stride + channel * DEPTH
            _interpolate(work, node, stride, CELLS + channel * PADDED, start, rounded, t, f32(step))
        start = end


@stage
def _divide(work: Floats) -> None:
    for i in range(CHUNK):
        r, g, b = work[RED + i], work[GREEN + i], work[BLUE + i]
        peak, saturation = max(r, g, b), work[CELLS + 3 * PADDED + i]
        r = (peak - saturation * (peak - r)) / work[CELLS + i]
        g = (peak - saturation * (peak - g)) / work[CELLS + PADDED + i]
        b = (peak - saturation * (peak - b)) / work[CELLS + 2 * PADDED + i]
        scale = f32(1) / max(r, g, b, f32(1))
        work[RED + i], work[GREEN + i], work[BLUE + i] = r * scale, g * scale, b * scale


@stage
def _divide_alike(work: Floats) -> None:
    """Divide all three channels by one light. The highest stays the highest, so one division also stops it clipping."""
    for i in range(CHUNK):
        r, g, b = work[RED + i], work[GREEN + i], work[BLUE + i]
        peak, saturation = max(r, g, b), work[CELLS + PADDED + i]
        gain = f32(1) / max(work[CELLS + i], peak)
        scale = saturation * gain
        offset = peak * (gain - scale)
        work[RED + i], work[GREEN + i], work[BLUE + i] = r * scale + offset, g * scale + offset, b * scale + offset


@stage
def _divide_grey(work: Floats) -> None:
    for i in range(CHUNK):
        work[GREEN + i] /= work[CELLS + i]


@stage
def _affine(work: Floats) -> None:
    for i in range(CHUNK):
        r, g, b = work[RED + i], work[GREEN + i], work[BLUE + i]
        for channel in range(3):
            row = CELLS + 4 * channel * PADDED + i
            value = work[row] * r + work[row + PADDED] * g + work[row + 2 * PADDED] * b + work[row + 3 * PADDED]
            work[channel * CHUNK + i] = min(value, f32(1))


@stage
def _from_stored(work: Floats, parameters: KernelParameters, tables: Floats) -> None:
    if parameters.curve == SRGB_CURVE:
        _decode_srgb(work)
    elif parameters.curve == TABLE:
        _look_up(work, tables[0])


@stage
def _to_stored(work: Floats, parameters: KernelParameters, tables: Floats) -> None:
    if parameters.curve == SRGB_CURVE:
        _encode_srgb(work)
    elif parameters.curve == TABLE:
        per_peak = f32(1) / parameters.peak
        for i in range(3 * CHUNK):
            work[i] = np.sqrt(np.sqrt(max(work[i] * per_peak, f32(0))))
        _look_up(work, tables[1])


@stage
def _correct(
    work: Floats,
    parameters: KernelParameters,
    cell: tuple[int, ...],
    tables: Floats | None,
    x: int,
    count: int,
    width: int,
) -> None:
    """Correct one chunk in place. `tables` is None for sRGB, which compiles the other spaces' stages away."""
    if tables is not None:
        _from_stored(work, parameters, tables)
    elif parameters.top_gain:
        _decode_srgb(work)
    if parameters.top_gain:
        _balance(work, parameters)
    if tables is not None:
        _mix(work, parameters.matrices[1])
    if tables is not None or parameters.top_gain:
        if tables is not None or _has_excess(work):
            _set_excess_aside(work, parameters.headroom)
        _encode_srgb(work)

    _slice(work, parameters, cell, x, count, width)
    if len(cell) == AFFINE_CHANNELS:
        _affine(work)
    elif len(cell) == GAIN_CHANNELS:
        _divide(work)
    elif len(cell) == 2:
        _divide_alike(work)
    else:
        _divide_grey(work)

    if tables is not None:
        _decode_srgb(work)
        for i in range(CHUNK):
            for plane in (RED, GREEN, BLUE):
                work[plane + i] *= work[EXCESS + i]
        _mix(work, parameters.matrices[2])
        _to_stored(work, parameters, tables)


@stage
def _start_row(work: Floats, hinges: Floats, y: int, height: int) -> None:
    place = y * (len(hinges) - 1) / max(height - 1, 1)
    row = min(int(place), len(hinges) - 2)
    t, above, below, line = f32(place - row), hinges[row], hinges[row + 1], work[LINE:]
    for i in range(len(above)):
        line[i] = above[i] + t * (below[i] - above[i])


@stage
def _load(work: Floats, samples: Pixels, count: int, pixel: tuple[int, ...], per_white: f32) -> None:
    channels, step = len(pixel), len(pixel) >= 3  # grey serves as all three colours
    for i in range(count):
        work[RED + i] = f32(samples[channels * i]) * per_white
        work[GREEN + i] = f32(samples[channels * i + step]) * per_white
        work[BLUE + i] = f32(samples[channels * i + 2 * step]) * per_white


@stage
def _sample(value: f32, like: Any, white: f32, most: f32) -> Any:
    """Round `value`, where 1 is white, to a sample of the type of `like`."""
    if isinstance(like, np.float32):
        return min(max(value, f32(0)), most)
    return np.int32(min(max(value * white + f32(0.5), f32(0)), white))


@stage
def _store(
    work: Floats, source: Pixels, out: Pixels, count: int, pixel: tuple[int, ...], white: f32, most: f32
) -> None:
    channels, like = len(pixel), source[0]
    for i in range(count):
        if channels >= 3:
            out[channels * i] = _sample(work[RED + i], like, white, most)
            out[channels * i + 1] = _sample(work[GREEN + i], like, white, most)
            out[channels * i + 2] = _sample(work[BLUE + i], like, white, most)
        else:
            out[channels * i] = _sample(work[GREEN + i], like, white, most)
        if channels % 2 == 0:
            out[channels * i + channels - 1] = source[channels * i + channels - 1]


@compiled
def correct_rows(
    source: Pixels, out: Pixels, pixel: tuple[int, ...], white: f32, top: int, height: int,
    parameters: KernelParameters, cell: tuple[int, ...], tables: Floats | None, work: Floats,
) -> None:  # fmt: skip
    """Correct interleaved rows, N×(W·C), that start at row `top` of a picture of `height` rows."""
    channels = len(pixel)
    width = source.shape[1] // channels
    most = parameters.peak if parameters.curve == LINEAR else f32(1)
    for y in range(len(source)):
        _start_row(work, parameters.hinges, top + y, height)
        for x in range(0, width, CHUNK):
            count, samples = min(CHUNK, width - x), source[y, channels * x :]
            _load(work, samples, count, pixel, f32(1) / white)
            _correct(work, parameters, cell, tables, x, count, width)
            _store(work, samples, out[y, channels * x :], count, pixel, white, most)


@compiled
def correct_planes(
    source: tuple[Pixels, ...], out: tuple[Pixels, ...], width: int, top: int, bottom: int,
    across: tuple[int, ...], down: int, coding: Floats, most: f32,
    parameters: KernelParameters, cell: tuple[int, ...], tables: Floats | None, work: Floats, sums: Floats,
) -> None:  # fmt: skip
    """Correct rows of Y′CbCr planes, in which one chroma sample covers len(across) × `down` pixels.

    `coding` holds the matrices from samples to R′G′B′ and back, and the three samples of black. Chroma is
    repeated going in and averaged coming out, so a correction that changes nothing returns the same samples.
    """
    height, shared = len(source[0]), len(across)
    to_rgb, to_samples = _entries(coding[0:3]), _entries(coding[3:6])
    black, no_blue, no_red = coding[6, 0], coding[6, 1], coding[6, 2]
    chroma_width = (width + shared - 1) // shared
    for y in range(top, bottom):
        _start_row(work, parameters.hinges, y, height)
        if y % down == 0:
            sums[:] = 0
        for x in range(0, width, CHUNK):
            count = min(CHUNK, width - x)
            pairs = (count + shared - 1) // shared
            luma, blue, red = source[0][y, x:], source[1][y // down, x // shared :], source[2][y // down, x // shared :]
            for i in range(pairs):
                for k in range(shared):
                    work[GREEN + shared * i + k] = f32(blue[i]) - no_blue
                    work[BLUE + shared * i + k] = f32(red[i]) - no_red
            for i in range(count):
                work[RED + i], work[GREEN + i], work[BLUE + i] = _times(
                    to_rgb, f32(luma[i]) - black, work[GREEN + i], work[BLUE + i]
                )
            _correct(work, parameters, cell, tables, x, count, width)
            luma = out[0][y, x:]
            for i in range(count):
                value, work[GREEN + i], work[BLUE + i] = _times(
                    to_samples, work[RED + i], work[GREEN + i], work[BLUE + i]
                )
                luma[i] = np.int32(min(max(value + black + f32(0.5), f32(0)), most))
            if count % shared:
                work[GREEN + count], work[BLUE + count] = work[GREEN + count - 1], work[BLUE + count - 1]
            blue_sums, red_sums = sums[0, x // shared :], sums[1, x // shared :]
            for i in range(pairs):
                for k in range(shared):
                    blue_sums[i] += work[GREEN + shared * i + k]
                    red_sums[i] += work[BLUE + shared * i + k]
        if y % down == down - 1 or y == height - 1:
            share = f32(1 / (shared * (y % down + 1)))
            for plane in (1, 2):
                chroma, total, zero = out[plane][y // down], sums[plane - 1], coding[6, plane]
                for i in range(chroma_width):
                    chroma[i] = np.int32(min(max(total[i] * share + zero + f32(0.5), f32(0)), most))
