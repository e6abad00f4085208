"""From a picture to its `Correction`: the thumbnail, the network, the policy, and then the caller's options."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from daylit.correction import Correction
from daylit.estimation import policy
from daylit.estimation.brightness import at_brightness
from daylit.estimation.prediction import Prediction
from daylit.estimation.summary import PictureSummary, summarise
from daylit.estimation.white_balance import chosen_illuminant
from daylit.pixels import grid as grids
from daylit.pixels.arrays import as_pixels, how_to_show, is_bgr
from daylit.pixels.sampling import Rows
from daylit.pixels.spaces import ColourSpace
from daylit.pixels.types import Floats, Picture, highest
from daylit.rendering.bands import Rendering
from daylit.rendering.pixel_pass import PixelPass
from daylit.runtime.model_file import load
from daylit.runtime.threads import budget
from daylit.settings import FileSettings, PathLike, PixelSettings, check_channel_order, check_device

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
        channel_order: str = "rgb",
        **options: Any,
    ) -> None:
        self.threads, self.device = budget(threads), check_device(device)
        self.options, self.channel_order = DEFAULTS.changed(**options), check_channel_order(channel_order)
        self.network = load("exposure", model)
        self.denoiser = load("denoise", denoiser) if denoiser else None
        #: What runs the pixel pass and the denoiser, if not Numba and ONNX Runtime.
        self.backend: Device | None = None
        if device != "cpu":
            self.backend = self.on(device).backend

    def on(self, device: str) -> Self:
        """Return a copy that renders on a PyTorch device, from the definitions in `daylit.nn`."""
        from daylit.nn.backend.device import Device

        moved = copy.copy(self)
        moved.backend = Device.named(device)
        return moved

    def estimate_picture(self, image: Picture, options: Mapping[str, Any]) -> Correction:
        """Estimate the light of an sRGB array or a PIL image."""
        pixels, _ = as_pixels(image, self.threads)
        settings, bgr = self.for_array(image, options)
        return self.estimate_from(summarise(pixels, *how_to_show(image), self.network.size, bgr), settings)

    def fix_picture(self, image: Picture, options: Mapping[str, Any] = {}) -> Any:
        """Return `image` corrected, with the type, shape and sample type that it came in."""
        pixels, in_same_form = as_pixels(image, self.threads)
        shown, (settings, bgr) = how_to_show(image), self.for_array(image, options)
        correction = self.estimate_from(summarise(pixels, *shown, self.network.size, bgr), settings)
        return in_same_form(self.rendering(correction, pixels, *shown, bgr))

    def rendering(
        self, correction: Correction, pixels: Rows, space: ColourSpace, orientation: int, bgr: bool = False
    ) -> Rendering:
        """Bind a correction to stored pixels, on this corrector's threads or its device."""
        if self.backend:
            result = self.backend.corrected(correction, pixels[:], space, orientation, bgr)
            return Rendering(result, threads=self.threads)
        return correction.rendering(pixels, space, orientation, self.threads, bgr)

    def for_array(self, image: Any, options: Mapping[str, Any]) -> tuple[PixelSettings, bool]:
        """Return the defaults with one call's changes, which may not be options of files, and whether blue is first."""
        changes = dict(options)
        bgr = is_bgr(image, changes.pop("channel_order", self.channel_order))
        if changes.keys() - set(PixelSettings.names()):
            PixelSettings().changed(**changes)  # raises, and lists only the options that arrays have
        return self.options.changed(**changes), bgr

    def predict(self, summary: PictureSummary) -> Prediction:
        """Run the network. A model that gives a grid alone leaves this to the shipped one."""
        network = self.network if self.network.predicts else load("exposure")
        return Prediction(*network.outputs(summary.at_size(network.size).transpose(2, 0, 1)))

    def estimate_from(
        self, summary: PictureSummary, options: PixelSettings, light: Floats | None = None, one_curve: bool = False
    ) -> Correction:
        """Estimate from a summary.

        `light`, if given, is divided out in place of an estimated illuminant. With `one_curve`, a gain grid is the
        same all over the picture.
        """
        light = chosen_illuminant(summary, options) if light is None else light
        if self.network.sets_colour:
            light = np.ones(3) if light is None else light
            found = Correction(
                self._grid(summary, light, options, grids.neutral()), light, reasons=("The model applies its look.",)
            )
            can_brighten = True
        else:
            found, can_brighten = self._judged(summary, options, light)
        if one_curve and len(found.grid) == grids.GAIN_CHANNELS:
            found = replace(found, grid=grids.global_part(found.grid))
        if options.brightness is not None and can_brighten:
            found = at_brightness(found, summary.thumbnail, options.brightness)
        given: dict[str, Any] = {"noise": summary.noise, "adjustments": options.adjustments, "denoiser": self.denoiser}
        return replace(found, suggestion=found.suggestion and replace(found.suggestion, **given), **given)

    def _judged(self, summary: PictureSummary, options: PixelSettings, light: Floats | None) -> tuple[Correction, bool]:
        """Return what the policy makes of the picture under `light`, and whether the picture shows anything."""
        lit = summary if light is None else replace(summary, thumbnail=self.balanced(summary.thumbnail, light, options))
        prediction = self.predict(lit)
        if light is None and (share := policy.decide(prediction, options.sensitivity).colour):
            balanced = self.balanced(summary.thumbnail, policy.illuminant_at(prediction, share)[0], options)
            prediction = policy.with_tones_from(prediction, self.predict(replace(summary, thumbnail=balanced)))
        found = policy.correction_from(prediction, options.sensitivity, removes_cast=light is None)
        if light is not None:
            found = replace(
                found, illuminant=light, suggestion=found.suggestion and replace(found.suggestion, illuminant=light)
            )
        if not self.network.predicts and policy.is_photo(prediction):
            found = Correction(self._grid(summary, found.illuminant, options, found.grid), found.illuminant)
        elif options.brightness is not None and not policy.is_blank(prediction):
            found = replace(found, grid=prediction.grid[0])  # the caller has judged, and the curves serve that
        return found, not policy.is_blank(prediction)

    def _grid(self, summary: PictureSummary, light: Floats, options: PixelSettings, automatic: Floats) -> Floats:
        """Run a model that gives a grid alone. `automatic` is the shipped model's grid, which it may follow."""
        thumbnail = self.balanced(summary.thumbnail, light, options)
        if self.network.follows_shipped:
            shown = _corrected(thumbnail, PixelPass(automatic))
            return grids.followed_by(automatic, self.network(shown.transpose(2, 0, 1))).round(5)
        return self.network(thumbnail.transpose(2, 0, 1)).round(5)  # which keeps saved corrections short

    @staticmethod
    def balanced(thumbnail: Floats, light: Floats, options: PixelSettings) -> Floats:
        """Return a thumbnail with `light` divided out."""
        if (light == 1).all():
            return thumbnail
        balance = Correction(grids.neutral(), light).adjust(adaptation=options.adaptation).balance_for()
        return _corrected(thumbnail, PixelPass(grids.neutral()[..., :2, :2], balance))


def _corrected(thumbnail: Floats, pixel_pass: PixelPass) -> Floats:
    """Correct a thumbnail, and move its fourth channel, the highest sample, along with the others."""
    result = pixel_pass.apply(thumbnail)
    result[..., 3] = np.clip(thumbnail[..., 3] + highest(result) - highest(thumbnail), 0, 1)
    return result
