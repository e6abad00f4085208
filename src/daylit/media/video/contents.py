"""What a clip's headers say that it holds, and what a rewritten one has lost of that."""

from collections import Counter
from typing import Any, NamedTuple

from av.stream import Disposition

from daylit.media.photo import UnchangeableError

#: FFmpeg's codes for interlaced pictures, by the field that comes first.
FIELD_ORDERS = {2: "top", 3: "bottom", 4: "top", 5: "bottom"}
#: FFmpeg's side data of a stream that matter to how it is shown.
SIDE_DATA = {
    "spherical": "projection", "stereo_3d": "stereo layout", "display_matrix": "rotation", "icc_profile": "profile",
    "mastering_display_metadata": "HDR10 metadata", "content_light_level": "HDR10 light levels",
    "dovi_conf": "Dolby Vision metadata", "frame_cropping": "cropping",
}  # fmt: skip
#: The colour code that says nothing, in ITU-T H.273.
UNSPECIFIED = 2


class Track(NamedTuple):
    """A stream's kind, and what must be the same in its copy."""

    kind: str
    signature: tuple[Any, ...]


class Contents(NamedTuple):
    """A clip's tracks with their descriptions, and what else is known of it, by name."""

    tracks: list[tuple[Track, str]]
    facts: dict[str, Any]


def kind_of(stream: Any) -> str:
    """Return "video", "cover", "audio", "subtitle", "attachment", "data" or "unknown"."""
    return "cover" if stream.disposition & Disposition.attached_pic else str(stream.type)


def is_structure(stream: Any) -> bool:
    """Tell whether a stream only serves its container: a DVD's seek tables, or the titles of QuickTime's chapters."""
    has_chapters = bool(stream.container.chapters())
    return stream.type == "data" and (stream.name == "dvd_nav_packet" or (stream.name == "bin_data" and has_chapters))


def contents_of(container: Any) -> Contents:
    """List what an open container holds. Decoding changes some of it, so this comes first."""
    tracks = []
    facts: dict[str, Any] = {}
    for stream in container.streams:
        if is_structure(stream):
            continue
        kind, codec = kind_of(stream), stream.codec_context
        signature: tuple[Any, ...] = ()
        if codec and kind == "video":
            signature = (codec.width, codec.height)
            facts = facts or _picture_facts(stream)
        elif codec:
            sound = (codec.sample_rate, codec.layout.nb_channels) if kind == "audio" else ()
            name = codec.codec.canonical_name
            signature = ("mp3" if name == "mp2" else name, *sound)  # MP4 has one name for both
        name = stream.metadata.get("filename") or stream.metadata.get("handler_name", "").strip()
        tracks.append((Track(kind, signature), f"{kind} track {stream.index}" + f" ({name})" * bool(name)))
    facts |= {"capture date": container.metadata.get("creation_time"), "chapters": len(container.chapters())}
    return Contents(tracks, facts)


def _picture_facts(stream: Any) -> dict[str, Any]:
    codec = stream.codec_context
    codes = {"primaries": codec.color_primaries, "transfer curve": codec.color_trc, "matrix": codec.colorspace}
    return {
        "field order": FIELD_ORDERS.get(codec.field_order),
        # Limited range is what a clip without the tag has. RGB has neither a range nor a matrix.
        "range tag": codec.color_range == 2 and bool(codec.colorspace),
        **{f"colour tag ({name})": code for name, code in codes.items() if code != UNSPECIFIED},
        **{SIDE_DATA[kind]: True for kind in codec.coded_side_data if kind in SIDE_DATA},
    }


def left_out(before: Contents, after: Contents, essential: tuple[str, ...]) -> list[str]:
    """Name what was there `before` and is not `after`.

    Raises UnchangeableError if that is a track of an `essential` kind, or if the fields would be shown out of order.
    """
    kept, lost = Counter(track for track, _ in after.tracks), []
    for track, description in before.tracks:
        kept[track] -= 1
        if kept[track] < 0 and track.kind in essential:
            raise UnchangeableError(f"its {description} would be lost")
        lost += [description] * (kept[track] < 0)
    if {before.facts.get("field order"), after.facts.get("field order")} == {"top", "bottom"}:
        raise UnchangeableError("its fields would be swapped")
    return lost + [name for name, value in before.facts.items() if value and value != after.facts.get(name)]
