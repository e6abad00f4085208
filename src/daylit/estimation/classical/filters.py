"""Smoothing and derivatives that never read a clipped or masked pixel."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from daylit.pixels.types import Floats, Pixels


def smoothed(linear_rgb: Floats, usable: Pixels, scale: float) -> Floats:
    """Blur with a Gaussian of `scale` pixels, weighing usable pixels alone."""
    if not scale:
        return linear_rgb
    down, across = (np.exp(-0.5 * (np.subtract.outer(np.arange(n), np.arange(n)) / scale) ** 2) for n in usable.shape)
    total = down @ (linear_rgb.transpose(2, 0, 1) * usable) @ across
    return (total / np.maximum(down @ usable @ across, 1e-12)).transpose(1, 2, 0)


def neighbourhoods(values: Floats, usable: Pixels) -> Floats:
    """Return the N×3×3×3 neighbourhoods (pixel, channel, row, column) that are wholly usable."""
    return sliding_window_view(values, (3, 3), (0, 1))[sliding_window_view(usable, (3, 3)).all((2, 3))]


def gradients(blocks: Floats) -> Floats:
    """Return the N×2×3 first derivatives, along x and y, at the centres of `neighbourhoods`."""
    return np.stack([blocks[..., 1, 2] - blocks[..., 1, 0], blocks[..., 2, 1] - blocks[..., 0, 1]], 1) / 2


def curvature(blocks: Floats) -> Floats:
    """Return the N×3 Frobenius norms of the second derivatives at the centres of `neighbourhoods`."""
    xx = blocks[..., 1, 0] - 2 * blocks[..., 1, 1] + blocks[..., 1, 2]
    yy = blocks[..., 0, 1] - 2 * blocks[..., 1, 1] + blocks[..., 2, 1]
    xy = (blocks[..., 0, 0] + blocks[..., 2, 2] - blocks[..., 0, 2] - blocks[..., 2, 0]) / 4
    return np.sqrt(xx**2 + 2 * xy**2 + yy**2)
