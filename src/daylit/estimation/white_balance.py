"""The illuminant of an sRGB photo when the user names how to find it. `auto` is the shipped network's job."""

import numpy as np

from daylit.estimation.camera_illuminant import illuminant
from daylit.estimation.summary import PictureSummary
from daylit.pixels.adaptation import SHOULDERS, at_unit_luminance, illuminant_from, with_shoulder, without_shoulder
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import Floats
from daylit.settings import PixelSettings

#: No channel of an illuminant is taken as weaker than this share of the strongest. Beyond it lies only noise.
WEAKEST = 0.04


def chosen_illuminant(summary: PictureSummary, options: PixelSettings) -> Floats | None:
    """Return the cast in linear sRGB with a luminance of 1, exactly (1, 1, 1) for none, or None if it is `auto`."""
    choice, shoulder = options.white_balance, SHOULDERS[options.adaptation]
    if choice in ("off", "as-shot") or not summary.has_colour:
        return np.ones(3)
    if choice == "auto":
        return None
    if isinstance(choice, tuple):
        scale = next(scale for scale in (1, 255, 65535) if max(choice) <= scale)
        grey = to_linear(np.array(choice) / scale)
    else:
        scene_light = illuminant(without_shoulder(to_linear(summary.thumbnail[..., :3]), shoulder), choice)
        grey = with_shoulder(0.1 * at_unit_luminance(scene_light), shoulder)
    return illuminant_from(np.maximum(grey, WEAKEST * grey.max()), options.adaptation)
