"""A grid and a white balance, made ready for the kernel."""

import numpy as np

from daylit.pixels.adaptation import Balance
from daylit.pixels.grid import DEPTH, GAIN_CHANNELS
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.pixels.ycbcr import Planes
from daylit.rendering import kernel
from daylit.runtime.compiled import compiled, read_only, stage


def _hinge_weights() -> Floats:
    """Return the matrix from values at the D nodes to the weights of 1, max(z, 0), ..., max(z, D − 2)."""
    nodes = np.arange(DEPTH)
    basis = np.column_stack([np.ones(DEPTH), np.maximum(nodes[:, None], nodes[:-1])])
    return np.linalg.inv(basis).T.astype(np.float32)


HINGE_WEIGHTS = _hinge_weights()
#: How many columns of a view are copied at a time.
COLUMNS = 8


def _hinges(grid: Floats) -> Floats:
    nodes = np.ascontiguousarray(grid.transpose(2, 3, 0, 1), np.float32).reshape(-1, DEPTH)
    return (nodes @ HINGE_WEIGHTS).reshape(grid.shape[2], -1)


class PixelPass:
    """Applies `grid` after `balance` to pixels in `space`. Threads may share one."""

    def __init__(self, grid: Floats, balance: Balance | None = None, space: ColourSpace = SRGB) -> None:
        matrices = np.stack([np.eye(3), space.matrix, np.linalg.inv(space.matrix)])
        if balance is not None:
            matrices[0] = matrices[2] @ (balance.gain * balance.matrix) @ matrices[1]
        # Slicing is most of the work, so equal lights are sliced once, and plain grey is spared the saturation.
        alike = len(grid) == GAIN_CHANNELS and (grid[:3] == grid[1]).all()
        grid = grid[1::2] if alike else grid
        parameters = kernel.KernelParameters(
            hinges=_hinges(grid),
            matrices=matrices.astype(np.float32),
            top_gain=np.float32(0 if balance is None else max(matrices[0].sum(1).max(), 1)),
            shoulder=np.float32(balance.shoulder if balance else 0),
            gain=np.float32(balance.gain if balance else 1),
            peak=np.float32(space.peak),
            headroom=np.float32(space.headroom),
            curve=kernel.LINEAR if space.unbounded else kernel.SRGB_CURVE if space.curve is None else kernel.TABLE,
        )
        tables = np.empty((2, 0), np.float32) if space.tables is None else space.tables
        self._for_colour = self._for_grey = (parameters, (0,) * len(grid), None if space is SRGB else tables)
        if alike and balance is None and space is SRGB:
            self._for_grey = (parameters._replace(hinges=_hinges(grid[:1])), (0,), None)

    def apply_to_rows(self, rows: Pixels, out: Pixels, top: int = 0, height: int | None = None) -> None:
        """Correct N×W×C `rows`, which start at row `top` of `height`, into `out`, a contiguous array like them."""
        if rows.dtype.kind == "f" and rows.dtype != np.float32:
            single = np.empty(rows.shape, np.float32)
            self.apply_to_rows(rows.astype(np.float32), single, top, height)
            out[:] = single
            return
        arguments = self._for_colour if rows.shape[2] >= 3 else self._for_grey
        kernel.correct_rows(
            read_only(contiguous(rows)).reshape(len(rows), -1), out.reshape(len(rows), -1), (0,) * rows.shape[2],
            np.float32(full_scale(rows.dtype)), top, height or len(rows),
            *arguments, kernel.work_buffer(arguments[0]),
        )  # fmt: skip

    def apply(self, pixels: Pixels) -> Pixels:
        """Return a small H×W×C picture, corrected on this thread."""
        out = np.empty(pixels.shape, pixels.dtype)
        self.apply_to_rows(pixels, out)
        return out

    def apply_to_planes(self, source: Planes, out: Planes, top: int, bottom: int) -> None:
        """Correct rows of a video frame. `top` is even."""
        coding = source.coding
        kernel.correct_planes(
            tuple(map(read_only, source.arrays)), out.arrays, source.width, top, bottom,
            (0,) * coding.across, coding.down, coding.numbers, np.float32(coding.most),
            *self._for_colour, kernel.work_buffer(self._for_colour[0]), np.empty((2, source.width), np.float32),
        )  # fmt: skip


def contiguous(rows: Pixels) -> Pixels:
    """Return N×W×C samples as one block of memory."""
    if rows.flags.c_contiguous or rows.strides[1:] == (rows.shape[2] * rows.itemsize, rows.itemsize):
        return np.ascontiguousarray(rows)
    out = np.empty(rows.shape, rows.dtype)
    if rows.dtype.kind == "f" and rows.itemsize not in (4, 8):  # Numba has no such type
        out[:] = rows
    else:
        _copy(read_only(rows), out.reshape(len(out), -1), (0,) * rows.shape[2])
    return out


@compiled
def _copy(rows: Pixels, out: Pixels, pixel: tuple[int, ...]) -> None:
    """Copy a view. A turned one goes a few columns at a time, so that it is read along its own rows."""
    turned = rows.shape[1] // COLUMNS * COLUMNS if abs(rows.strides[0]) < abs(rows.strides[1]) else 0
    for left in range(0, turned, COLUMNS):
        for y in range(len(rows)):
            _copy_pixels(rows[y, left:], out[y, len(pixel) * left :], COLUMNS, pixel)
    for y in range(len(rows)):
        _copy_pixels(rows[y, turned:], out[y, len(pixel) * turned :], rows.shape[1] - turned, pixel)


@stage
def _copy_pixels(samples: Pixels, out: Pixels, count: int, pixel: tuple[int, ...]) -> None:
    for x in range(count):
        for c in range(len(pixel)):
            out[len(pixel) * x + c] = samples[x, c]
