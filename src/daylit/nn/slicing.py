"""The definition of the slice: how a bilateral grid becomes a picture. `rendering.kernel` is its schedule.

A grid is N×C×D×H×W. Its H×W nodes span the picture from corner to corner, and its D nodes span the guide
from 0 to 1. A gain grid has four channels: the illumination S of red, green and blue, and a saturation k.
An affine grid has twelve: the rows of a 3×4 colour transform.
"""

import torch
from torch import Tensor, nn

from daylit.nn.layers import full_precision
from daylit.pixels.grid import AFFINE_CHANNELS
from daylit.pixels.sampling import SAMPLES, SIZE, spread_over


def guide(srgb: Tensor) -> Tensor:
    """Return each pixel's place along the grid's depth, N×H×W: the root of its highest channel.

    The root puts half of the nodes below a quarter of full scale, where dark photos have their pixels.
    """
    return srgb.amax(1).clamp(1e-12, 1.0).sqrt()


def _spanning(count: int, like: Tensor) -> Tensor:
    """Return `count` places from −1 to 1. Unlike `linspace`, it can be exported with a count that varies."""
    steps = torch.arange(count, dtype=like.dtype, device=like.device)
    return 2 * steps / steps[-1:].clamp(min=1) - 1


def slice_grid(grid: Tensor, depth: Tensor) -> Tensor:
    """Interpolate `grid` trilinearly at every pixel's position and `depth` (N×H×W), giving N×C×H×W."""
    y, x = (_spanning(size, depth) for size in depth.shape[1:])
    places = torch.stack([x.expand_as(depth), y[:, None].expand_as(depth), 2 * depth - 1], -1)
    sliced = nn.functional.grid_sample(grid, places[:, None], padding_mode="border", align_corners=True)
    return sliced[:, :, 0]


def illumination(grid: Tensor, srgb: Tensor) -> Tensor:
    """Return the three-channel S of a gain grid at full size, raised where needed so that I ≤ S.

    All three channels are raised by one factor, so a highlight that would clip keeps its hue.
    """
    with full_precision(srgb):
        light = slice_grid(grid[:, :3], guide(srgb))
        return light * (srgb / light).amax(1, keepdim=True).clamp(min=1)


def apply_grid(grid: Tensor, srgb: Tensor, clip: bool = True) -> Tensor:
    """Correct N×3×H×W sRGB in [0, 1] with a gain grid or an affine grid. With k = 1 a gain grid gives I / S.

    Without `clip`, values below zero pass, which stand for colours outside the sRGB gamut.

    >>> grid = torch.tensor([0.5, 0.5, 0.5, 1.0]).view(1, 4, 1, 1, 1)
    >>> apply_grid(grid, torch.tensor([0.1, 0.2, 0.3]).view(1, 3, 1, 1)).flatten()
    tensor([0.2000, 0.4000, 0.6000])
    """
    with full_precision(srgb):
        cells = slice_grid(grid, guide(srgb))
        if grid.shape[1] == AFFINE_CHANNELS:
            rows = cells.unflatten(1, (3, 4))
            result = (rows[:, :, :3] * srgb[:, None]).sum(2) + rows[:, :, 3]
        else:
            peak = srgb.amax(1, keepdim=True)
            lifted = (peak - cells[:, 3:] * (peak - srgb)) / cells[:, :3]
            result = lifted / lifted.amax(1, keepdim=True).clamp(min=1)
        return result.clamp(0.0 if clip else None, 1.0)


class Slice(nn.Module):
    """`apply_grid` as a module."""

    def forward(self, grid: Tensor, srgb: Tensor) -> Tensor:
        return apply_grid(grid, srgb)


def thumbnail(srgb: Tensor, size: int = SIZE) -> Tensor:
    """Reduce N×3×H×W to N×4×size×size from the samples that `pixels.sampling` reads, differentiably."""
    for axis in (2, 3):
        srgb = srgb.index_select(axis, spread_over(torch.arange(size * SAMPLES, device=srgb.device), srgb.shape[axis]))
    peak = nn.functional.max_pool2d(srgb.amax(1, keepdim=True), SAMPLES)
    return torch.cat([nn.functional.avg_pool2d(srgb, SAMPLES), peak], 1)
