"""All that an estimate needs to know of a picture, read from a few of its pixels."""

from dataclasses import dataclass

import numpy as np

from daylit.pixels.orientation import upright
from daylit.pixels.sampling import SIZE, Rows, sample_positions, take_rows, thumbnail
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.types import Floats, full_scale
from daylit.pixels.ycbcr import Planes
from daylit.rendering.noise import PATCH, measure_noise, patch_positions

#: A picture is a graphic if more than this share of it is perfectly flat.
FLAT_SHARE = 0.2
#: It is blank if no sample reaches this level, and its thumbnail varies by less than this. White is 1.
BLANK_PEAK, BLANK_DEVIATION = 10 / 255, 0.4 / 255


@dataclass(frozen=True)
class PictureSummary:
    """An upright sRGB thumbnail (see `thumbnail`), and the noise at full resolution."""

    thumbnail: Floats
    noise: float
    has_colour: bool = True

    @property
    def is_graphic(self) -> bool:
        """Whether a light picture is largely of perfectly flat colour, as screenshots, drawings and scans are.

        Dark pictures are left to the networks, since compression flattens a dark photo too.
        """
        cells = self.thumbnail[::2, ::2, 1]
        flat = (cells[1:, 1:] == cells[:-1, 1:]) & (cells[1:, 1:] == cells[1:, :-1])
        return bool(flat.mean() > FLAT_SHARE and np.partition(cells, cells.size // 3, None)[cells.size // 3] > 0.3)

    @property
    def is_blank(self) -> bool:
        """Whether the picture is black and shows nothing, as with the lens cap on. A lift could only turn it grey."""
        cells = self.thumbnail[::2, ::2]
        return bool(cells[..., 3].max() < BLANK_PEAK and cells[..., :3].std((0, 1)).max() < BLANK_DEVIATION)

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


def summarise(pixels: Rows, space: ColourSpace = SRGB, orientation: int = 1, size: int = SIZE) -> PictureSummary:
    """Take the thumbnail of stored pixels, and measure their noise."""
    height, _, channels = pixels.shape
    rows = take_rows(pixels, sample_positions(height, size))
    small = np.clip(space.to_srgb(thumbnail(rows, size)), 0, 1)
    if channels % 2 == 0:
        cover_hidden(small, thumbnail(rows[..., -1:], size)[..., 0])
    measurable = height >= PATCH and space.is_perceptual
    noise = measure_noise(take_rows(pixels, patch_positions(height))) if measurable else 0.0
    return PictureSummary(np.ascontiguousarray(upright(small, orientation)), noise, channels >= 3)


def summarise_frame(planes: Planes, space: ColourSpace, orientation: int, size: int) -> PictureSummary:
    """Take the thumbnail of a video frame, and measure the noise of its luma."""
    small, luma = space.to_srgb(planes.thumbnail(size)), planes.visible(0)
    noise = measure_noise(luma[..., None]) * full_scale(luma.dtype) * float(planes.coding.numbers[0, 0])
    return PictureSummary(np.ascontiguousarray(upright(small, orientation)), noise)
