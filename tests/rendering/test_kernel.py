"""The Numba kernel against its definition in PyTorch, and against values worked out by hand."""

import numpy as np
import pytest
import torch
from helpers import gap
from hypothesis import given
from hypothesis import strategies as st

from daylit import Correction
from daylit.nn import apply_grid, illumination
from daylit.nn import thumbnail as torch_thumbnail
from daylit.nn.backend.device import Device
from daylit.pixels.adaptation import Balance
from daylit.pixels.grid import neutral
from daylit.pixels.sampling import thumbnail
from daylit.pixels.spaces import SRGB, ColourSpace, from_codes
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit
from daylit.pixels.ycbcr import Planes, YCbCrCoding
from daylit.rendering.pixel_pass import PixelPass

seeds = st.integers(0, 2**32)


def random_grid(rng, channels):
    if channels == 12:
        return (neutral(12) + rng.normal(0, 0.2, neutral(12).shape)).astype(np.float32)
    return np.concatenate([rng.uniform(0.1, 1.3, (3, 8, 16, 16)), rng.uniform(0.7, 1.4, (1, 8, 16, 16))]).astype(
        np.float32
    )


def planes(pixels):
    return torch.from_numpy(to_unit(pixels)).permute(2, 0, 1)[None]


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 4), ("uint16", 4), ("float32", 4), ("uint8", 12)])
@given(seed=seeds, height=st.integers(1, 20), width=st.integers(1, 700))
def test_kernel_agrees_with_the_definition(dtype, channels, seed, height, width):
    rng = np.random.default_rng(seed)
    pixels, grid = from_unit(rng.random((height, width, 3)) ** 2, dtype), random_grid(rng, channels)
    expected = apply_grid(torch.from_numpy(grid)[None], planes(pixels))[0].permute(1, 2, 0).numpy()
    assert gap(PixelPass(grid).apply(pixels), expected).max() < (0.6 if dtype == "uint8" else 0.1)


@pytest.mark.parametrize("colours", [1, 3])
@given(seed=seeds, height=st.integers(1, 20), width=st.integers(1, 700))
def test_one_light_for_all_channels_agrees_with_the_definition(colours, seed, height, width):
    rng = np.random.default_rng(seed)
    pixels, grid = from_unit(rng.random((height, width, colours)) ** 2), random_grid(rng, 4)[[1, 1, 1, 3]]
    expected = apply_grid(torch.from_numpy(grid)[None], planes(pixels).expand(-1, 3, -1, -1))
    assert gap(PixelPass(grid).apply(pixels), expected[0, :colours].permute(1, 2, 0).numpy()).max() < 0.6


@pytest.mark.parametrize(
    "space", [SRGB, from_codes(12, 13), from_codes(9, 16), from_codes(9, 18), ColourSpace(unbounded=True)]
)
@given(seed=seeds, adaptation=st.sampled_from(["camera", "von-kries", "bradford", "cat02"]))
def test_white_balance_and_colour_spaces_agree_with_the_definition(space, seed, adaptation):
    rng = np.random.default_rng(seed)
    pixels = rng.uniform(0.1, 1, (9, 40, 3)).astype(np.float32)
    grid = np.broadcast_to(np.array([0.6, 0.7, 0.8, 1], np.float32)[:, None, None, None], neutral().shape)
    correction = Correction(grid, rng.uniform(0.5, 1.5, 3)).adjust(adaptation=adaptation, denoise=0)
    expected = Device.named("cpu").corrected(correction, pixels, space, 1)
    assert np.quantile(gap(correction.rendering(pixels, space).whole(), expected), 0.99) < 1


@given(seed=seeds)
def test_illumination_lies_between_the_input_and_one_and_divides_it(seed):
    rng = np.random.default_rng(seed)
    grid = torch.from_numpy(np.concatenate([rng.uniform(0.05, 1, (3, 8, 16, 16)), np.ones((1, 8, 16, 16))]))[None]
    image = torch.from_numpy(rng.random((1, 3, 9, 11)))
    light = illumination(grid, image)
    assert (light >= image - 1e-12).all()
    assert torch.allclose(apply_grid(grid, image), image / light)


def test_a_highlight_that_would_clip_keeps_its_hue():
    grid = np.broadcast_to(np.array([0.25, 0.25, 0.25, 1], np.float32)[:, None, None, None], neutral().shape)
    assert PixelPass(grid).apply(np.array([[[20, 40, 10], [200, 120, 40]]], np.uint8)).tolist() == [
        [[80, 160, 40], [255, 153, 51]]
    ]


def test_von_kries_makes_the_light_grey_and_keeps_clipped_white_white():
    light = np.array([0.4, 0.2, 0.05])
    pixels = np.array([[to_srgb(light), [1, 1, 1]]], np.float32)
    luminance = light @ [0.2126, 0.7152, 0.0722]
    result = Correction(neutral(), light / luminance).apply(pixels, adaptation="von-kries")
    assert to_linear(result[0, 0]) == pytest.approx([luminance] * 3, abs=1e-3)
    assert result[0, 1] == pytest.approx([1, 1, 1], abs=1e-3)


@given(seed=seeds, height=st.integers(1, 9), width=st.integers(1, 600), full_range=st.booleans())
def test_video_planes_get_what_rgb_gets(seed, height, width, full_range):
    rng, coding = np.random.default_rng(seed), YCbCrCoding(1, 8, full_range, 2, 2)
    chroma = np.full((2, (height + 1) // 2, (width + 1) // 2), rng.integers(120, 136), np.uint8)
    source = Planes((rng.integers(50, 200, (height, width), np.uint8), *chroma), width, coding)
    out = Planes(tuple(np.empty_like(plane) for plane in source.arrays), width, coding)
    PixelPass(neutral()).apply_to_planes(source, out, 0, height)
    assert all((before == after).all() for before, after in zip(source.arrays, out.arrays, strict=True))

    pixel_pass, numbers = PixelPass(random_grid(rng, 4)[[0, 0, 0, 3]] ** np.float32([[[[0.2]]]])), coding.numbers
    pixel_pass.apply_to_planes(source, out, 0, height)
    samples = np.dstack([source.arrays[0], *np.full((2, height, width), chroma[0, 0, 0])])
    rgb = pixel_pass.apply(((samples - numbers[6]) @ numbers[:3].T).astype(np.float32))
    assert np.abs(out.arrays[0] - (rgb @ numbers[3] + numbers[6, 0])).max() < 1


def test_training_and_inference_see_one_thumbnail():
    pixels = np.random.default_rng(0).integers(0, 256, (301, 777, 3), np.uint8)
    assert np.allclose(thumbnail(pixels), torch_thumbnail(planes(pixels))[0].permute(1, 2, 0), atol=1e-5)


def test_video_outside_the_gamut_passes_through_a_white_balance_that_changes_nothing():
    source = Planes(
        tuple(np.full((16, 16), level, np.uint8) for level in (70, 128, 70)), 16, YCbCrCoding(1, 8, False, 1, 1)
    )
    out = Planes(tuple(np.zeros_like(plane) for plane in source.arrays), 16, source.coding)
    PixelPass(neutral(), Balance(np.eye(3))).apply_to_planes(source, out, 0, 16)  # its red is -0.16
    assert [plane.mean() for plane in out.arrays] == [70, 128, 70]
