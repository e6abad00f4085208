"""What a result lacks of its source is reported, or the source is copied. And a result says that it is one."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from builders import FORMATS, box, brightened, encoded, packet, segment, shown, still, with_chunks, with_second_picture
from helpers import dark, gap, save, tag, tags
from PIL import Image

import daylit
from daylit.media.formats import jpeg, png
from daylit.media.formats.jpeg import segments
from daylit.pixels import grid
from daylit.rendering.bands import Rendering

MANIFEST = box(b"jumb", box(b"jumd", b"c2pa", bytes(13), b"c2pa\0"), b"signature")


def without(marker):
    return lambda parts: replace(parts, metadata=[own for own in parts.metadata if own.marker != marker])


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (lambda parts: replace(parts, trailer=[]), "gain map"),
        (
            lambda parts: parts.edited(0xE1, segments.EXIF, lambda block: block.replace(b"2020", b"2021")),
            "capture date",
        ),
        (lambda parts: parts.edited(0xE1, segments.XMP, lambda text: text.replace(b"equi", b"")), "projection"),
        (lambda parts: parts.edited(0xE2, segments.ICC, lambda profile: profile[:-1]), "colour tags"),
        (without(0xED), "IPTC"),
    ],
)
def test_a_writer_that_loses_something_is_caught_and_the_source_is_copied(fault, named, tmp_path, monkeypatch):
    path = tag(
        save(tmp_path / "a.jpg", dark(), icc_profile=b"profile", xmp=packet("GPano:ProjectionType='equirectangular'"))
    )
    data, write = with_second_picture(path.read_bytes(), encoded(dark()[::4, ::4])), jpeg.replace_pixels
    assert brightened(tmp_path / "b.jpg", data).in_words == "corrected"
    monkeypatch.setattr(jpeg, "replace_pixels", lambda *given: bytes(fault(segments.parse(write(*given)))))
    outcome = brightened(path, data)
    assert (outcome.status, named in outcome.note, outcome.destination.read_bytes()) == ("copied", True, data)


@pytest.mark.parametrize(("kept", "named"), [(np.s_[..., :3], "channels"), (np.s_[1:], "pictures")])
def test_so_is_one_that_loses_a_channel_or_a_row(kept, named, tmp_path, monkeypatch):
    path, write = save(tmp_path / "a.png", np.dstack([dark(), dark()[..., 0] + 140])), png.replace_pixels
    monkeypatch.setattr(
        png,
        "replace_pixels",
        lambda photo, edit: write(photo, replace(edit, picture=Rendering(edit.picture.whole()[kept]))),
    )
    outcome = brightened(path)
    assert (outcome.status, named in outcome.note) == ("copied", True)


def signed(path):
    if path.suffix == ".tiff":
        return save(path, dark(), tiffinfo={52545: MANIFEST}).read_bytes()
    data = still(path).read_bytes()
    if path.suffix == ".jpg":
        data = encoded(dark(), xmp=packet("dcterms:provenance='self#jumbf=c2pa'"))
        parts = [MANIFEST[:-9], MANIFEST[:8] + MANIFEST[-9:]]
        return (
            data[:2]
            + b"".join(segment(0xEB, b"JP\2\1" + struct.pack(">I", n) + part) for n, part in enumerate(parts, 1))
            + data[2:]
        )
    if path.suffix == ".png":
        return with_chunks(data, caBX=MANIFEST)
    if path.suffix == ".webp":
        body = data[8:] + b"C2PA" + struct.pack("<I", len(MANIFEST)) + MANIFEST + bytes(len(MANIFEST) % 2)
        return b"RIFF" + struct.pack("<I", len(body)) + body
    is_heif = path.suffix in (".heic", ".avif")
    return data + (box(b"uuid", bytes.fromhex("d8fec3d61b0e483c92975828877ec481"), MANIFEST) if is_heif else MANIFEST)


@pytest.mark.parametrize("format", FORMATS)
def test_content_credentials_are_left_out_of_a_changed_photo_and_reported(format, tmp_path):
    path = tmp_path / f"a.{format}"
    outcome = brightened(path, signed(path))
    assert (outcome.status, outcome.note.endswith(": Content Credentials")) == ("corrected", True)
    assert not [word for word in (b"c2pa", b"signature") if word in outcome.destination.read_bytes()]
    assert brightened(path, strength=0).destination.read_bytes() == path.read_bytes()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("strip", [False, True])
def test_a_corrected_photo_says_so_and_is_not_corrected_again(format, strip, tmp_path):
    first = brightened(still(tmp_path / f"a.{format}"), strength=0.2, strip=strip).destination  # which leaves it dark
    assert tags(first)["XMP-daylit:Corrected"] is True
    second = daylit.fix_file(first)
    assert ("already" in second.note, second.destination.read_bytes()) == (True, first.read_bytes())


def test_a_corrected_photo_gets_only_what_is_asked_and_its_mark_survives_a_conversion(tmp_path):
    first = brightened(still(tmp_path / "a.png"), strength=0.2).destination
    asked = daylit.Correction(grid.neutral()).apply(shown(first), exposure=0.3, warmth=0.2)
    assert gap(shown(daylit.fix_file(first, exposure=0.3, warmth=0.2).destination), asked).max() == 0
    converted = daylit.fix_file(first, format="tiff")
    assert (converted.status, "already" in daylit.fix_file(converted.destination).note) == ("converted", True)
    assert Image.open(converted.destination).tobytes() == Image.open(first).tobytes()


def test_a_photo_that_is_only_converted_is_not_marked(tmp_path):
    assert b"daylit" not in brightened(still(tmp_path / "a.png"), strength=0, format="jpg").destination.read_bytes()
