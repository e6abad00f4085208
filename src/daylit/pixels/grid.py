"""The bilateral grid's layout, and the adjustments that are made on its nodes and not on pixels.

A grid is C×D×H×W float32; `nn.slicing` defines what it does to a picture.
"""

from collections.abc import Callable

import numpy as np

from daylit.pixels.transfer import LUMINANCE, to_linear, to_srgb
from daylit.pixels.types import Floats
from daylit.settings import Adjustments

GAIN_CHANNELS, AFFINE_CHANNELS = 4, 12
#: The nodes along each side of the picture, and along the guide.
SIDE, DEPTH = 16, 8
#: How sharply a positive exposure rolls off towards white. One stop then lifts middle grey by 0.96 of a stop.
ROLL_OFF = 2.5
#: The colour that `saturation` adds at 1. Much more would clip skin's blue channel.
MOST_SATURATION = 0.6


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


def _retoned(grid: Floats, curve: Callable[[Floats], Floats]) -> Floats:
    """Return the grid whose result is this one's, passed through `curve` on its sRGB level."""
    before = np.minimum(_probes() * grey_gains(grid), 1)
    factor = curve(before) / before
    return grid * factor if len(grid) == AFFINE_CHANNELS else np.concatenate([grid[:3] / factor, grid[3:]])


def exposed(grid: Floats, stops: float, keep_white: bool = False) -> Floats:
    """Return the grid whose result is `stops` brighter in linear light. Going up, white always stays white."""
    gain = 2.0**stops
    bend = gain**ROLL_OFF - 1 if stops > 0 or keep_white else 0

    def curve(srgb: Floats) -> Floats:
        light = to_linear(srgb)
        return to_srgb(gain * light / (1 + bend * light**ROLL_OFF) ** (1 / ROLL_OFF))

    return _retoned(grid, curve)


def tone_controls(srgb: Floats, given: Adjustments) -> Floats:
    """Apply `shadows`, `highlights`, `contrast` and `blacks` to levels. Each step rises, and keeps black and white.

    >>> tone_controls(np.array([0.0, 0.2, 0.8, 1.0]), Adjustments(shadows=1)).round(2).tolist()
    [0.0, 0.33, 0.81, 1.0]
    """
    srgb = srgb * np.exp(given.shadows * (1 - srgb) ** 3)
    srgb = srgb + 0.9 * given.highlights * srgb**3 * (1 - srgb)
    srgb = srgb + 0.7 * given.contrast * srgb * (1 - srgb) * (2 * srgb - 1)
    return srgb * np.exp(0.9 * given.blacks * (1 - srgb) ** 10)


def saturated(grid: Floats, factor: float | Floats) -> Floats:
    """Return the grid whose result has `factor` times the colour."""
    if len(grid) == GAIN_CHANNELS:
        return np.concatenate([grid[:3], grid[3:] * factor])
    rows = grid.reshape(3, 4, *grid.shape[1:])
    grey = np.tensordot(LUMINANCE.astype(np.float32), rows, 1)
    return np.concatenate(grey + factor * (rows - grey))


def _node_shares(depths: Floats) -> Floats:
    """Return the share of each node, along a new first axis, in places along the guide from 0 to D − 1."""
    return np.maximum(1 - np.abs(np.subtract.outer(np.arange(DEPTH, dtype=np.float32), depths)), 0)


def followed_by(gains: Floats, affine: Floats) -> Floats:
    """Return the affine grid that comes nearest to applying a gain grid, and then an affine grid to its result.

    The two are joined at three times as many levels as there are nodes, and the nodes are fitted to those.
    """
    depths = np.linspace(0, DEPTH - 1, 3 * DEPTH - 2, dtype=np.float32)
    levels, shares = (depths / (DEPTH - 1)) ** 2, _node_shares(depths)
    fine = np.einsum("nz,cnyx->czyx", shares, gains)
    light = np.maximum(fine[:3], levels[:, None, None])
    first = saturated(neutral(AFFINE_CHANNELS)[:, :1], fine[3]).reshape(3, 4, *fine.shape[1:])[:, :3] / light[:, None]
    after = _node_shares(np.sqrt(levels[:, None, None] / light[1]) * (DEPTH - 1))
    second = np.einsum("nzyx,cnyx->czyx", after, affine).reshape(3, 4, *fine.shape[1:])
    joined = np.concatenate([np.einsum("ijzyx,jkzyx->ikzyx", second[:, :3], first), second[:, 3:]], 1)
    weights = levels + 0.003  # an error in a gain shows in proportion to the level
    fit = np.linalg.pinv((shares * weights).T) * weights
    return np.einsum("nz,czyx->cnyx", fit, joined.reshape(AFFINE_CHANNELS, *fine.shape[1:]))


def for_bgr(grid: Floats) -> Floats:
    """Return the grid that does the same to pixels whose first channel is blue."""
    return grid[[2, 1, 0, 3] if len(grid) == GAIN_CHANNELS else [10, 9, 8, 11, 6, 5, 4, 7, 2, 1, 0, 3]]


def adjusted(grid: Floats, given: Adjustments) -> Floats:
    """Apply every option that acts on the grid."""
    if given.smoothness:
        grid = mixed([grid, global_part(grid)], np.array([1 - given.smoothness, given.smoothness]))
    if given.exposure:
        grid = exposed(grid, given.exposure)
    if given.shadows or given.highlights or given.contrast or given.blacks:
        grid = _retoned(grid, lambda srgb: tone_controls(srgb, given))
    if given.strength < 1:
        grid = mixed([grid, neutral(len(grid))], np.array([given.strength, 1 - given.strength]))
    if saturation := given.saturation * given.strength:
        grid = saturated(grid, 1 + saturation * (1 if saturation < 0 else MOST_SATURATION))
    return grid
