"""PNG files. New pixels go between the source's own chunks."""

import struct
import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np

from daylit.errors import ContentError
from daylit.media import vips
from daylit.media.formats import decoding
from daylit.media.inventory import CREDENTIALS, MAPS, PRIVATE, TEXT, UNSAFE_CHUNKS, Inventory, channels_of
from daylit.media.metadata import exif, iptc, profiles, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.pixels.spaces import LINEAR
from daylit.rendering.bands import Rendering

SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: The keys of the texts that hold XMP, and IPTC records as ImageMagick writes them.
XMP_KEY, IPTC_KEY = b"XML:com.adobe.xmp", b"Raw profile type iptc"
#: Chunks that describe the samples. `iDOT` is Apple's index into them.
SAMPLES = (b"IHDR", b"PLTE", b"IDAT", b"tRNS", b"hIST", b"sBIT", b"iDOT", b"IEND")
TEXTS = (b"tEXt", b"zTXt", b"iTXt")
#: Chunks that can hold neither a place nor a camera. The last holds a gain map, which must be vetted.
HARMLESS = (*SAMPLES[:-2], b"IEND", b"acTL", b"fcTL", b"fdAT", b"bKGD", b"cHRM", b"cICP", b"cLLI", b"mDCV", b"gAMA",
            b"iCCP", b"pHYs", b"sRGB", b"tIME", b"sTER", b"sCAL", b"gmAP", b"gdAT")  # fmt: skip
#: And so are texts with these keys.
HARMLESS_KEYS = (b"Title", b"Author", b"Description", b"Copyright", b"Creation Time", b"Disclaimer", b"Warning")
#: The gamma that programs write for sRGB.
SRGB_GAMMA = 2.2
#: No real text has more bytes than this.
LARGEST_TEXT = 2**26
Chunk = tuple[bytes, bytes]
END: Chunk = (b"IEND", b"")


def _chunks(data: bytes) -> tuple[list[Chunk], bytes]:
    """Return the chunks, and whatever follows them. A still may lack its last; the decoder finds missing pixels."""
    chunks: list[Chunk] = []
    at = len(SIGNATURE)
    while not chunks or chunks[-1][0] != END[0]:
        name, end = data[at + 4 : at + 8], at + 8 + int.from_bytes(data[at : at + 4])
        if end > len(data) or not name.isalpha():
            if name == b"IDAT" or dict(chunks).keys() & {b"IDAT", b"acTL"} != {b"IDAT"}:
                raise ContentError("damaged or cut short (the PNG has no end)")
            return [*chunks, END], b"" if b"\0\0\0\0IEND".startswith(data[at:]) else data[at:]
        chunks.append((name, data[at + 8 : end]))
        at = end + 4
    return chunks, data[at:]


def _joined(chunks: list[Chunk]) -> bytes:
    return SIGNATURE + b"".join(
        part
        for name, body in chunks
        for part in (struct.pack(">I4s", len(body), name), body, struct.pack(">I", zlib.crc32(body, zlib.crc32(name))))
    )


def _is_unsafe(name: bytes) -> bool:
    """Tell whether a chunk may depend on the old pixels. The format marks those by a capital last letter."""
    return name[3:].isupper() and name not in (*SAMPLES, *HARMLESS)


def _key(chunk: Chunk) -> bytes:
    """Return a text's key, or nothing for another chunk."""
    return chunk[1].partition(b"\0")[0] if chunk[0] in TEXTS else b""


def _xmp_chunk(packet: bytes) -> Chunk:
    return b"iTXt", packet and XMP_KEY + bytes(5) + packet.rstrip(b"\0")


def _text(chunks: list[Chunk], key: bytes) -> bytes:
    for name, body in (chunk for chunk in chunks if _key(chunk) == key):
        text, is_packed = body[len(key) + 1 + (name == b"zTXt") :], name == b"zTXt"
        if name == b"iTXt":  # whether and how it is packed, then its language and its key in that language
            text, is_packed = text[2:].split(b"\0", 2)[-1], text.startswith(b"\1")
        with suppress(zlib.error):
            return zlib.decompressobj().decompress(text, LARGEST_TEXT) if is_packed else text
    return b""


def _with_colour(metadata: Metadata, chunks: dict[bytes, bytes], is_grey: bool) -> Metadata:
    """Add what the chunks say of colour. `cICP` counts first, then a profile, then `sRGB`, then `gAMA` and `cHRM`."""
    if len(chunks.get(b"cICP", b"")) == 4:
        codes = chunks[b"cICP"][0], chunks[b"cICP"][1]
        return replace(metadata, codes=codes, icc=metadata.icc * profiles.is_alike(metadata, Metadata(codes=codes)))
    if metadata.icc or b"sRGB" in chunks:
        return metadata
    inverse, places = int.from_bytes(chunks.get(b"gAMA", b"")[:4]) / 1e5, chunks.get(b"cHRM", b"")
    gamma = 1 / inverse if 0.1 <= inverse <= 10 else None
    xy = np.frombuffer(places, ">u4") / 1e5 if len(places) == 32 else np.zeros(8)
    is_real = xy.max() <= 1 and xy[1] > 0.1 and abs(np.linalg.det(np.c_[xy[2:].reshape(3, 2), np.ones(3)])) > 0.01
    if is_grey or not is_real or np.allclose(xy, profiles.SRGB_CHROMATICITIES, atol=0.002):
        if gamma is None or abs(gamma - SRGB_GAMMA) < 0.03:
            return metadata
        if gamma == 1:
            return replace(metadata, codes=(1, LINEAR))
        xy = np.array(profiles.SRGB_CHROMATICITIES)
    return replace(metadata, icc=profiles.matrix_profile(None if is_grey else xy.tolist(), gamma, "From a PNG's tags"))


def _decodable(data: bytes, chunks: list[Chunk], trailer: bytes) -> bytes:
    return data if data.endswith(_joined([END])[len(SIGNATURE) :] + trailer) else _joined(chunks)


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    chunks, trailer = _chunks(data)
    named, image = dict(chunks), decoding.header(_decodable(data, chunks, trailer), "pngload", unlimited=True)
    metadata = replace(
        decoding.metadata_of(image), exif=named.get(b"eXIf", b"").removeprefix(b"Exif\0\0"), xmp=_text(chunks, XMP_KEY)
    )
    with suppress(ValueError):  # a name and a length come before the digits
        digits = _text(chunks, IPTC_KEY).split(maxsplit=2)[2:]
        metadata = replace(metadata, iptc=iptc.records_in(bytes.fromhex(b"".join(digits).decode())))
    others = [name for name, _ in chunks if name not in (*SAMPLES, *HARMLESS, *TEXTS, b"eXIf")]
    parts = {
        MAPS: named.get(b"gdAT"),
        TEXT: [chunk for chunk in chunks if _key(chunk) not in (b"", XMP_KEY, IPTC_KEY)],
        PRIVATE: sum(not _is_unsafe(name) for name in others) + len(trailer),
        UNSAFE_CHUNKS: sum(_is_unsafe(name) for name in others if name != b"caBX"),
        CREDENTIALS: b"caBX" in named,
    }
    metadata = _with_colour(metadata, named, image.bands < 3)
    return Inventory([(image.height, image.width)], channels_of(image.bands), metadata, parts)


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode a still. A palette becomes RGB, since a local correction needs more colours."""
    check_size(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]), max_megapixels)
    chunks, trailer = _chunks(data)
    if b"acTL" in dict(chunks):
        raise UnchangeableError("it is an animation")
    samples = decoding.with_vips(_decodable(data, chunks, trailer), "pngload", max_megapixels, unlimited=True)
    metadata = inventory(data).metadata
    return decoding.as_photo(data, samples, metadata, exif.orientation_in(metadata.exif))


def _encoded(picture: Rendering, others: list[Chunk]) -> bytes:
    # On photos, the Paeth filter with light compression is as small as no filter with heavy, and far faster.
    fresh, _ = _chunks(vips.encode(picture.whole(), "pngsave", picture.threads, compression=3, filter="paeth"))
    return _joined([fresh[0], *others, *(chunk for chunk in fresh[1:] if chunk[0] in SAMPLES)])


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels."""
    chunks, trailer = _chunks(photo.data)
    depth, colour_type = photo.data[24:26]
    dropped = (*SAMPLES, b"bKGD") if colour_type == 3 or depth < 8 else SAMPLES  # it is given in the old samples' terms
    others = [
        (name, exif.refreshed(body, edit.picture) if name == b"eXIf" else body)
        for name, body in chunks
        if name not in dropped and not _is_unsafe(name) and _key((name, body)) != XMP_KEY
    ]
    return _encoded(edit.picture, others + [_xmp_chunk(edit.xmp)] * bool(edit.xmp)) + trailer


def create(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new file."""
    chunks = [
        (b"cICP", bytes([*metadata.codes, 0, 1]) if metadata.codes else b""),
        (b"iCCP", metadata.icc and b"ICC\0\0" + zlib.compress(metadata.icc)),
        (b"eXIf", metadata.exif),
        _xmp_chunk(metadata.xmp),
        (
            b"tEXt",
            metadata.iptc and IPTC_KEY + b"\0\niptc\n%8d\n%s\n" % (len(metadata.iptc), metadata.iptc.hex().encode()),
        ),
    ]
    return _encoded(picture, [chunk for chunk in chunks if chunk[1]])


def strip(data: bytes) -> bytes:
    """Remove location and camera identity, and any chunk that is not known to be free of them."""
    chunks, kept = _chunks(data)[0], []
    for name, body in chunks:
        if name == b"eXIf":
            kept.append((name, exif.stripped(body.removeprefix(b"Exif\0\0"))))
        elif name == b"gdAT":  # a PNG of its own
            kept.append((name, _joined([chunk for chunk in _chunks(body)[0] if chunk[0] in HARMLESS[:-1]])))
        elif name in HARMLESS or _key((name, body)) in HARMLESS_KEYS:
            kept.append((name, body))
    packet = xmp.stripped_or_empty(_text(chunks, XMP_KEY))
    return _joined([*kept[:1], *[_xmp_chunk(packet)] * bool(packet), *kept[1:]])
