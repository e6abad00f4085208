"""The eight EXIF orientations. Pixels stay as stored; only thumbnails and grids are turned."""

import numpy as np

from daylit.pixels.types import Pixels

#: For each orientation: whether showing it swaps the axes, then flips the rows, and flips the columns.
_STEPS = {
    1: (False, False, False), 2: (False, False, True), 3: (False, True, True), 4: (False, True, False),
    5: (True, False, False), 6: (True, False, True), 7: (True, True, True), 8: (True, True, False),
}  # fmt: skip


def upright(array: Pixels, orientation: int, axes: tuple[int, int] = (0, 1)) -> Pixels:
    """Turn stored values the way that a viewer shows them.

    >>> upright(np.array([[1, 2], [3, 4]]), 6).tolist()  # a quarter turn clockwise
    [[3, 1], [4, 2]]
    """
    swap, *flips = _STEPS[orientation]
    turned = array.swapaxes(*axes) if swap else array
    return np.flip(turned, tuple(axis for axis, flip in zip(axes, flips, strict=True) if flip))


def as_stored(array: Pixels, orientation: int, axes: tuple[int, int] = (0, 1)) -> Pixels:
    """Undo `upright`."""
    return upright(array, {6: 8, 8: 6}.get(orientation, orientation), axes)


def orientation_of(shown: Pixels) -> int:
    """Return the orientation that turns the array [[0, 1], [2, 3]] into `shown`."""
    corners = np.arange(4).reshape(2, 2)
    return next(orientation for orientation in _STEPS if (upright(corners, orientation) == shown).all())
