"""What surrounds a RAW file's samples: its directories, its length and its metadata."""

import struct
from contextlib import suppress

from daylit.errors import ContentError
from daylit.media.boxes import boxes
from daylit.media.formats.jpeg import segments
from daylit.media.formats.tiff import fields
from daylit.media.metadata import exif, ifd, iptc, xmp
from daylit.media.metadata.ifd import Directory, Tiff
from daylit.media.photo import Metadata
from daylit.media.sniff import RAW_SIGNATURES

DNG_VERSION = 50706
#: Values of TIFF fields that only sensor data has: colour filter array and linear raw, and makers' compressions.
SENSOR_PHOTOMETRIC, SENSOR_COMPRESSION = (32803, 34892), (32767, 32769, 32770, 32772, 32867, 34713, 65000, 65535)
#: The fields of the EXIF directory that describe the camera's own rendering: its size and colour space.
RENDERING_FIELDS = (40961, 40962, 40963)


def directories(data: bytes) -> list[Directory]:
    """List the directories of a file with a TIFF header, each followed by those of its sub-images."""
    return [found for page in Tiff(data).tree() for found in (page, *page.sub_images)]


def is_sensor_data(data: bytes) -> bool:
    """Tell a RAW file with a TIFF header from a TIFF."""
    with suppress(ContentError):
        return data[8:10] == b"CR" or any(
            DNG_VERSION in page.entries
            or page.number(fields.PHOTOMETRIC) in SENSOR_PHOTOMETRIC
            or page.number(fields.COMPRESSION) in SENSOR_COMPRESSION
            for page in directories(data)
        )
    return False


def check_whole(data: bytes) -> None:
    """LibRaw develops a file that was cut short without complaint, so compare its length with its own tables."""
    if data[4:8] == b"ftyp":
        list(boxes(data))
    elif data.startswith(RAW_SIGNATURES[0]):
        if int.from_bytes(data[100:104]) + int.from_bytes(data[104:108]) > len(data):
            raise ContentError("damaged or cut short (its samples run past the end)")
    elif data[:2] in (b"II", b"MM") and not data.startswith((b"IIU\0", RAW_SIGNATURES[-1])):
        fields.check_whole(directories(data), len(data))


def metadata_of(data: bytes) -> Metadata:
    """Find the EXIF in the file's own directories, in Canon's boxes, or in Fujifilm's preview."""
    try:
        if data[4:8] == b"ftyp":
            places = {name: data.find(name, 0, 2**20) for name in (b"CMT1", b"CMT2", b"CMT4")}
            found = {name: Tiff(data[at + 4 : at + 2**16]) for name, at in places.items() if at > 0}
            file = found[b"CMT1"]
            page = file.pages()[0]
            page.children = {
                tag: found[name].pages()[0] for tag, name in ((ifd.EXIF, b"CMT2"), (ifd.GPS, b"CMT4")) if name in found
            }
        else:
            file = Tiff(data if data[:2] in (b"II", b"MM") else data[data.index(segments.EXIF, 0, 2**20) + 6 :])
            page = file.pages()[0]
    except (ContentError, KeyError, ValueError, struct.error):
        return Metadata()
    if details := page.children.get(ifd.EXIF):
        details.entries = {tag: entry for tag, entry in details.entries.items() if tag not in RENDERING_FIELDS}
        details.children.pop(ifd.INTEROPERABILITY, None)
    packet, records = page.block(ifd.XMP), page.block(ifd.IPTC)
    return Metadata(
        exif=exif.build(page, file.order), xmp=packet and xmp.undeveloped(packet), iptc=iptc.records_in(records)
    )
