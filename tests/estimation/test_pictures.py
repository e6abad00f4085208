"""What the shipped models do to photos that they never saw."""

import numpy as np
import pytest
from helpers import gap, good, lit, screenshot
from PIL import Image
from skimage import data

import daylit
from daylit.pixels.metrics import angular_error, psnr
from daylit.pixels.transfer import LUMINANCE
from daylit.training.exposure.scoring import delta_e

#: Those of scikit-image's photos that were taken in white light.
PHOTOS = ("astronaut", "motorcycle")


@pytest.mark.parametrize("stops", [-1.5, -3, -5])
def test_an_underexposed_photo_comes_back_near_its_original(stops):
    shot = lit(good(), stops)
    assert psnr(daylit.fix(shot), good()) > psnr(shot, good()) + 7


@pytest.mark.parametrize("light", [(1, 0.55, 0.2), (0.5, 0.72, 1)])
def test_a_cast_is_found(light):
    found = daylit.estimate(lit(good(), light=light)).illuminant
    assert angular_error(found, np.array(light)) < angular_error(np.ones(3), np.array(light)) / 2


@pytest.mark.parametrize("name", PHOTOS)
@pytest.mark.parametrize("light", [(1, 0.55, 0.2), (0.3, 0.55, 1)], ids=["tungsten", "blue"])
def test_half_of_a_cast_s_error_goes(name, light):
    shot = lit(good(name), light=np.array(light) / (np.array(light) @ LUMINANCE))
    assert delta_e(daylit.fix(shot), good(name)) < 0.5 * delta_e(shot, good(name))


def test_strong_tungsten_light_leaves_no_green_skin():
    red, green, blue = daylit.fix(lit(good(), light=(1, 0.42, 0.06)))[110:150, 200:250].mean((0, 1))
    assert red > green + 10 > blue + 10


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
@pytest.mark.parametrize("sky", [(255, 255, 255), (170, 205, 245)], ids=["blown", "blue"])
def test_a_backlit_subject_is_lit_and_the_sky_keeps_its_colour(name, sky):
    shot = (np.array(sky) * np.linspace(1, 1 if min(sky) == 255 else 1.04, 400)[:, None, None]).astype(np.uint8)
    shot = shot.repeat(600, 1)
    subject = np.hypot(*np.ogrid[-1:0:320j, -1:1:360j]) < 1
    shot[80:, 120:480][subject] = lit(np.asarray(Image.fromarray(good(name)).resize((360, 320))), -4.5)[subject]
    result = daylit.fix(shot)
    assert result[250:, 220:380].mean() > shot[250:, 220:380].mean() + 20
    assert gap(result[:60], shot[:60]).mean() < 12


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea"])
def test_a_well_lit_subject_against_a_dark_background_stays(name):
    glow = np.clip(4 * (1 - np.hypot(*np.ogrid[-1.1:1.1:300j, -1.5:1.5:400j])), 0.03, 1)[..., None]
    shot = (np.asarray(Image.fromarray(lit(good(name), 0.5)).resize((400, 300))) * glow).astype(np.uint8)
    assert gap(daylit.fix(shot, white_balance="off"), shot).mean() < 2


@pytest.mark.parametrize("name", [*PHOTOS, "chelsea"])
@pytest.mark.parametrize("stops", [0, -2])
@pytest.mark.parametrize(
    ("rows", "columns", "level"), [(70, 0, 0), (0, 120, 0), (30, 30, 255)], ids=["letterbox", "pillars", "white"]
)
def test_bars_and_borders_are_no_part_of_the_picture(name, stops, rows, columns, level):
    shot = lit(good(name), stops)
    framed = daylit.fix(np.pad(shot, [(rows, rows), (columns, columns), (0, 0)], constant_values=level))
    assert gap(framed[rows:, columns:][: shot.shape[0], : shot.shape[1]], daylit.fix(shot)).mean() < 5
    assert (framed[0, 0] == level).all()


def test_a_faded_print_gets_its_blacks_and_its_contrast_back():
    faded = (70 + 0.55 * good()).astype(np.uint8)
    result = daylit.fix(faded)
    assert np.quantile(result, 0.05) < 45
    assert result.std() > 1.25 * faded.std()


@pytest.mark.parametrize(
    "picture", [good(), data.logo(), data.page(), screenshot("white", "black"), screenshot("#1e1e1e", "#d4d4d4")],
    ids=["photo", "drawing", "scan", "light screen", "dark screen"],
)  # fmt: skip
def test_what_needs_nothing_is_left_alone(picture):
    assert gap(daylit.fix(picture), picture).mean() < 2


@pytest.mark.parametrize("levels", [1, 2, 4])
def test_a_frame_shot_with_the_lens_cap_on_stays_black(levels):
    capped = np.random.default_rng(0).integers(levels, size=(600, 800, 3), dtype=np.uint8)
    assert (daylit.fix(capped) == capped).all()


def test_an_overexposed_photo_is_not_brightened_and_its_whites_stay_white():
    bright = lit(good(), 1.5)
    result = daylit.fix(bright)
    assert result.mean() <= bright.mean() + 0.5
    assert result[(bright == 255).all(2)].min() >= 250


def test_a_second_pass_changes_little():
    once = daylit.fix(lit(good(), -3))
    assert delta_e(daylit.fix(once), once) < 1.5


def test_a_night_sky_stays_dark():
    night = lit(good("rocket"), -4).copy()
    night[330:336, 40:600:14], night[330:336, 41:600:14], night[330:336, 42:600:14] = [(255, 230, 170)] * 3
    assert daylit.fix(night)[:100].mean() < 50


def test_a_dark_room_with_a_window_is_not_taken_for_a_night():
    room = lit(good("coffee"), -5).copy()
    room[:150] = room.mean() * 0.8
    room[:220, 420:520] = 250
    assert daylit.fix(room)[220:].mean() > 3 * room[220:].mean()


def test_a_large_lift_gives_a_grey_photo_no_colour():
    grey = lit(np.dstack([data.camera()] * 3), -7)
    result = daylit.fix(grey, denoise=0)
    assert result.mean() > 7 * grey.mean()
    assert np.ptp(result, axis=2).max() <= 1


@pytest.mark.parametrize("colour", [(0.9, 0.35, 0.25), (0.4, 0.8, 0.25), (1, 0.85, 0.6)])
def test_a_picture_of_one_colour_keeps_it(colour):
    wall = (data.brick()[..., None] * np.array(colour) * 1.2).astype(np.uint8)
    assert (daylit.estimate(wall).illuminant == 1).all()
