"""Finding the picture inside black bars or a plain border, so that a network sees the picture alone."""

import torch
from torch import Tensor

#: A line is plain if it stays this near the colour of the edge, where white is 1. In a very dark picture, whose
#: own lines vary less than this, the bound is a share of its mean.
PLAIN, PLAIN_SHARE = 3 / 255, 0.08
#: An edge below this level is black.
BLACK = 6 / 255
#: Borders that would leave less than this share of a side are the picture's own background.
LEAST_PICTURE = 0.25


def picture_span(srgb: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Return the first line of N×3×H×W pictures along `axis` (2 or 3), and their number of lines. Both are N×1.

    A black bar may lie on one side alone. Any other colour must lie on both, or a blown sky would be a border.
    """
    highs, lows, size = srgb.amax(5 - axis), srgb.amin(5 - axis), srgb.shape[axis]
    tolerance = (PLAIN_SHARE * highs.mean((1, 2))[:, None] + 1e-4).clamp(max=PLAIN)
    edges = torch.stack([highs[:, :, 0] + lows[:, :, 0], highs[:, :, -1] + lows[:, :, -1]], 1)[..., None] / 2
    is_busy = (torch.maximum(highs[:, None] - edges, edges - lows[:, None]).amax(2) > tolerance[..., None]).float()
    before = is_busy.cumsum(2)
    widths = torch.stack([before[:, 0] == 0, (before - is_busy)[:, 1] == before[:, 1, -1:]], 1).float().sum(2)
    is_paired = ((edges[:, 0] - edges[:, 1]).abs().amax(1) < tolerance) & (widths.amin(1, keepdim=True) > 0)
    is_border = (is_paired | (edges.amax((2, 3)) < BLACK)) & (widths > 0)
    widths = (widths + 1) * is_border  # the next line is partly border too
    widths = widths * (widths.sum(1, keepdim=True) <= (1 - LEAST_PICTURE) * size)
    return widths[:, :1], size - widths.sum(1, keepdim=True)


def interpolation(places: Tensor, count: int) -> Tensor:
    """Return the N×P×`count` matrices that interpolate `count` lines linearly at N×P places, where 0 is the first."""
    lines = torch.arange(count, dtype=places.dtype, device=places.device)
    return (1 - (places.clamp(0.0, count - 1.0)[..., None] - lines).abs()).clamp(min=0.0)


def resampled(planes: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Interpolate N×C×H×W at these N×P rows and columns."""
    down, across = interpolation(rows, planes.shape[2]), interpolation(columns, planes.shape[3])
    return down[:, None] @ planes @ across.transpose(1, 2)[:, None]
