"""From a picture to its `Correction`: white balance first, then exposure."""

import copy
from collections.abc import Mapping
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from daylit.correction import Correction
from daylit.estimation.summary import PictureSummary, summarise
from daylit.estimation.white_balance import find_cast
from daylit.pixels import grid as grids
from daylit.pixels.arrays import as_pixels, how_to_show
from daylit.pixels.sampling import Rows
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.types import Floats, Picture, highest
from daylit.rendering.bands import Rendering
from daylit.rendering.pixel_pass import PixelPass
from daylit.runtime.model_file import load
from daylit.runtime.threads import budget, for_each
from daylit.settings import FileSettings, PathLike, PixelSettings, check_device

if TYPE_CHECKING:
    from daylit.nn.backend.device import Device

DEFAULTS = FileSettings()


class ArrayCorrector:
    """Models, default options and a thread budget. It holds no other state, so threads may share one."""

    def __init__(
        self,
        model: PathLike | None = None,
        threads: int | None = None,
        *,
        denoiser: PathLike | None = None,
        device: str = "cpu",
        **options: Any,
    ) -> None:
        self.threads, self.device = budget(threads), check_device(device)
        self.options = DEFAULTS.changed(**options)
        self.network = load("exposure", model)
        self.denoiser = load("denoise", denoiser) if denoiser else None
        #: What runs the networks and the pixel pass, if not ONNX Runtime and Numba.
        self.backend: Device | None = None
        if device != "cpu":
            vars(self).update(vars(self.on(device)))

    def on(self, device: str) -> Self:
        """Return a copy that runs on a PyTorch device, from the definitions in `daylit.nn`."""
        from daylit.nn.backend.device import Device

        moved = copy.copy(self)
        moved.backend = Device.named(device)
        moved.network = moved.backend.network(self.network)
        return moved

    def estimate_picture(self, image: Picture, options: Mapping[str, Any]) -> Correction:
        """Estimate the light of an sRGB array or a PIL image."""
        pixels, _ = as_pixels(image, self.threads)
        summary = summarise(pixels, *how_to_show(image), self.network.size)
        return self.estimate_from(summary, self.pixel_options(options))

    def fix_picture(self, image: Picture, options: Mapping[str, Any] = {}) -> Any:
        """Return `image` corrected, with the type, shape and sample type that it came in."""
        pixels, in_same_form = as_pixels(image, self.threads)
        shown = how_to_show(image)
        correction = self.estimate_from(summarise(pixels, *shown, self.network.size), self.pixel_options(options))
        return in_same_form(self.rendering(correction, pixels, *shown).whole())

    def rendering(self, correction: Correction, pixels: Rows, space: ColourSpace, orientation: int) -> Rendering:
        """Bind a correction to stored pixels, on this corrector's threads or its device."""
        if self.backend:
            return Rendering(self.backend.corrected(correction, pixels[:], space, orientation), threads=self.threads)
        return correction.rendering(pixels, space, orientation, self.threads)

    def pixel_options(self, options: Mapping[str, Any]) -> PixelSettings:
        """Return the default options with these changes, which may not be options of files."""
        if options.keys() - set(PixelSettings.names()):
            PixelSettings().changed(**options)  # raises, and lists only the options that arrays have
        return self.options.changed(**options)

    def estimate_from(self, summary: PictureSummary, options: PixelSettings, light: Floats | None = None) -> Correction:
        """Estimate from a summary. `light`, if given, is divided out in place of an estimated illuminant."""
        # A look was learnt from inputs as they were. It sets the colour itself, and is for every picture.
        is_look = self.network.metadata["training"].get("sets_colour")
        is_left = not is_look and (summary.is_graphic or summary.is_blank)
        choice = "off" if options.white_balance == "auto" and (is_look or is_left) else options.white_balance
        grid = grids.neutral() if is_left else None
        if light is None:
            cast = partial(find_cast, summary, choice, self.backend.network if self.backend else None)
            if choice == "auto" and self.threads > 1 and not self.backend:
                # Most photos have no cast, so a second thread need not wait to hear of one.
                light, as_it_is = for_each(call, [cast, partial(self._grid, summary.thumbnail)], self.threads)
                grid = as_it_is if (light == 1).all() else None
            else:
                light = cast()
        if grid is None:
            grid = self._grid(self.balanced(summary.thumbnail, light, options))
        return Correction(grid, light, summary.noise, options.adjustments, self.denoiser)

    def _grid(self, thumbnail: Floats) -> Floats:
        return self.network(thumbnail.transpose(2, 0, 1)).round(5)  # which keeps saved corrections short

    @staticmethod
    def balanced(thumbnail: Floats, light: Floats, options: PixelSettings) -> Floats:
        """Return a thumbnail with `light` divided out."""
        if (light == 1).all():
            return thumbnail
        balance = Correction(grids.neutral(), light).adjust(adaptation=options.adaptation).balance_for()
        result = PixelPass(grids.neutral()[..., :2, :2], balance).apply(thumbnail)
        result[..., 3] = np.clip(thumbnail[..., 3] + highest(result) - highest(thumbnail), 0, 1)
        return result
