"""Contact sheets: small pictures side by side."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from daylit.errors import OptionError
from daylit.pixels.types import Pixels
from daylit.runtime.own_file import Kind, OwnFile

GAP = 4


def thumbnail_image(rgb: Pixels, longest: int = 400) -> Pixels:
    """Reduce 8-bit RGB so that its longer side is at most `longest`."""
    image = Image.fromarray(rgb)
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    return np.asarray(image)


def save_sheet(
    rows: Sequence[Sequence[Pixels]], path: Path, inputs: Sequence[Path | None] = (), overwrite: bool = False
) -> None:
    """Lay out rows of 8-bit RGB pictures made from `inputs`, and write them in the format that the extension names."""
    kind = Image.registered_extensions().get(path.suffix.lower())
    if kind not in ("JPEG", "PNG", "WEBP"):
        raise OptionError(f"{path}: a picture's name must end in .jpg, .png or .webp")
    pitch = max(picture.shape[1] for row in rows for picture in row) + GAP
    tops = np.cumsum([0, *(max(len(picture) for picture in row) + GAP for row in rows)]).tolist()
    sheet = Image.new("RGB", (pitch * max(map(len, rows)) - GAP, tops[-1] - GAP), "white")
    for top, row in zip(tops, rows, strict=False):
        for column, picture in enumerate(row):
            sheet.paste(Image.fromarray(picture), (column * pitch, top))
    file, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Software] = "daylit sheet"
    sheet.save(file, kind, quality=88, exif=exif)
    OwnFile(path, Kind.SHEET, inputs, overwrite).write(file.getvalue())
