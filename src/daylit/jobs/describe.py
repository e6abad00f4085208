"""A correction in terms that a person can read."""

from typing import Any

import numpy as np

from daylit.correction import Correction
from daylit.jobs.fix_photo import DecodedPhoto
from daylit.media.previews import shown
from daylit.pixels.grid import AFFINE_CHANNELS
from daylit.pixels.metrics import angular_error
from daylit.pixels.transfer import LUMINANCE, to_linear
from daylit.pixels.types import Pixels, from_unit
from daylit.rendering.bands import Rendering


def findings(opened: DecodedPhoto, correction: Correction) -> dict[str, Any]:
    """Summarise a photo and its correction. Lifts are in stops, and the change and the noise in 8-bit levels."""
    before = opened.summary.thumbnail[..., :3]
    after = correction.adjust(denoise=0).rendering(before).whole()
    stops = np.log2((to_linear(after) @ LUMINANCE + 1e-4) / (to_linear(before) @ LUMINANCE + 1e-4))
    height, width, channels = opened.photo.pixels.shape
    return {
        "format": opened.kind,
        "width": width,
        "height": height,
        "channels": channels,
        "samples": str(opened.photo.pixels.dtype),
        "orientation": opened.photo.orientation,
        "grid": "affine" if len(correction.grid) == AFFINE_CHANNELS else "gain",
        "lift": round(float(np.median(stops)), 2) + 0.0,
        "lift_range": (np.percentile(stops, [2, 98]).round(2) + 0.0).tolist(),
        "illuminant": (correction.illuminant / np.linalg.norm(correction.illuminant)).round(4).tolist(),
        "cast_degrees": round(float(angular_error(correction.illuminant, np.ones(3))), 1),
        "noise": round(255 * correction.noise, 2),
        "denoises": correction.denoises,
        "change": round(correction.change_to(opened.summary.thumbnail, opened.summary.has_colour).levels, 2),
        "verdict": correction.verdict,
        "reasons": list(correction.reasons),
    }


def before_light_after(opened: DecodedPhoto, correction: Correction, longest: int) -> list[Pixels]:
    """Return small pictures of the photo, its illumination and the result."""
    before = shown(opened.photo, Rendering(opened.photo.pixels), longest)
    return [before, from_unit(correction.illumination(before)), correction.apply(before, denoise=0)]


def cube_text(correction: Correction, size: int = 65) -> str:
    """Tabulate a correction's global part in Adobe's `.cube` format, from sRGB to sRGB. Red changes fastest."""
    axis = np.linspace(0, 1, size, dtype=np.float32)
    lattice = np.stack(np.meshgrid(axis, axis, axis, indexing="ij")[::-1], -1).reshape(size * size, size, 3)
    rows = correction.apply(lattice, smoothness=1, denoise=0).reshape(-1, 3).tolist()
    return f'TITLE "daylit"\nLUT_3D_SIZE {size}\n' + "".join(f"{r:.5f} {g:.5f} {b:.5f}\n" for r, g, b in rows)
