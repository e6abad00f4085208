"""PNG files. New pixels go between the source's own chunks."""

import struct
import zlib
from dataclasses import replace

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.metadata import exif, xmp
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.spaces import LINEAR, from_codes
from daylit.rendering.bands import Rendering

SIGNATURE = b"\x89PNG\r\n\x1a\n"
XMP_KEY = b"XML:com.adobe.xmp"
#: Chunks that describe the samples. `iDOT` is Apple's index into them.
SAMPLES = (b"IHDR", b"PLTE", b"IDAT", b"tRNS", b"hIST", b"sBIT", b"iDOT", b"IEND")
#: Chunks that can hold neither a place nor a camera.
HARMLESS = (*SAMPLES[:-2], b"IEND", b"acTL", b"fcTL", b"fdAT", b"bKGD", b"cHRM", b"cICP", b"cLLI", b"mDCV", b"gAMA",
            b"iCCP", b"pHYs", b"sRGB", b"tIME")  # fmt: skip
Chunk = tuple[bytes, bytes]


def _chunks(data: bytes) -> list[Chunk]:
    chunks: list[Chunk] = []
    at = len(SIGNATURE)
    while not chunks or chunks[-1][0] != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            raise ContentError("damaged or cut short (the PNG has no end)")
        chunks.append((data[at + 4 : at + 8], data[at + 8 : end]))
        at = end + 4
    return chunks


def _joined(chunks: list[Chunk]) -> bytes:
    return SIGNATURE + b"".join(
        part
        for name, body in chunks
        for part in (struct.pack(">I4s", len(body), name), body, struct.pack(">I", zlib.crc32(body, zlib.crc32(name))))
    )


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a still. A palette becomes RGB, since a local correction needs more colours."""
    check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]), max_megapixels)
    chunks = dict(_chunks(data))
    if b"acTL" in chunks:
        raise UnchangeableError("it is an animation")
    photo = decoding.read(data, "pngload", max_megapixels, unlimited=True)
    metadata = replace(photo.metadata, exif=chunks.get(b"eXIf", photo.metadata.exif).removeprefix(b"Exif\0\0"))
    if len(chunks.get(b"cICP", b"")) == 4:
        metadata = replace(metadata, codes=(chunks[b"cICP"][0], chunks[b"cICP"][1]))
    elif chunks.get(b"gAMA") == struct.pack(">I", 100_000) and not chunks.keys() & {b"iCCP", b"sRGB"}:
        metadata = replace(metadata, codes=(1, LINEAR))
    return replace(photo, metadata=metadata, space=from_codes(*metadata.codes) if metadata.codes else photo.space)


def _encoded(picture: Rendering, others: list[Chunk]) -> bytes:
    # On photos, the Paeth filter with light compression is as small as no filter with heavy, and far faster.
    fresh = _chunks(vips.encode(picture.whole(), "pngsave", picture.threads, compression=3, filter="paeth"))
    return _joined([fresh[0], *others, *(chunk for chunk in fresh[1:] if chunk[0] in SAMPLES)])


def replace_pixels(photo: Photo, picture: Rendering, quality: float | None) -> bytes:
    """Return the file with new pixels."""
    chunks = _chunks(photo.data)
    dropped = (*SAMPLES, b"bKGD") if chunks[0][1][9] == 3 else SAMPLES  # a palette's background is an index
    others = [(name, exif.refreshed(body, picture) if name == b"eXIf" else body) for name, body in chunks]
    return _encoded(picture, [chunk for chunk in others if chunk[0] not in dropped])


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new file."""
    chunks = [
        (b"cICP", bytes([*metadata.codes, 0, 1]) if metadata.codes else b""),
        (b"iCCP", metadata.icc and b"ICC\0\0" + zlib.compress(metadata.icc)),
        (b"eXIf", metadata.exif),
        (b"iTXt", metadata.xmp and XMP_KEY + bytes(5) + metadata.xmp.rstrip(b"\0")),
        (
            b"tEXt",
            metadata.iptc
            and b"Raw profile type iptc\0\niptc\n%8d\n%s\n" % (len(metadata.iptc), metadata.iptc.hex().encode()),
        ),
    ]
    return _encoded(picture, [chunk for chunk in chunks if chunk[1]])


def strip(data: bytes) -> bytes:
    """Remove location and camera identity, and any chunk that is not known to be free of them."""
    kept = []
    for name, body in _chunks(data):
        key, _, rest = body.partition(b"\0") if name in (b"tEXt", b"zTXt", b"iTXt") else (b"", b"", b"")
        if name == b"eXIf":
            kept.append((name, exif.stripped(body.removeprefix(b"Exif\0\0"))))
        elif key == XMP_KEY and name == b"iTXt" and rest.startswith(b"\0"):
            kept.append((name, XMP_KEY + bytes(5) + xmp.stripped_or_empty(rest[2:].split(b"\0", 2)[-1])))
        elif name in HARMLESS or (key and key != XMP_KEY and key != b"Source" and _is_harmless(key.decode("latin-1"))):
            kept.append((name, body))
    return _joined(kept)


def _is_harmless(key: str) -> bool:
    return not (key.startswith("exif:") or xmp.PRIVATE_NAME.search(key.rpartition(":")[2]))
