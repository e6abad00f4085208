"""Reading pictures for training and evaluation."""

from pathlib import Path

from daylit.errors import ContentError, DataError, as_file_error
from daylit.media.formats import registry
from daylit.media.photo import Photo
from daylit.media.previews import for_screen
from daylit.media.sheet import thumbnail_image
from daylit.media.sniff import HEAD, RAW_EXTENSIONS, extension, sniff
from daylit.pixels.types import Pixels
from daylit.settings import PHOTO_FORMATS, FileSettings


def pictures_in(folder: Path) -> list[Path]:
    """List the pictures under a folder, by their extensions, leaving out hidden files."""
    if not folder.is_dir():
        raise DataError(folder, "no such folder")
    return sorted(
        path
        for path in folder.rglob("*")
        if extension(path.name) in {*PHOTO_FORMATS, *RAW_EXTENSIONS}
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read_photo(path: Path) -> Photo:
    """Decode a file. RAW is developed with the camera's white balance."""
    with as_file_error(path, DataError):
        data = path.read_bytes()
        kind = sniff(data[:HEAD], path.name)
        if kind in (None, "video", "gif"):
            raise ContentError("not a photo")
        return registry.read(data, str(kind), FileSettings().max_megapixels, "as-shot")[0]


def read_rgb(path: Path, longest: int | None = None) -> Pixels:
    """Return a file as upright 8-bit sRGB, reduced if its longer side is over `longest`."""
    photo = read_photo(path)
    rgb = for_screen(photo.pixels[:], photo.space, photo.orientation)
    return thumbnail_image(rgb, longest) if longest else rgb
