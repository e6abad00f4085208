"""A motion photo's movie, which follows the still, and the lengths and offsets by which viewers find it."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import Any
from xml.dom import minidom

from daylit.errors import ContentError
from daylit.media.inventory import MOVIE
from daylit.media.metadata import samsung, xmp
from daylit.media.video.movie_scrub import scrub
from daylit.media.video.movie_tracks import top_boxes

#: The properties that hold the movie's length besides Google's directory: Google's older one, and Oppo's.
_LENGTHS = ("MicroVideoOffset", "VideoLength")
_FILE_TYPE = re.compile(rb"ftyp(?<=\0\0\0[\x0c-\xff]ftyp)")


def find(data: bytes, start: int = 0) -> slice | None:
    """Return the place of the first movie from `start` on, or of the one that Samsung's trailer names."""
    named = [(block.inside, block.end) for block in samsung.blocks(data) if block.name == samsung.MOVIE]
    for begin, end in (*named, (start, len(data))):
        if found := _FILE_TYPE.search(data, begin, end):
            after_first = top_boxes(data, found.start() - 4, end)[1:]
            own = takewhile(lambda box: box.type not in (b"ftyp", b"sefd"), after_first)
            return slice(found.start() - 4, max((box.end for box in own), default=end))
    return None


def replaceable(trailer: bytes, packet: bytes) -> bytes:
    """Return a trailer's movie, unless something unknown follows it, which may hold its length."""
    place = find(trailer)
    if place and (not trailer[place.stop :].strip(b"\0") or samsung.blocks(trailer) or _lengths(packet)[2]):
        return trailer[place]
    return b""


def with_movie(trailer: bytes, movie: bytes) -> bytes:
    """Put a movie, if one is given, in the place of the trailer's own."""
    place = movie and find(trailer)
    return samsung.spliced(trailer, place, movie) if place else trailer


def stripped(trailer: bytes) -> bytes:
    """Scrub a trailer's movie, and blank whatever cannot be vetted. Nothing moves."""
    source, out, spans = bytearray(trailer), bytearray(len(trailer)), samsung.vetted_spans(trailer)
    if place := find(trailer):
        end = scrub(source, place.start, place.stop)
        source[end : place.stop] = bytes(place.stop - end)
        spans.append(place)
    for span in spans:
        out[span] = source[span]
    return bytes(out)


def _lengths(packet: bytes) -> tuple[minidom.Document | None, list[minidom.Node], list[minidom.Node]]:
    """Return a packet's document, and the nodes whose values are the still's length and the movie's."""
    still: list[minidom.Node] = []
    movie: list[minidom.Node] = []
    with suppress(ContentError, RecursionError):
        if b"Primary" in packet or b"Video" in packet:
            document = xmp.parsed(packet)
            for element in document.getElementsByTagName("*"):
                own: dict[str | None, Any] = {child.localName: child.firstChild for child in element.childNodes}
                own |= {attribute.localName: attribute for attribute in element.attributes.values()}
                values = {name: node.nodeValue or "" for name, node in own.items() if node}
                numbers = {name for name, value in values.items() if re.fullmatch(r"[1-9][0-9]{0,18}", value)}
                movie += [own[name] for name in numbers.intersection(_LENGTHS)]
                if "Length" in numbers and values.get("Semantic") == "Primary":
                    still.append(own["Length"])
                elif "Length" in numbers and values.get("Mime", "").startswith("video/"):
                    movie.append(own["Length"])
            return document, still, movie
    return None, [], []


def written(write: Callable[[bytes], bytes], packet: bytes, old_size: int, growth: int = 0) -> bytes:
    """Return the file that `write` makes of an XMP packet, with the lengths in that packet made to follow.

    The file had `old_size` bytes, and its movie has gained `growth`.
    """
    document, still, movie = _lengths(packet)
    if document is None or not (still or (movie and growth)):
        return write(packet)

    def lengthen(nodes: list[minidom.Node], more: int) -> None:
        for node in nodes:
            node.nodeValue = str(max(int(node.nodeValue or 0) + more, 0))

    lengthen(movie, growth)
    size = old_size + growth
    while len(data := write(xmp.serialised(document))) != size and still:  # its length counts its own digits
        lengthen(still, len(data) - size)
        size = len(data)
    return data


def parts(data: bytes, start: int, packet: bytes) -> dict[str, bool]:
    """For an inventory: whether a movie lies from `start` on, and whether each kind of pointer finds it."""
    if not (place := find(data, start)):
        return {}
    lengths = [int(node.nodeValue or 0) for node in _lengths(packet)[2]]
    record, own = samsung.recorded_movie(data, place.stop), place.stop - place.start
    pointers = {
        "XMP": any(length in (len(data) - place.start, own) for length in lengths),
        "Samsung": (record and record.start == place.start)
        or any(block.inside == place.start and block.end >= place.stop for block in samsung.blocks(data)),
    }
    return {MOVIE: True} | {f"{kind} pointer to the {MOVIE}": bool(holds) for kind, holds in pointers.items()}
