"""A RAW file's tones and colour: the camera's style, highlights, and the output's profile."""

import io
from functools import cache

import numpy as np
import pytest
import rawpy
import tifffile
from dng_builder import CAMERA, CFA, dng, fractions, integers, levels, mosaic
from helpers import good
from PIL import Image, ImageCms
from skimage.color import deltaE_ciede2000, rgb2lab

import daylit
from daylit.media.formats import raw
from daylit.media.formats.raw.sensor import opened
from daylit.pixels.transfer import LUMINANCE, to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

NEUTRAL = np.array([0.5, 1, 0.65])


def shot(light, **options):
    """A typical camera's file of a scene in linear sRGB."""
    return dng(levels(mosaic(light @ CAMERA.T * NEUTRAL)), neutral=NEUTRAL, camera=CAMERA, **options)


def developed(data, white_balance="as-shot"):
    return to_unit(raw.read(data, 500, white_balance)[0].pixels)


def resized(pixels, width, height):
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BOX))


def difference(first, second):
    """The mean ΔE2000 at 96×64."""
    return deltaE_ciede2000(*(rgb2lab(resized(from_unit(srgb), 96, 64)) for srgb in (first, second))).mean()


@cache
def scene(name="coffee"):
    return to_linear(to_unit(resized(good(name), 384, 256))) / 3


def camera_rendering(light, gain=3.5, contrast=1.25, saturation=1.15):
    """A camera's JPEG, made otherwise than daylit makes it: a curve on each of sRGB's channels."""
    grey = (light @ LUMINANCE)[..., None]
    steep = (gain * np.maximum(grey + saturation * (light - grey), 0)) ** contrast
    return to_srgb(np.minimum(1.35 * steep / (steep + 0.6), 1))


PREVIEWS = {
    "whole": lambda image: resized(image, 192, 128),
    "tiny and squeezed": lambda image: resized(image, 64, 48),
    "letterboxed": lambda image: np.pad(resized(image, 160, 106), [(7, 7), (0, 0), (0, 0)]),
    "between white bars": lambda image: np.pad(image, [(0, 0), (40, 40), (0, 0)], constant_values=255),
    "16:9": lambda image: image[20:236],
    "square": lambda image: image[:, 64:320],
    "cropped off centre": lambda image: image[30:200, 20:250],
    "turned": np.rot90,
    "upside down": lambda image: image[::-1, ::-1],
    "cropped, turned and letterboxed": lambda image: np.pad(np.rot90(image[20:236], -1), [(0, 0), (36, 36), (0, 0)]),
}


@pytest.mark.parametrize("name", ["coffee", "astronaut"])
@pytest.mark.parametrize("kind", PREVIEWS)
def test_the_picture_takes_the_tones_of_its_preview(kind, name):
    wanted = camera_rendering(scene(name))
    preview = np.ascontiguousarray(PREVIEWS[kind](from_unit(wanted)))
    assert difference(developed(shot(scene(name))), wanted) > 10
    assert difference(developed(shot(scene(name), preview=preview)), wanted) < 2.5


@pytest.mark.parametrize(
    ("style", "most"), [((1, 1, 0.8), 1.5), ((0.3, 1.2, 1), 1.5), ((2, 0.9, 1.4), 2.5), ((8, 1.1, 1.3), 3)]
)
def test_pale_dark_vivid_and_burnt_out_styles_are_followed(style, most):
    wanted = camera_rendering(scene("astronaut"), *style)
    assert difference(developed(shot(scene("astronaut"), preview=from_unit(wanted))), wanted) < most


@pytest.mark.parametrize("toning", [(1, 1, 1), (1.1, 0.98, 0.8)], ids=["black and white", "sepia"])
def test_a_preview_without_colour_gives_only_its_tones(toning):
    wanted = camera_rendering(scene(), saturation=1)
    grey = to_srgb(to_linear(wanted) @ LUMINANCE)[..., None]
    assert difference(developed(shot(scene(), preview=from_unit(grey * toning))), wanted) < 3


@pytest.mark.parametrize("kind", ["black", "grey", "noise", "cut short", "astronaut", "chelsea", "rocket"])
def test_a_preview_that_shows_something_else_is_ignored(kind):
    previews = {
        "black": np.zeros((64, 96, 3), np.uint8),
        "grey": np.full((64, 96, 3), 128, np.uint8),
        "noise": np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8),
        "cut short": from_unit(camera_rendering(scene())),
    }
    data = shot(scene(), preview=previews[kind] if kind in previews else resized(good(kind), 192, 128))
    if kind == "cut short":
        data = data.replace(b"\xff\xda\0\x0c", b"\xff\xd9\0\x0c", 1)
    assert (developed(data) == developed(shot(scene()))).all()


def test_the_preview_lends_neither_its_pixels_nor_its_white_balance():
    preview = from_unit(camera_rendering(scene() * (1.2, 1, 0.7)))
    preview[100:110, 100:110] = (0, 255, 0)
    light = scene().copy()
    light[:20, :20] = 0.1
    result = developed(shot(light, preview=preview))
    assert np.ptp(result[4:16, 4:16]) < 0.005
    assert result[102:108, 102:108, 0].mean() > result[102:108, 102:108, 1].mean()


def test_another_white_balance_keeps_the_camera_s_tones():
    tinted = scene("astronaut") * (1.3, 1, 0.5)
    data = shot(tinted, preview=from_unit(camera_rendering(tinted)))
    wanted = camera_rendering(scene("astronaut"))
    assert difference(developed(data, "white-patch"), wanted) < 0.5 * difference(developed(data), wanted)


def test_the_standard_curve_adds_contrast_about_mid_grey_and_keeps_every_tone():
    stops = np.linspace(-7, 2, 145)
    row = developed(shot(np.ones((32, 1, 3)) * 0.18 * 2 ** stops[:, None]))[16, :, 1]
    result = np.log2(to_linear(row) / 0.18)
    assert abs(result[112]) < 0.02
    assert 1.1 < (result[120] - result[96]) / 1.5 < 1.4
    assert (np.diff(row[2:-2]) > 0).all()


def test_a_maker_s_own_format_gets_the_hues_that_libraw_gives_it():
    """Such a file has no matrix in it. LibRaw knows one by the camera's name."""
    file = io.BytesIO()
    fields = [(271, "s", 0, "NIKON CORPORATION"), (272, "s", 0, "NIKON D90"), integers(33421, 2, 2, kind="H")]
    samples = levels(mosaic(np.full((64, 96, 3), 0.18) * (1.1, 1, 0.85)), white=3840)
    tifffile.imwrite(file, samples, photometric=CFA, extratags=[*fields, integers(33422, 0, 1, 1, 2, kind="B")])
    libraw = rawpy.imread(io.BytesIO(file.getvalue()))
    plain = libraw.postprocess(user_wb=[1] * 4, gamma=(1, 1), output_bps=16, no_auto_bright=True)[32, 48]
    with opened(file.getvalue()) as sensor:
        capture = sensor.demosaiced(np.ones(3))
    ours = capture.matrix @ capture.samples[32, 48]
    assert ours[0] / ours[2] > 1.1 * 1.1 / 0.85
    assert ours / ours[1] == pytest.approx(plain / plain[1], abs=0.005)


def glow(colour, peak):
    """A round light that fades into its surroundings."""
    y, x = np.indices((160, 160)) - 80
    return (0.05 + peak * np.exp(-(x**2 + y**2) / 40**2))[..., None] * np.array(colour)


@pytest.mark.parametrize("has_preview", [False, True])
def test_highlights_keep_their_shape_until_the_last_channel_clips(has_preview):
    light = glow((1, 1, 1), 3)
    options = {"preview": from_unit(camera_rendering(light, 2))} if has_preview else {}
    result = developed(shot(light, **options))
    row, strength = result[80, :80], light[80, :80, 1]
    only_red_is_left = (strength > 1.55) & (strength < 1.9)
    assert (np.diff(row[(strength > 1) & (strength < 1.9), 1]) > 0).all()
    assert row[only_red_is_left].max() < 0.999
    assert (row[strength > 2.1] > 0.999).all()
    assert np.ptp(result[8:-8, 8:-8], 2).max() < 3 / 255  # nowhere pink


@pytest.mark.parametrize("colour", [(0.55, 0.8, 1.2), (1.4, 0.9, 0.55)], ids=["sky", "lamp"])
def test_a_clipped_channel_is_rebuilt_in_the_colour_of_its_rim(colour):
    light = glow(colour, 1.5)
    seen = light @ CAMERA.T * NEUTRAL
    assert seen[80, 80, 1] > 1.25
    # The twin is exposed a stop less, so that nothing clips, and is brightened by its baseline exposure.
    twin = dng(levels(mosaic(seen / NEUTRAL / 2)), camera=CAMERA, shared=[fractions(50730, 1)])
    assert np.abs(developed(shot(light)) - developed(twin))[60:100, 60:100].max() < 5 / 255


@pytest.mark.parametrize("format", ["jpg", "png", "tiff", "webp", "avif", "heic"])
def test_every_output_has_a_profile_under_which_it_looks_the_same(format, tmp_path):
    pytest.importorskip("pillow_heif").register_heif_opener()
    (tmp_path / "a.dng").write_bytes(data := shot(scene()))
    image = Image.open(daylit.fix_file(tmp_path / "a.dng", format=format, strength=0).destination)
    profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
    srgb = ImageCms.profileToProfile(image.convert("RGB"), profile, ImageCms.createProfile("sRGB"))
    assert difference(to_unit(np.asarray(srgb)), developed(data)) < 1


def test_a_tiff_keeps_colours_that_srgb_cannot_hold(tmp_path):
    light = np.empty((32, 64, 3))
    light[:, :32], light[:, 32:] = (-0.02, 0.3, 0.1), (-0.06, 0.3, 0.1)
    (tmp_path / "a.dng").write_bytes(data := shot(light))
    assert developed(data)[16, [16, 48], 0].tolist() == [0, 0]
    wide = tifffile.imread(daylit.fix_file(tmp_path / "a.dng", format="tiff", strength=0).destination)
    assert wide.dtype == np.uint16
    assert wide[16, 16, 0] - 2000 > wide[16, 48, 0] > 2000


def test_a_monochrome_sensor_gives_grey_with_a_grey_profile(tmp_path):
    wanted = camera_rendering(np.repeat(scene()[..., 1:2], 3, 2))
    (tmp_path / "a.dng").write_bytes(dng(levels(scene()[..., 1]), is_grey=True, preview=from_unit(wanted)))
    image = Image.open(daylit.fix_file(tmp_path / "a.dng", strength=0).destination)
    assert (image.mode, image.info["icc_profile"][16:20]) == ("L", b"GRAY")
    assert difference(to_unit(np.asarray(image.convert("RGB"))), wanted) < 1.5
