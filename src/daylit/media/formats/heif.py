"""HEIC and AVIF files. Each tile is encoded again inside the source's own container.

Gain maps, depth, alpha, mattes and metadata are other items of that container, and stay as they are.
"""

import struct
from dataclasses import replace

import numpy as np

from daylit.errors import ContentError
from daylit.media.boxes import boxes
from daylit.media.formats import heif_items
from daylit.media.formats.heif_coding import AV1, CONFIGURATION, HEVC, HeifCodec
from daylit.media.formats.heif_items import Heif
from daylit.media.metadata import exif, profiles, xmp
from daylit.media.photo import Metadata, Photo, UnchangeableError, check_size
from daylit.media.video.movie_scrub import scrub
from daylit.pixels.orientation import orientation_of
from daylit.pixels.spaces import from_codes
from daylit.pixels.types import Pixels
from daylit.rendering.bands import Rendering
from daylit.runtime.threads import for_each

CODES, PROFILES = b"colrnclx", (b"colrprof", b"colrrICC")
#: In H.273 codes: the BT.601 matrix at full range, which both encoders use.
MATRIX_AND_RANGE = struct.pack(">HB", 6, 0x80)


def _coding(file: Heif, item: int) -> HeifCodec:
    kinds = {file.items[tile].type if tile in file.items else b"" for tile in file.tiles(item)}
    if len(kinds) != 1 or not kinds <= CONFIGURATION.keys():
        raise UnchangeableError("its picture is an overlay, or is coded in neither HEVC nor AV1")
    codec = kinds.pop()
    return HeifCodec.of(codec, file.find(file.tiles(item)[0], CONFIGURATION[codec]))


def _exif_start(block: bytes) -> int:
    return 4 + int.from_bytes(block[:4])


def _check_sizes(file: Heif, max_megapixels: float) -> None:
    """Vet each size that `replace_pixels` will encode at. The decoder never looks at a thumbnail's."""
    for item in (file.primary, *file.serving(b"thmb")):
        for height, width in (_visible(file, item)[0], *map(file.size, [item, *file.tiles(item)])):
            if min(height, width) <= 0:
                raise ContentError("damaged (a picture in it has no size)")
            check_size(width, height, max_megapixels)


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode the primary picture as it is stored: cropped, but neither turned nor mirrored."""
    if any(top.type == b"moov" for top in boxes(data)):
        raise UnchangeableError("it is an animation")
    file = heif_items.parse(data)
    _check_sizes(file, max_megapixels)
    corners = np.arange(4).reshape(2, 2)
    for _, whole in file.properties.get(file.primary, []):
        if whole[4:8] == b"irot":
            corners = np.rot90(corners, whole[-1] & 3)
        elif whole[4:8] == b"imir":
            corners = np.flip(corners, whole[-1] & 1)
    unturned = {
        item: [use for use in own if use[1][4:8] not in (b"irot", b"imir")] for item, own in file.properties.items()
    }
    pixels = _coding(file, file.primary).decode(bytes(replace(file, properties=unturned)), max_megapixels)

    coloured = (file.primary, file.tiles(file.primary)[0])
    icc = next(filter(None, (file.find(item, kind) for item in coloured for kind in PROFILES)), b"")
    codes = next(filter(None, (file.find(item, CODES) for item in coloured)), b"")
    notes = [file.items[item] for item in file.serving(b"cdsc")]
    metadata = Metadata(
        icc=icc,
        exif=next((note.data[_exif_start(note.data) :] for note in notes if note.type == b"Exif"), b""),
        xmp=next((note.data for note in notes if note.is_xmp), b""),
        codes=(codes[1], codes[3]) if len(codes) >= 4 else None,
    )
    space = from_codes(*metadata.codes or (1, 13))
    is_alpha = [
        b"alpha" in kind or b"auxid:1" in kind for kind in (file.find(item, b"auxC") for item in file.serving(b"auxl"))
    ]
    has_maps = not all(is_alpha) or any(item.type == b"tmap" for item in file.items.values())
    extras = ("gain map or depth map",) * has_maps + ("motion video",) * any(
        part[4:8] == b"mpvd" for part in file.after
    )
    return Photo(
        data,
        pixels,
        profiles.space_of(icc) if icc and not space.is_hdr else space,
        orientation_of(corners),
        metadata,
        extras,
    )


def replace_pixels(photo: Photo, picture: Rendering, quality: float | None) -> bytes:
    """Return the file with new pixels and new thumbnails."""
    file = heif_items.parse(photo.data)
    _replace(file, file.primary, picture.whole(), quality, picture.threads)
    for item in file.serving(b"thmb"):
        _replace(file, item, picture.preview(*_visible(file, item)[0]), quality, 1)
    for note in (file.items[item] for item in file.serving(b"cdsc") if file.items[item].type == b"Exif"):
        start = _exif_start(note.data)
        note.data = note.data[:start] + exif.refreshed(note.data[start:], picture)
    return bytes(file)


def _visible(file: Heif, item: int) -> tuple[list[int], list[int]]:
    """Return the height and width that a crop leaves of an item, and their distances from the top and the left."""
    crop, size = file.find(item, b"clap"), np.array(file.size(item))
    if len(crop) != 32:
        return size.tolist(), [0, 0]
    fractions = np.frombuffer(crop, ">i4").reshape(4, 2)
    kept, shift = (fractions[:, 0] / np.maximum(fractions[:, 1], 1)).reshape(2, 2)[:, ::-1]
    return kept.round().astype(int).tolist(), np.floor((size - kept) / 2 + shift).astype(int).clip(0).tolist()


def _replace(file: Heif, item: int, pixels: Pixels, quality: float | None, threads: int) -> None:
    coding, tiles = _coding(file, item), file.tiles(item)
    columns = file.items[item].data[3] + 1 if file.items[item].type == b"grid" else 1
    (height, width), (top, left) = file.size(tiles[0]), _visible(file, item)[1]
    colours = pixels[..., : 1 if pixels.shape[2] < 3 else 3]  # alpha is an item of its own

    def encode(index: int) -> None:
        rows = (np.arange(height) + index // columns * height - top).clip(0, colours.shape[0] - 1)
        across = (np.arange(width) + index % columns * width - left).clip(0, colours.shape[1] - 1)
        tile = colours[rows[0] : rows[-1] + 1, across[0] : across[-1] + 1]
        if tile.shape[:2] != (height, width):
            tile = tile[rows - rows[0]][:, across - across[0]]
        fresh = heif_items.parse(coding.encode(tile, quality, threads if len(tiles) == 1 else 1))
        coded = fresh.tiles(fresh.primary)[0]
        file.items[tiles[index]].data = fresh.items[coded].data
        for kind in (CONFIGURATION[coding.codec], *[b"pixi"] * bool(file.find(tiles[index], b"pixi"))):
            file.put(tiles[index], kind, fresh.find(coded, kind) or file.find(tiles[index], kind))

    for_each(encode, range(len(tiles)), threads)
    for part in {item, *tiles}:
        if codes := file.find(part, CODES):
            file.put(part, CODES, codes[:4] + MATRIX_AND_RANGE)
        # These index the layers of the old coded data.
        file.properties[part] = [use for use in file.properties[part] if use[1][4:8] not in (b"a1lx", b"lsel", b"a1op")]


def create(picture: Rendering, metadata: Metadata, quality: float | None, codec: bytes = HEVC) -> bytes:
    """Write a new file. Deep samples are kept to 10 bits."""
    coding = HeifCodec(codec, 8 if picture.source.dtype == np.uint8 else 10, 1)
    file = heif_items.parse(coding.encode(picture.whole(), quality, picture.threads))
    file.put(
        file.primary,
        CODES,
        struct.pack(">HH", *metadata.codes or ((2, 2) if metadata.icc else (1, 13))) + MATRIX_AND_RANGE,
    )
    if metadata.icc:
        file.put(file.primary, PROFILES[0], metadata.icc)
    if metadata.exif:
        file.describe(b"Exif", struct.pack(">I", 6) + b"Exif\0\0" + metadata.exif)
    if metadata.xmp:
        file.describe(b"mime", metadata.xmp, b"application/rdf+xml\0")
    return bytes(file)


def create_avif(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new AVIF file."""
    return create(picture, metadata, quality, AV1)


def strip(data: bytes) -> bytes:
    """Remove location and camera identity. Items are overwritten where they lie, so an animation's offsets hold."""
    out = bytearray(data)
    for item in heif_items.parse(data).items.values():
        if item.type == b"Exif":
            vetted = bytes(4) + exif.stripped(item.data[_exif_start(item.data) :])
        elif item.is_xmp:
            vetted = xmp.stripped_or_empty(item.data).ljust(len(item.data))
        elif item.type in (b"mime", b"uri "):
            vetted = b""
        else:
            continue
        vetted = (vetted if len(vetted) <= len(item.data) else b"").ljust(len(item.data), b"\0")
        for extent in item.extents:
            size = extent.stop - extent.start
            out[extent], vetted = vetted[:size], vetted[size:]
    for top in boxes(data):
        if top.type == b"mpvd":
            scrub(out, top.inside, top.end)
        elif top.type not in (b"ftyp", b"meta", b"mdat"):
            scrub(out, top.start, top.end, origin=0)
    return bytes(out)
