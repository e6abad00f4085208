"""The colour space and orientation of a picture passed in memory."""

from typing import Any

from daylit.pixels.arrays import is_pil
from daylit.pixels.spaces import SRGB, ColourSpace


def how_to_show(image: Any) -> tuple[ColourSpace, int]:
    """An array is upright sRGB. A PIL image may carry a profile and an EXIF orientation."""
    if not is_pil(image):
        return SRGB, 1
    orientation, space = image.getexif().get(0x0112), SRGB
    if icc := image.info.get("icc_profile"):
        from daylit.media.profiles import space_of

        space = space_of(icc)
    return space, orientation if orientation in range(1, 9) else 1
