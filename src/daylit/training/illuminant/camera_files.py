"""Finding camera pictures and their illuminants on disk, in a CSV layout or as they were published."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.io import loadmat

from daylit.errors import DataError, as_file_error
from daylit.media.formats import raw
from daylit.media.sniff import RAW_EXTENSIONS, extension
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import Floats, Pixels, colours
from daylit.training.data.csv_files import read_table
from daylit.training.data.reading import pictures_in, read_photo

#: Other names that people give to a label file's columns.
ALIASES = dict.fromkeys(("filename", "file name", "image", "name"), "file") | {"red": "r", "green": "g", "blue": "b"}
#: Gehler-Shi's Canon 5D files, named IMG_*, have this black level. The 1D's have none.
GEHLER_BLACK = 129
#: Cube+'s black level, and the row and column from which its calibration cube may appear.
CUBE_BLACK, CUBE_CORNER = 2048, (1050, 2050)


@dataclass(frozen=True)
class LabelledPicture:
    """One picture on disk. `prepare` removes its black level and masks its chart."""

    path: Path
    illuminant: Sequence[float]
    camera: str = ""
    fold: str = ""
    prepare: Callable[[Floats], Floats] = np.asarray

    def read(self, encoded: bool) -> Pixels:
        """Return the whole picture as linear RGB. 8-bit samples pass through the sRGB curve if `encoded`."""
        with as_file_error(self.path, DataError):
            if extension(self.path.name) in RAW_EXTENSIONS:
                return raw.unbalanced(self.path.read_bytes())
            if extension(self.path.name) != "npy":
                pixels = colours(read_photo(self.path).pixels[:])
            else:
                try:
                    pixels = np.load(self.path, allow_pickle=False)
                except (ValueError, EOFError) as error:
                    raise DataError(self.path, "not a NumPy array of numbers") from error
                if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype.kind not in "uf":
                    raise DataError(self.path, f"expected H×W×3 numbers, not shape {pixels.shape} of {pixels.dtype}")
        if encoded and pixels.dtype == np.uint8:
            return to_linear(np.arange(256, dtype=np.float32) / 255)[pixels]
        return self.prepare(pixels.astype(np.float32))


def listing(folder: Path, labels: Path | None) -> list[LabelledPicture]:
    """List a folder's pictures by `labels`, or else by whatever labels it holds."""
    if not folder.is_dir():
        raise DataError(folder, "no such folder")
    files = {path.relative_to(folder).as_posix().lower(): path for path in sorted(folder.rglob("[!.]*"))}
    if not labels:
        for name, layout in (("real_illum_568.mat", _gehler_shi), ("cube+_gt.txt", _cube)):
            if found := [path for path in files.values() if path.name.lower() == name]:
                with as_file_error(found[0], DataError):
                    return _published(layout, folder, found[0])
        if any(name.endswith(".rgb") for name in files):
            return _published(_sfu_indoor, folder, folder)
        tables = [path for name, path in files.items() if name.endswith(".csv") and "/" not in name]
        if "labels.csv" not in files and len(tables) != 1:
            raise DataError(folder, "needs one CSV with the columns file, r, g, b; or name it with --labels")
        labels = files.get("labels.csv") or tables[0]
    by_stem = {
        name.rpartition(".")[0]: path for name, path in files.items() if not name.endswith((".csv", ".xmp", ".txt"))
    }
    listed, paths = [], set()
    for row in read_table(labels, ["file", "r", "g", "b"], ALIASES):
        name = row["file"].replace("\\", "/").removeprefix("./").lower()
        if not (path := files.get(name) or by_stem.get(name)):
            raise row.error(f"{row['file']!r} is not in {folder}")
        if path in paths:
            raise row.error(f"{row['file']!r} is listed twice")
        paths.add(path)
        listed.append(
            LabelledPicture(path, [row.number(name) for name in "rgb"], row.get("camera", ""), row.get("fold", ""))
        )
    return listed


def _published(
    layout: Callable[[Path, Path], list[LabelledPicture]], folder: Path, labels: Path
) -> list[LabelledPicture]:
    try:
        return layout(folder, labels)
    except (ValueError, LookupError) as error:
        raise DataError(labels, f"does not match the pictures beside it as it did when published ({error})") from error


def _gehler_shi(folder: Path, labels: Path) -> list[LabelledPicture]:
    """Its illuminants are in the order of the file names. Each chart's corners are in `coordinates`."""
    paths = sorted((path for path in pictures_in(folder) if extension(path.name) == "png"), key=lambda path: path.name)
    charts = {path.name: path for path in folder.rglob("*_macbeth.txt")}

    def prepare(path: Path, pixels: Floats) -> Floats:
        mask = Image.new("1", pixels.shape[1::-1], 1)
        if chart := charts.get(f"{path.stem}_macbeth.txt"):
            size, *corners = np.loadtxt(chart, max_rows=5)
            ImageDraw.Draw(mask).polygon([tuple(corners[i] / size * mask.size) for i in (0, 1, 3, 2)], 0)
        return np.maximum(pixels - GEHLER_BLACK * path.name.startswith("IMG"), 0) * np.asarray(mask)[..., None]

    return [
        LabelledPicture(
            path, light, "Canon5D" if path.name.startswith("IMG") else "Canon1D", prepare=partial(prepare, path)
        )
        for path, light in zip(paths, loadmat(labels)["real_rgb"], strict=True)
    ]


def _cube(folder: Path, labels: Path) -> list[LabelledPicture]:
    """Line n of its labels is for the picture n.PNG."""

    def prepare(pixels: Floats) -> Floats:
        pixels[CUBE_CORNER[0] :, CUBE_CORNER[1] :] = 0
        return np.maximum(pixels - CUBE_BLACK, 0)

    lights = np.loadtxt(labels, ndmin=2)
    paths = [path for path in pictures_in(folder) if extension(path.name) == "png" and path.stem.isdigit()]
    return [LabelledPicture(path, lights[int(path.stem) - 1], "Canon550D", prepare=prepare) for path in paths]


def _sfu_indoor(folder: Path, labels: Path) -> list[LabelledPicture]:
    """Each TIFF has a text file of the same name, ending in .rgb, with its illuminant."""
    paths = [path for path in pictures_in(folder) if path.with_suffix(".rgb").exists()]
    return [LabelledPicture(path, np.loadtxt(path.with_suffix(".rgb")).tolist(), "SonyDXC930") for path in paths]
