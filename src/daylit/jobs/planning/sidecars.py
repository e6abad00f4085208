"""The files that go with a photo: which they are, what they are called beside its output, and what they may keep."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from daylit.errors import ContentError
from daylit.jobs.outcome import Task
from daylit.jobs.planning.output_names import shortened
from daylit.media.sniff import extension

#: Sidecars that are copied even without their photo. Google Takeout's JSON is known only by its photo.
SIDECARS = ("xmp", "aae")
#: What a Live Photo's movie ends in. Takeout renames it to .mp4.
MOVIES = ("mov", "mp4")

SUPPLEMENTAL = ".supplemental-metadata"
#: Takeout cuts a name to one of these numbers of characters before it adds "(1)" or ".json".
TAKEOUT_CUTS = (46, 47)
#: What `strip` keeps of Takeout's JSON. The rest holds places, devices, and links to the original.
TAKEOUT_VETTED = (
    "title", "description", "imageViews", "creationTime", "photoTakenTime", "modificationTime",
    "photoLastModifiedTime", "people", "favorited", "archived", "trashed",
)  # fmt: skip
_NUMBERED = re.compile(r"(.*)(\(\d+\))", re.DOTALL)


def is_sidecar(name: str) -> bool:
    """Tell whether a file that daylit handles is a sidecar."""
    return extension(name) in (*SIDECARS, "json")


def _takeout_names(name: str) -> Iterator[tuple[str, str]]:
    """Yield each name that Takeout may give a photo's JSON, with its style: a pattern for `str.format`."""
    path = Path(name)
    readings = [(path.stem, "")]
    if numbered := _NUMBERED.fullmatch(path.stem):  # the second IMG.jpg is IMG(1).jpg, with IMG.jpg(1).json
        readings.append((numbered[1], numbered[2]))
    for stem, number in readings:
        whole, (start, end) = stem + path.suffix, ("{bare}", "{number}.json") if number else ("{stem}", ".json")
        for length in range(1, len(SUPPLEMENTAL) + 1):
            yield f"{whole}{SUPPLEMENTAL[:length]}{number}.json", f"{start}{{suffix}}{SUPPLEMENTAL}{end}"
        for length in (len(whole), *TAKEOUT_CUTS):
            yield f"{whole[:length]}{number}.json", f"{start}{{suffix}}{end}"
    yield f"{path.stem}.json", "{stem}.json"


def follower_names(name: str, is_photo: bool, takeout: bool = True) -> Iterator[str]:
    """Yield every name that a sidecar or the movie of this file may have."""
    stem = Path(name).stem
    for base, endings in ((name, SIDECARS), (stem, SIDECARS), (stem, MOVIES if is_photo else ())):
        yield from (f"{base}.{case(ending)}" for ending in endings for case in (str.lower, str.upper))
    if takeout:
        yield from (own for own, _ in _takeout_names(name))


def belongs_to(path: Path, name: str) -> bool:
    """Tell whether a file with one of `follower_names` goes with it. Other programs write NAME.json too."""
    if extension(path.name) != "json" or (SUPPLEMENTAL[:2] in path.name[len(name) :]):
        return True
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(rb'"(photoTakenTime|creationTime|geoData)"\s*:', file.read(2**16)))
    return False


def name_beside(own: str, leader: str, output: str) -> str:
    """Name a follower after its leader's output, in the style that it had.

    >>> name_beside("a.nef.xmp", "a.nef", "a.jpg"), name_beside("a.MOV", "a.HEIC", "a-2.HEIC")
    ('a.jpg.xmp', 'a-2.MOV')
    >>> name_beside("a.heic.supplemental-meta(1).json", "a(1).heic", "a(1).jpg")
    'a.jpg.supplemental-metadata(1).json'
    """
    if output == leader:
        return own
    made = Path(output)
    if extension(own) != "json":
        return shortened(output if Path(own).stem.casefold() == leader.casefold() else made.stem, Path(own).suffix)
    style = next(style for name, style in _takeout_names(leader) if name.casefold() == own.casefold())
    bare, number = numbered.groups() if (numbered := _NUMBERED.fullmatch(made.stem)) else (made.stem, "")
    name = style.format(stem=made.stem, bare=bare, number=number, suffix=made.suffix)
    return shortened(name.removesuffix(".json"), ".json")


def following(task: Task, output: Path) -> Task:
    """Point a follower's task at the place beside its leader's `output`."""
    assert task.leader
    name = name_beside(task.source.name, task.leader.name, output.name)
    place = output.with_name(name)
    return replace(task, destination=place, fallback=place, wanted=(name, name), leader_output=output.name)


def rewritten(data: bytes, task: Task, strip: bool) -> tuple[bytes, str]:
    """Return a sidecar without what its leader's output has made false, and a note that says what it lost."""
    from daylit.media.formats.registry import FORMATS, format_named
    from daylit.media.metadata import xmp

    name, notes = task.source.name, ["a sidecar"]
    if extension(name) == "xmp" and task.leader:
        old, new = (format_named(extension(photo)) for photo in (task.leader.name, task.leader_output))
        if task.is_of_raw and new and (kept := xmp.undeveloped(data)) != data:
            data, notes = kept, [*notes, "left out: the RAW file's develop settings"]
        if new and new != old and not FORMATS[new].turned_by_exif:  # its pixels were turned upright
            data = xmp.oriented(data, 1)
    if strip and extension(name) in ("xmp", "json"):  # Apple's AAE has no field for a place or a camera
        try:
            data = xmp.stripped(data) if extension(name) == "xmp" else _stripped_takeout(data)
        except ContentError as error:
            raise ContentError(f"not copied, as it cannot be checked for location and camera: {error}") from error
        notes.append("location and camera removed")
    return data, "; ".join(notes)


def _stripped_takeout(data: bytes) -> bytes:
    try:
        fields = json.loads(data)
        kept = {key: fields[key] for key in fields if key in TAKEOUT_VETTED}
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise ContentError("it is not valid JSON of Google Takeout") from error
    if not kept:
        raise ContentError("it has none of Google Takeout's dates and titles")
    return json.dumps(kept, indent=2).encode()
