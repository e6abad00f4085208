"""BMP and JPEG 2000 are corrected in their own formats. OpenCV and imagecodecs judge them."""

import struct

import cv2
import imagecodecs
import numpy as np
import pytest
from builders import brightened, encoded, expected, in_profile
from helpers import dark, ffmpeg, gap, load, save, tag, tags
from PIL import Image

import daylit

ODD = dark((191, 127))
ALPHA = np.random.default_rng(0).integers(130, 256, (127, 191, 1), np.uint8)


@pytest.mark.parametrize("samples", ["bgr24", "gray", "pal8", "rgb565le", "rgb555le"])
def test_every_common_kind_of_bmp(samples, tmp_path):
    ffmpeg("-i", save(tmp_path / "a.png", ODD), "-pix_fmt", samples, tmp_path / "a.bmp")
    result = cv2.imread(brightened(tmp_path / "a.bmp").destination, cv2.IMREAD_UNCHANGED)
    source = np.asarray(Image.open(tmp_path / "a.bmp")) if samples == "gray" else load(tmp_path / "a.bmp")
    assert ((result if samples == "gray" else result[..., ::-1]) == expected(source)).all()


def test_a_bmp_keeps_its_resolution_its_row_order_and_its_spare_byte(tmp_path):
    rgba = np.dstack([ODD, ALPHA])
    header = struct.pack("<IIiiHHIIii8x", 54, 40, 191, -127, 1, 32, 0, rgba.size, 11811, 11811)
    data = struct.pack("<2sI4x", b"BM", 54 + rgba.size) + header + rgba[..., [2, 1, 0, 3]].tobytes()
    result = brightened(tmp_path / "a.bmp", data).destination.read_bytes()
    assert result == data[:54] + expected(rgba)[..., [2, 1, 0, 3]].tobytes()


def test_a_bmp_holds_transparency_and_a_profile_and_names_what_it_cannot(tmp_path):
    profile = in_profile(ODD, "p3").get("icc-profile-data")
    path = tag(save(tmp_path / "a.png", np.dstack([ODD, ALPHA]), icc_profile=profile))
    outcome = brightened(path, format="bmp", strength=0)
    assert "capture date" in outcome.note
    result = brightened(outcome.destination, strip=True).destination
    assert (
        cv2.imread(result, cv2.IMREAD_UNCHANGED) == cv2.imread(brightened(path).destination, cv2.IMREAD_UNCHANGED)
    ).all()
    assert "P3" in tags(result)["ICC_Profile:ProfileDescription"]


def test_a_bmp_cut_short_is_refused_and_text_that_starts_like_one_is_no_photo(tmp_path):
    with pytest.raises(daylit.FileError, match="cut short"):
        brightened(tmp_path / "a.bmp", encoded(ODD, "BMP")[:-2000])
    with pytest.raises(daylit.FileError, match="not a photo"):
        brightened(tmp_path / "b.bmp", b"BMX bikes, and where to ride them")


@pytest.mark.parametrize(("bits", "count"), [(8, 1), (8, 3), (8, 4), (12, 3), (16, 1), (16, 4)])
@pytest.mark.parametrize("name", ["a.jp2", "a.j2k"])
def test_a_lossless_jpeg_2000_keeps_its_depth_and_its_channels(bits, count, name, tmp_path):
    values = np.dstack([ODD, ALPHA])[..., :count].squeeze() / 255
    samples = np.rint(values * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    data = imagecodecs.jpeg2k_encode(samples, codecformat=name[2:], bitspersample=bits, reversible=True)
    result = brightened(tmp_path / name, data).destination.read_bytes()
    assert result[:8] == data[:8]
    assert gap(imagecodecs.jpeg2k_decode(result) / (2**bits - 1), expected(values)).max() < (1.1 if bits == 8 else 0.5)


@pytest.mark.parametrize("mode", ["RGB", "YCbCr"])
def test_a_lossy_jpeg_2000_stays_small_and_stripping_blanks_its_comment(mode, tmp_path):
    Image.fromarray(ODD).convert(mode).save(tmp_path / "a.jp2", irreversible=True, comment="Lumenville")
    result = brightened(tmp_path / "a.jp2").destination
    assert gap(cv2.imread(result)[..., ::-1], expected(load(tmp_path / "a.jp2"))).mean() < 2
    assert result.stat().st_size < len(encoded(expected(ODD), "JPEG2000", mct=1))
    stripped = brightened(tmp_path / "a.jp2", strip=True, strength=0).destination
    assert (b"Lumenville" in stripped.read_bytes(), (load(stripped) == load(tmp_path / "a.jp2")).all()) == (False, True)
