"""All that an estimate needs to know of a picture, read from a few of its pixels."""

from dataclasses import dataclass

import numpy as np

from daylit.estimation.noise_level import PATCH, measure_noise, mosaic, patch_positions
from daylit.pixels.orientation import upright
from daylit.pixels.sampling import SIZE, Rows, sample_positions, take_rows, thumbnail
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Floats
from daylit.pixels.ycbcr import Planes


@dataclass(frozen=True)
class PictureSummary:
    """An upright sRGB thumbnail (see `thumbnail`), and the noise at full resolution."""

    thumbnail: Floats
    noise: float
    has_colour: bool = True

    def at_size(self, size: int) -> Floats:
        """Return the thumbnail for a network that takes another size."""
        if size == len(self.thumbnail):
            return self.thumbnail
        return np.dstack([thumbnail(self.thumbnail, size)[..., :3], thumbnail(self.thumbnail[..., 3:], size)[..., 3]])


def cover_hidden(small: Floats, alpha: Floats) -> None:
    """Paint a thumbnail's transparent pixels its mean colour. What lies under them is no evidence of the light."""
    hidden = alpha < 0.5
    if hidden.any() and not hidden.all():
        small[hidden] = small[~hidden].mean(0)


def summarise(
    pixels: Rows, space: ColourSpace = SRGB, orientation: int = 1, size: int = SIZE, bgr: bool = False,
    is_reduced: bool = False,
) -> PictureSummary:  # fmt: skip
    """Take the thumbnail of stored pixels, and measure their noise. If `bgr`, blue is their first channel.

    A picture that `is_reduced` no longer shows its noise.
    """
    height, _, channels = pixels.shape
    rows = take_rows(pixels, sample_positions(height, size))
    small = np.clip(space.to_srgb(thumbnail(rows, size)), 0, 1)
    if bgr:  # grey is the same either way
        small = small[..., [2, 1, 0, 3]]
    if channels % 2 == 0:
        cover_hidden(small, thumbnail(rows[..., -1:], size)[..., 0])
    measurable = height >= PATCH and space.is_perceptual and not is_reduced
    noise = measure_noise(take_rows(pixels, patch_positions(height)), bgr) if measurable else 0.0
    return PictureSummary(np.ascontiguousarray(upright(small, orientation)), noise, channels >= 3)


def summarise_frame(planes: Planes, space: ColourSpace, orientation: int, size: int) -> PictureSummary:
    """Take the thumbnail of a video frame, and measure the noise of its luma."""
    small, numbers = space.to_srgb(planes.thumbnail(size)), planes.coding.numbers
    noise = measure_noise((mosaic(planes.visible(0))[..., None] - numbers[6, 0]) * numbers[0, 0])
    return PictureSummary(np.ascontiguousarray(upright(small, orientation)), noise)
