"""The names of outputs."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from daylit.errors import OptionError
from daylit.media.sniff import RAW_EXTENSIONS, VIDEO_EXTENSIONS, extension
from daylit.settings import PHOTO_FORMATS

SUFFIX = "-daylit"
#: The longest name that common file systems take, in bytes.
LONGEST_NAME = 255
#: What follows a dot is no extension if it has more characters than this.
LONGEST_SUFFIX = 16


def shortened(stem: str, ending: str) -> str:
    """Join two parts of a name, and cut the first so that the whole is not too long."""
    while stem and len(os.fsencode(stem + ending)) > LONGEST_NAME:
        stem = stem[:-1]
    return stem + ending


def _marked(name: str, mark: str) -> str:
    """Put a mark before a name's extension, or at its end if what follows the dot is too long to be one."""
    path = Path(name)
    return shortened(path.stem, mark + path.suffix) if len(path.suffix) <= LONGEST_SUFFIX else shortened(name, mark)


def converted_name(name: str, format: str | None) -> str:
    """Return the name of a file once it is in `format`, or in its default format.

    >>> converted_name("a.PNG", "jpg"), converted_name("a.JPEG", "jpg"), converted_name("a.nef", None)
    ('a.jpg', 'a.JPEG', 'a.jpg')
    """
    own = extension(name)
    format = format or ("jpg" if own in RAW_EXTENSIONS else None)
    if not format or own in VIDEO_EXTENSIONS or PHOTO_FORMATS.get(own) == PHOTO_FORMATS[format]:
        return name
    return shortened(Path(name).stem if own in PHOTO_FORMATS or own in RAW_EXTENSIONS else name, f".{format}")


def beside(name: str) -> str:
    """Return the name of an output that lies beside its input.

    >>> beside("photo.jpg")
    'photo-daylit.jpg'
    """
    return _marked(name, SUFFIX)


def alternatives(name: str, source_name: str) -> Iterator[str]:
    """Yield names without end for an output whose own is taken."""
    own = extension(source_name)
    if own != extension(name) and 0 < len(own) < LONGEST_SUFFIX:
        yield _marked(name, f"-{own}")
    yield from (_marked(name, f"-{number}") for number in count(2))


def unique(name: str, source_name: str, taken: set[str]) -> str:
    """Claim a name that differs from all `taken` ones even where letter case does not count.

    >>> unique("a.jpg", "a.png", {"a.jpg"})
    'a-png.jpg'
    """
    if name.casefold() in taken:
        name = next(other for other in alternatives(name, source_name) if other.casefold() not in taken)
    taken.add(name.casefold())
    return name


def format_for(source: Path, destination: Path, format: str | None, is_raw: bool) -> str | None:
    """Return the format to write a photo in: the one asked for, or the one that a changed extension names."""
    own, wanted = (extension(path.name) * (len(path.suffix) <= LONGEST_SUFFIX) for path in (source, destination))
    if format:
        is_of_another_kind = wanted in (*RAW_EXTENSIONS, *VIDEO_EXTENSIONS, "gif")
        if is_of_another_kind or PHOTO_FORMATS.get(wanted, PHOTO_FORMATS[format]) != PHOTO_FORMATS[format]:
            raise OptionError(f"format is {format}, but the output's name ends in .{wanted}")
        return format
    if wanted == own and not (is_raw and wanted):  # a RAW file never keeps its format
        return None
    if wanted not in PHOTO_FORMATS:
        raise OptionError(
            f"{destination}: a photo's name must end in one of {', '.join(dict.fromkeys(PHOTO_FORMATS.values()))}"
        )
    return wanted
