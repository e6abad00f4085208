"""The tone controls, `brightness`, `channel_order`, and the ways in for other people's pipelines."""

import io
import pickle

import numpy as np
import pytest
import torch
from helpers import dark, gap, good, lit
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import daylit
from daylit.pixels import grid as grids
from daylit.rendering.pixel_pass import PixelPass

RAMP = np.linspace(0, 1, 256, dtype=np.float32)[None, :, None].repeat(3, 2)
UNCHANGED = daylit.Correction(grids.neutral()).adjust(denoise=0)
amounts = st.floats(-1, 1)


@pytest.mark.parametrize("channels", [4, 12])
@pytest.mark.parametrize(
    ("control", "moved", "kept"),
    [("shadows", 50, 230), ("highlights", 190, 30), ("blacks", 12, 128), ("contrast", 200, 128)],
)
def test_a_control_moves_its_own_tones_both_ways(control, moved, kept, channels):
    correction = daylit.Correction(grids.neutral(channels)).adjust(denoise=0)
    for amount in (1, -1):
        change = 255 * amount * (correction.apply(RAMP, **{control: amount}) - RAMP)[0, :, 1]
        assert change[moved] > 4
        assert np.abs(change[[0, kept, 255]]).max() < 4


@given(shadows=amounts, highlights=amounts, contrast=amounts, blacks=amounts)
def test_no_mix_of_controls_reverses_a_gradient(shadows, highlights, contrast, blacks):
    result = UNCHANGED.apply(RAMP, shadows=shadows, highlights=highlights, contrast=contrast, blacks=blacks)
    assert np.diff(result[0, :, 1]).min() > -0.2 / 255


@pytest.mark.parametrize("channels", [4, 12])
def test_saturation_runs_from_grey_to_vivid(channels):
    correction = daylit.Correction(grids.neutral(channels))
    grey, plain, vivid = (np.ptp(correction.apply(good(), saturation=value), axis=2).mean() for value in (-1, 0, 1))
    assert grey < 0.01
    assert vivid > 1.3 * plain
    assert (correction.apply(good(), saturation=-1, shadows=1, strength=0) == good()).all()


@pytest.mark.parametrize("level", [0.2, 0.35, 0.5])
def test_brightness_gives_every_picture_and_stream_the_same_mean(level):
    for shot in (good(), lit(good("coffee"), -2), lit(good("chelsea"), -5)):
        for result in (daylit.fix(shot, brightness=level), daylit.Stream(brightness=level).fix(shot)):
            assert result.mean() / 255 == pytest.approx(level, abs=0.015)


@pytest.mark.parametrize("channels", [3, 4])
def test_bgr_gives_what_rgb_gives(channels):
    shot = lit(good(), -3, (1, 0.6, 0.3), noise=3)
    rgb, order = np.dstack([shot, np.full_like(shot[..., :1], 255)])[..., :channels], [2, 1, 0, 3][:channels]
    bgr, expected = np.ascontiguousarray(rgb[..., order]), daylit.fix(rgb)[..., order]
    for result in (
        daylit.fix(bgr, channel_order="bgr"),
        daylit.Corrector(channel_order="bgr")(bgr),
        daylit.estimate(bgr, channel_order="bgr").apply(bgr, channel_order="bgr"),
        daylit.fix(torch.from_numpy(bgr), channel_order="bgr").numpy(),
        daylit.Corrector().on("cpu").fix(bgr, channel_order="bgr"),
    ):
        assert gap(result, expected).mean() < 0.3
    assert gap(daylit.Stream(channel_order="bgr").fix(bgr), daylit.Stream().fix(rgb)[..., order]).mean() < 0.3


def test_an_affine_grid_turns_round_for_bgr_too():
    grid = (grids.neutral(12) + np.random.default_rng(0).normal(0, 0.1, grids.neutral(12).shape)).astype(np.float32)
    correction = daylit.Correction(grid)
    assert (
        gap(correction.apply(good()[..., ::-1], channel_order="bgr")[..., ::-1], correction.apply(good())).max() < 1.01
    )


def test_a_wrong_channel_order_is_refused():
    with pytest.raises(daylit.OptionError, match="rgb or bgr"):
        daylit.fix(dark(), channel_order="gbr")
    with pytest.raises(daylit.OptionError, match="always RGB"):
        daylit.fix(Image.fromarray(dark()), channel_order="bgr")


def test_a_look_after_the_automatic_grid_is_one_grid():
    automatic, look = grids.exposed(grids.neutral(), 2.5), grids.saturated(grids.exposed(grids.neutral(12), -0.5), 0.6)
    in_turn = PixelPass(look).apply(PixelPass(automatic).apply(dark()))
    assert gap(PixelPass(grids.followed_by(automatic, look)).apply(dark()), in_turn).mean() < 2


def test_a_corrector_is_a_transform_that_pickles():
    corrector = pickle.loads(pickle.dumps(daylit.Corrector(strength=0.5)))
    assert (corrector(dark()) == daylit.fix(dark(), strength=0.5)).all()


def test_fix_bytes_gives_the_file_that_fix_file_writes(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "Lumen"
    Image.fromarray(dark()).save(tmp_path / "a.jpg", exif=exif)
    outcome = daylit.fix_bytes((tmp_path / "a.jpg").read_bytes(), exposure=0.2)
    assert outcome.data == daylit.fix_file(tmp_path / "a.jpg", exposure=0.2).destination.read_bytes()
    assert (outcome.status, Image.open(io.BytesIO(outcome.data)).getexif()[0x010F]) == ("corrected", "Lumen")


def test_the_wrong_kind_of_source_names_the_right_call():
    with pytest.raises(daylit.OptionError, match="use fix_bytes"):
        daylit.fix_file(io.BytesIO(b""))
    with pytest.raises(daylit.OptionError, match="use fix_file"):
        daylit.fix_bytes("a.jpg")
    with pytest.raises(daylit.FileError, match="not a photo"):
        daylit.fix_bytes(b"words")
