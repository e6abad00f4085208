"""Files in, files out: only the light changes."""

import io
import os
import struct
import subprocess
import sys

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from builders import FORMATS, dng, encoded, exif_with_preview, in_profile, segment, shown, still, with_second_picture
from helpers import dark, gap, good, lit, load, save, tag, tags
from PIL import Image, ImageCms, JpegImagePlugin, PngImagePlugin

import daylit
from daylit.media.formats.heif import items
from daylit.pixels.spaces import from_codes
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

#: Tags that tell where and how the pixels are coded.
CODING = ("Strip", "MediaData", "Level", "Constraint", "Temporal", "ChromaSample", "ByteOrder", "Profile", "Compatib")


def fixed(path, *destination, **options):
    return daylit.fix_file(path, *destination, **options).destination


@pytest.mark.parametrize("format", FORMATS)
def test_pixels_are_corrected_and_every_tag_and_the_time_stay(format, tmp_path):
    path = tag(still(tmp_path / f"a.{format}"))
    os.utime(path, (1e9, 1e9))
    before, result = tags(path), fixed(path)
    assert result.name == f"a-daylit.{format}"
    assert gap(shown(result), daylit.fix(shown(path))).mean() < 3.5
    assert before["GPS:GPSLatitude"] == 48.25
    assert {name: value for name, value in before.items() if not any(word in name for word in CODING)}.items() <= tags(
        result
    ).items()
    assert result.stat().st_mtime == 1e9


@pytest.mark.parametrize("format", FORMATS)
def test_converting_keeps_the_tags_and_the_way_up(format, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    path = tag(save(tmp_path / "a.jpg", dark(), exif=exif, quality=95))
    result = fixed(path, tmp_path / f"b.{format}")
    assert gap(shown(result), daylit.fix(shown(path))).mean() < 3.5
    found = tags(result)
    assert (found["IFD0:Make"], found["GPS:GPSLongitude"], found["XMP-dc:Title"], found["ExifIFD:ISO"]) == (
        "Lumen",
        11.5,
        "Harbour",
        800,
    )


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_photo_gets_the_correction_of_its_upright_twin(orientation, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    path = save(tmp_path / "a.png", dark((512, 512)), exif=exif)
    assert gap(shown(fixed(path, denoise=0)), daylit.fix(shown(path), denoise=0)).max() < 1.5


@pytest.mark.parametrize("format", FORMATS)
def test_a_good_photo_is_copied_byte_for_byte(format, tmp_path):
    path = still(tmp_path / f"a.{format}", good())
    outcome = daylit.fix_file(path)
    assert (outcome.status, outcome.destination.read_bytes()) == ("copied", path.read_bytes())


@pytest.mark.parametrize(
    ("name", "reason"),
    [("a.webp", "animation"), ("a.png", "animation"), ("a.avif", "animation"), ("a.tiff", "pages"), ("a.gif", "GIF")],
)
def test_what_cannot_be_corrected_whole_is_copied_with_the_reason(name, reason, tmp_path):
    path = save(tmp_path / name, dark(), save_all=True, append_images=[Image.fromarray(dark()[::-1])])
    outcome = daylit.fix_file(path, format="jpg")
    assert reason in outcome.note
    assert (outcome.destination.suffix, outcome.destination.read_bytes()) == (path.suffix, path.read_bytes())
    assert Image.open(fixed(path, tmp_path / f"b{path.suffix}", strip=True)).n_frames == 2


@pytest.mark.parametrize("format", [*FORMATS, "dng"])
def test_a_file_cut_short_is_refused_and_nothing_is_written(format, tmp_path):
    path = (dng if format == "dng" else still)(tmp_path / f"a.{format}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(daylit.FileError, match=rf"a\.{format}: .*(damaged|cut short)"):
        daylit.fix_file(path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_is_known_by_its_contents(tmp_path):
    assert Image.open(fixed(save(tmp_path / "a.JPG", dark(), format="PNG"))).format == "PNG"


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    data = encoded(dark())
    at = data.index(b"\xff\xc0") + 5
    (tmp_path / "a.jpg").write_bytes(data[:at] + struct.pack(">HH", 30000, 30000) + data[at + 4 :])
    with pytest.raises(daylit.FileError, match="500 megapixels"):
        daylit.fix_file(tmp_path / "a.jpg")


@pytest.mark.parametrize(("subsampling", "progressive"), [(0, False), (1, False), (2, False), (2, True)])
def test_a_jpeg_keeps_its_quantisation_and_chroma_across_bands(subsampling, progressive, tmp_path):
    path = save(
        tmp_path / "a.jpg", dark((1301, 1003)), qtables="web_high", subsampling=subsampling, progressive=progressive
    )
    source, result = Image.open(path), Image.open(fixed(path))
    assert (result.quantization, JpegImagePlugin.get_sampling(result)) == (source.quantization, subsampling)
    assert ("progressive" in result.info) == progressive
    at_once = encoded(daylit.fix(load(path)), qtables=source.quantization, subsampling=subsampling)
    assert (np.asarray(result) == load(io.BytesIO(at_once))).all()


def test_a_jpeg_too_large_to_hold_gives_the_same_file(tmp_path):
    path = save(tmp_path / "a.jpg", dark((1301, 1003)))
    expected = fixed(path, denoise=1).read_bytes()
    # In a process of its own, where memory that is freed too early goes back to the system.
    code = "import sys, daylit.media.formats.jpeg as jpeg, daylit; jpeg.HELD_PIXELS = 9;"
    code += "daylit.fix_file(*sys.argv[1:], denoise=1)"
    environment = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "16384"}
    subprocess.run([sys.executable, "-c", code, path, tmp_path / "b.jpg"], check=True, env=environment)
    assert (tmp_path / "b.jpg").read_bytes() == expected


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff"])
@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_grey_and_cmyk_stay_so(name, mode, tmp_path):
    image = Image.fromarray(dark()).convert(mode)
    image.save(tmp_path / name)
    result = Image.open(fixed(tmp_path / name, exposure=1))
    assert result.mode == mode
    assert np.asarray(result.convert("L")).mean() > 1.3 * np.asarray(image.convert("L")).mean()


def test_a_gain_map_a_video_extended_xmp_and_the_maker_note_stay_and_the_preview_is_new(tmp_path):
    gain_map, video = encoded(dark()[::4, ::4, 0]), b"\0\0\0\x10ftypisom\0\0\0\0" + bytes(range(200))
    extended = segment(0xE1, b"http://ns.adobe.com/xmp/extension/\0" + bytes(40) + b"<more/>")
    main = encoded(dark(), exif=exif_with_preview(encoded(dark()[::2, ::2])))
    (tmp_path / "a.jpg").write_bytes(with_second_picture(main[:2] + extended + main[2:], gain_map, video=video))
    result = fixed(tmp_path / "a.jpg")
    assert result.read_bytes().endswith(gain_map + video)
    assert extended in result.read_bytes()
    image = Image.open(result)
    block = image.info["exif"][6:]
    assert block[74:90] == b"private maker 16"
    preview = image.getexif().get_ifd(-1)
    assert load(io.BytesIO(block[preview[513] :][: preview[514]])).mean() == pytest.approx(load(result).mean(), abs=4)
    image.seek(1)
    assert (np.asarray(image) == np.asarray(Image.open(io.BytesIO(gain_map)))).all()
    assert "gain map or depth map, motion video" in daylit.fix_file(tmp_path / "a.jpg", format="png").note


def test_a_large_preview_is_refreshed(tmp_path):
    (tmp_path / "a.jpg").write_bytes(with_second_picture(encoded(dark()), encoded(dark()[::2, ::2]), role=0x010001))
    image = Image.open(fixed(tmp_path / "a.jpg"))
    level = np.asarray(image).mean()
    image.seek(1)
    assert np.asarray(image).mean() == pytest.approx(level, abs=4)


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_sixteen_bits_and_alpha_stay(format, tmp_path):
    rng = np.random.default_rng(0)
    deep = np.dstack(
        [
            dark().astype(np.uint16) * 257 + rng.integers(0, 200, (128, 192, 3), np.uint16),
            rng.integers(40000, 65536, (128, 192), np.uint16),
        ]
    )
    path = tmp_path / f"a.{format}"
    if format == "tiff":
        tifffile.imwrite(path, deep, photometric="rgb", extrasamples=["unassalpha"], byteorder=">")
    else:
        imagecodecs.imwrite(path, deep)
    assert (imagecodecs.imread(fixed(path)) == daylit.fix(deep)).all()


def test_deep_jpeg_xl_keeps_its_curve(tmp_path):
    deep, expected = dark().astype(np.uint16) * 257, daylit.fix(dark(), denoise=0)
    imagecodecs.imwrite(tmp_path / "linear.jxl", from_unit(to_linear(to_unit(deep)), np.uint16), lossless=True)
    assert gap(to_srgb(to_unit(imagecodecs.imread(fixed(tmp_path / "linear.jxl", denoise=0)))), expected).mean() < 1
    imagecodecs.imwrite(tmp_path / "a.png", deep)
    converted = fixed(tmp_path / "a.png", format="jxl", strength=0, quality=98)
    assert gap(imagecodecs.imread(converted), deep).mean() < 1.5
    assert gap(imagecodecs.imread(fixed(converted, denoise=0, quality=98)), expected).mean() < 4


def test_float_tiffs_stay_float_and_keep_their_highlights(tmp_path):
    tifffile.imwrite(tmp_path / "a.tiff", to_unit(dark()), photometric="rgb")
    assert np.allclose(tifffile.imread(fixed(tmp_path / "a.tiff")), daylit.fix(to_unit(dark())), atol=1e-5)
    linear = to_linear(to_unit(dark()))
    linear[0, 0] = 7
    tifffile.imwrite(tmp_path / "b.tiff", linear, photometric="rgb")
    result = tifffile.imread(fixed(tmp_path / "b.tiff"))
    assert result[0, 0] == pytest.approx(7, rel=0.02)
    assert np.median(result) > 2 * np.median(linear)


def test_a_png_keeps_its_text_and_a_palette_its_transparency(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", "kept")
    Image.fromarray(dark()).quantize(200).save(tmp_path / "a.png", pnginfo=text, transparency=3)
    result = Image.open(fixed(tmp_path / "a.png"))
    assert result.info["Comment"] == "kept"
    assert result.getchannel("A").tobytes() == Image.open(tmp_path / "a.png").convert("RGBA").getchannel("A").tobytes()
    with pytest.raises(daylit.FileError, match="transparency"):
        daylit.fix_file(tmp_path / "a.png", format="jpg")


def test_a_lossless_webp_stays_lossless(tmp_path):
    assert (load(fixed(save(tmp_path / "a.webp", dark(), lossless=True))) == daylit.fix(dark())).all()


def test_a_wide_gamut_photo_keeps_its_profile_and_gets_the_look_of_its_twin(tmp_path):
    in_profile(dark(), "p3").write_to_file(tmp_path / "a.png")
    result = pyvips.Image.new_from_file(fixed(tmp_path / "a.png", denoise=0))
    assert b"P3" in ImageCms.getProfileDescription(io.BytesIO(result.get("icc-profile-data"))).encode()
    assert gap(result.icc_transform("srgb", embedded=True, depth=8).numpy(), daylit.fix(dark(), denoise=0)).mean() < 1


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_stills_are_corrected_in_their_own_curve_and_keep_their_tags(transfer, tmp_path):
    space = from_codes(9, transfer)
    twin = dark().copy()
    twin[:2, :2] = 255
    light = to_linear(to_unit(twin)) @ np.linalg.inv(space.matrix).T
    light[:2, :2] = 3
    stored = from_unit(np.interp(light, space.curve, np.linspace(0, 1, len(space.curve))), np.uint16)
    codes = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9, "full_range_flag": 1}
    pillow_heif.from_bytes("RGB;16", (192, 128), stored.tobytes()).save(
        tmp_path / "a.heic", quality=100, chroma=444, **codes
    )
    result = pillow_heif.open_heif(fixed(tmp_path / "a.heic", denoise=0, quality=95), convert_hdr_to_8bit=False)
    profile = result.info["nclx_profile"]
    assert (result.info["bit_depth"], profile["color_primaries"], profile["transfer_characteristics"]) == (
        10,
        9,
        transfer,
    )
    values = to_unit(np.asarray(result))
    assert space.decode(values)[0, 0] == pytest.approx(3, rel=0.15)
    assert gap(space.to_srgb(values), daylit.fix(twin, denoise=0)).mean() < 6


@pytest.mark.parametrize("orientation", [3, 5, 6])
def test_a_heic_keeps_its_tiles_its_turn_and_its_auxiliary_picture(orientation, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    rgba = np.dstack([dark((301, 203)), np.tile(np.arange(301) // 4 + 160, (203, 1)).astype(np.uint8)])
    pillow_heif.from_pillow(Image.fromarray(rgba)).save(
        tmp_path / "a.heic", exif=exif.tobytes(), tile_size=128, thumbnails=[64], quality=90
    )
    result = fixed(tmp_path / "a.heic")
    before, after = (np.asarray(pillow_heif.open_heif(path)) for path in (tmp_path / "a.heic", result))
    assert (before[..., 3] == after[..., 3]).all()
    assert gap(after, daylit.fix(before)).mean() < 3
    file = items.parse(result.read_bytes())
    old_links = [link for link in file.references if not file.items[link[1]].is_xmp]  # it has gained a packet
    assert old_links == items.parse((tmp_path / "a.heic").read_bytes()).references


def test_a_jpeg_xl_made_from_a_jpeg_keeps_its_profile(tmp_path):
    profile = in_profile(dark(), "p3").get("icc-profile-data")
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(encoded(dark(), icc_profile=profile)))
    image = Image.open(io.BytesIO(imagecodecs.jpegxl_decode_jpeg(fixed(tmp_path / "a.jxl").read_bytes())))
    assert image.info["icc_profile"] == profile
    assert np.asarray(image).mean() > 1.5 * dark().mean()


def test_raw_is_developed_from_the_sensor_to_jpeg_or_sixteen_bits(tmp_path):
    path = dng(tmp_path / "a.dng")
    result = fixed(path, white_balance="as-shot")
    assert (result.name, Image.open(result).getexif()[272]) == ("a-daylit.jpg", "Lumen R")
    assert gap(shown(result), np.rot90(daylit.fix(lit(good(), -2)), -1)).mean() < 10
    assert tifffile.imread(fixed(path, format="tiff")).dtype == np.uint16


def test_raw_leaves_a_wrong_camera_balance_only_when_told(tmp_path):
    path = dng(tmp_path / "a.dng", light=(1, 0.6, 0.25), as_shot=(1, 1, 1), stops=-0.5)
    errors = {
        name: gap(load(fixed(path, white_balance=name)), good()).mean() for name in ("as-shot", "auto", "white-patch")
    }
    assert max(errors["auto"], errors["white-patch"]) < 0.7 * errors["as-shot"]
