"""IPTC records, and the Photoshop resources that carry them in JPEG and TIFF."""

import struct
from collections.abc import Iterator

PHOTOSHOP_HEADER = b"Photoshop 3.0\0"
IPTC_RESOURCE = 0x0404
#: The resources that stripping keeps: IPTC, resolution, channels' names and colours, the copyright flag, and paths.
HARMLESS_RESOURCES = {IPTC_RESOURCE, 0x03ED, 0x03EE, 0x03EF, 0x0415, 0x0435, 0x040A, *range(0x07D0, 0x0BB8)}
#: The data sets that it keeps, by record: versions and the character set; then the title, urgency, subjects, keywords,
#: instructions, dates, the author and their title, headline, credit, source, copyright, the caption and its writer.
HARMLESS_SETS = {1: (0, 90), 2: (0, 5, 10, 12, 15, 20, 25, 40, 55, 60, 62, 63, 80, 85, 105, 110, 115, 116, 120, 122)}


def _resources(block: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each resource's number, padded name and contents."""
    at = 0
    while block[at : at + 4] == b"8BIM" and at + 12 <= len(block):
        name_end = at + 6 + (block[at + 6] + 2) // 2 * 2
        size = int.from_bytes(block[name_end : name_end + 4])
        yield (
            int.from_bytes(block[at + 4 : at + 6]),
            block[at + 6 : name_end],
            block[name_end + 4 : name_end + 4 + size],
        )
        at = name_end + 4 + size + size % 2


def resource(contents: bytes, number: int = IPTC_RESOURCE, name: bytes = b"\0\0") -> bytes:
    """Wrap bytes as one Photoshop resource."""
    return (
        b"8BIM"
        + struct.pack(">H", number)
        + name
        + struct.pack(">I", len(contents))
        + contents
        + bytes(len(contents) % 2)
    )


def records_in(block: bytes) -> bytes:
    """Return the IPTC records of a block that holds either them or Photoshop resources."""
    if block.startswith(b"\x1c"):
        return block
    resources = _resources(block.removeprefix(PHOTOSHOP_HEADER))
    return b"".join(contents for number, _, contents in resources if number == IPTC_RESOURCE)


def stripped_records(records: bytes) -> bytes:
    """Keep only the data sets that are known to name neither a place nor a camera."""
    kept, at = [], 0
    while records[at : at + 1] == b"\x1c" and at + 5 <= len(records) and records[at + 3] < 0x80:
        end = at + 5 + int.from_bytes(records[at + 3 : at + 5])
        if records[at + 2] in HARMLESS_SETS.get(records[at + 1], ()):
            kept.append(records[at:end])
        at = end
    return b"".join(kept)


def stripped_resources(block: bytes) -> bytes:
    """Strip the IPTC records among Photoshop resources, and leave out the resources that cannot be vetted."""
    return b"".join(
        resource(stripped_records(contents) if number == IPTC_RESOURCE else contents, number, name)
        for number, name, contents in _resources(block)
        if number in HARMLESS_RESOURCES
    )
