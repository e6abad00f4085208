"""What cameras write within their coded pictures, and FFmpeg's encoders do not."""

import re
from typing import Any

import numpy as np

from daylit.media.video.frames import FULL_RANGE

#: An H.264 user data message up to its identifier: the one in which AVCHD has its date, make, model and position.
_CAMCORDER_SEI = re.compile(rb"\x05(\xff*[^\xff])" + re.escape(bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66")))
#: It comes before a picture's slices, and so within this many bytes.
_HEADERS = 4096
#: The start of an H.264 unit that is a message (type 6) or a slice (1 or 5), with any priority.
_SEI_OR_SLICE = re.compile(rb"\x00?\x00\x00\x01[\x06\x01\x21\x41\x61\x25\x45\x65]")
#: The MPEG-4 Visual Object header that FFmpeg writes: a version, a priority, and "video, with no signal type".
_VISUAL_OBJECT = re.compile(rb"(\x00\x00\x01\xb5.)\x13", re.DOTALL)
#: The identifiers of the user data in which x264, x265 and Apple's encoder list their own settings.
_ENCODER_SEI = (
    "dc45e9bde6d948b7962cd820d923eeef",
    "2ca2de09b51747dbbb55a4fe7fc2fc4e",
    "47564adc5c4c433f94efc5113cd143a8",
)
#: MPEG's user data and JPEG's comments and segments, but for those that name an encoder or describe the picture.
_MPEG_NOTE = re.compile(rb"\x00\x00\x01\xb2(?!Lavc|XviD|DivX)")
_NOTES = {
    **dict.fromkeys(("mpeg1video", "mpeg2video", "mpeg4"), _MPEG_NOTE),
    "mjpeg": re.compile(rb"\xff[\xe0-\xef\xfe]..(?!JFIF|AVI1|Lavc|ICC_|Adobe|CS=)", re.DOTALL),
}


def has_private_notes(codec: str, packet: bytes, frames: list[Any]) -> bool:
    """Tell whether a packet, or the `frames` that came of it, hold data that could name a place or a camera."""
    return bool(codec in _NOTES and _NOTES[codec].search(packet)) or any(
        side.type.name == "A53_CC"
        or (side.type.name == "SEI_UNREGISTERED" and bytes(side)[:16].hex() not in _ENCODER_SEI)
        for frame in frames
        for side in frame.side_data[:]
    )


def camcorder_sei(packet: memoryview) -> bytes:
    """Return a unit that holds only an H.264 packet's AVCHD message, or nothing if it has none."""
    found = _CAMCORDER_SEI.search(packet[:_HEADERS])
    if not found:
        return b""
    length = 1 + len(found[1]) + sum(found[1])
    message = bytes(packet[found.start() :][: 2 * length]).replace(b"\0\0\3", b"\0\0")[:length]
    return b"\0\0\0\1\6" + re.sub(rb"\x00\x00(?=[\x00-\x03])", b"\0\0\3", message + b"\x80")


def with_sei(packet: bytes, unit: bytes) -> bytes:
    """Put a unit before the other messages of an H.264 packet, since readers look only at its first bytes."""
    found = _SEI_OR_SLICE.search(packet)
    at = found.start() if found else 0
    return packet[:at] + unit + packet[at:]


def with_dv_picture(original: bytes, coded: bytes) -> bytes:
    """Return a DV frame with another's picture. Its sound, timecode, date, aspect and field order stay.

    A frame is made of 80-byte blocks. The top three bits of each give its kind, and 4 is video.
    """
    if len(original) != len(coded):
        return coded
    old, new = (np.frombuffer(frame, np.uint8).reshape(-1, 80) for frame in (original, coded))
    return np.where(new[:, :1] >> 5 == 4, new, old).tobytes()


def with_mpeg4_colours(headers: bytes, colours: Any) -> bytes:
    """Add an encoder's range and colour codes to MPEG-4's headers, as their `video_signal_type`."""
    codes = (colours.color_primaries, colours.color_trc, colours.colorspace)
    has_codes = codes != (2, 2, 2)
    if not (has_codes or colours.color_range):
        return headers
    # It is video (0001), has a signal type (1), and its television standard is unspecified (101).
    bits = f"00011101{colours.color_range == FULL_RANGE:d}{has_codes:d}"
    bits += "".join(f"{code:08b}" for code in codes) * has_codes + "011111"  # stuffing up to a whole byte
    return _VISUAL_OBJECT.sub(lambda found: found[1] + int(bits, 2).to_bytes(len(bits) // 8), headers, count=1)
