"""GIF files. They are never corrected, but their comments and XMP can be stripped."""

from daylit.errors import ContentError

PICTURE, END = 0x2C, 0x3B
#: The extensions that time a frame, and that loop an animation.
HARMLESS = (b"\x21\xf9", b"\x21\xff\x0bNETSCAPE")


def strip(data: bytes) -> bytes:
    """Keep only the pictures and their timing."""

    def palette(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    try:
        at = 13 + palette(data[10])
        kept = [data[:at]]
        while data[at] != END:
            start = at
            at += 11 + palette(data[at + 9]) if data[at] == PICTURE else 2
            while data[at]:
                at += 1 + data[at]
            at += 1
            if data[start] == PICTURE or data.startswith(HARMLESS, start):
                kept.append(data[start:at])
    except IndexError as error:
        raise ContentError("damaged or cut short (the GIF has no end)") from error
    return b"".join([*kept, bytes([END])])
