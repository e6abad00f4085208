"""A photo as it was read from a file, whatever the format."""

from dataclasses import dataclass, field

from daylit.errors import ContentError, TooLargeError
from daylit.pixels.sampling import Rows
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Pixels


@dataclass(frozen=True)
class Metadata:
    """What one format can hand to another. `exif` starts at its TIFF header, and `iptc` at its first record."""

    icc: bytes = b""
    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    #: The primaries and the transfer curve, as ITU-T H.273 codes.
    codes: tuple[int, int] | None = None


@dataclass(frozen=True)
class Photo:
    """Pixels as they are stored, how to show them, and the bytes that they came from."""

    data: bytes
    pixels: Rows
    space: ColourSpace = SRGB
    orientation: int = 1
    metadata: Metadata = field(default_factory=Metadata)
    #: Parts that only this format can hold, such as a gain map.
    extras: tuple[str, ...] = ()
    #: The CMYK samples, where `pixels` is their sRGB rendering.
    inks: Pixels | None = None


class UnchangeableError(ContentError):
    """The file is sound, but its pixels cannot be replaced without losing something."""


def check_size(width: int, height: int, max_megapixels: float) -> None:
    """Refuse a picture from the size in its header."""
    if width * height > max_megapixels * 1e6:
        raise TooLargeError(width, height, max_megapixels)
