"""From a picture to its `Correction`: white balance first, then exposure."""

import copy
import os
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from daylit.correction import Correction
from daylit.media.pil import how_to_show
from daylit.models.network import load
from daylit.models.rendering import Rendering
from daylit.models.white_balance import find_cast
from daylit.pixels import grid as grids
from daylit.pixels.arrays import as_pixels
from daylit.pixels.painter import Painter
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.survey import Rows, Survey, survey
from daylit.pixels.types import Floats, highest
from daylit.settings import FileOptions, Options, check_device
from daylit.threads import budget, for_each

if TYPE_CHECKING:
    from daylit.nn.device import Device

ModelPath = str | os.PathLike[str] | None
DEFAULTS = FileOptions()


class ArrayCorrector:
    """Models, default options and a thread budget. It holds no other state, so threads may share one."""

    def __init__(
        self,
        model: ModelPath = None,
        threads: int | None = None,
        *,
        denoiser: ModelPath = None,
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
        from daylit.nn.device import Device

        moved = copy.copy(self)
        moved.backend = Device.named(device)
        moved.network = moved.backend.network(self.network)
        return moved

    def estimate(self, image: Any, **options: Any) -> Correction:
        """Estimate the light of an sRGB array or a PIL image."""
        pixels, _ = as_pixels(image, self.threads)
        return self.judge(survey(pixels, *how_to_show(image), self.network.size), self.pixel_options(options))

    def fix(self, image: Any, **options: Any) -> Any:
        """Return `image` corrected, with the type, shape and sample type that it came in."""
        pixels, in_same_form = as_pixels(image, self.threads)
        shown = how_to_show(image)
        correction = self.judge(survey(pixels, *shown, self.network.size), self.pixel_options(options))
        return in_same_form(self.rendering(correction, pixels, *shown).whole())

    def rendering(self, correction: Correction, pixels: Rows, space: ColourSpace, orientation: int) -> Rendering:
        """Bind a correction to stored pixels, on this corrector's threads or its device."""
        if self.backend:
            return Rendering(self.backend.corrected(correction, pixels[:], space, orientation), threads=self.threads)
        return correction.rendering(pixels, space, orientation, self.threads)

    def pixel_options(self, options: dict[str, Any]) -> Options:
        """Return the default options with these changes, which may not be options of files."""
        if options.keys() - set(Options.names()):
            Options().changed(**options)  # raises, and lists only the options that arrays have
        return self.options.changed(**options)

    def judge(self, seen: Survey, options: Options, light: Floats | None = None) -> Correction:
        """Estimate from a survey. `light`, if given, is divided out in place of an estimated illuminant."""
        # A look was learnt from inputs as they were. It sets the colour itself, and is for every picture.
        is_look = self.network.metadata["training"].get("sets_colour")
        is_left = not is_look and (seen.is_graphic or seen.is_blank)
        choice = "off" if options.white_balance == "auto" and (is_look or is_left) else options.white_balance
        grid = grids.neutral() if is_left else None
        if light is None:
            cast = partial(find_cast, seen, choice, self.backend.network if self.backend else None)
            if choice == "auto" and self.threads > 1 and not self.backend:
                # Most photos have no cast, so a second thread need not wait to hear of one.
                light, as_it_is = for_each(call, [cast, partial(self._grid, seen.thumbnail)], self.threads)
                grid = as_it_is if (light == 1).all() else None
            else:
                light = cast()
        if grid is None:
            grid = self._grid(self.balanced(seen.thumbnail, light, options))
        return Correction(grid, light, seen.noise, options.adjustments, self.denoiser)

    def _grid(self, thumbnail: Floats) -> Floats:
        return self.network(thumbnail.transpose(2, 0, 1)).round(5)  # which keeps saved corrections short

    @staticmethod
    def balanced(thumbnail: Floats, light: Floats, options: Options) -> Floats:
        """Return a thumbnail with `light` divided out."""
        if (light == 1).all():
            return thumbnail
        balance = Correction(grids.neutral(), light).adjust(adaptation=options.adaptation).balance_for()
        result = Painter(grids.neutral()[..., :2, :2], balance).painted(thumbnail)
        result[..., 3] = np.clip(thumbnail[..., 3] + highest(result) - highest(thumbnail), 0, 1)
        return result
