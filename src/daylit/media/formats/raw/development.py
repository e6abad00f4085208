"""From linear camera RGB to a finished picture, in one pass over its pixels.

1. A clipped channel is raised to what the others imply, were the pixel the colour of its highlight's rim.
2. A matrix takes the pixel to linear sRGB, and sets its exposure and saturation.
3. The tone curve maps each channel, as a camera's does. Colours beyond sRGB have a negative channel, and keep it.
4. It goes to the output's primaries and the sRGB transfer curve.
"""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from daylit.media.formats.raw.highlights import CELLS, CLIPPING
from daylit.media.formats.raw.sensor import Capture
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.transfer import LUMINANCE, to_srgb
from daylit.pixels.types import Floats, Pixels, colours, from_unit
from daylit.rendering.bands import Rendering
from daylit.runtime.compiled import compiled, read_only, stage
from daylit.runtime.threads import for_each

#: Curves are tabulated at these values. They crowd in the shadows, and are everywhere finer than a sensor's steps.
STEPS = 2**15
NODES = np.linspace(0, 1, STEPS + 1) ** 2
#: A pixel fades to white as a channel is raised by this range of factors, since its colour is ever more of a guess.
FADING = (1.1, 4.5)


@dataclass(frozen=True)
class Style:
    """A tone curve and a saturation."""

    #: The light in the scene that becomes white, where mid grey is 0.18.
    white: float
    #: The light in the result, for the light `NODES * white` in the scene.
    curve: Floats
    saturation: float = 1.0


@stage
def _ramp(value: f32, low: float, high: float) -> f32:
    return min(max((value - f32(low)) * f32(1 / (high - low)), f32(0)), f32(1))


@stage
def _between_cells(rims: Floats, down: f32, across: f32, channel: int) -> f32:
    y, x = min(int(down), CELLS - 2), min(int(across), CELLS - 2)
    v, u = down - f32(y), across - f32(x)
    upper = rims[y, x, channel] * (f32(1) - u) + rims[y, x + 1, channel] * u
    lower = rims[y + 1, x, channel] * (f32(1) - u) + rims[y + 1, x + 1, channel] * u
    return upper * (f32(1) - v) + lower * v


@stage
def _raised(value: f32, implied: f32, limit: f32) -> f32:
    return value + max(implied - value, f32(0)) * _ramp(value / limit, CLIPPING[0], CLIPPING[1])


@stage
def _rebuilt(r: f32, g: f32, b: f32, limits: Floats, rims: Floats, down: f32, across: f32) -> tuple[f32, f32, f32]:
    # As the last channel nears its limit nothing is known of the colour, and white is the one that never looks wrong.
    known = f32(1) - _ramp(min(r / limits[0], g / limits[1], b / limits[2]), 0.6, CLIPPING[1])
    red = f32(1) + known * (_between_cells(rims, down, across, 0) - f32(1))
    green = f32(1) + known * (_between_cells(rims, down, across, 1) - f32(1))
    blue = f32(1) + known * (_between_cells(rims, down, across, 2) - f32(1))
    light = max(r / red, g / green, b / blue)  # a clipped channel gives too little, so the highest is nearest
    r, b = _raised(r, light * red, limits[0]), _raised(b, light * blue, limits[2])
    g = _raised(g, max(light * green, np.sqrt(r * b)), limits[1])  # with less than that, it would be magenta
    fade, top = _ramp(max(r / limits[0], g / limits[1], b / limits[2]), FADING[0], FADING[1]), max(r, g, b)
    return r + fade * (top - r), g + fade * (top - g), b + fade * (top - b)


@stage
def _load(samples: Pixels, row: Floats) -> None:
    for i in range(len(row)):
        row[i] = f32(samples[i])


@stage
def _rebuild(row: Floats, limits: Floats, rims: Floats, down: f32) -> None:
    width = len(row) // 3
    safe_r, safe_g, safe_b = f32(limits[0] * CLIPPING[0]), f32(limits[1] * CLIPPING[0]), f32(limits[2] * CLIPPING[0])
    for x in range(width):
        r, g, b = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        if r > safe_r or g > safe_g or b > safe_b:
            across = f32(x * (CELLS - 1) / width)
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = _rebuilt(r, g, b, limits, rims, down, across)


@stage
def _transform(row: Floats, matrix: Floats) -> None:
    rr, rg, rb, gr, gg, gb, br, bg, bb = matrix
    for x in range(len(row) // 3):
        r, g, b = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        row[3 * x] = rr * r + rg * g + rb * b
        row[3 * x + 1] = gr * r + gg * g + gb * b
        row[3 * x + 2] = br * r + bg * g + bb * b


@stage
def _look_up(row: Floats, table: Pixels, places: Pixels, out: Pixels) -> None:
    """Read a table that runs from −1 to 1. The first loop vectorises only apart from the second."""
    for i in range(len(row)):
        root = np.copysign(np.sqrt(min(abs(row[i]), f32(1))), row[i])
        places[i] = np.int32(root * f32(STEPS) + f32(STEPS + 0.5))
    for i in range(len(row)):
        out[i] = table[min(places[i], np.uint32(2 * STEPS))]


@compiled
def _develop_rows(
    samples: Pixels, out: Pixels, top: int, height: int, limits: Floats, rims: Floats, matrices: Floats,
    curve: Floats, transfer: Pixels, row: Floats, places: Pixels,
) -> None:  # fmt: skip
    """Develop interleaved rows, N×(W·3). With one matrix the output is sRGB, and `transfer` includes the curve."""
    for y in range(len(samples)):
        _load(samples[y], row)
        _rebuild(row, limits, rims, f32((top + y) * (CELLS - 1) / height))
        _transform(row, matrices[0])
        if len(matrices) == 2:
            _look_up(row, curve, places, row)
            _transform(row, matrices[1])
        _look_up(row, transfer, places, out[y])


def develop(capture: Capture, style: Style, space: ColourSpace = SRGB, threads: int = 1) -> Pixels:
    """Return the picture in uint16, in a space that has the sRGB transfer curve."""
    height, width, channels = capture.samples.shape
    saturated = style.saturation * np.eye(3) + (1 - style.saturation) * LUMINANCE
    to_scene = saturated @ capture.matrix * capture.exposure / style.white
    matrices = np.array([to_scene] if space is SRGB else [to_scene, np.linalg.inv(space.matrix)], f32).reshape(-1, 9)
    curve = np.concatenate([-style.curve[:0:-1], style.curve], dtype=f32)
    transfer = np.pad(from_unit(to_srgb(style.curve if space is SRGB else NODES), np.uint16), (STEPS, 0))
    limits, out = capture.limits.astype(f32), np.empty((height, width, 3), np.uint16)

    def develop_band(rows: slice) -> None:
        band = np.ascontiguousarray(colours(capture.samples[rows])).reshape(-1, 3 * width)
        _develop_rows(
            read_only(band), out[rows].reshape(band.shape), rows.start, height, limits, capture.highlight_colours,
            matrices, curve, transfer, np.empty(3 * width, f32), np.empty(3 * width, np.uint32),
        )  # fmt: skip

    for_each(develop_band, Rendering(out).bands(), threads)
    return np.ascontiguousarray(out[..., :channels])
