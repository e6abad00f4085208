"""Names for the arrays that pass between modules."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

#: H×W×C samples as stored: uint8, uint16, or float32 in [0, 1]. C is 1 (grey), 3 (RGB), or one more for alpha.
Pixels = NDArray[Any]
#: A picture as a caller passes it.
Picture: TypeAlias = "Pixels | Image"
#: Floating-point values of any shape.
Floats = NDArray[np.floating[Any]]


def full_scale(dtype: np.dtype[Any]) -> float:
    """Return the sample value that means white.

    >>> full_scale(np.dtype(np.uint16))
    65535.0
    """
    return float(np.iinfo(dtype).max) if dtype.kind == "u" else 1.0


def to_unit(pixels: Pixels) -> Floats:
    """Scale samples to float32 in [0, 1]."""
    return np.divide(pixels, full_scale(pixels.dtype), dtype=np.float32)


def from_unit(values: Floats, dtype: Any = np.uint8) -> Pixels:
    """Clip values to [0, 1] and round them to samples of `dtype`."""
    dtype = np.dtype(dtype)
    scaled = np.clip(values, 0, 1) * full_scale(dtype)
    return (np.rint(scaled) if dtype.kind == "u" else scaled).astype(dtype)


def highest(rgb: Pixels) -> Pixels:
    """Return each pixel's highest colour channel, ten times as fast as `max` along so short an axis."""
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])


def colours(pixels: Pixels) -> Pixels:
    """Return three channels, from grey or RGB with or without alpha."""
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]


def constant_like(values: Any, constant: Any) -> Any:
    """Return `constant` in a form that combines with `values`, for formulas that serve both arrays and tensors."""
    return values.new_tensor(constant) if hasattr(values, "new_tensor") else np.asarray(constant, values.dtype)
