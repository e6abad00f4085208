"""Many everyday photos at thumbnail size, with their subject masks and their labels."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import track

from daylit.errors import DataError
from daylit.pixels.types import Pixels
from daylit.training.data.csv_files import read_table
from daylit.training.data.pairs import is_held_out
from daylit.training.data.reading import pictures_in, read_rgb

#: Photos are squeezed to this many pixels each way, which leaves room to crop a thumbnail.
SIDE = 160
#: The labels of the public pool, given by a model from contact sheets. docs/training.md explains the columns.
LABELS = Path(__file__).with_name("pool_labels.csv")
#: These sources are held out whole, and one photo in `ONE_IN` of the others.
HELD_OUT_SOURCES, ONE_IN = ("imagen", "bsds"), 16
#: Portraits with dark skin are few, so a larger share of them is held out, to have enough to score.
DARK_SKIN_ONE_IN = 2


@dataclass(frozen=True)
class PoolPhoto:
    """One photo. An unlabelled one is taken to be good."""

    name: str
    #: SIDE×SIDE×4 in 8 bits: sRGB, and the mask of the subject, which is all zeros if there is none.
    pixels: Pixels
    tone: str = "unlabelled"
    colour: str = "unlabelled"
    #: Of a portrait: light or dark.
    skin: str = ""

    @property
    def is_held_out(self) -> bool:
        """Whether the photo is kept for validation."""
        return is_held_out_photo(self.name, self.skin)


def is_held_out_photo(name: str, skin: str) -> bool:
    """Tell from its name and its label whether a photo is kept for validation."""
    return name.split("/")[0] in HELD_OUT_SOURCES or is_held_out(name, DARK_SKIN_ONE_IN if skin == "dark" else ONE_IN)


def pool_labels() -> dict[str, tuple[str, str, str]]:
    """Return the tone, the colour and the skin of each labelled photo, by its source and its name."""
    rows = read_table(LABELS, ["photo", "tone", "colour", "skin"])
    return {row["photo"]: (row["tone"], row["colour"], row["skin"]) for row in rows}


def photos_by_name(folder: Path) -> dict[str, Path]:
    """List the photos under a folder, by their paths from it without the extension."""
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in pictures_in(folder)}


def load_pool(folder: Path, masks: Path | None = None, labelled: bool = False) -> list[PoolPhoto]:
    """Read the photos under `folder`, and any masks of the same names. Unreadable ones are reported and skipped.

    The reduced copies are kept in the user's cache folder and mapped from there, so any number of them fits.
    """
    paths, mask_paths = photos_by_name(folder), photos_by_name(masks) if masks and masks.is_dir() else {}
    if not paths:
        raise DataError(folder, "holds no photos")
    files = [(str(path), path.stat().st_size, path.stat().st_mtime) for path in (*paths.values(), *mask_paths.values())]
    cache = user_cache_path("daylit") / f"pool-{hashlib.sha256(repr((SIDE, files)).encode()).hexdigest()[:16]}.npy"
    if not cache.exists():
        _reduce_all([(path, mask_paths.get(name)) for name, path in paths.items()], cache)
    pixels, labels = np.asarray(np.load(cache, mmap_mode="r")), pool_labels() if labelled else {}
    return [
        PoolPhoto(name, photo, *labels.get(name, ()))
        for name, photo in zip(paths, pixels, strict=True)
        if photo[::8, ::8].any()
    ]


def squeezed(pixels: Pixels) -> Pixels:
    """Reduce 8-bit pixels to SIDE×SIDE."""
    return np.asarray(
        Image.fromarray(pixels).resize(
            (SIDE, SIDE), Image.Resampling.BOX if len(pixels) > 2 * SIDE else Image.Resampling.BICUBIC
        )
    )


def _reduce_all(files: list[tuple[Path, Path | None]], cache: Path) -> None:
    console, partial = Console(stderr=True), cache.with_suffix(f".{os.getpid()}.part")
    cache.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.touch(0o600)  # the photos may be private
        reduced = np.lib.format.open_memmap(partial, "w+", np.uint8, (len(files), SIDE, SIDE, 4))
        for index, (photo, mask) in enumerate(track(files, "Reading photos", console=console)):
            try:
                reduced[index, ..., :3] = squeezed(read_rgb(photo))
                reduced[index, ..., 3] = squeezed(np.asarray(Image.open(mask).convert("L"))) if mask else 0
            except DataError as error:
                console.print(f"skipped {error}", markup=False)
        reduced.flush()
        del reduced
        partial.replace(cache)
    finally:
        partial.unlink(missing_ok=True)
