"""One picture of a HEIF file, whether a single item or a grid of tiles: its shape, its colour and its pixels."""

import struct
from dataclasses import replace

import numpy as np

from daylit.errors import ContentError
from daylit.media.formats import jpeg
from daylit.media.formats.heif import coded_tags
from daylit.media.formats.heif.codec import CONFIGURATION, HEVC, HeifCodec
from daylit.media.formats.heif.items import Heif
from daylit.media.photo import Metadata, UnchangeableError
from daylit.pixels.orientation import as_stored, orientation_of, upright
from daylit.pixels.spaces import HLG, PQ
from daylit.pixels.types import Pixels, from_unit, to_unit
from daylit.rendering.bands import Rendering
from daylit.runtime.threads import for_each

CODES, PROFILES, JPEG = b"colrnclx", (b"colrprof", b"colrrICC"), b"jpeg"
#: In H.273 codes: the BT.601 matrix at full range, which both encoders use.
MATRIX_AND_RANGE = struct.pack(">HB", 6, 0x80)
SRGB_CODES, UNSPECIFIED = (1, 13), (2, 2)
#: BT.2020's primaries and Display P3's.
WIDE = (9, 12)
#: A preview whose shape differs from its picture's by more than this ratio has black bars.
SAME_SHAPE = 1.04


def _codec(file: Heif, item: int) -> bytes:
    """Return the type that all of a picture's tiles have, if they have one."""
    kinds = {file.items[tile].type if tile in file.items else b"" for tile in file.tiles(item)}
    return kinds.pop() if len(kinds) == 1 else b""


def _coding(file: Heif, item: int) -> HeifCodec:
    if (codec := _codec(file, item)) not in CONFIGURATION:
        raise UnchangeableError("its picture is an overlay, or is coded in neither HEVC nor AV1")
    return HeifCodec.of(codec, file.find(file.tiles(item)[0], CONFIGURATION[codec]))


def is_grey(file: Heif, item: int) -> bool:
    """Tell whether a picture is coded with no colour."""
    return _codec(file, item) in CONFIGURATION and _coding(file, item).chroma == 0


def _property(file: Heif, item: int, *prefixes: bytes) -> bytes:
    """Return a property of a picture, or else of its first tile."""
    found = (file.find(part, prefix) for part in (item, *file.tiles(item)[:1]) for prefix in prefixes)
    return next(filter(None, found), b"")


def _codes(file: Heif, item: int) -> coded_tags.Codes | None:
    """Return the codes in `colr`, or else those in the coded data."""
    if len(codes := _property(file, item, CODES)) >= 4:
        return codes[1], codes[3]
    if (codec := _codec(file, item)) not in CONFIGURATION:
        return None
    tile = file.tiles(item)[0]
    return (
        coded_tags.hevc_codes(file.find(tile, b"hvcC"))
        if codec == HEVC
        else coded_tags.av1_codes(file.items[tile].data)
    )


def colour_tags(file: Heif, item: int) -> Metadata:
    """Return a picture's profile and codes. Encoders put television's codes in data that is sRGB, so those are not."""
    icc, codes = _property(file, item, *PROFILES), _codes(file, item)
    counts = codes and (_property(file, item, CODES) or (not icc and (codes[0] in WIDE or codes[1] in (PQ, HLG))))
    return Metadata(icc, codes=codes if counts else None)


def orientation(file: Heif, item: int) -> int:
    """Return the EXIF orientation that a picture's turns and mirrorings come to."""
    corners = np.arange(4).reshape(2, 2)
    for _, whole in file.properties.get(item, []):
        if whole[4:8] == b"irot":
            corners = np.rot90(corners, whole[-1] & 3)
        elif whole[4:8] == b"imir":
            corners = np.flip(corners, whole[-1] & 1)
    return orientation_of(corners)


def visible(file: Heif, item: int) -> tuple[tuple[int, int], list[int]]:
    """Return the height and width that a crop leaves of an item, and their distances from the top and the left."""
    crop, size = file.find(item, b"clap"), file.size(item)
    if len(crop) != 32:
        return size, [0, 0]
    fractions = np.frombuffer(crop, ">i4").reshape(4, 2)
    kept, shift = (fractions[:, 0] / np.maximum(fractions[:, 1], 1)).reshape(2, 2)[:, ::-1]
    return (round(kept[0]), round(kept[1])), np.floor((size - kept) / 2 + shift).astype(int).clip(0).tolist()


def sizes(file: Heif, item: int) -> set[tuple[int, int]]:
    """Return each size that `put` will encode at, to be vetted. The decoder never looks at a thumbnail's."""
    found = {visible(file, item)[0], *map(file.size, [item, *file.tiles(item)])}
    if min(map(min, found)) <= 0:
        raise ContentError("damaged (a picture in it has no size)")
    return found


def decoded(file: Heif, item: int) -> Pixels:
    """Decode a picture as it is stored: cropped, but neither turned nor mirrored."""
    unturned = {
        part: [use for use in own if use[1][4:8] not in (b"irot", b"imir")] for part, own in file.properties.items()
    }
    shown = replace(
        file, primary=item, items=file.items | {item: file.items[item].shown()}, properties=unturned, after=[]
    )
    return _coding(file, item).decode(bytes(shown))


def preview(file: Heif, item: int, smaller: int, picture: Rendering) -> Pixels:
    """Return the pixels for a `smaller` copy of an item, which may be stored another way up, or with black bars."""
    turn, own_turn = orientation(file, item), orientation(file, smaller)
    (height, width), shape = visible(file, smaller)[0], picture.source.shape
    if own_turn == 1 and (height - width) * (shape[0] - shape[1]) > 0:  # a camera's JPEG lies as its sensor does
        own_turn = turn
    rows, columns = (width, height) if (turn > 4) != (own_turn > 4) else (height, width)
    stretch = rows * shape[1] / (columns * shape[0])
    if not 1 / SAME_SHAPE < stretch < SAME_SHAPE:
        rows, columns = max(round(rows / max(stretch, 1)), 1), max(round(columns * min(stretch, 1)), 1)
    small = as_stored(upright(picture.preview(rows, columns), turn), own_turn)
    bars = [(gap // 2, gap - gap // 2) for gap in (height - small.shape[0], width - small.shape[1], 0)]
    return np.pad(small, bars)


def put(file: Heif, item: int, pixels: Pixels, quality: float | None, threads: int) -> None:
    """Encode pixels in the place of a picture's own."""
    colours = pixels[..., : 1 if pixels.shape[2] < 3 else 3]  # alpha is an item of its own
    if file.items[item].type == JPEG:
        file.items[item].data = jpeg.create(Rendering(from_unit(to_unit(colours))), Metadata(), quality)
        _forget(file, item, b"jpgC")
        return
    coding, tiles, codes = _coding(file, item), file.tiles(item), _codes(file, item) or UNSPECIFIED
    if len(set(tiles)) < len(tiles):
        raise UnchangeableError("its picture uses one tile twice")
    columns = int.from_bytes(file.items[item].data[3:4]) + 1 if file.items[item].type == b"grid" else 1
    (height, width), (top, left) = file.size(tiles[0]), visible(file, item)[1]
    configuration = CONFIGURATION[coding.codec]

    def encode(index: int) -> None:
        rows = (np.arange(height) + index // columns * height - top).clip(0, colours.shape[0] - 1)
        across = (np.arange(width) + index % columns * width - left).clip(0, colours.shape[1] - 1)
        tile, old = colours[rows[0] : rows[-1] + 1, across[0] : across[-1] + 1], file.items[tiles[index]]
        if tile.shape[:2] != (height, width):
            tile = tile[rows - rows[0]][:, across - across[0]]
        fresh = coding.encode(tile, codes, quality, threads if len(tiles) == 1 else 1)
        coded = fresh.tiles(fresh.primary)[0]
        if coding.codec == HEVC:
            old.data = coded_tags.with_hevc_hdr(
                fresh.items[coded].data, old.data, file.find(tiles[index], configuration)
            )
        else:
            old.data = coded_tags.with_av1_hdr(fresh.items[coded].data, old.data)
        for kind in (configuration, *[b"pixi"] * bool(file.find(tiles[index], b"pixi"))):
            file.put(tiles[index], kind, fresh.find(coded, kind) or file.find(tiles[index], kind))

    for_each(encode, range(len(tiles)), threads)
    for part in {item, *tiles}:
        if own := file.find(part, CODES):
            file.put(part, CODES, own[:4] + MATRIX_AND_RANGE)
        _forget(file, part, b"a1lx", b"lsel", b"a1op")  # these index the layers of the old coded data


def _forget(file: Heif, item: int, *kinds: bytes) -> None:
    file.properties[item] = [use for use in file.properties[item] if use[1][4:8] not in kinds]
