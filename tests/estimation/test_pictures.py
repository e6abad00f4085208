"""What the shipped models do to photos that they never saw."""

import numpy as np
import pytest
from helpers import gap, good, lit
from PIL import Image, ImageDraw
from skimage import data

import daylit
from daylit.pixels.metrics import angular_error, psnr
from daylit.rendering import denoise
from daylit.training.exposure.scoring import delta_e


@pytest.mark.parametrize("stops", [-1.5, -3, -5])
def test_an_underexposed_photo_comes_back_near_its_original(stops):
    shot = lit(good(), stops)
    assert psnr(daylit.fix(shot), good()) > psnr(shot, good()) + 7


@pytest.mark.parametrize("light", [(1, 0.55, 0.2), (0.5, 0.72, 1)])
def test_a_cast_is_found_and_the_photo_comes_nearer_its_original(light):
    shot = lit(good(), light=light)
    assert (
        angular_error(daylit.estimate(shot).illuminant, np.array(light))
        < angular_error(np.ones(3), np.array(light)) / 2
    )
    assert delta_e(daylit.fix(shot), good()) < 0.75 * delta_e(shot, good())  # the original is itself a little warm


def screenshot(paper, ink):
    image = Image.new("RGB", (900, 600), paper)
    for line in range(24):
        ImageDraw.Draw(image).text(
            (30, 20 + 22 * line), "for photo in folder: correct(photo)"[: 10 + line], ink, font_size=15
        )
    return np.asarray(image)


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


def test_denoising_removes_most_of_the_lifted_noise():
    noisy = lit(good(), -4, noise=3)
    correction = daylit.estimate(noisy)
    clean = correction.apply(lit(good(), -4), denoise=0)
    assert psnr(correction.apply(noisy), clean) > psnr(correction.apply(noisy, denoise=0), clean) + 3


def test_grain_that_was_not_lifted_stays_unless_asked():
    grainy = lit(good(), noise=6)
    assert (daylit.fix(grainy) == daylit.fix(grainy, denoise=0)).all()
    assert psnr(daylit.fix(grainy, denoise=1), good()) > psnr(grainy, good()) + 1


def test_tiles_leave_no_seams(monkeypatch):
    noisy = lit(good(), -4, noise=3)[:301, :499]
    whole = daylit.fix(noisy)
    monkeypatch.setattr(denoise, "TILE", 96)
    assert gap(daylit.fix(noisy), whole).max() < 1.5
