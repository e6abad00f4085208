"""HEIC and AVIF files. Each tile is encoded again inside the source's own container.

Gain maps, depth, alpha, mattes and metadata are other items of that container, and stay as they are.
"""

import struct
from dataclasses import replace

import numpy as np

from daylit.media.boxes import box, boxes, holds_credentials
from daylit.media.formats import decoding, jpeg
from daylit.media.formats.heif import pictures
from daylit.media.formats.heif.codec import AV1, HEVC, HeifCodec
from daylit.media.formats.heif.items import Heif, Item, parse
from daylit.media.formats.heif.pictures import CODES, JPEG, MATRIX_AND_RANGE, PROFILES, SRGB_CODES, UNSPECIFIED
from daylit.media.formats.heif.roles import roles_in
from daylit.media.inventory import ALPHA, CREDENTIALS, GREY, MAPS, PREVIEWS, PRIVATE, RGB, Inventory
from daylit.media.metadata import exif, motion, samsung, xmp
from daylit.media.photo import Edit, Metadata, Photo, UnchangeableError, check_size
from daylit.media.video.movie_scrub import scrub
from daylit.rendering.bands import Rendering

#: Boxes that hold a motion photo's movie, or Samsung's record of it.
MOTION = (b"mpvd", b"sefd")
XMP_TYPE = b"application/rdf+xml\0"
#: The parts of `meta` that stripping keeps besides its tables, and the properties that it does not: free text.
HARMLESS, DESCRIPTIONS = (b"hdlr", b"dinf", b"grpl"), (b"udes", b"altt")


def _exif_start(block: bytes) -> int:
    return 4 + int.from_bytes(block[:4])


def _notes(file: Heif, item: int) -> list[Item]:
    return [file.items[note] for note in file.serving(b"cdsc", item)]


def _metadata(file: Heif, item: int) -> Metadata:
    return replace(
        pictures.colour_tags(file, item),
        exif=next((note.data[_exif_start(note.data) :] for note in _notes(file, item) if note.type == b"Exif"), b""),
        xmp=next((note.data for note in _notes(file, item) if note.is_xmp), b""),
    )


def _is_animation(file: Heif) -> bool:
    return any(whole[4:8] == b"moov" for whole in file.before + file.after)


def _is_signature(whole: bytes) -> bool:
    return holds_credentials(whole[4:8], whole[8:32])


def _holder(file: Heif) -> bytes:
    """Return the box that holds a motion photo's movie, if there is one."""
    return next((whole for whole in file.after if whole[4:8] in MOTION and motion.find(whole)), b"")


def inventory(data: bytes) -> Inventory:
    """List what a file holds."""
    file = parse(data)
    roles, metadata = roles_in(file), _metadata(file, file.primary)
    kinds = [file.find(item, b"auxC") for item in file.serving(b"auxl", file.primary)]
    maps = [kind for kind in kinds if b"alpha" not in kind and b"auxid:1" not in kind]
    movie_start = next((top.inside for top in boxes(data) if top.type in MOTION), len(data))
    parts = {
        MAPS: len(maps) + sum(item.type == b"tmap" for item in file.items.values()),
        **motion.parts(data, movie_start, metadata.xmp),
        PREVIEWS: len(roles.copies) + sum(kind == b"thmb" for kind, _, _ in file.references),
        PRIVATE: sum(item.type in (b"mime", b"uri ") and not item.is_xmp for item in file.items.values()),
        CREDENTIALS: any(map(_is_signature, file.before + file.after)),
    }
    channels = GREY if pictures.is_grey(file, file.primary) else RGB, *[ALPHA] * (len(maps) < len(kinds))
    return Inventory(
        [pictures.visible(file, item)[0] for item in roles.views + roles.others], channels, metadata, parts
    )


def read(data: bytes, max_megapixels: float) -> Photo:
    """Decode the primary picture as it is stored: cropped, but neither turned nor mirrored."""
    if any(top.type == b"moov" for top in boxes(data)):
        raise UnchangeableError("it is an animation")
    file = parse(data)
    roles = roles_in(file)
    if roles.others:
        raise UnchangeableError("it has several pictures")
    for item in roles.views + roles.copies:
        for picture in (item, *file.serving(b"thmb", item)):
            for height, width in pictures.sizes(file, picture):
                check_size(width, height, max_megapixels)
    photo = _photo(data, file, file.primary)
    return replace(photo, movie=motion.replaceable(_holder(file), photo.metadata.xmp))


def _photo(data: bytes, file: Heif, item: int) -> Photo:
    return decoding.as_photo(
        data, pictures.decoded(file, item), _metadata(file, item), pictures.orientation(file, item)
    )


def replace_pixels(photo: Photo, edit: Edit) -> bytes:
    """Return the file with new pixels in each view, and new thumbnails and layers."""
    source, file = parse(photo.data), parse(photo.data)
    roles = roles_in(file)
    smaller = [
        item for item in roles.copies if file.size(item) < file.size(file.primary) or file.items[item].type == JPEG
    ]
    for item in roles.views + [item for item in roles.copies if item not in smaller]:
        picture = edit.picture if item == file.primary else edit.render(_photo(photo.data, source, item))
        pictures.put(file, item, picture.whole(), edit.quality, picture.threads)
        for preview in file.serving(b"thmb", item) + (smaller if item == file.primary else []):
            pictures.put(file, preview, pictures.preview(file, item, preview, picture), edit.quality, picture.threads)
        for note in filter(lambda note: note.type == b"Exif", _notes(file, item)):
            start = _exif_start(note.data)
            note.data = note.data[:start] + exif.refreshed(note.data[start:], picture)
    file.before, file.after = (
        [whole for whole in side if not _is_signature(whole)] for side in (file.before, file.after)
    )
    if edit.movie:
        holder = _holder(file)
        contents = holder[next(boxes(holder)).inside :]
        file.after[file.after.index(holder)] = box(holder[4:8], motion.with_movie(contents, edit.movie))
    return _written(file, edit.xmp, len(photo.data), len(edit.movie) - len(photo.movie) if edit.movie else 0)


def _written(file: Heif, packet: bytes, old_size: int, growth: int = 0) -> bytes:
    """Join a file with this XMP, and make whatever finds its movie follow."""
    own = next((note for note in _notes(file, file.primary) if note.is_xmp), None)
    if packet and not own:
        own = file.describe(b"mime", packet, XMP_TYPE)

    def write(text: bytes) -> bytes:
        if own and text:
            own.data = text
        return bytes(file)

    data = motion.written(write, packet, old_size, growth)
    place = _holder(file) and motion.find(data, len(data) - sum(map(len, file.after)))
    return samsung.repointed(data, place) if place else data


def create(picture: Rendering, metadata: Metadata, quality: float | None, codec: bytes = HEVC) -> bytes:
    """Write a new file. Deep samples are kept to 10 bits."""
    codes = metadata.codes or (UNSPECIFIED if metadata.icc else SRGB_CODES)
    coding = HeifCodec(codec, 8 if picture.source.dtype == np.uint8 else 10, 1)
    file = coding.encode(picture.whole(), codes, quality, picture.threads)
    file.put(file.primary, CODES, struct.pack(">HH", *codes) + MATRIX_AND_RANGE)
    if metadata.icc:
        file.put(file.primary, PROFILES[0], metadata.icc)
    if metadata.exif:
        file.describe(b"Exif", struct.pack(">I", 6) + b"Exif\0\0" + metadata.exif)
    if metadata.xmp:
        file.describe(b"mime", metadata.xmp, XMP_TYPE)
    return bytes(file)


def create_avif(picture: Rendering, metadata: Metadata, quality: float | None) -> bytes:
    """Write a new AVIF file."""
    return create(picture, metadata, quality, AV1)


def _vetted(item: Item) -> bytes:
    if item.type == b"Exif":
        return bytes(4) + exif.stripped(item.data[_exif_start(item.data) :])
    if item.is_xmp:
        return xmp.stripped_or_empty(item.data)
    if item.type == JPEG and item.data.startswith(jpeg.START):
        return jpeg.strip(item.data)
    return b"" if item.type in (b"mime", b"uri ") else item.data


def strip(data: bytes) -> bytes:
    """Remove location and camera identity, and whatever is not known to be free of them."""
    file = parse(data)
    if _is_animation(file):
        return _stripped_in_place(data, file)
    for number, item in list(file.items.items()):
        item.data = _vetted(item)
        if not item.data:
            file.remove(number)
    file.kept = [whole for whole in file.kept if whole[4:8] in HARMLESS]
    for own in file.properties.values():
        own[:] = [use for use in own if use[1][4:8] not in DESCRIPTIONS]
    file.before = [whole for whole in file.before if whole[4:8] == b"ftyp"]
    movie = [(whole, next(boxes(whole)).inside) for whole in file.after if whole[4:8] in MOTION]
    file.after = [whole[:inside] + motion.stripped(whole[inside:]) for whole, inside in movie]
    return _written(file, _metadata(file, file.primary).xmp, len(data))


def _stripped_in_place(data: bytes, file: Heif) -> bytes:
    """Overwrite items where they lie, so that an animation's offsets hold."""
    out = bytearray(data)
    for item in file.items.values():
        if (vetted := _vetted(item)) != item.data:
            padding = b" " if item.is_xmp else b"\0"
            vetted = (vetted if len(vetted) <= len(item.data) else b"").ljust(len(item.data), padding)
            for extent in item.extents:
                size = extent.stop - extent.start
                out[extent], vetted = vetted[:size], vetted[size:]
    for top in boxes(data):
        if top.type in MOTION:
            out[top.inside : top.end] = motion.stripped(data[top.inside : top.end])
        elif top.type == b"moov":
            scrub(out, top.start, top.end, origin=0)
        elif top.type not in (b"ftyp", b"meta", b"mdat", b"moof"):
            out[top.start + 4 : top.start + 8], out[top.inside : top.end] = b"free", bytes(top.end - top.inside)
    return bytes(out)
