"""Finding the colour of the light in unbalanced, linear camera RGB."""

from pathlib import Path
from typing import Literal

import numpy as np

from daylit.errors import ArrayError
from daylit.estimation.classical import METHODS
from daylit.pixels.sampling import sample_positions
from daylit.pixels.types import Floats, Pixels, full_scale, highest
from daylit.runtime.model_file import load
from daylit.settings import ClassicalMethod, PathLike, method_or_file

#: The side of the pictures that the shipped network and the classical methods see.
SIZE = 64
#: A sample this close to full scale is taken as clipped.
CLIPPED = 0.98


def reduce(linear_rgb: Pixels, size: int = SIZE) -> Floats:
    """Reduce H×W×3 linear RGB as the training pictures were: to size×size, with a maximum of 1.

    Each pixel is the mean of 2×2 neighbours. A larger average would mix colours that the networks expect
    apart. Clipped and masked pixels become zero. Only the pixels that are used are read.
    """
    axes = []
    for length in linear_rgb.shape[:2]:
        centres = sample_positions(length, size, 1).astype(np.intp)
        axes.append((centres - np.array([length >= 2 * size, 0])).ravel())
    samples = linear_rgb[axes[0]][:, axes[1]].astype(np.float32) / np.float32(full_scale(linear_rgb.dtype))
    if not np.isfinite(samples).all():
        raise ArrayError("the image holds NaN or infinity; set them to 0, which masks them")
    samples = np.maximum(samples, 0)
    samples[(highest(samples) == 0) | _clipped(highest(samples))] = np.nan
    small = np.nan_to_num(samples[::2, ::2] + samples[1::2, ::2] + samples[::2, 1::2] + samples[1::2, 1::2])
    return small / max(small.max(), np.float32(1e-30))


def _clipped(peaks: Floats) -> Pixels:
    """Find pixels at full scale, or on a plateau at the maximum, where a sensor of fewer bits clips."""
    top = peaks.max()
    clips = CLIPPED <= top <= 1 or np.count_nonzero(peaks == top) > 8
    near_top = peaks >= CLIPPED * top
    return near_top & (clips and peaks[~near_top].any())  # a picture of one level is not all clipped


def illuminant(linear_rgb: Pixels, method: Literal["auto"] | ClassicalMethod | PathLike = "auto") -> Floats:
    """Find the colour of the light in a camera's unbalanced picture.

    Parameters
    ----------
    linear_rgb
        H×W×3, linear, with the black level removed: unsigned integers, or floats on any scale. Black pixels are
        masked, and clipped ones are ignored.
    method
        "auto" (a network for any camera), a classical method's name, or a file from `daylit train illuminant`.

    Returns
    -------
    ndarray
        A unit vector in the camera's own RGB.

    Raises
    ------
    ArrayError
        If the shape or the type is wrong, or the picture holds NaN or infinity.
    OptionError, ModelError
        If `method` is unknown, or its file cannot be used.

    Examples
    --------
    >>> card = np.array([0.6, 0.8, 0.0001]) * np.linspace(0.1, 0.9, 64).reshape(8, 8, 1)
    >>> illuminant(card, "grey-world").round(2)
    array([0.6, 0.8, 0. ])
    """
    choice = method_or_file(method, ["auto", *METHODS], "method")
    pixels = np.asarray(linear_rgb)
    if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0 or pixels.dtype.kind not in "uf":
        raise ArrayError(f"expected H×W×3 unsigned integers or floats, not shape {pixels.shape} of {pixels.dtype}")
    network = (
        load("illuminant", choice) if isinstance(choice, Path) else load("illuminant") if choice == "auto" else None
    )
    small = reduce(pixels, network.size if network else SIZE)
    usable = highest(small) > 0
    if not usable.any():
        return np.full(3, 3**-0.5)
    light = network(small.transpose(2, 0, 1)) if network else METHODS[str(choice)](small.astype(float), usable)
    if not light.max() > 1e-9:  # no edges or texture to go by
        light = small.sum((0, 1))
    light = np.maximum(light, 0).astype(float)
    return light / np.linalg.norm(light)
