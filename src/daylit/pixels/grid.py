"""The bilateral grid's layout, and the adjustments that are made on its nodes and not on pixels.

A grid is C×D×H×W float32; `nn.slicing` defines what it does to a picture.
"""

import numpy as np

from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import Floats

GAIN_CHANNELS, AFFINE_CHANNELS = 4, 12
#: The nodes along each side of the picture, and along the guide.
SIDE, DEPTH = 16, 8
#: How sharply a positive exposure rolls off towards white. One stop then lifts middle grey by 0.96 of a stop.
ROLL_OFF = 2.5


def node_levels() -> Floats:
    """Return the sRGB value of the highest channel at each node along the guide."""
    return np.linspace(0, 1, DEPTH, dtype=np.float32) ** 2


def neutral(channels: int = GAIN_CHANNELS) -> Floats:
    """Return the grid that changes nothing."""
    cell = np.ones(channels) if channels == GAIN_CHANNELS else np.eye(3, 4).ravel()
    return np.broadcast_to(cell.astype(np.float32)[:, None, None, None], (channels, DEPTH, SIDE, SIDE))


def grey_gains(grid: Floats) -> Floats:
    """Return the D×H×W factor by which each node multiplies a grey of its own level."""
    if len(grid) == GAIN_CHANNELS:
        return 1 / grid[1]
    return np.maximum(grid[4:7].sum(0) + grid[7] / _probes(), 1e-3)


def _probes() -> Floats:
    """Return the nodes' levels as D×1×1, with black moved just above zero so that it has a gain."""
    return np.maximum(node_levels(), 0.01)[:, None, None]


def mixed(grids: list[Floats], weights: Floats) -> Floats:
    """Return the grid whose result is the weighted mean of these grids' results. The weights sum to 1."""
    if len(grids[0]) == AFFINE_CHANNELS:
        return np.tensordot(weights.astype(np.float32), np.stack(grids), 1)
    return 1 / np.tensordot(weights.astype(np.float32), 1 / np.stack(grids), 1)


def global_part(grid: Floats) -> Floats:
    """Return the grid that has this one's mean curve everywhere."""
    if len(grid) == AFFINE_CHANNELS:
        return np.broadcast_to(grid.mean((2, 3), keepdims=True), grid.shape)
    return np.broadcast_to(1 / (1 / grid).mean((2, 3), keepdims=True), grid.shape)


def exposed(grid: Floats, stops: float, keep_white: bool = False) -> Floats:
    """Return the grid whose result is `stops` brighter in linear light. Going up, white always stays white."""
    before = np.minimum(_probes() * grey_gains(grid), 1)
    light, gain = to_linear(before), 2.0**stops
    bend = gain**ROLL_OFF - 1 if stops > 0 or keep_white else 0
    light = gain * light / (1 + bend * light**ROLL_OFF) ** (1 / ROLL_OFF)
    factor = to_srgb(light) / before
    return grid * factor if len(grid) == AFFINE_CHANNELS else np.concatenate([grid[:3] / factor, grid[3:]])


def adjusted(grid: Floats, exposure: float, strength: float, smoothness: float) -> Floats:
    """Apply the options of the same names."""
    if smoothness:
        grid = mixed([grid, global_part(grid)], np.array([1 - smoothness, smoothness]))
    if exposure:
        grid = exposed(grid, exposure)
    if strength < 1:
        grid = mixed([grid, neutral(len(grid))], np.array([strength, 1 - strength]))
    return grid
