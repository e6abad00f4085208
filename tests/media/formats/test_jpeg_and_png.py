"""JPEGs and PNGs that bend their specifications, or use the rarer parts of them."""

import io
import resource
import struct
import subprocess

import cv2
import numpy as np
import pytest
import pyvips
from builders import brightened, encoded, expected, extracted, in_profile, packet, samsung_trailer, segment, with_chunks
from helpers import COMMAND, dark, gap, load, tags
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

import daylit
from daylit.jobs.fix_photo import fix_photo
from daylit.settings import FileSettings

SAMSUNG = samsung_trailer(Image_UTC_Data=b"1500000000000", MCC_Data=b"\xff\xe1\0\4..\xff\xd9")
CODINGS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("settings", CODINGS)
@pytest.mark.parametrize("trailer", [b"", SAMSUNG, encoded(dark()[:8, :8]), b"\0\0\0\x10ftypisom\0\0\0\0"], ids=len)
def test_a_jpeg_that_lacks_only_its_end_marker_is_corrected_and_keeps_its_trailer(settings, trailer, tmp_path):
    whole = encoded(dark(), **settings)
    result = brightened(tmp_path / "a.jpg", whole[:-2] + trailer).destination
    assert result.read_bytes().endswith(b"\xff\xd9" + trailer)
    assert (cv2.imread(result) == cv2.imread(brightened(tmp_path / "b.jpg", whole).destination)).all()


@pytest.mark.parametrize("settings", CODINGS)
def test_a_jpeg_cut_at_any_marker_is_refused(settings):
    whole = encoded(dark(), **settings)
    for at in range(whole.index(b"\xff\xda") + 1, len(whole) - 2):
        if whole[at] == 0xFF and whole[at + 1]:
            for cut in (whole[:at], whole[: at + 2], whole[:at] + SAMSUNG):
                with pytest.raises(daylit.DaylitError, match="cut short"):
                    fix_photo(cut, "a.jpg", daylit.Corrector(), FileSettings())


@given(st.sampled_from([*CODINGS, {"format": "PNG"}]), st.integers(1, 400))
def test_a_file_that_was_cut_is_refused_or_has_every_pixel(settings, missing):
    whole, options = encoded(dark((48, 32)), **settings), FileSettings(exposure=0.5, format="tiff")
    try:
        result = fix_photo(whole[:-missing], "a", daylit.Corrector(), options)
    except daylit.DaylitError:
        assert missing > (12 if "format" in settings else 2)
    else:
        assert result.data == fix_photo(whole, "a", daylit.Corrector(), options).data


@pytest.mark.parametrize("missing", [0, 12])
def test_a_png_keeps_its_trailer_with_or_without_its_end(missing, tmp_path):
    whole = encoded(dark(), "PNG")
    result = brightened(tmp_path / "a.png", whole[: len(whole) - missing] + SAMSUNG).destination
    assert result.read_bytes().endswith(whole[-12:] + SAMSUNG)
    assert (cv2.imread(result)[..., ::-1] == expected(dark())).all()


def test_a_comment_between_scans_is_kept_unless_it_is_stripped(tmp_path):
    whole = encoded(dark(), progressive=True)
    at = whole.rindex(b"\xff\xda")
    data = whole[:at] + segment(0xFE, b"Lumenville") + whole[at:]
    assert tags(brightened(tmp_path / "a.jpg", data).destination)["File:Comment"] == "Lumenville"
    assert brightened(tmp_path / "b.jpg", data, strip=True, strength=0).destination.read_bytes() == whole


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff"])
@pytest.mark.parametrize("is_for_rgb", [True, False])
def test_cmyk_with_an_unusable_profile_is_corrected_as_if_it_had_none(name, is_for_rgb, tmp_path):
    srgb, inks = (
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        Image.fromarray(dark()).convert("CMYK"),
    )
    inks.save(tmp_path / name, icc_profile=srgb if is_for_rgb else srgb[:16] + b"CMYK" + srgb[20:200])
    inks.save(tmp_path / f"plain-{name}")
    outcome, plain = brightened(tmp_path / name), Image.open(brightened(tmp_path / f"plain-{name}").destination)
    result = Image.open(outcome.destination)
    assert (result.mode, result.tobytes()) == ("CMYK", plain.tobytes())
    assert ("icc_profile" not in result.info) == ("profile" in outcome.note) == is_for_rgb


def test_cmyk_with_no_black_ink_is_lifted_too(tmp_path):
    def printed(path):
        return pyvips.Image.new_from_file(path).icc_transform("srgb", input_profile="cmyk").numpy()

    Image.fromarray(dark()).convert("CMYK").save(tmp_path / "a.tiff")
    outcome = brightened(tmp_path / "a.tiff", exposure=1.5)
    before = printed(tmp_path / "a.tiff")
    wanted = outcome.correction.apply(before)
    assert gap(printed(outcome.destination), wanted).mean() < 0.1 * gap(before, wanted).mean()


#: ProPhoto's white and primaries, and its matrix from linear sRGB by Bradford's transform.
PROPHOTO = struct.pack(">8I", 34570, 35850, 73470, 26530, 15960, 84040, 3660, 10)
TO_PROPHOTO = np.array([[0.5293, 0.3301, 0.1406], [0.0984, 0.8735, 0.0282], [0.0169, 0.1177, 0.8655]])


def through_its_profile(path):
    image = Image.open(path)
    profile = io.BytesIO(image.info["icc_profile"])
    return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"))


@pytest.mark.parametrize(("gamma", "primaries"), [(1.8, PROPHOTO), (1.8, None), (2.6, None)])
def test_a_png_is_read_by_its_gamma_and_primaries_and_converted_with_a_profile(gamma, primaries, tmp_path):
    matrix, values = TO_PROPHOTO if primaries else np.eye(3), dark() / 255
    light = np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4) @ matrix.T
    chunks = {"gAMA": struct.pack(">I", round(1e5 / gamma))} | ({"cHRM": primaries} if primaries else {})
    data = with_chunks(encoded(np.rint(255 * light ** (1 / gamma)).astype(np.uint8), "PNG"), **chunks)
    as_it_was = brightened(tmp_path / "a.png", data, format="tiff", strength=0).destination
    assert gap(through_its_profile(as_it_was), dark()).mean() < 1
    outcome = brightened(tmp_path / "b.png", data, format="tiff")
    converted = outcome.destination
    assert gap(through_its_profile(converted), outcome.correction.apply(through_its_profile(as_it_was))).mean() < 2
    same = brightened(tmp_path / "c.png", data).destination
    assert (load(same) == load(converted)).all()
    assert tags(same)["PNG:Gamma"] == pytest.approx(gamma, abs=0.01)


def test_the_gamma_that_programs_write_for_srgb_means_srgb(tmp_path):
    data = with_chunks(encoded(dark(), "PNG"), gAMA=struct.pack(">I", 45455))
    assert (load(brightened(tmp_path / "a.png", data).destination) == expected(dark())).all()


def test_a_png_loses_only_the_chunks_that_are_unsafe_to_copy_and_says_so(tmp_path):
    outcome = brightened(tmp_path / "a.png", with_chunks(encoded(dark(), "PNG"), prVW=b"stale", prVt=b"safe"))
    assert (b"stale" in outcome.destination.read_bytes(), b"prVtsafe" in outcome.destination.read_bytes()) == (
        False,
        True,
    )
    assert "chunks about its pixels" in outcome.note


def test_iptc_records_pass_through_a_png(tmp_path):
    records = segment(0xED, b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x0a\x1c\2\x19\0\5boats")
    whole = encoded(dark(), icc_profile=in_profile(dark(), "p3").get("icc-profile-data"), xmp=packet("xmp:Rating='4'"))
    png = brightened(tmp_path / "a.jpg", whole[:2] + records + whole[2:], format="png")
    back = brightened(png.destination, format="jpg")
    assert (png.note, back.note, extracted(back.destination, "Keywords")) == ("", "", b"boats")


def test_a_limit_on_the_size_of_files_is_not_blamed_on_the_photo(tmp_path):
    brightened(tmp_path / "a.jpg", encoded(dark((900, 600)), quality=98))  # so that nothing is left to compile
    done = subprocess.run(
        [*COMMAND, "fix", tmp_path / "a.jpg", "-o", tmp_path / "b.jpg", "--exposure", "0.5", "--denoise", "0"],
        capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40960, 40960)),
    )  # fmt: skip
    assert (done.returncode, "too large" in done.stderr, "damaged" in done.stderr) == (1, True, False)
