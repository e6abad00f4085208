"""The tag boxes of an MP4 or QuickTime movie. FFmpeg knows only some tags, and moves others."""

from contextlib import suppress
from typing import BinaryIO

from daylit.errors import ContentError
from daylit.media.boxes import Box, Data, box, boxes
from daylit.media.metadata import xmp
from daylit.media.video.file_bytes import bytes_of
from daylit.media.video.movie_tracks import children, top_boxes, whole

TAGS = (b"udta", b"meta", b"uuid")
#: The identifiers of the `uuid` boxes for XMP, and for Content Credentials, which vouch for the old pictures.
XMP, CREDENTIALS = bytes.fromhex("be7acfcb97a942e89c71999491e3afac"), bytes.fromhex("d8fec3d61b0e483c92975828877ec481")


def _has_identifier(data: Data, found: Box, identifier: bytes) -> bool:
    return found.type == b"uuid" and data[found.inside : found.inside + 16] == identifier


def is_xmp(data: Data, found: Box) -> bool:
    """Tell whether an outermost box holds XMP."""
    return _has_identifier(data, found, XMP)


def is_credentials(data: Data, found: Box) -> bool:
    """Tell whether an outermost box holds Content Credentials."""
    return _has_identifier(data, found, CREDENTIALS)


def is_quicktime(data: Data) -> bool:
    """Tell a QuickTime movie from an MP4."""
    return data[4:8] != b"ftyp" or data[8:12] == b"qt  "


def _inner_xmp(data: Data, moov: Box) -> Box | None:
    with suppress(ContentError):  # some makers' user data is not made of boxes
        for part in children(data, moov):
            for tag in boxes(data, part.inside, part.end) if part.type == b"udta" else ():
                if tag.type == b"XMP_":
                    return tag
    return None


def xmp_of(data: Data, tops: list[Box]) -> bytes:
    """Return a movie's XMP. MP4 has it beside the header, and QuickTime among the header's user data."""
    for top in tops:
        if is_xmp(data, top):
            return bytes(data[top.inside + 16 : top.end])
    inner = (_inner_xmp(data, top) for top in tops if top.type == b"moov")
    return next((bytes(data[tag.inside : tag.end]) for tag in inner if tag), b"")


def marked(header: bytes, data: Data, tops: list[Box]) -> bytes:
    """Return a new `moov` box with the XMP of the movie in `data`, saying that daylit corrected it."""
    packet, (moov,) = xmp.marked(xmp_of(data, tops)), boxes(header)
    old = _inner_xmp(header, moov)
    if not (old or is_quicktime(data)):
        return header + box(b"uuid", XMP, packet)
    parts, new = children(header, moov), box(b"XMP_", packet)
    home = next((part for part in parts if part.type == b"udta" and (not old or part.end >= old.end)), None)
    if not home:
        return box(b"moov", header[moov.inside :], box(b"udta", new))
    start, end = (old.start, old.end) if old else (home.inside, home.inside)
    tags = box(b"udta", header[home.inside : start], new, header[end : home.end])
    return box(b"moov", header[moov.inside : home.start], tags, header[home.end :])


def transplant(source: Data | None, made: BinaryIO, mark: bool) -> None:
    """Give a movie that FFmpeg `made` the tags of `source`, if any. Its header is at its end, so it can grow."""
    data = bytes_of(made)
    moov = next(top for top in top_boxes(data) if top.type == b"moov")
    parts, beside = [whole(data, part) for part in children(data, moov)], []
    if source is not None:
        tops = top_boxes(source)
        inside = [part for top in tops if top.type == b"moov" for part in children(source, top)]
        parts = [part for part in parts if part[4:8] not in TAGS]
        parts += [whole(source, part) for part in inside if part.type in TAGS]
        beside = [
            whole(source, top)
            for top in tops
            if top.type in TAGS and not (is_credentials(source, top) or (mark and is_xmp(source, top)))
        ]
    header, origin = box(b"moov", *parts), data if source is None else source
    header = marked(header, origin, top_boxes(origin)) if mark else header
    made.seek(moov.start)
    made.write(b"".join([header, *beside]))
    made.truncate()
