"""Camera RAW files, developed from the sensor's data to 16-bit sRGB by LibRaw (the `raw` extra)."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from daylit.errors import ContentError, needs_extra
from daylit.estimation.camera_illuminant import illuminant
from daylit.media.boxes import boxes
from daylit.media.formats import tiff
from daylit.media.formats.jpeg import segments
from daylit.media.metadata import exif, ifd, iptc, xmp
from daylit.media.metadata.ifd import Directory, Tiff
from daylit.media.photo import Metadata, Photo, check_size
from daylit.media.sniff import RAW_SIGNATURES
from daylit.pixels.types import Pixels
from daylit.settings import WhiteBalance

PHOTOMETRIC, DNG_VERSION = 262, 50706
#: Values of TIFF fields that only sensor data has: colour filter array and linear raw, and makers' compressions.
SENSOR_PHOTOMETRIC, SENSOR_COMPRESSION = (32803, 34892), (32767, 32769, 32770, 32772, 32867, 34713, 65000, 65535)
#: The EXIF orientation of each of LibRaw's flips.
ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
#: The fields of the EXIF directory that describe the camera's own rendering: its size and colour space.
RENDERING_FIELDS = (40961, 40962, 40963)
_PLAIN = {"no_auto_bright": True, "output_bps": 16, "user_flip": 0}


def _directories(data: bytes) -> list[Directory]:
    file = Tiff(data)
    pages = file.pages()
    offsets = [
        offset
        for page in pages
        if ifd.SUB_IMAGES in page.entries
        for offset in page.entries[ifd.SUB_IMAGES].numbers.tolist()
    ]
    return pages + [found for offset in offsets if (found := file.directory(offset))]


def is_sensor_data(data: bytes) -> bool:
    """Tell a RAW file with a TIFF header from a TIFF."""
    with suppress(ContentError):
        return data[8:10] == b"CR" or any(
            DNG_VERSION in page.entries
            or page.number(PHOTOMETRIC) in SENSOR_PHOTOMETRIC
            or page.number(tiff.COMPRESSION) in SENSOR_COMPRESSION
            for page in _directories(data)
        )
    return False


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    with needs_extra("raw", "reading RAW"):
        import rawpy
    _check_whole(data)
    try:
        with rawpy.RawPy() as sensor:
            sensor.open_buffer(io.BytesIO(data))
            yield sensor
    except rawpy.LibRawError as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise ContentError(f"damaged, or from a camera that LibRaw does not know ({cause})") from error


def unbalanced(data: bytes) -> Pixels:
    """Return the sensor's own linear RGB at half size, with no white balance."""
    with _opened(data) as sensor:
        from rawpy import ColorSpace

        return sensor.postprocess(half_size=True, user_wb=[1] * 4, output_color=ColorSpace.raw, gamma=(1, 1), **_PLAIN)[
            ..., :3
        ]


def read(data: bytes, max_megapixels: float, white_balance: WhiteBalance) -> tuple[Photo, WhiteBalance]:
    """Develop a file, and return the white balance that is still to be done on the result.

    A method or a model file judges the sensor's own RGB here. Every other choice starts from the camera's setting.
    """
    with _opened(data) as sensor:
        check_size(sensor.sizes.width, sensor.sizes.height, max_megapixels)
        orientation = ORIENTATIONS[sensor.sizes.flip & 7]
        balance: dict[str, Any] = {"use_camera_wb": True}
        keeps_setting = isinstance(white_balance, tuple) or white_balance in ("off", "as-shot")
        if white_balance == "auto":
            keeps_setting = min(sensor.camera_whitebalance[:3]) > 0
        if sensor.num_colors >= 3 and not keeps_setting:
            light = np.maximum(illuminant(unbalanced(data), white_balance), 0.02)  # type: ignore[arg-type]
            balance, white_balance = {"user_wb": (light[1] / light[[0, 1, 2, 1]]).tolist()}, "off"
        pixels = sensor.postprocess(gamma=(2.4, 12.92), **balance, **_PLAIN)
    return Photo(data, pixels, orientation=orientation, metadata=_metadata(data)), white_balance


def _check_whole(data: bytes) -> None:
    """LibRaw develops a file that was cut short without complaint, so compare its length with its own tables."""
    if data[4:8] == b"ftyp":
        list(boxes(data))
    elif data.startswith(RAW_SIGNATURES[0]):
        if int.from_bytes(data[100:104]) + int.from_bytes(data[104:108]) > len(data):
            raise ContentError("damaged or cut short (its samples run past the end)")
    elif data[:2] in (b"II", b"MM") and not data.startswith((b"IIU\0", RAW_SIGNATURES[-1])):
        tiff.check_whole(_directories(data), len(data))


def _metadata(data: bytes) -> Metadata:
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
    packet, records = (
        page.entries[tag].numbers.tobytes() if tag in page.entries else b"" for tag in (ifd.XMP, ifd.IPTC)
    )
    return Metadata(
        exif=exif.build(page, file.order), xmp=packet and xmp.undeveloped(packet), iptc=iptc.records_in(records)
    )
