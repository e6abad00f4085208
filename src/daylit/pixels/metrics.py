"""How far one picture, or one illuminant, is from another."""

import numpy as np

from daylit.pixels.types import Floats, Pixels, to_unit

#: Identical pictures have infinite PSNR, which no mean survives. They count as this many decibels.
PSNR_CEILING = 60.0


def psnr(first: Pixels, second: Pixels) -> float:
    """Return the peak signal-to-noise ratio over all channels, in decibels.

    >>> round(psnr(np.zeros((2, 2, 3), np.uint8), np.full((2, 2, 3), 255, np.uint8)), 3) == 0
    True
    """
    error = float(np.mean(np.square(to_unit(first) - to_unit(second)), dtype=np.float64))
    return -10 * float(np.log10(max(error, 10 ** (-PSNR_CEILING / 10))))


def angular_error(first: Floats, second: Floats) -> Floats:
    """Return the angle in degrees between RGB vectors along the last axis.

    >>> angular_error(np.array([1.0, 0.0, 0.0]), np.array([2.0, 2.0, 0.0])).round(3).item()
    45.0
    """
    sine = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.degrees(np.arctan2(sine, np.sum(first * second, axis=-1)))


def error_statistics(degrees: Floats) -> dict[str, float]:
    """Summarise angular errors as the colour-constancy literature does."""
    ordered = np.sort(degrees)
    low, median, high = np.percentile(ordered, [25, 50, 75])
    quarter = max(1, len(ordered) // 4)
    return {
        "mean": float(ordered.mean()),
        "median": float(median),
        "trimean": float((low + 2 * median + high) / 4),
        "best25": float(ordered[:quarter].mean()),
        "worst25": float(ordered[-quarter:].mean()),
        "max": float(ordered[-1]),
    }
