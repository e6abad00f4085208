"""The names of outputs."""

from pathlib import Path

from daylit.errors import OptionError
from daylit.jobs.outcome import Task
from daylit.media.sniff import RAW_EXTENSIONS, VIDEO_EXTENSIONS, extension
from daylit.settings import PHOTO_FORMATS

SUFFIX = "-daylit"
#: The longest name that common file systems take, in bytes.
LONGEST_NAME = 255


def converted_name(name: str, format: str | None) -> str:
    """Return the name of a file once it is in `format`, or in its default format.

    >>> converted_name("a.PNG", "jpg"), converted_name("a.JPEG", "jpg"), converted_name("a.nef", None)
    ('a.jpg', 'a.JPEG', 'a.jpg')
    """
    own = extension(name)
    format = format or ("jpg" if own in RAW_EXTENSIONS else None)
    if not format or own in VIDEO_EXTENSIONS or PHOTO_FORMATS.get(own) == PHOTO_FORMATS[format]:
        return name
    return f"{Path(name).stem if own in PHOTO_FORMATS or own in RAW_EXTENSIONS else name}.{format}"


def beside(name: str) -> str:
    """Return the name of an output that lies beside its input.

    >>> beside("photo.jpg")
    'photo-daylit.jpg'
    """
    stem, suffix = Path(name).stem, Path(name).suffix
    while len(f"{stem}{SUFFIX}{suffix}".encode(errors="surrogateescape")) > LONGEST_NAME:
        stem = stem[:-1]
    return f"{stem}{SUFFIX}{suffix}"


def unique(name: str, source_name: str, taken: set[str]) -> str:
    """Claim a name that differs from all `taken` ones even where letter case does not count.

    >>> unique("a.jpg", "a.png", {"a.jpg"})
    'a-png.jpg'
    """
    stem, suffix = Path(name).stem, Path(name).suffix
    own, number = extension(source_name), 1
    if name.casefold() in taken and own != extension(name):
        name = f"{stem}-{own}{suffix}"
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}{suffix}"
    taken.add(name.casefold())
    return name


def format_for(task: Task, format: str | None) -> str | None:
    """Return the format to write a photo in: the one asked for, or the one that a changed extension names."""
    wanted = extension(task.destination.name)
    if format:
        if PHOTO_FORMATS.get(wanted, PHOTO_FORMATS[format]) != PHOTO_FORMATS[format]:
            raise OptionError(f"format is {format}, but the output's name ends in .{wanted}")
        return format
    if wanted == extension(task.source.name):
        return None
    if wanted not in PHOTO_FORMATS:
        raise OptionError(
            f"{task.destination}: a photo's name must end in one of {', '.join(dict.fromkeys(PHOTO_FORMATS.values()))}"
        )
    return wanted
