"""Carrying an MP4 or QuickTime movie's own tag boxes into a new one. FFmpeg knows only some tags, and moves others."""

import mmap
from contextlib import suppress
from pathlib import Path
from typing import Any

from daylit.errors import ContentError
from daylit.media.boxes import Box, box, boxes

TAGS = (b"udta", b"meta", b"uuid")


def _inventory(path: Path) -> tuple[int, list[bytes], list[bytes]]:
    """Return where the movie's header starts, the boxes in it, and the tag boxes beside it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        data: Any = mapped
        tops: list[Box] = []
        with suppress(ContentError):  # some cameras append bytes that are not boxes
            tops.extend(boxes(data))
        header = next(top for top in tops if top.type == b"moov")
        inside = [data[part.start : part.end] for part in boxes(data, header.inside, header.end)]
        return header.start, inside, [data[top.start : top.end] for top in tops if top.type in TAGS]


def transplant(source: Path, made: Path) -> None:
    """Replace the tags of `made`, whose header is at its end and so can grow, by those of `source`."""
    _, source_boxes, beside = _inventory(source)
    start, new_boxes, _ = _inventory(made)
    kept = [part for part in new_boxes if part[4:8] not in TAGS] + [part for part in source_boxes if part[4:8] in TAGS]
    with made.open("rb+") as file:
        file.seek(start)
        file.write(b"".join([box(b"moov", *kept), *beside]))
        file.truncate()
