"""The fields of a DNG (Adobe's Digital Negative, 1.7) that LibRaw does not act on."""

from dataclasses import dataclass

import numpy as np

from daylit.media.formats.raw.container import DNG_VERSION, SENSOR_PHOTOMETRIC, directories
from daylit.media.formats.tiff import fields
from daylit.media.metadata.ifd import TYPES, Directory
from daylit.pixels.types import Floats, Pixels

CROP_ORIGIN, CROP_SIZE, BASELINE_EXPOSURE, ACTIVE_AREA, EXPOSURE_OFFSET = 50719, 50720, 50730, 50829, 51109
#: NumPy's letter for each field type that is not unsigned.
_KINDS = {6: "i", 8: "i", 9: "i", 10: "i", 11: "f", 12: "f"}
#: A baseline exposure is held within this many stops. Merged HDR files come nearest to it.
MOST_STOPS = 16


def values(directory: Directory, tag: int, default: tuple[float, ...]) -> Floats:
    """Return a field's values, or `default` unless there are as many and all are numbers."""
    if entry := directory.entries.get(tag):
        size, each = TYPES[entry.type]
        found = entry.numbers.view(f"{entry.numbers.dtype.byteorder}{_KINDS.get(entry.type, 'u')}{size}")
        with np.errstate(all="ignore"):
            found = found[::2] / found[1::2] if each == 2 else found.astype(float)
        if len(found) == len(default) and np.isfinite(found).all():
            return found
    return np.array(default, float)


@dataclass(frozen=True)
class Dng:
    """A file's first directory, that of its sensor data (which may be the same), and those of its previews."""

    first: Directory
    main: Directory
    previews: list[Directory]

    @classmethod
    def within(cls, data: bytes) -> "Dng | None":
        """Find the directories, if the file is a DNG."""
        if not data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            return None
        found = directories(data)
        sensor_data = [page for page in found if page.number(fields.PHOTOMETRIC) in SENSOR_PHOTOMETRIC]
        main = next((page for page in sensor_data if page.number(fields.KIND) == 0), None)
        if DNG_VERSION not in found[0].entries or main is None:
            return None
        rendered = [page for page in found if page.number(fields.PHOTOMETRIC) not in SENSOR_PHOTOMETRIC]
        return cls(found[0], main, [page for page in rendered if page.number(fields.KIND) == 1])

    @property
    def height(self) -> int:
        """The stored rows, masked ones included."""
        return self.main.number(fields.HEIGHT)

    @property
    def width(self) -> int:
        """The stored columns, masked ones included."""
        return self.main.number(fields.WIDTH)

    @property
    def active_area(self) -> list[int]:
        """The top, left, bottom and right of the stored pixels that saw light."""
        edges = values(self.main, ACTIVE_AREA, (0, 0, self.height, self.width))
        return edges.clip(0, (self.height, self.width) * 2).astype(int).tolist()

    @property
    def baseline_exposure(self) -> float:
        """The stops by which the picture is to be brightened."""
        stops = sum(values(self.first, tag, (0,))[0] for tag in (BASELINE_EXPOSURE, EXPOSURE_OFFSET))
        return float(np.clip(stops, -MOST_STOPS, MOST_STOPS))

    def cropped(self, picture: Pixels, top: int, left: int, height: int, width: int) -> Pixels:
        """Cut the default crop from `picture`, which shows this area of the stored pixels at any scale."""
        scale = np.divide(picture.shape[:2], (height, width))
        origin = values(self.main, CROP_ORIGIN, (0, 0))[::-1] + self.active_area[:2] - np.array([top, left])
        y, x = np.rint(origin * scale).clip(0, picture.shape[:2]).astype(int)
        size = values(self.main, CROP_SIZE, (width, height))[::-1]
        rows, columns = np.rint(size * scale).clip(0, picture.shape[:2]).astype(int)
        crop = picture[y : y + rows, x : x + columns]
        return crop if crop.size else picture
