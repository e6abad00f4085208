"""Measuring noise, and what the shipped denoiser does to photos that it never saw."""

import io

import numpy as np
import pytest
import torch
from helpers import gap, good, lit
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

import daylit
from daylit import nn
from daylit.estimation.noise_level import measure_noise, mosaic
from daylit.estimation.summary import summarise_frame
from daylit.nn.networks import steered
from daylit.pixels import grid as grids
from daylit.pixels.metrics import psnr
from daylit.pixels.spaces import SRGB
from daylit.pixels.types import from_unit, to_unit
from daylit.pixels.ycbcr import Planes, YCbCrCoding
from daylit.rendering import denoise, pyramid
from daylit.rendering.tiles import Tile
from daylit.runtime.model_file import load


def lift(photo, gain):
    """A plain gain, set for the photo's noise."""
    grid = grids.neutral().copy()
    grid[:3] = 1 / gain
    return daylit.Correction(grid, noise=measure_noise(photo))


def as_jpeg(photo, quality):
    file = io.BytesIO()
    Image.fromarray(photo).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def grey_noise(levels):
    return lit(np.dstack([good("camera")] * 3), -3, noise=levels)[..., 1]


def coloured(name, colour=(0.7, 1, 0.45)):
    return ((linen() if name == "linen" else good(name))[..., None] * np.array(colour)).astype(np.uint8)


def linen():
    """Uneven threads five pixels apart, drawn in another way than the cloth that training invents."""
    threads = np.random.default_rng(0).uniform(0.5, 1, (2, 77)).repeat(5, 1) * np.tile([0.3, 0.9, 1, 0.8, 0.1], 77)
    weave = gaussian_filter(np.maximum(threads[0], threads[1][:, None]), 0.5)
    return np.asarray(Image.fromarray(from_unit(0.1 + 0.6 * weave)).rotate(4, Image.Resampling.BICUBIC))[32:-32, 32:-32]


@pytest.mark.parametrize("name", ["astronaut", "coffee", "camera"])
@pytest.mark.parametrize("levels", [2, 5])
def test_added_noise_is_measured(name, levels):
    noisy = grey_noise(levels)[..., None] if name == "camera" else lit(good(name), -2, noise=levels)
    assert 255 * measure_noise(noisy) == pytest.approx(levels, rel=0.25)


@pytest.mark.parametrize("colour", [(1, 1, 1), (0.7, 1, 0.45)])
@pytest.mark.parametrize("name", ["grass", "gravel", "linen"])
def test_texture_is_not_measured_as_noise(name, colour):
    assert 255 * measure_noise(coloured(name, colour)) < 2


@pytest.mark.parametrize(("bits", "full_range"), [(8, True), (8, False), (10, False), (12, True)])
def test_a_frame_s_noise_does_not_depend_on_its_coding(bits, full_range):
    grey, step = np.pad(grey_noise(3), [(80, 80), (0, 0)]), 2 ** (bits - 8)
    luma = grey / 255 * (2**bits - 1) if full_range else (16 + grey / 255 * 219) * step
    arrays = [np.rint(plane).astype(np.uint8 if bits == 8 else np.uint16) for plane in (luma, 0 * luma + 128 * step)]
    planes = Planes((*arrays, arrays[1]), grey.shape[1], YCbCrCoding(1, bits, full_range, 1, 1))
    assert summarise_frame(planes, SRGB, 1, 128).noise == pytest.approx(measure_noise(grey[..., None]), rel=0.03)


def test_every_layout_measures_the_same():
    noisy = lit(good(), -3, (1, 0.6, 0.3), noise=3)[:301, :499]
    others = [noisy * np.uint16(257), to_unit(noisy).astype(float), np.dstack([noisy, 0 * noisy[..., 0] + 255])]
    measured = [daylit.estimate(one).noise for one in (*others, Image.fromarray(noisy), mosaic(noisy))]
    measured.append(daylit.estimate(noisy[..., ::-1], channel_order="bgr").noise)
    assert measured == pytest.approx([daylit.estimate(noisy).noise] * 6, rel=1e-4)


def test_noise_is_measured_through_texture():
    assert 255 * measure_noise(lit(coloured("gravel"), -3, noise=4)) == pytest.approx(4, rel=0.25)


def test_black_bars_and_flat_pictures_have_no_say_in_the_noise():
    noisy = lit(good(), -2, noise=4)
    assert 255 * measure_noise(np.pad(noisy, [(200, 200), (0, 0), (0, 0)])) == pytest.approx(4, rel=0.25)
    assert all(255 * measure_noise(np.full((64, 64, 3), level, np.uint8)) < 0.01 for level in (0, 90, 255))


@pytest.mark.parametrize("stops", [0, -2.5])
@pytest.mark.parametrize("colour", [(1, 1, 1), (0.7, 1, 0.45)])
@pytest.mark.parametrize("name", ["grass", "gravel", "brick", "linen"])
def test_a_clean_photo_keeps_its_texture(name, colour, stops):
    shot = lit(coloured(name, colour), stops)
    correction = lift(shot, 1.6 - stops / 3)
    assert psnr(correction.apply(shot), correction.apply(shot, denoise=0)) > 38


@pytest.mark.parametrize("photo", [good(), np.dstack([good("camera")] * 3)])
def test_most_of_the_lifted_noise_goes(photo):
    noisy = lit(photo, -4, noise=3)
    correction = lift(noisy, 3.6)
    clean = correction.apply(lit(photo, -4), denoise=0)
    assert psnr(correction.apply(noisy), clean) > psnr(correction.apply(noisy, denoise=0), clean) + 5


def test_grain_that_was_not_lifted_stays_unless_asked():
    grainy = lit(good(), noise=6)
    correction = lift(grainy, 1.1)
    assert (correction.apply(grainy) == correction.apply(grainy, denoise=0)).all()
    assert psnr(lift(grainy, 1).apply(grainy, denoise=1), good()) > psnr(grainy, good()) + 3.5


def test_a_black_and_white_photo_is_cleaned_and_gains_no_colour():
    noisy = np.dstack([grey_noise(3)] * 3)
    correction = lift(noisy, 2.6)
    clean, result = correction.apply(np.dstack([grey_noise(0)] * 3), denoise=0), correction.apply(noisy)
    assert np.ptp(result, axis=2).max() == 0
    assert psnr(result, clean) > psnr(correction.apply(noisy, denoise=0), clean) + 2


def test_lifted_dark_cloth_loses_its_blotches_of_colour():
    blotches = gaussian_filter(np.random.default_rng(0).normal(size=(256, 256, 3)), (2, 2, 0))
    cloth = as_jpeg(from_unit(lit(np.full((256, 256, 3), 8, np.uint8), noise=1.5) / 255 + blotches * 8 / 255), 90)
    before, after = (np.ptp(lift(cloth, 6).apply(cloth, denoise=amount), axis=2).mean() for amount in (0, "auto"))
    assert after < before / 2.5


@pytest.mark.parametrize(("rows", "columns"), [(37, 0), (0, 50), (9, 9)])
def test_black_bars_stay_black(rows, columns):
    noisy = lit(good(), -4, noise=3)[:200, :300]
    padding = [(rows, rows), (columns, columns), (0, 0)]
    result = lift(noisy, 4).apply(np.pad(noisy, padding))
    assert not result[np.pad(np.zeros(noisy.shape, bool), padding, constant_values=True)].any()


def test_tiles_leave_no_seams(monkeypatch):
    noisy = lit(good(), -4, noise=3)[:301, :499]
    whole = lift(noisy, 3.6).apply(noisy)
    monkeypatch.setattr(pyramid, "COLUMNS", 96)
    assert gap(lift(noisy, 3.6).apply(noisy), whole).max() < 1.5


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    height=st.integers(1, 70), width=st.integers(1, 70), bgr=st.booleans(), amount=st.sampled_from([None, 0.4, 1.0]),
    noise=st.floats(0, 0.03), bar=st.integers(0, 12),
)  # fmt: skip
def test_the_fast_path_matches_the_definition(height, width, bgr, amount, noise, bar):
    source = to_unit(lit(good()[100 : 100 + height, 200 : 200 + width], -4, noise=3))
    source[:, :bar] = 0
    lifted = 2 * source**0.8
    sides = [np.ascontiguousarray(side[..., ::-1]) if bgr else side for side in (source, lifted)]
    fast = sides[1].copy()
    tile = Tile(*sides, slice(0, width), fast, 0, 0, width)
    pyramid.clean_tile(denoise.Denoising(load("denoise"), noise, 5.0, amount, bgr), tile)

    padding = [(0, -height % 16), (0, -width % 16), (0, 0)]
    batches = [torch.from_numpy(np.pad(side, padding, "edge")).permute(2, 0, 1)[None] for side in (source, lifted)]
    with torch.no_grad():
        defined = steered.denoise(nn.pretrained("denoise"), *batches, noise, 5.0, amount).clamp(0, 1)
    assert gap(fast[..., ::-1] if bgr else fast, defined[0, :, :height, :width].permute(1, 2, 0).numpy()).max() < 0.05
