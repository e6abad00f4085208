"""Pictures that are not one plain block of memory."""

import numpy as np
import pytest
from helpers import good, lit
from PIL import Image

import daylit
from daylit.pixels.sampling import shrink
from daylit.pixels.types import from_unit, to_unit


@pytest.mark.parametrize("view", [np.rot90, lambda a: a.swapaxes(0, 1), np.fliplr, lambda a: a[::2, ::3, ::-1]])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
def test_a_view_gives_what_its_copy_does(view, dtype):
    pixels = view(from_unit(to_unit(lit(good(), -4, noise=3)[:141, :83]), dtype))
    for amount in (0, 1):
        assert (daylit.fix(pixels, denoise=amount) == daylit.fix(pixels.copy(), denoise=amount)).all()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "I;16", "F"])
def test_a_pil_image_of_many_strips_gives_what_its_array_does(mode):
    rgba = np.tile(np.dstack([lit(good(), -3), good("camera")]), (3, 1, 1))[:1300]
    layouts = {"RGB": rgba[..., :3], "RGBA": rgba, "L": rgba[..., 0], "LA": rgba[..., 2:]}
    pixels = (layouts | {"I;16": rgba[..., 0] * np.uint16(257), "F": to_unit(rgba[..., 0])})[mode].copy()
    result = daylit.fix(Image.fromarray(pixels), denoise=0)
    assert result.mode == mode
    assert (np.asarray(result) == daylit.fix(pixels, denoise=0)).all()


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_view_shrunk_to_a_quarter_is_the_means_of_its_blocks(dtype, channels):
    pixels = np.random.default_rng(0).integers(100, size=(12, 20, channels)).astype(dtype)[:, ::-1]
    means, small = pixels.reshape(3, 4, 5, 4, channels).mean((1, 3), float), shrink(pixels, 3, 5)
    assert small.dtype == pixels.dtype
    assert (small == (np.rint(means) if "u" in dtype else means)).all()
