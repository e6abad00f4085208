"""The one reduction from a photo to what the networks see, in training and at inference."""

from typing import Any, Protocol

import numpy as np

from daylit.pixels.types import Floats, Pixels, full_scale
from daylit.runtime.compiled import compiled, read_only

#: The side of the shipped networks' thumbnail, in pixels.
SIZE = 128
#: Each thumbnail pixel reads this many samples along each axis, whatever the photo's size.
#: An area filter would read every pixel, and cost more than correcting them all.
SAMPLES = 4


@compiled
def _gather(pixels: Pixels, rows: Pixels, columns: Pixels, pixel: tuple[int, ...], scale: float, out: Floats) -> None:
    step = int(len(pixel) >= 3)  # grey serves as all three channels
    weight = np.float32(1 / (scale * SAMPLES * SAMPLES))
    for y in range(len(rows)):
        for x in range(len(columns)):
            red = green = blue = peak = np.float32(0)
            for j in range(SAMPLES):
                for k in range(SAMPLES):
                    sample = pixels[rows[y, j], columns[x, k]]
                    r, g, b = sample[0], sample[step], sample[2 * step]
                    red, green, blue = red + np.float32(r), green + np.float32(g), blue + np.float32(b)
                    peak = max(peak, np.float32(max(r, g, b)))
            out[y, x, 0], out[y, x, 1], out[y, x, 2] = red * weight, green * weight, blue * weight
            out[y, x, 3] = peak * weight * (SAMPLES * SAMPLES)


def spread_over(numbers: Any, length: int) -> Any:
    """Spread 0, 1, 2, …, as an array or a tensor, evenly over the indices of an axis of `length` pixels."""
    return (2 * numbers + 1) * length // (2 * len(numbers))


def sample_positions(length: int, size: int, samples: int = SAMPLES) -> Pixels:
    """Return the indices that each of `size` thumbnail pixels reads along an axis of `length` pixels.

    >>> sample_positions(80, 2).tolist()
    [[5, 15, 25, 35], [45, 55, 65, 75]]
    """
    return spread_over(np.arange(size * samples), length).astype(np.uint32).reshape(size, samples)


def thumbnail(pixels: Pixels, size: int = SIZE) -> Floats:
    """Squeeze a photo to size×size×4 float32, where white is 1: the mean R, G and B, and the highest sample.

    The fourth channel keeps the small highlights that averaging hides. They are the best evidence of
    whether a dim photo is under-exposed or meant to be dim.
    """
    rows, columns = (sample_positions(length, size) for length in pixels.shape[:2])
    out = np.empty((size, size, 4), np.float32)
    _gather(read_only(pixels), rows, columns, (0,) * (3 if pixels.shape[2] >= 3 else 1), full_scale(pixels.dtype), out)
    return out


@compiled
def _average(
    lines: Pixels, rows: Pixels, columns: Pixels, pixel: tuple[int, ...], sums: Floats, means: Floats, out: Pixels
) -> None:
    channels, weight = np.uint64(len(pixel)), np.float32(1 / SAMPLES**2)
    for y in range(len(rows)):
        sums[:] = 0
        for j in range(SAMPLES):
            line = lines[rows[y, j]]
            for i in range(len(sums)):
                sums[i] += np.float32(line[i])
        for x in range(len(columns)):
            for c in range(len(pixel)):
                total = np.float32(0)
                for k in range(SAMPLES):
                    total += sums[channels * columns[x, k] + np.uint64(c)]
                means[len(pixel) * x + c] = total * weight
        for i in range(len(means)):
            out[y, i] = means[i] if isinstance(out[y, i], np.float32) else np.rint(means[i])


def shrink(pixels: Pixels, height: int, width: int) -> Pixels:
    """Reduce a picture to a small one of the same sample type and channels, from as few samples as a thumbnail."""
    rows, columns = sample_positions(pixels.shape[0], height), sample_positions(pixels.shape[1], width)
    kind, channels = pixels.dtype.newbyteorder("=") if pixels.dtype.kind == "u" else np.float32, pixels.shape[2]
    lines, out = np.ascontiguousarray(pixels, kind).reshape(len(pixels), -1), np.empty((height, width * channels), kind)
    sums, means = (np.empty(side.shape[1], np.float32) for side in (lines, out))
    _average(read_only(lines), rows, columns, (0,) * channels, sums, means, out)
    return out.reshape(height, width, channels).astype(pixels.dtype, copy=False)


class Rows(Protocol):
    """H×W×C pixels that can be read a band at a time: an array, or a picture too large to hold."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, rows: slice, /) -> Pixels: ...


def take_rows(pixels: Rows, positions: Pixels) -> Pixels:
    """Return an array from which the rows at these evenly spread positions are sampled as from `pixels`."""
    if isinstance(pixels, np.ndarray) and (pixels.dtype.kind == "u" or pixels.dtype == np.float32):
        return pixels
    rows = np.concatenate([pixels[row : row + 1] for row in positions.ravel().tolist()])
    return rows.astype(np.float32) if rows.dtype.kind == "f" else rows


def thumbnail_of_rows(pixels: Rows, size: int) -> Floats:
    """Return the `thumbnail` of any rows, as they are stored."""
    return thumbnail(take_rows(pixels, sample_positions(pixels.shape[0], size)), size)
