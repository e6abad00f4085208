"""Measuring a picture's noise from a few patches. `nn.networks.noise_meter` defines the network that judges them."""

from typing import Any

import numpy as np

from daylit.pixels.sampling import spread_over
from daylit.pixels.types import Floats, Pixels, to_unit
from daylit.runtime.model_file import load

#: Noise is measured on PATCHES × PATCHES squares, each of PATCH × PATCH pixels at full resolution.
PATCHES, PATCH = 8, 16


def patch_positions(length: int) -> Pixels:
    """Return the indices, along an axis of at least PATCH pixels, of the patches that noise is measured on."""
    starts = (spread_over(np.arange(PATCHES), length) - PATCH // 2).clip(0, length - PATCH)
    return (starts[:, None] + np.arange(PATCH)).astype(np.uint32)


def mosaic(picture: Any) -> Any:
    """Cut an array or a tensor, with rows and columns first, down to a small picture that measures the same."""
    if min(picture.shape[:2]) < PATCH:
        return picture[:1, :1]
    rows, columns = (patch_positions(length).ravel().astype(np.int64) for length in picture.shape[:2])
    return picture[rows][:, columns]


def patches_at(pixels: Pixels, tops: Pixels, lefts: Pixels) -> Floats:
    """Cut out the patches with these corners, as P×3×PATCH×PATCH, where full scale is 1."""
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (PATCH, PATCH), (0, 1))
    planes = windows[tops, lefts].reshape(-1, pixels.shape[2], PATCH, PATCH)
    return to_unit(planes.take([0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0], 1))


def measure_noise(pixels: Pixels, bgr: bool = False) -> float:
    """Return the deviation of a photo's noise, where full scale is 1. If `bgr`, blue is its first channel.

    >>> grain = np.random.default_rng(0).normal(0.2, 0.01, (256, 256, 3)).astype(np.float32)
    >>> round(measure_noise(grain), 2)
    0.01
    """
    if min(pixels.shape[:2]) < PATCH:
        return 0.0
    tops, lefts = (patch_positions(length)[:, 0] for length in pixels.shape[:2])
    patches = patches_at(pixels, tops[:, None], lefts)[:, :: -1 if bgr else 1].clip(0, 1)
    return float(load("noise")(patches.reshape(-1, PATCH, PATCH))[0])
