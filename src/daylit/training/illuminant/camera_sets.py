"""Sets of linear camera pictures with their measured illuminants."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np

from daylit.errors import DataError, OptionError, as_file_error
from daylit.estimation.camera_illuminant import SIZE, reduce
from daylit.pixels.metrics import angular_error
from daylit.pixels.types import Floats, Pixels
from daylit.training.illuminant.camera_files import LabelledPicture, listing


@dataclass(frozen=True)
class IlluminantSet:
    """N pictures as the network sees them, their unit illuminants, and where they came from."""

    images: Floats
    illuminants: Floats
    cameras: Pixels
    folds: Pixels
    names: Pixels
    #: For each, a function that reads the whole picture again.
    readers: Pixels

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, chosen: Pixels) -> "IlluminantSet":
        return IlluminantSet(*(getattr(self, part.name)[chosen] for part in fields(self)))

    def split(self, one_in: int = 10) -> tuple["IlluminantSet", "IlluminantSet"]:
        """Return a training part and a held-out one, chosen by name."""
        order = np.argsort([zlib.crc32(name.encode()) for name in self.names], kind="stable")
        held = max(1, len(self) // one_in)
        return self[np.sort(order[held:])], self[np.sort(order[:held])]

    def describe(self) -> dict[str, int]:
        """Count the pictures of each camera."""
        return {
            str(name) or "pictures": int(count)
            for name, count in zip(*np.unique(self.cameras, return_counts=True), strict=True)
        }


def load_illuminants(folders: Sequence[Path], labels: Path | None = None, encoding: str = "auto") -> IlluminantSet:
    """Read one or more folders. `encoding` says whether 8-bit pictures are `linear` or `srgb`."""
    if encoding not in ("auto", "linear", "srgb"):
        raise OptionError(f"encoding must be auto, linear or srgb, not {encoding!r}")
    rows = []
    for folder in folders:
        listed = listing(folder, labels)
        if not listed:
            raise DataError(labels or folder, "lists no pictures")
        encoded = _is_encoded(listed) if encoding == "auto" else encoding == "srgb"
        for item in listed:
            with as_file_error(item.path, DataError):
                light = np.array(item.illuminant, float)
                if light.shape != (3,) or not (light > 0).all():
                    raise DataError(item.path, "its illuminant must be three numbers above 0")
                image = reduce(item.read(encoded), SIZE)
            unit, reader = light / np.linalg.norm(light), partial(item.read, encoded)
            rows.append((image, unit, item.camera, item.fold, item.path.stem, reader))
    return IlluminantSet(*(np.array(column) for column in zip(*rows, strict=True)))


def _is_encoded(listed: list[LabelledPicture]) -> bool:
    """Illuminants are linear, so grey world agrees with them far better under the right reading."""
    some = listed[:: len(listed) // 40 + 1]
    errors = [
        np.median([angular_error(reduce(item.read(encoded)).sum((0, 1)), np.array(item.illuminant)) for item in some])
        for encoded in (False, True)
    ]
    return bool(errors[1] < errors[0])
