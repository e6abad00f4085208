"""Replacing the pictures of one track inside an MP4 or QuickTime movie's own container.

Every other byte stays, in its order: tracks that FFmpeg cannot write, makers' boxes, and whatever follows the movie.
Each old chunk of pictures gives way to as many new ones, so the tracks are interleaved as they were.
"""

import struct
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from daylit.errors import ContentError
from daylit.media.boxes import Box, Data, Reader, box
from daylit.media.video import movie_tags
from daylit.media.video.movie_tracks import (
    NESTING,
    VIDEO_FIELDS,
    MovieTrack,
    Numbers,
    after_times,
    children,
    table,
    top_boxes,
    tracks_of,
    whole,
)

#: The boxes of a sample description that hold for one encoding only. The last three are Dolby Vision's.
CODING_BOXES = (
    b"avcC", b"hvcC", b"av1C", b"vpcC", b"esds", b"m4ds", b"d263", b"glbl", b"SMI ", b"btrt", b"dvcC", b"dvvC", b"dvwC",
)  # fmt: skip
#: Beyond this many bytes, offsets take 64 bits. It leaves room for the header to grow.
LARGE = 2**32 - 2**28
#: Large copies go this many bytes at a time.
PIECE = 2**22


class Pictures(NamedTuple):
    """A track's new pictures: a movie that holds only them, and when each is decoded and shown, in media time."""

    movie: Data
    decoded: Numbers
    shown: Numbers
    #: The codec or the colours were converted, so the old description of them is no longer true.
    is_recoloured: bool


class _Edit(NamedTuple):
    """The bytes from `start` to `end` give way to a part of `data`."""

    start: int
    end: int
    data: Data
    part: range


def can_splice(data: Data) -> bool:
    """Tell whether a movie has one header that locates all its samples. A fragmented one has not."""
    headers = [top for top in top_boxes(data) if top.type == b"moov"]
    try:
        if len(headers) != 1 or {b"mvex", b"cmov"} & {child.type for child in children(data, headers[0])}:
            return False
        return all(track.is_located for track in tracks_of(data, headers[0]))
    except ContentError:
        return False


def splice(data: Data, number: int, pictures: Pictures, mark: bool, out: BinaryIO) -> list[str]:
    """Write the movie with new pictures in track `number`, and with `mark` say so in its XMP. List what is left out."""
    tops = top_boxes(data)
    moov = next(top for top in tops if top.type == b"moov")
    numbered = [track for track in tracks_of(data, moov) if track.number == number]
    if len(numbered) != 1:
        raise ContentError("damaged (its tracks are not numbered apart)")
    (old,) = numbered
    (new,) = tracks_of(pictures.movie, next(top for top in top_boxes(pictures.movie) if top.type == b"moov"))
    chunks, sizes = old.chunks(), _sample_sizes(new)

    # The counts differ if the old samples were fields, or if the first of them needed pictures from before the cut.
    bounds = np.append(0, np.cumsum(chunks.counts)) * len(sizes) // chunks.counts.sum()
    places = (new.chunks().starts[0] + np.append(0, np.cumsum(sizes))[bounds]).tolist()
    edits = [
        _Edit(start, end, pictures.movie, range(first, last))
        for start, end, first, last in zip(
            chunks.starts.tolist(), chunks.ends.tolist(), places, places[1:], strict=False
        )
    ]
    edits += _data_headers(data, tops, edits)
    stale = [top for top in tops if movie_tags.is_credentials(data, top) or (mark and movie_tags.is_xmp(data, top))]
    edits += [_Edit(top.start, top.end, b"", range(0)) for top in stale]

    counts = np.diff(bounds)
    is_large = len(data) + len(pictures.movie) > LARGE

    def header(moved: Callable[[Numbers], Numbers]) -> bytes:
        tables = _tables(old, new, pictures, counts[counts > 0], _offsets(moved(chunks.starts)[counts > 0], is_large))
        parts = []
        for child in children(data, moov):
            track = MovieTrack(data, child) if child.type == b"trak" else None
            if track and track.number == number:
                parts.append(_rebuilt(data, child, {b"stbl": tables} | _edit_list(old, moov, pictures)))
            elif track and track.handler != b"hint":  # hints for streaming point into the old pictures
                offsets = _offsets(moved(track.chunks().starts), is_large)
                parts.append(_rebuilt(data, child, {b"stco": offsets, b"co64": offsets}))
            elif not track:
                parts.append(_gps_index(data, child, moved) if child.type == b"gps " else whole(data, child))
        made = box(b"moov", *parts)
        return movie_tags.marked(made, data, tops) if mark else made

    def with_header(made: bytes) -> list[_Edit]:
        return sorted([*edits, _Edit(moov.start, moov.end, made, range(len(made)))], key=lambda edit: edit[:2])

    # The header's length does not depend on the offsets in it.
    _write(data, with_header(header(_mover(with_header(header(lambda offsets: offsets))))), out)
    return ["Content Credentials"] * any(movie_tags.is_credentials(data, top) for top in stale)


def _sample_sizes(track: MovieTrack) -> Numbers:
    _, fixed, count = map(Reader(track.data, track.parts[b"stsz"]).number, (4, 4, 4))
    return np.full(count, fixed) if fixed else table(track.data, track.parts[b"stsz"], skip=8)[:, 0]


def _data_headers(data: Data, tops: list[Box], edits: list[_Edit]) -> list[_Edit]:
    """Give each box that holds some of the `edits` its new length."""
    starts, ends = np.array([edit[:2] for edit in edits]).T
    growth = np.array([len(edit.part) for edit in edits]) - (ends - starts)
    headers, placed = [], 0
    for top in tops:
        if top.type != b"moov" and (within := (starts >= top.inside) & (ends <= top.end)).any():
            length, placed = top.end - top.inside + int(growth[within].sum()), placed + within.sum()
            is_large = top.inside - top.start > 8 or length + 8 >= 2**32
            made = (
                struct.pack(">I4sQ", 1, top.type, length + 16)
                if is_large
                else struct.pack(">I4s", length + 8, top.type)
            )
            headers.append(_Edit(top.start, top.inside, made, range(len(made))))
    if placed != len(edits):
        raise ContentError("damaged (its pictures lie outside its data)")
    return headers


def _mover(edits: list[_Edit]) -> Callable[[Numbers], Numbers]:
    """Return what takes old offsets to new ones. The start of an edit goes to the start of its replacement."""
    starts = np.array([edit.start for edit in edits])
    growth = np.append(0, np.cumsum([len(edit.part) - (edit.end - edit.start) for edit in edits]))
    return lambda offsets: offsets + growth[np.searchsorted(starts, offsets)]


def _write(data: Data, edits: list[_Edit], out: BinaryIO) -> None:
    at = 0
    for edit in [*edits, _Edit(len(data), len(data), b"", range(0))]:
        if edit.start < at:
            raise ContentError("damaged (its pictures overlap)")
        for origin, part in ((data, range(at, edit.start)), (edit.data, edit.part)):
            for start in part[::PIECE]:
                out.write(origin[start : min(start + PIECE, part.stop)])
        at = edit.end


def _rebuilt(data: Data, parent: Box, replacements: dict[bytes, bytes]) -> bytes:
    """Return a track with some of its boxes replaced. An edit list goes after the track's header."""
    parts = []
    for child in children(data, parent):
        if child.type in NESTING and child.type not in replacements:
            parts.append(_rebuilt(data, child, replacements))
        elif child.type != b"edts" or b"edts" not in replacements:
            parts.append(replacements.get(child.type) or whole(data, child))
        if child.type == b"tkhd":
            parts.append(replacements.get(b"edts", b""))
    return box(parent.type, *parts)


def _table_box(type: bytes, rows: Numbers, width: int = 4) -> bytes:
    return box(type, struct.pack(">II", 0, len(rows)), rows.astype(f">u{width}").tobytes())


def _offsets(starts: Numbers, is_large: bool) -> bytes:
    return _table_box(b"co64", starts, 8) if is_large else _table_box(b"stco", starts)


def _runs(values: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Return where each run of equal values starts, its length, and its value."""
    starts = np.flatnonzero(np.append(True, np.diff(values) != 0))
    return starts, np.diff(starts, append=len(values)), values[starts]


def _lead(pictures: Pictures) -> int:
    """Media time starts when decoding does. Return how much later that makes the time of every picture."""
    return max(-int(pictures.decoded[0]), 0)


def _tables(old: MovieTrack, new: MovieTrack, pictures: Pictures, counts: Numbers, offsets: bytes) -> bytes:
    """Return the new `stbl`. The track lasts as long as it did."""
    decoded = np.append(0, pictures.decoded[1:] + _lead(pictures))
    length = int(table(old.data, old.parts[b"stts"], 2).prod(1).sum())
    steps = np.diff(decoded, append=max(length, decoded[-1] + 1))
    delays = pictures.shown + _lead(pictures) - decoded
    firsts, _, per_chunk = _runs(counts)
    return box(
        b"stbl",
        box(b"stsd", struct.pack(">II", 0, 1), _description(old, new, pictures.is_recoloured)),
        _table_box(b"stts", np.column_stack(_runs(steps)[1:])),
        _table_box(b"ctts", np.column_stack(_runs(delays)[1:])) if delays.any() else b"",
        whole(new.data, new.parts[b"stss"]) if b"stss" in new.parts else b"",
        _table_box(b"stsc", np.column_stack([firsts + 1, per_chunk, np.ones_like(firsts)])),
        whole(new.data, new.parts[b"stsz"]),
        offsets,
    )


def _description(old: MovieTrack, new: MovieTrack, is_recoloured: bool) -> bytes:
    """Describe the new coding, and keep what the old description says of colour, aspect, fields and projection."""
    before, entry = old.descriptions[0], new.descriptions[0]
    stale = CODING_BOXES + (b"colr",) * is_recoloured
    kept = [part for part in top_boxes(old.data, before.inside + VIDEO_FIELDS, before.end) if part.type not in stale]
    taken = {part.type for part in kept}
    made = [part for part in children(new.data, entry, VIDEO_FIELDS) if part.type not in taken]
    data, start = (new.data, entry.inside) if is_recoloured else (old.data, before.inside)
    fields = bytes(data[start : start + VIDEO_FIELDS])
    return box(entry.type, fields, *(whole(new.data, part) for part in made), *(whole(old.data, part) for part in kept))


def _edit_list(track: MovieTrack, moov: Box, pictures: Pictures) -> dict[bytes, bytes]:
    """Return an edit list that shows each picture when it was shown before, if the old one no longer does."""
    data, lead = track.data, _lead(pictures)
    if not lead:
        return {}
    edits: list[tuple[int, int, int]] = []
    for found in children(data, track.parts[b"edts"]) if b"edts" in track.parts else ():
        if found.type == b"elst":
            layout = struct.Struct(">QqI" if data[found.inside] else ">IiI")
            count = len(table(data, found, layout.size // 4))
            edits += layout.iter_unpack(data[found.inside + 8 : found.inside + 8 + count * layout.size])
    if not edits:
        mvhd = next(child for child in children(data, moov) if child.type == b"mvhd")
        scale = after_times(data, mvhd) / after_times(data, track.parts[b"mdhd"])
        first, length = int(pictures.shown.min()), int(table(data, track.parts[b"stts"], 2).prod(1).sum())
        edits = [(round(first * scale), -1, 2**16)] * (first > 0) + [(int(np.ceil(length * scale)), first, 2**16)]
    # A time of -1 stands for a pause.
    edits = [(duration, time + lead * (time >= 0), rate) for duration, time, rate in edits]
    version = max(max(edit[:2]) for edit in edits) >= 2**31
    rows = (struct.pack(">QqI" if version else ">IiI", *edit) for edit in edits)
    return {b"edts": box(b"edts", box(b"elst", struct.pack(">B3xI", version, len(edits)), *rows))}


def _gps_index(data: Data, found: Box, moved: Callable[[Numbers], Numbers]) -> bytes:
    """Dash cameras list the offset and size of each position that they put between the pictures."""
    rows = table(data, found, 2)
    rows[:, 0] = moved(rows[:, 0])
    return box(found.type, bytes(data[found.inside : found.inside + 8]), rows.astype(">u4").tobytes())
