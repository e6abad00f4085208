"""Choosing the illuminant to remove from an sRGB photo, which a camera has balanced once already."""

from collections.abc import Callable

import numpy as np

from daylit.estimation.camera_illuminant import illuminant
from daylit.estimation.summary import PictureSummary
from daylit.pixels.transfer import LUMINANCE, to_linear
from daylit.pixels.types import Floats
from daylit.runtime.model_file import Network, load
from daylit.settings import WhiteBalance

#: No channel of an illuminant is taken as weaker than this share of the strongest. Beyond it lies only noise.
WEAKEST = 0.04


def find_cast(
    summary: PictureSummary, white_balance: WhiteBalance, move: Callable[[Network], Network] | None = None
) -> Floats:
    """Return the cast in linear sRGB, with a luminance of 1. It is exactly (1, 1, 1) where there is none.

    `move` puts the network on another device.
    """
    light: Floats
    if white_balance in ("off", "as-shot") or not summary.has_colour:
        return np.ones(3)
    if white_balance == "auto":
        network = move(load("cast")) if move else load("cast")
        *colour, confidence = network(summary.at_size(network.size).transpose(2, 0, 1)).tolist()
        if confidence == 0:
            return np.ones(3)
        light = np.array(colour) ** confidence
    elif isinstance(white_balance, tuple):
        scale = next(scale for scale in (1, 255, 65535) if max(white_balance) <= scale)
        light = to_linear(np.array(white_balance) / scale)
    else:
        light = illuminant(to_linear(summary.thumbnail[..., :3]), white_balance)  # type: ignore[arg-type]
    light = np.maximum(light, WEAKEST * light.max())
    return light / (light @ LUMINANCE)
