"""A photo as it was read from a file, whatever the format."""

from collections.abc import Callable
from dataclasses import dataclass, field

from daylit.errors import ContentError, TooLargeError
from daylit.pixels.sampling import Rows
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Pixels
from daylit.rendering.bands import Rendering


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
    #: The CMYK samples, where `pixels` is their sRGB rendering.
    inks: Pixels | None = None
    #: Channels that are neither colour nor transparency, such as a saved selection or a scanner's infrared.
    other_channels: Pixels | None = None
    #: A motion photo's movie, if another can be put in its place.
    movie: bytes = b""


@dataclass(frozen=True)
class Edit:
    """What takes the place of a photo's own pixels, XMP and movie."""

    picture: Rendering
    #: Gives another view in the same file, such as the second eye, the same correction.
    render: Callable[[Photo], Rendering]
    quality: float | None
    xmp: bytes
    movie: bytes


class UnchangeableError(ContentError):
    """The file is sound, but its pixels cannot be replaced without losing something."""


def check_size(width: int, height: int, max_megapixels: float) -> None:
    """Refuse a picture from the size in its header."""
    if width * height > max_megapixels * 1e6:
        raise TooLargeError(width, height, max_megapixels)
