"""The tone curve and saturation that a camera gave its preview, and a standard curve for files without one.

The camera's curve is taken to be the standard one after a shift in exposure that changes smoothly with the light.
The shifts are those that give the picture the preview's histogram, which a small misalignment does not disturb.
"""

from dataclasses import replace

import numpy as np
from PIL import Image

from daylit.media.formats.raw.alignment import overlap
from daylit.media.formats.raw.development import NODES, Style, develop
from daylit.media.formats.raw.sensor import Capture
from daylit.media.metadata.profiles import space_of
from daylit.media.previews import fitted, for_screen
from daylit.pixels.sampling import shrink
from daylit.pixels.transfer import LUMINANCE, to_linear, to_srgb
from daylit.pixels.types import Floats, Pixels, colours, to_unit

GREY = 0.18
#: The standard curve's gain in the deepest shadows, and the power of the light by which it grows from there.
TOE, CONTRAST = 0.5, 0.8
#: White is at least this much light, however far a file asks to be darkened.
LEAST_WHITE = 2 * GREY
#: Shifts are fitted at these stops below white.
STOPS = np.arange(-18, 0.1, 0.5)
#: The longer side at which the picture is developed for the fit, and at which it is compared with its preview.
DEVELOPED, COMPARED = 288, 96
#: The shares of the pixels at which histograms are compared.
QUANTILES = np.linspace(0.005, 0.995, 100)
#: The preview's tones are followed within this range of sRGB. Above it, room is left for highlights that it clips.
FOLLOWED = (0.015, 0.93)
#: The weights against a bend and a slope in the shifts, where missing the quantiles has a weight of up to 1.
STIFFNESS, FLATNESS = 0.05, 0.002
#: A stop in the scene stays between this many stops after the shift, so tones are neither merged nor torn apart.
SLOPES = (0.15, 2.5)
#: The saturations that are followed. A preview with less colour, or other colours, is taken to be monochrome.
SATURATIONS = (0.6, 2.0)
#: A picture whose colours spread less than this, in sRGB, tells nothing of saturation.
LEAST_COLOUR = 2 / 255
#: The curve and the saturation depend on each other, and settle in this many rounds.
ROUNDS = 4
#: The box that holds a whole picture.
WHOLE = np.array([0.0, 0, 1, 1])


def standard_curve(light: Floats, white: float) -> Floats:
    """Return an S-shaped curve that keeps mid grey, and rolls off to 1 at `white`.

    >>> standard_curve(np.array([0, 0.045, 0.18, 1, 2]), white=2).round(3)
    array([0.   , 0.035, 0.18 , 0.811, 1.   ])
    """

    def steepened(value: Floats | float) -> Floats:
        return value * (TOE + (1 - TOE) * np.power(value / GREY, CONTRAST))

    share = steepened(np.minimum(light, white)) / steepened(white)
    grey = GREY / steepened(white)
    gain = GREY / (1 - GREY) * (1 - grey) / grey  # the odds of white are multiplied by this
    return gain * share / (1 + (gain - 1) * share)


def style_of(capture: Capture, preview: Image.Image | None) -> Style:
    """Return the style of the preview, or the standard one if that is missing or shows something else."""
    white = max(capture.peak, LEAST_WHITE)
    standard = Style(white, standard_curve(NODES * white, white))
    if preview is None:
        return standard
    samples = shrink(capture.samples, *fitted(capture.samples.shape, DEVELOPED))
    small = replace(capture, samples=samples, matrix=capture.matrix * capture.to_as_shot)
    shown = for_screen(np.asarray(preview), space_of(preview.info.get("icc_profile") or b""))
    if not (found := overlap(_rooted(small), shown)):
        return standard
    box, shown = found
    size = fitted(shown.shape, COMPARED)
    target = _reduced(shown, WHOLE, size)
    wanted = _tones(target)
    style = standard
    for _ in range(ROUNDS):
        result = _reduced(develop(small, style), box, size)
        scene = _stops_of(_tones(result), style)
        shifted = _shifted(scene, _stops_of(wanted, standard), wanted)
        curve = standard_curve(white * 2 ** np.interp(_stops(NODES), STOPS, shifted), white)
        curve *= np.minimum(NODES / 2 ** STOPS[0], 1)  # straight to black below the last stop
        saturation = style.saturation if style is standard else _saturation(result, target, style.saturation)
        style = Style(white, curve, saturation)
    return style


def _rooted(capture: Capture) -> Image.Image:
    """Show the picture's brightness in 8 bits, however dark it is."""
    light = np.maximum(colours(capture.samples) @ (LUMINANCE @ capture.matrix), 0)
    return Image.fromarray((255 * np.sqrt(light / max(light.max(), 1))).astype(np.uint8))


def _reduced(pixels: Pixels, box: Floats, size: tuple[int, int]) -> Floats:
    """Average the part of a picture within `box` to a height and width, in sRGB from 0 to 1."""
    left, top, right, bottom = box * np.tile(pixels.shape[1::-1], 2)
    planes = (Image.fromarray(plane) for plane in to_unit(colours(pixels)).transpose(2, 0, 1).copy())
    reduced = (plane.resize(size[::-1], Image.Resampling.BOX, (left, top, right, bottom)) for plane in planes)
    return np.dstack([np.asarray(plane) for plane in reduced])


def _tones(srgb: Floats) -> Floats:
    """Return the quantiles of luminance."""
    return np.quantile(to_linear(srgb) @ LUMINANCE, QUANTILES)


def _stops(share: Floats) -> Floats:
    return np.log2(np.maximum(share, 2 ** STOPS[0]))


def _stops_of(tones: Floats, style: Style) -> Floats:
    """Return how far below white the greys lie that a style turns into these tones."""
    return _stops(np.interp(tones, style.curve, NODES))


def _shifted(scene: Floats, wanted: Floats, tones: Floats) -> Floats:
    """Return a smooth, rising map of `STOPS` that keeps white, and takes `scene` near to `wanted`."""
    srgb, nodes = to_srgb(tones), np.eye(len(STOPS))
    # A stop shows more in a light tone than in a dark one.
    weights = srgb * ((srgb > FOLLOWED[0]) & (srgb < FOLLOWED[1])) / np.sqrt(len(tones))
    blend = np.column_stack([np.interp(scene, STOPS, node) for node in nodes])
    costs = np.vstack([STIFFNESS * np.diff(nodes, 2, 0), FLATNESS * np.diff(nodes, 1, 0)])
    equations = np.vstack([blend * weights[:, None], costs])[:, :-1]
    shifts = np.linalg.lstsq(equations, np.pad((wanted - scene) * weights, (0, len(costs))))[0]
    shifted, step = STOPS + np.append(shifts, 0), STOPS[1] - STOPS[0]
    for node in reversed(range(len(STOPS) - 1)):
        shifted[node] = shifted[node + 1] - np.clip(shifted[node + 1] - shifted[node], *np.multiply(SLOPES, step))
    return shifted


def _saturation(result: Floats, target: Floats, saturation: float) -> float:
    """Return the saturation that gives `result`, which was made with `saturation`, as much colour as `target`."""
    result_chroma, target_chroma = _chroma(result), _chroma(target)
    if (spread := np.vdot(result_chroma, result_chroma)) < LEAST_COLOUR**2 * len(result_chroma):
        return saturation
    wanted = saturation * float(np.vdot(result_chroma, target_chroma) / spread)
    return min(wanted, SATURATIONS[1]) if wanted > SATURATIONS[0] else 1.0


def _chroma(srgb: Floats) -> Floats:
    """List coarse colours about their mean, which another white balance or a small misalignment hardly changes."""
    coarse = _reduced(srgb, WHOLE, fitted(srgb.shape, COMPARED // 6)).reshape(-1, 3)
    chroma = coarse - (coarse @ LUMINANCE)[:, None]
    return chroma - chroma.mean(0)
