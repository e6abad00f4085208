"""Measuring noise, and judging where a lift makes it visible."""

import numpy as np
from numba.extending import register_jitable

from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.runtime.compiled import compiled, read_only, stage

#: Noise is measured on PATCHES × PATCHES squares, each of PATCH × PATCH pixels at full resolution.
PATCHES, PATCH = 12, 16
#: One 8-bit level.
LEVEL = 1 / 255
#: Too little to matter, and enough to divide by.
TINY = LEVEL / 100
#: Compression turns grain into blocks and steps that a patch does not show. They count as this much noise.
NOISE_FLOOR = 0.4 * LEVEL
#: In noise alone, the dim patches' figure is seldom over this many times the smoothest patches'.
SPREAD = 1.4
# Three signs tell noise from fine texture. Each is absent at its first value and certain at its second. They were
# chosen on darkened clean photos, on real noisy ones, and on ones with a camera's noise added.
#: Noise shows in chroma: coarse detail in chroma, over that in luma. It counts unless the roughness is UNEVEN.
IN_CHROMA, UNEVEN = (0.12, 0.3), (2.6, 1.6)
#: Noise is alike all over: the roughness of the median patch, over that of the smoothest tenth. It counts
#: unless the roughness is STRONG, since compression takes the colour out of mild noise alone.
EVEN, STRONG = (1.45, 1.25), (6 * LEVEL, 3 * LEVEL)
#: Noise is as strong in fine detail as in coarse: the deviation of 4×4 means, over that of pixels.
WHITE = (0.37, 0.28)
#: Roughness up to this needs no sign. Compression leaves such noise patchy, and without its colour.
MILD = LEVEL
#: Denoising fades in as the noise after the lift goes from the first value to the second ...
VISIBLE = (2.0 * LEVEL, 3.5 * LEVEL)
#: ... and as the gain does likewise. Grain that was not lifted is the photographer's own.
LIFTED = (1.2, 1.6)


def patch_positions(length: int) -> Pixels:
    """Return the indices, along an axis of at least PATCH pixels, of the patches that noise is measured on."""
    starts = ((2 * np.arange(PATCHES) + 1) * length // (2 * PATCHES) - PATCH // 2).clip(0, length - PATCH)
    return (starts[:, None] + np.arange(PATCH)).astype(np.uint32)


@compiled
def _summarise(pixels: Pixels, rows: Pixels, columns: Pixels, found: Floats, patch: Floats, blocks: Floats) -> None:
    """Find each patch's mean, its roughness, and the deviation of its coarse detail in luma and in chroma."""
    step = int(pixels.shape[2] >= 3)  # grey serves as all three channels
    for i in range(PATCHES):
        for j in range(PATCHES):
            blocks[:] = 0
            for y in range(PATCH):
                for x in range(PATCH):
                    sample = pixels[rows[i, y], columns[j, x]]
                    for c in range(3):
                        patch[c, y, x] = sample[c * step]
                        blocks[c, y // 4, x // 4] += patch[c, y, x]
            total = fine = luma = off_grey = off_hue = np.float32(0)
            for c in range(3):
                for y in range(0, PATCH - 4, 2):
                    for x in range(0, PATCH - 4, 2):
                        bend = _bend(patch, c, y, x) - 2 * _bend(patch, c, y + 2, x) + _bend(patch, c, y + 4, x)
                        fine += bend * bend
                        total += patch[c, y + 2, x + 2]
            red, green, blue = blocks[0].sum() + TINY, blocks[1].sum() + TINY, blocks[2].sum() + TINY
            for y in range(PATCH // 4 - 1):
                for x in range(PATCH // 4 - 1):
                    r, g, b = _twist(blocks, 0, y, x), _twist(blocks, 1, y, x), _twist(blocks, 2, y, x)
                    luma += (r + g + b) ** 2
                    off_grey += (r - g) ** 2 + (g - b) ** 2 + (b - r) ** 2
                    off_hue += (r * green - g * red) ** 2 + (g * blue - b * green) ** 2 + (b * red - r * blue) ** 2
            # Texture moves along the patch's own colour, or along grey once a codec has smoothed its chroma.
            chroma = min(off_grey, 3 * off_hue / (red * red + green * green + blue * blue))
            count, twists = 3 * (PATCH // 2 - 2) ** 2, (PATCH // 4 - 1) ** 2
            out = found[:, i * PATCHES + j]
            out[0], out[1] = total / count, np.sqrt(fine / count) / 6
            out[2], out[3] = np.sqrt(luma / twists) / 3, np.sqrt(chroma / twists) / 3


@stage
def _bend(patch: Floats, c: int, y: int, x: int) -> np.float32:
    return patch[c, y, x] - np.float32(2) * patch[c, y, x + 2] + patch[c, y, x + 4]


@stage
def _twist(sums: Floats, c: int, y: int, x: int) -> np.float32:
    """Return the diagonal detail of four blocks' means, which a smooth gradient does not have."""
    return (sums[c, y, x] - sums[c, y, x + 1] - sums[c, y + 1, x] + sums[c, y + 1, x + 1]) / np.float32(32)


def measure_noise(pixels: Pixels) -> float:
    """Return the deviation of a photo's noise, where full scale is 1.

    A patch's roughness is Immerkær's (1996) second difference, taken two pixels apart because demosaicing makes
    neighbours alike. The smoothest quarter of the dim patches is taken to hold noise alone. Where all shadows have
    texture that is too much, so the smoothest patches of any level bound it. Where everything has texture that is
    still too much, so it counts only as far as it shows a sign of being noise.

    >>> grain = np.random.default_rng(0).normal(0.2, 0.01, (256, 256, 3)).astype(np.float32)
    >>> round(measure_noise(grain), 2)
    0.01
    """
    if min(pixels.shape[:2]) < PATCH:
        return 0.0
    rows, columns = (patch_positions(length) for length in pixels.shape[:2])
    found, spare = np.empty((4, PATCHES**2)), (np.empty((3, side, side), np.float32) for side in (PATCH, PATCH // 4))
    _summarise(read_only(pixels), rows, columns, found, *spare)
    found /= full_scale(pixels.dtype)
    means, roughness = found[:2]
    dim = (means > LEVEL) & (means < 0.6)  # black and white clip their noise away
    usable = found[1:, dim] if dim.any() else found[1:]
    usable = usable[:, np.argsort(usable[0], kind="stable")]
    smoothest = np.sort(roughness[(means > LEVEL) & (means < 0.96)])[: PATCHES**2 // 20]
    most = SPREAD * smoothest.mean() + NOISE_FLOOR if len(smoothest) else 1.0
    rough = min(usable[0, usable.shape[1] // 4], most)
    return float(max(rough * _share_of_noise(usable), min(rough, MILD)))


def _share_of_noise(patches: Floats) -> float:
    """Judge how much of the roughness is noise, from the roughness and coarse detail of patches, smoothest first."""
    count = patches.shape[1]
    fine, luma, chroma = patches[:, : (count + 1) // 2].mean(1).tolist()
    spread = patches[0, count // 2] / (patches[0, count // 10] + NOISE_FLOOR / 2)
    in_chroma = _ramp(chroma / (luma + TINY), *IN_CHROMA) if chroma > TINY / 10 else 1  # grey cannot show it
    even = _ramp(spread, *EVEN) * _ramp(fine, *STRONG)
    return float(max(in_chroma * _ramp(spread, *UNEVEN), even, _ramp(luma / (fine + TINY), *WHITE)))


@register_jitable
def _ramp(value: float, low: float, high: float) -> np.float32:
    return min(max((value - np.float32(low)) * np.float32(1 / (high - low)), np.float32(0)), np.float32(1))


@register_jitable
def visibility(gain: float, noise: float) -> np.float32:
    """Return how much denoising a region needs, from 0 to 1, given its gain and the photo's noise."""
    lifted_noise = gain * np.sqrt(noise * noise + np.float32(NOISE_FLOOR**2))
    return _ramp(lifted_noise, VISIBLE[0], VISIBLE[1]) * _ramp(gain, LIFTED[0], LIFTED[1])
