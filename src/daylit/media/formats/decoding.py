"""Decoding a photo with libvips."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyvips

from daylit.media.metadata import iptc
from daylit.media.metadata.profiles import from_inks, space_of
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.media.vips import SAMPLE_TYPES, reporting, to_array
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


def read(data: bytes, loader: str, max_megapixels: float, spill: bool = False, **options: Any) -> Photo:
    """Decode a file with the libvips `loader` of its format."""
    options = {"fail_on": "error", "access": "random" if spill else "sequential", **options}
    with reporting("damaged or cut short"):
        image = pyvips.Operation.call(f"{loader}_source", pyvips.Source.new_from_memory(data), **options)
    check_size(image.width, image.height, max_megapixels)
    if image.format not in SAMPLE_TYPES or image.bands > 4 or image.interpretation in ("lab", "labq", "labs", "xyz"):
        raise UnchangeableError("its samples are not grey, RGB or CMYK")
    fields = {name: image.get(name) for name in image.get_fields() if name.endswith("-data") or name == "orientation"}
    metadata = Metadata(
        icc=fields.get("icc-profile-data", b""),
        exif=fields.get("exif-data", b"").removeprefix(b"Exif\0\0"),
        xmp=fields.get("xmp-data", b""),
        iptc=iptc.records_in(fields.get("iptc-data", b"")),
    )
    orientation = fields["orientation"] if fields.get("orientation") in range(1, 9) else 1
    if image.interpretation == "cmyk":
        inks = to_array(image)
        return Photo(data, from_inks(inks, metadata.icc), SRGB, orientation, metadata, inks=inks)
    return Photo(
        data, SpilledRows(image, data) if spill else to_array(image), space_of(metadata.icc), orientation, metadata
    )
