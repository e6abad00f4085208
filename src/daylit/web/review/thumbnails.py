"""Small copies of a library's photos, for the grid. They are kept in the user's cache, for their owner's eyes only.

The name of their folder holds their format version.
"""

import hashlib
import io
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from platformdirs import user_cache_path

from daylit.errors import FileError
from daylit.jobs.history.lineage import Source
from daylit.media.photo import Photo
from daylit.media.previews import for_screen
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.runtime.access import Access, make_folders
from daylit.runtime.atomic import write_bytes
from daylit.web.screen_pictures import reduced

#: The longer side, in pixels.
SIDE = 320
#: The seconds after which one that has not been shown is deleted.
LIFETIME = 30 * 86400


def _folder() -> Path:
    return user_cache_path("daylit") / "thumbnails-1"


def place_of(source: Source, white_balance: object) -> Path:
    """Return where a source's thumbnail is kept. A RAW file has one for each white balance."""
    key = os.fsencode(f"{source.real} {source.numbers} {white_balance}")
    return _folder() / hashlib.sha256(key).hexdigest()[:32]


def thumbnail(place: Path, decode: Callable[[], Photo]) -> Pixels:
    """Return upright 8-bit sRGB, with alpha if the photo has it."""
    with suppress(OSError):
        os.utime(place)
        with Image.open(place) as kept:
            return np.asarray(kept)
    return keep(place, decode())


def keep(place: Path, photo: Photo) -> Pixels:
    """Make a decoded photo's thumbnail."""
    small = reduced(photo, SIDE)
    rgb = for_screen(small, photo.space)
    pixels = rgb if small.shape[2] % 2 else np.dstack([rgb, from_unit(to_unit(small[..., -1]))])
    file = io.BytesIO()
    # A lift would show the faults of a lower quality.
    Image.fromarray(pixels).save(file, "JPEG" if pixels.shape[2] == 3 else "PNG", quality=97)
    with suppress(OSError, FileError):  # without a cache, it is only slower
        make_folders(place.parent.parent)
        with suppress(FileExistsError):
            Access(0o700).create_folder(place.parent)
        write_bytes(place, file.getvalue())
    return pixels


def delete_unused() -> None:
    """Empty the cache of what has not been shown for a long time."""
    with suppress(OSError):
        for entry in os.scandir(_folder()):
            if time.time() - entry.stat().st_mtime > LIFETIME:
                Path(entry).unlink()
