"""Seeing PyAV's decoded frames as planes of Y′CbCr."""

from typing import Any

import numpy as np

from daylit.pixels.orientation import orientation_of
from daylit.pixels.spaces import ColourSpace, from_codes
from daylit.pixels.ycbcr import LUMA_WEIGHTS, Planes, YCbCrCoding

#: FFmpeg's codes for the range of samples.
LIMITED_RANGE, FULL_RANGE = 1, 2


def is_transparent(frame: Any) -> bool:
    """Tell whether anything shows through a frame. Many a clip has an alpha channel that is opaque throughout."""
    if not any(component.is_alpha for component in frame.format.components) or frame.format.has_palette:
        return False
    return bool(frame.to_ndarray(format="rgba")[..., 3].min() < 255)


def is_full_range(frame: Any) -> bool:
    """Tell whether a frame's black and white are its lowest and highest samples."""
    return bool(frame.color_range == FULL_RANGE or "j" in frame.format.name)


def frame_orientation(frame: Any) -> int:
    """Return the EXIF orientation that shows a frame upright."""
    try:
        turns = round(frame.rotation / 90)
    except ValueError:  # a matrix of zeros has no angle
        turns = 0
    return orientation_of(np.rot90(np.arange(4).reshape(2, 2), turns))


def space_of(frame: Any) -> ColourSpace:
    """Return the colour space of a frame's R′G′B′. Standard definition's primaries are near enough to sRGB's."""
    return from_codes(frame.color_primaries if frame.color_primaries > 8 else 1, frame.color_trc)


def workable(frame: Any) -> Any:
    """Return the frame in a planar Y′CbCr format that the kernel reads, which most frames are in already.

    Its memory is its own, so it can be corrected in place. That keeps its field order and its side data.
    """
    layout = frame.format
    if (
        layout.name.startswith("yuv")
        and layout.is_planar
        and not layout.is_big_endian
        and layout.chroma_width(4) >= 2
        and frame.colorspace
    ):
        frame.make_writable()
        return frame
    is_rgb = layout.is_rgb or layout.has_palette
    deep = "" if layout.components[0].bits <= 8 and not is_rgb else "16le"
    converted = frame.reformat(format=f"yuv444p{deep}", dst_colorspace="ITU709" if is_rgb else None)
    converted.make_writable()
    return converted


def planes_of(frame: Any) -> Planes:
    """View a `workable` frame's memory."""
    layout = frame.format
    bits = layout.components[0].bits
    guess = 1 if frame.height > 576 else 6  # as players do
    matrix = frame.colorspace if frame.colorspace in LUMA_WEIGHTS else guess
    coding = YCbCrCoding(
        matrix,
        bits,
        is_full_range(frame),
        4 // layout.chroma_width(4),
        4 // layout.chroma_height(4),
    )
    arrays = tuple(
        np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)
        for plane in frame.planes[:3]
    )
    return Planes(arrays, frame.width, coding)
