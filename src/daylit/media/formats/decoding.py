"""Decoding a photo's samples with libvips, or with Pillow where libvips has no decoder."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyvips
from PIL import Image

from daylit.errors import ContentError
from daylit.media.metadata import iptc
from daylit.media.metadata.profiles import from_inks, space_in
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.media.vips import SAMPLE_TYPES, reporting, to_array
from daylit.pixels.sampling import Rows
from daylit.pixels.spaces import SRGB
from daylit.pixels.types import Pixels


@dataclass(frozen=True)
class SpilledRows:
    """A picture too large to hold. libvips decodes it to a temporary file, from which bands are read."""

    image: pyvips.Image
    #: libvips reads these bytes when the first band is asked for, and does not keep them alive itself.
    data: bytes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.height, self.image.width, self.image.bands

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(SAMPLE_TYPES[self.image.format])

    def __getitem__(self, rows: slice, /) -> Pixels:
        return to_array(self.image, *rows.indices(self.image.height)[:2])


def header(data: bytes, loader: str, **options: Any) -> pyvips.Image:
    """Open a file with the libvips `loader` of its format. Nothing is decoded yet."""
    options = {"fail_on": "error", "access": "sequential", **options}
    with reporting("damaged or cut short"):
        return pyvips.Operation.call(f"{loader}_source", pyvips.Source.new_from_memory(data), **options)


def metadata_of(image: pyvips.Image) -> Metadata:
    """Return the blocks that libvips found in a header."""
    icc, exif, xmp, records = (
        image.get(name) if image.get_typeof(name) else b""
        for name in ("icc-profile-data", "exif-data", "xmp-data", "iptc-data")
    )
    return Metadata(icc, exif.removeprefix(b"Exif\0\0"), xmp, iptc.records_in(records))


def with_vips(data: bytes, loader: str, max_megapixels: float, spill: bool = False, **options: Any) -> Rows:
    """Decode a file's samples, into a temporary file if they are to `spill`."""
    image = header(data, loader, access="random" if spill else "sequential", **options)
    check_size(image.width, image.height, max_megapixels)
    if image.format not in SAMPLE_TYPES:
        raise UnchangeableError("its samples are signed, or of 32 bits")
    return SpilledRows(image, data) if spill else to_array(image)


def with_pillow(data: bytes, plugin: Callable[[io.BytesIO], Image.Image], mode: str) -> Pixels:
    """Decode 8-bit samples. Naming the `plugin` leaves the limit on size to the caller."""
    try:
        return np.atleast_3d(np.asarray(plugin(io.BytesIO(data)).convert(mode)))
    except (OSError, SyntaxError, ValueError, OverflowError, Image.DecompressionBombError) as error:
        raise ContentError(f"damaged or cut short ({error})") from error


def as_photo(data: bytes, samples: Rows, metadata: Metadata, orientation: int = 1, is_cmyk: bool = False) -> Photo:
    """Give decoded samples the meaning that their tags say."""
    if is_cmyk:
        inks = samples[:]
        return Photo(data, from_inks(inks, metadata.icc), SRGB, orientation, metadata, inks)
    return Photo(data, samples, space_in(metadata), orientation, metadata)
