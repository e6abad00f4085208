"""The DNG opcodes that change how much light a sample stands for: GainMap, FixVignetteRadial and MapPolynomial."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from math import lcm
from typing import Any

import numpy as np

from daylit.errors import ContentError
from daylit.media.formats.raw.dng import Dng
from daylit.media.formats.tiff import fields
from daylit.pixels.types import Floats, Pixels

#: The three lists act on the samples as stored, once they are linear, and once they are demosaiced.
STORED, LINEAR, DEMOSAICED = 51008, 51009, 51022
FIX_VIGNETTE, MAP_POLYNOMIAL, GAIN_MAP = 3, 8, 9
#: The compression for which LibRaw applies polynomials itself.
LOSSY_JPEG = 34892
#: A file's opcodes may pass over its picture this many times. Real ones need fewer than ten.
MOST_PASSES = 32
#: Rows are changed this many at a time, so that their floats stay in the cache.
BAND = 32
#: Maps samples in [0, 1] to new ones, given their rows, their columns and their plane.
Change = Callable[[Floats, Pixels, Pixels, int], Floats]


@dataclass(frozen=True)
class Opcode:
    """The samples that an opcode acts on, and what it does to them."""

    rows: range
    columns: range
    planes: range
    change: Change


def apply(dng: Dng, libraw: Any) -> None:
    """Change LibRaw's samples in place, clipping them at white as the specification says.

    Gains are smooth, so those that are meant for the demosaiced picture are given to its mosaic.
    """
    work = 0
    for tag in (STORED, LINEAR, DEMOSAICED):
        if tag not in dng.main.entries:
            continue
        top, left, bottom, right = (0, 0, dng.height, dng.width) if tag == STORED else dng.active_area
        samples = np.atleast_3d(libraw.raw_image)[top:bottom, left:right]
        # The colour of each sample in one repeat of the pattern.
        colours = np.arange(libraw.num_colors)[None, None]
        if libraw.raw_pattern is not None:
            colours = np.roll(libraw.raw_pattern, (-top, -left), (0, 1))[..., None]
        planes = np.indices(colours.shape)[2]
        if tag == DEMOSAICED:
            planes = np.where(colours < libraw.num_colors, colours, 1)  # LibRaw numbers the second green 3
        blacks = np.take(libraw.black_level_per_channel, colours, mode="clip") * (tag != STORED)
        has_polynomials = tag == LINEAR and dng.main.number(fields.COMPRESSION) != LOSSY_JPEG
        height, width, _ = samples.shape
        for opcode in _opcodes(dng.main.block(tag), height, width, has_polynomials):
            work += max(len(opcode.rows), BAND) * max(len(opcode.columns), BAND)
            if work > MOST_PASSES * max(dng.height, BAND) * max(dng.width, BAND):
                raise ContentError("damaged (it has too many DNG opcodes)")
            _apply_one(opcode, samples, planes, blacks, libraw.white_level)


def _apply_one(opcode: Opcode, samples: Pixels, planes: Pixels, blacks: Pixels, white: int) -> None:
    period = len(planes)
    row_sets, column_sets = (_phases(lines, period) for lines in (opcode.rows, opcode.columns))
    for rows, columns, channel in product(row_sets, column_sets, range(planes.shape[2])):
        place = rows.start % period, columns.start % period, channel
        plane, black = int(planes[place]), np.float32(blacks[place])
        if plane not in opcode.planes or white <= black:
            continue
        chosen = samples[rows.start : rows.stop : rows.step, columns.start : columns.stop : columns.step, channel]
        ys, xs = (np.arange(lines.start, lines.stop, lines.step) for lines in (rows, columns))
        for start in range(0, len(rows), BAND):
            band = chosen[start : start + BAND]
            changed = opcode.change((band - black) / (white - black), ys[start : start + BAND], xs, plane)
            band[:] = np.clip(changed * (white - black) + (black + np.float32(0.5)), 0, min(white, 65535))


def _phases(lines: range, period: int) -> list[range]:
    """Split rows or columns into sets that each keep one place in a pattern.

    >>> _phases(range(0, 8), 2), _phases(range(1, 8, 2), 2)
    ([range(0, 8, 2), range(1, 8, 2)], [range(1, 9, 2)])
    """
    count = lcm(lines.step, period) // lines.step
    return [lines[first::count] for first in range(min(count, len(lines)))]


def _opcodes(block: bytes, height: int, width: int, has_polynomials: bool) -> Iterator[Opcode]:
    """Read a list, which is big-endian in every file, passing over the opcodes that are not applied."""
    try:
        at = 4
        for _ in range(int.from_bytes(block[:4])):
            code, _version, _flags, length = struct.unpack_from(">4I", block, at)
            body, at = block[at + 16 : at + 16 + length], at + 16 + length
            if code == FIX_VIGNETTE:
                yield Opcode(range(height), range(width), range(4), _vignette(body, height, width))
            elif code == GAIN_MAP or (code == MAP_POLYNOMIAL and has_polynomials):
                top, left, bottom, right, plane, planes, row_pitch, column_pitch = struct.unpack_from(">4i4I", body)
                if top >= bottom or left >= right:  # an empty area means the whole picture
                    top, left, bottom, right = 0, 0, height, width
                yield Opcode(
                    _inside(top, bottom, row_pitch, height),
                    _inside(left, right, column_pitch, width),
                    range(plane, plane + planes),
                    _gain_map(body[32:], height, width) if code == GAIN_MAP else _polynomial(body[32:]),
                )
    except (struct.error, ValueError) as error:
        raise ContentError("damaged (its DNG opcodes cannot be read)") from error


def _inside(start: int, stop: int, pitch: int, length: int) -> range:
    return range(start, min(stop, length), pitch)[max(-(start // max(pitch, 1)), 0) :]


def _numbers(body: bytes, dtype: str, count: int, offset: int = 0) -> Floats:
    numbers = np.frombuffer(body, dtype, min(count, len(body)), offset)
    if not count or not (np.abs(numbers) < 1e6).all():
        raise ValueError("no usable numbers")
    return numbers.astype(np.float32)


def _gain_map(body: bytes, height: int, width: int) -> Change:
    """A grid of gains, interpolated at each pixel's centre. Its places are fractions of the whole picture."""
    points_down, points_across, _, _, _, _, count = struct.unpack_from(">2I4dI", body)
    spacing_down, spacing_across, origin_down, origin_across = _numbers(body, ">f8", 4, 8)
    grid = _numbers(body, ">f4", points_down * points_across * count, 44).reshape(points_down, points_across, count)

    def between(nodes: Floats, positions: Floats, spacing: float) -> Floats:
        """Interpolate along the first axis."""
        places = np.clip(positions / max(spacing, 1e-9), 0, len(nodes) - 1)
        before = places.astype(np.intp)
        share = (places - before).astype(np.float32)[:, None]
        return nodes[before] * (1 - share) + nodes[np.minimum(before + 1, len(nodes) - 1)] * share

    def change(values: Floats, rows: Pixels, columns: Pixels, plane: int) -> Floats:
        lines = between(grid[..., min(plane, count - 1)], (rows + 0.5) / height - origin_down, spacing_down)
        return values * between(lines.T, (columns + 0.5) / width - origin_across, spacing_across).T

    return change


def _vignette(body: bytes, height: int, width: int) -> Change:
    """A gain that is a polynomial in the squared distance from a centre, where the farthest corner is at 1."""
    *terms, across, down = _numbers(body, ">f8", 7)
    farthest = (max(across, 1 - across) * width) ** 2 + (max(down, 1 - down) * height) ** 2

    def change(values: Floats, rows: Pixels, columns: Pixels, plane: int) -> Floats:
        squares = np.add.outer((rows + 0.5 - down * height) ** 2, (columns + 0.5 - across * width) ** 2) / farthest
        return values * np.polyval([*terms[::-1], np.float32(1)], squares.astype(np.float32))

    return change


def _polynomial(body: bytes) -> Change:
    """A curve, with which lossy files undo the one that they were compressed in. Its degree is at most 8."""
    terms = _numbers(body, ">f8", min(int.from_bytes(body[:4]), 8) + 1, 4)
    return lambda values, rows, columns, plane: np.polyval(terms[::-1], values)
