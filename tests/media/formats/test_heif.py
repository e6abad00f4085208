"""HEIC and AVIF files with more than one picture, and with colour tags in their coded data."""

import io
import struct

import av
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from builders import box, brightened, encoded, expected, still
from helpers import dark, ffmpeg, gap, load
from PIL import Image

from daylit.media.formats.heif import coded_tags, items


def heic(*pictures, **settings):
    file, out = pillow_heif.from_pillow(Image.fromarray(np.ascontiguousarray(pictures[0]))), io.BytesIO()
    for picture in pictures[1:]:
        file.add_from_pillow(Image.fromarray(np.ascontiguousarray(picture)))
    file.save(out, quality=95, **settings)
    return items.parse(out.getvalue())


def grouped(file, kind, header=b""):
    members = struct.pack(f">III{len(file.items)}I", 0, len(file.items) + 1, len(file.items), *file.items)
    file.kept.append(box(b"grpl", box(kind, members, header)))
    return bytes(file)


def test_both_eyes_get_the_same_correction_and_are_not_converted_to_one(tmp_path):
    outcome = brightened(tmp_path / "a.heic", grouped(heic(dark(), np.roll(dark(), 3, 1)), b"ster"))
    for before, after in zip(*map(pillow_heif.open_heif, (tmp_path / "a.heic", outcome.destination)), strict=True):
        assert gap(np.asarray(after), outcome.correction.apply(np.asarray(before))).mean() < 2.5
    assert 3 not in items.parse(outcome.destination.read_bytes()).items  # the group's number
    converted = brightened(tmp_path / "b.heic", (tmp_path / "a.heic").read_bytes(), format="jpg")
    assert (converted.status, converted.destination.suffix) == ("copied", ".heic")


def test_every_layer_of_a_pyramid_is_corrected(tmp_path):
    file, layers = heic(dark(), dark((96, 64))), struct.pack(">8H", 192, 128, 1, 0, 0, 2, 0, 0)
    result = brightened(tmp_path / "a.heic", grouped(file, b"pymd", layers)).destination
    levels = [np.asarray(picture).mean() for picture in pillow_heif.open_heif(result)]
    assert levels == pytest.approx([expected(dark()).mean()] * 2, abs=2)


def test_unrelated_pictures_are_copied_with_the_reason(tmp_path):
    outcome = brightened(tmp_path / "a.heic", bytes(heic(dark(), dark()[::-1])))
    assert (outcome.status, "several pictures" in outcome.note) == ("copied", True)


@pytest.mark.parametrize("strip", [False, True])
def test_a_jpeg_thumbnail_is_refreshed_between_its_bars(strip, tmp_path):
    file = heic(dark())
    entry = box(b"infe", struct.pack(">B3xHH", 2, 2, 0), b"jpeg\0")
    file.items[2] = items.Item(
        b"jpeg", entry, encoded(np.pad(dark((96, 64)), [(4, 4), (0, 0), (0, 0)]), comment="Lumen")
    )
    file.references.append((b"thmb", 2, [1]))
    file.put(2, b"ispe", struct.pack(">4xII", 96, 72))
    result = brightened(tmp_path / "a.heic", bytes(file), strip=strip).destination.read_bytes()
    thumbnail = load(io.BytesIO(result[result.index(b"\xff\xd8\xff") :]))
    assert (thumbnail.shape, thumbnail[:3].mean() < 3) == ((72, 96, 3), True)
    assert thumbnail[4:-4].mean() == pytest.approx(expected(dark()).mean(), abs=2)
    assert b"Lumen" not in brightened(tmp_path / "a.heic", strip=True, strength=0).destination.read_bytes()


@pytest.mark.parametrize("format", ["avif", "heic"])
def test_a_grey_picture_is_corrected(format, tmp_path):
    path = still(tmp_path / f"a.{format}", dark()[..., 1])
    result = np.atleast_3d(
        pillow_heif.open_heif(out) if (out := brightened(path).destination).suffix == ".heic" else load(out)
    )
    assert gap(result[..., 0], expected(dark()[..., 1])).mean() < 3


def as_ffmpeg_decodes(path):
    """The primaries, curve, matrix and range that FFmpeg's decoders find in the coded data alone."""
    file = items.parse(path.read_bytes())
    decoder = av.CodecContext.create("hevc" if path.suffix == ".heic" else "libdav1d", "r")
    decoder.extradata = file.find(file.primary, b"hvcC") or None
    frame = [*decoder.decode(av.Packet(file.items[file.primary].data)), *decoder.decode(None)][0]
    return frame.color_primaries, frame.color_trc, frame.colorspace, frame.color_range


def hdr_file(format, transfer):
    deep = dark().astype(np.uint16) * 4
    if format == "avif":
        return items.parse(
            bytes(
                imagecodecs.avif_encode(deep, 90, speed=10, bitspersample=10, primaries=9, transfer=transfer, matrix=9)
            )
        )
    out, codes = io.BytesIO(), {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    pillow_heif.from_bytes("RGB;16", (192, 128), (deep << 6).tobytes()).save(out, full_range_flag=1, **codes)
    return items.parse(out.getvalue())


@pytest.mark.parametrize("format", ["avif", "heic"])
@pytest.mark.parametrize(("transfer", "has_colr"), [(16, True), (18, True), (16, False)])
def test_the_coded_data_says_what_colr_says(format, transfer, has_colr, tmp_path):
    file = hdr_file(format, transfer)
    file.properties[1] = [use for use in file.properties[1] if has_colr or use[1][4:8] != b"colr"]
    for to in ("avif", "heic"):
        result = brightened(tmp_path / f"{to}.{format}", bytes(file), format=to).destination
        assert as_ffmpeg_decodes(result) == (9, transfer, 6, 2)
        assert (b"nclx" + struct.pack(">HHHB", 9, transfer, 6, 128) in result.read_bytes()) == (
            has_colr or to != format
        )


@pytest.mark.parametrize("format", ["avif", "heic"])
def test_light_levels_in_the_coded_data_stay(format, tmp_path):
    file, levels = hdr_file(format, 16), struct.pack(">HH", 1000, 400)
    unit = b"\x2a\6\1" + levels + b"\x80" if format == "avif" else b"\0\0\0\x09\x4e\1\x90\4" + levels + b"\x80"
    file.items[1].data = unit + file.items[1].data if format == "heic" else file.items[1].data + unit
    result = brightened(tmp_path / f"a.{format}", bytes(file)).destination
    assert (unit in result.read_bytes(), as_ffmpeg_decodes(result)[1]) == (True, 16)


@pytest.mark.parametrize(
    "encoder",
    [
        ["libx265", "-x265-params", "log-level=none:scaling-list=default:temporal-layers=1:sar=5\\:7"],
        ["libaom-av1", "-cpu-used", "8"],
        ["libaom-av1", "-cpu-used", "8", "-aom-params", "timing-info=model"],
    ],
)
def test_codes_are_found_in_headers_that_were_made_for_video(encoder, tmp_path):
    colour = ["-color_primaries", "smpte432", "-color_trc", "arib-std-b67", "-colorspace", "bt709"]
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "testsrc=d=0.1:s=66x64",
        "-pix_fmt",
        "yuv420p",
        *colour,
        "-c:v",
        *encoder,
        tmp_path / "a.mp4",
    )
    with av.open(tmp_path / "a.mp4") as clip:
        header = clip.streams.video[0].codec_context.extradata
    assert (coded_tags.hevc_codes(header) if "libx265" in encoder else coded_tags.av1_codes(header[4:])) == (12, 18)
