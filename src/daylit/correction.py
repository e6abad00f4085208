"""What was estimated of a picture's light, and everything that can be done with it."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, overload

import numpy as np

from daylit.errors import FileError, as_file_error
from daylit.pixels import grid as grids
from daylit.pixels.adaptation import Balance, balance_of, shifted
from daylit.pixels.arrays import as_pixels, how_to_show, is_bgr
from daylit.pixels.orientation import as_stored
from daylit.pixels.sampling import Rows
from daylit.pixels.spaces import SRGB, ColourSpace
from daylit.pixels.transfer import LUMINANCE
from daylit.pixels.types import Floats, Picture, Pixels, colours, to_unit
from daylit.rendering.bands import Rendering
from daylit.rendering.denoise import Denoising, is_visible
from daylit.rendering.noise import NOISE_FLOOR, visibility
from daylit.rendering.pixel_pass import PixelPass
from daylit.runtime.model_file import Network, load
from daylit.runtime.own_file import Kind, OwnFile
from daylit.runtime.threads import budget
from daylit.settings import AdjustmentOptions, Adjustments, ChannelOrder

if TYPE_CHECKING:
    from PIL.Image import Image

#: Version 2 has more adjustments, and the `camera` adaptation.
FORMAT_VERSION = 2
#: A saved correction is about 70 kB. A file beyond this many bytes is something else.
LARGEST_FILE = 2**22
#: A change is invisible if it moves a picture by less than this on average, and at most, in 8-bit levels.
INVISIBLE = (0.5, 2.5)


class Change(NamedTuple):
    """How far a correction moves a picture on average, in 8-bit levels, and whether anyone could see it."""

    levels: float
    is_visible: bool


@dataclass(frozen=True, eq=False)
class Correction:
    """The light of one upright picture, from `daylit.estimate`. It applies to that picture at any size.

    Parameters
    ----------
    grid
        C×8×16×16: S for red, green and blue and a saturation (C = 4), or a 3×4 colour transform (C = 12).
    illuminant
        The light to divide out first, in linear sRGB. A luminance other than 1 evens out a series or a video.
    noise
        The deviation of the picture's noise, where white is 1.
    adjustments
        The options that `adjust` changes.
    denoiser
        A model to use in place of the shipped denoiser. It is not saved.
    verdict
        What was decided of the picture: "correct", "leave" it alone, or leave it alone and "suggest" a correction.
    reasons
        Why, in plain sentences.
    suggestion
        With the verdict "suggest", the correction that a less doubtful estimate would have made. These three
        explain an estimate, change no pixel, and are not saved.

    Examples
    --------
    >>> half_light = np.ones((4, 8, 16, 16), np.float32)
    >>> half_light[:3] = 0.5
    >>> Correction(half_light).apply(np.array([[[10, 20, 30]]], np.uint8), denoise=0).tolist()
    [[[20, 40, 60]]]
    """

    grid: Floats
    illuminant: Floats = field(default_factory=lambda: np.ones(3))
    noise: float = 0.0
    adjustments: Adjustments = field(default_factory=Adjustments)
    denoiser: Network | None = field(default=None, repr=False)
    verdict: Literal["correct", "leave", "suggest"] = "correct"
    reasons: tuple[str, ...] = ()
    suggestion: "Correction | None" = field(default=None, repr=False)

    def adjust(self, **options: Unpack[AdjustmentOptions]) -> "Correction":
        """Change options that need no new estimate.

        Parameters
        ----------
        **options
            New values, which replace the present ones. `daylit.settings.AdjustmentOptions` lists them.

        Returns
        -------
        Correction
            A copy. This one does not change.

        Raises
        ------
        OptionError
            If an option is unknown or out of range.

        Examples
        --------
        >>> Correction(grids.neutral()).adjust(exposure=1).adjustments.exposure
        1.0
        """
        adjustments = self.adjustments.changed(**options)
        return self if adjustments == self.adjustments else replace(self, adjustments=adjustments)

    @overload
    def apply(
        self,
        image: Pixels,
        *,
        threads: int | None = None,
        channel_order: ChannelOrder = "rgb",
        **options: Unpack[AdjustmentOptions],
    ) -> Pixels: ...
    @overload
    def apply(self, image: "Image", *, threads: int | None = None, **options: Unpack[AdjustmentOptions]) -> "Image": ...
    def apply(
        self,
        image: Picture,
        *,
        threads: int | None = None,
        channel_order: ChannelOrder = "rgb",
        **options: Unpack[AdjustmentOptions],
    ) -> Picture:
        """Correct the picture that this was estimated from, at any size, or another in the same light.

        Parameters
        ----------
        image
            sRGB, H×W or H×W×C, in uint8, uint16 or floats in [0, 1]; or a PIL image.
        threads
            The most cores to use. By default, all.
        channel_order
            "bgr" for an array whose first channel is blue, as OpenCV's are.
        **options
            The same as for `adjust`.

        Returns
        -------
        ndarray or PIL image
            A new picture, with the type, shape and sample type of `image`.

        Raises
        ------
        ArrayError
            If the shape, the type or the range is none of the above.
        OptionError
            If an option is unknown or out of range.

        Examples
        --------
        >>> Correction(grids.neutral()).apply(np.array([[118]], np.uint8), exposure=-1).tolist()
        [[85]]
        """
        pixels, in_same_form = as_pixels(image, budget(threads))
        shown, bgr = how_to_show(image), is_bgr(image, channel_order)
        return in_same_form(self.adjust(**options).rendering(pixels, *shown, budget(threads), bgr))

    def illumination(self, image: Picture) -> Floats:
        """Return S, the light that a picture is divided by: the input over the output, without denoising.

        Parameters
        ----------
        image
            The same as for `apply`.

        Returns
        -------
        ndarray
            H×W×3 float32, as a ratio of sRGB values.

        Raises
        ------
        ArrayError
            If `image` is not a picture that `apply` takes.

        Examples
        --------
        >>> Correction(grids.neutral()).illumination(np.array([[118]], np.uint8)).tolist()
        [[[1.0, 1.0, 1.0]]]
        """
        srgb = np.maximum(to_unit(colours(as_pixels(image)[0])), np.float32(1e-5))
        output = self.adjust(denoise=0).rendering(srgb, *how_to_show(image), budget(None)).whole()
        return np.divide(srgb, np.maximum(output, np.float32(1e-5), out=output), out=output)

    @cached_property
    def adjusted_grid(self) -> Floats:
        """The grid with the adjustments made."""
        return grids.adjusted(self.grid, self.adjustments)

    def balance_for(self, has_colour: bool = True) -> Balance | None:
        """Return what removes the illuminant, after warmth, tint and strength, or None if there is none."""
        given = self.adjustments
        light = shifted(self.illuminant, given.warmth, given.tint) ** given.strength
        if (light == 1).all():
            return None
        gain = float(self.illuminant @ LUMINANCE) ** -given.strength
        return balance_of(light, given.adaptation, gain) if has_colour else Balance(np.eye(3), 0.0, gain)

    def pixel_pass(
        self, space: ColourSpace = SRGB, orientation: int = 1, has_colour: bool = True, bgr: bool = False
    ) -> PixelPass | None:
        """Prepare the kernel for stored pixels, or return None if they would not change."""
        grid, balance = self.adjusted_grid, self.balance_for(has_colour)
        if balance is None and (grid == grids.neutral(len(grid))).all():
            return None
        if bgr:  # turning the correction round costs nothing, where turning the pixels would
            grid, balance = grids.for_bgr(grid), balance and balance._replace(matrix=balance.matrix[::-1, ::-1])
        return PixelPass(as_stored(grid, orientation, axes=(2, 3)), balance, space)

    def change_to(self, thumbnail: Floats, has_colour: bool = True) -> Change:
        """Measure the change to an sRGB thumbnail. A file whose change is invisible is copied, not encoded again."""
        pixel_pass, sample = self.pixel_pass(has_colour=has_colour), thumbnail[::2, ::2]
        levels = 255 * np.abs(pixel_pass.apply(sample) - sample)[..., :3] if pixel_pass else np.zeros(1)
        mean = float(levels.mean())
        return Change(mean, bool(mean >= INVISIBLE[0] or levels.max() >= INVISIBLE[1] or self.denoises))

    @property
    def denoises(self) -> bool:
        """Whether some part of the picture may be denoised."""
        given = self.adjustments
        if given.denoise == "auto":
            # The two darkest nodes are left out: what lies so near black stays too dark to show its noise.
            return is_visible(float(grids.grey_gains(self.adjusted_grid)[2:].max()), self.noise)
        return bool(given.denoise and given.strength)

    def temporal_denoising(self, level: float) -> tuple[float, float]:
        """Return how much to denoise a video frame of this mean level, from 0 to 1, and its noise after the lift."""
        given = self.adjustments
        if not (given.denoise and given.strength):
            return 0.0, 0.0
        gain = float(np.interp(level, grids.node_levels(), grids.grey_gains(self.adjusted_grid).mean((1, 2))))
        amount = visibility(gain, self.noise) if given.denoise == "auto" else float(given.denoise) * given.strength
        return float(amount), gain * float(np.hypot(self.noise, NOISE_FLOOR))

    def denoising(self, space: ColourSpace = SRGB) -> Denoising | None:
        """Set the denoiser up for a still picture, or return None if it has nothing to do."""
        if not (self.denoises and space.is_perceptual):
            return None
        given, toe_gain = self.adjustments, float(grids.grey_gains(self.adjusted_grid)[:2].mean())
        amount = None if given.denoise == "auto" else float(given.denoise) * given.strength
        return Denoising(self.denoiser or load("denoise"), self.noise, toe_gain, amount)

    def rendering(
        self, pixels: Rows, space: ColourSpace = SRGB, orientation: int = 1, threads: int = 1, bgr: bool = False
    ) -> Rendering:
        """Bind the correction to stored pixels, without working any out yet. If `bgr`, blue is their first channel."""
        has_colour = pixels.shape[2] >= 3
        pixel_pass = self.pixel_pass(space, orientation, has_colour, bgr and has_colour)
        if (denoising := self.denoising(space)) and bgr and has_colour:
            denoising = replace(denoising, bgr=True)
        if denoising and not pixel_pass:
            pixel_pass = PixelPass(grids.neutral())
        return Rendering(pixels, pixel_pass, denoising, threads)

    def to_json(self) -> dict[str, Any]:
        """Return the contents of a saved correction."""
        return {
            "format": "daylit-correction",
            "format_version": FORMAT_VERSION,
            "illuminant": self.illuminant.tolist(),
            "noise": self.noise,
            "adjustments": asdict(self.adjustments),
            "grid": self.grid.astype(str).astype(float).tolist(),  # the fewest digits that give each float32 back
        }

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the correction as JSON, whole or not at all.

        Parameters
        ----------
        path
            The file to write. An earlier correction there is replaced.
        overwrite
            Whether to replace a file of any other kind.

        Raises
        ------
        FileError
            If it cannot be written, or another file is in the way.

        Examples
        --------
        >>> Correction(grids.neutral(), noise=0.01).save("light.json")
        >>> Correction.load("light.json").noise
        0.01
        """
        file = OwnFile(Path(path), Kind.CORRECTION, overwrite=overwrite or Kind.CORRECTION.describes(Path(path)))
        file.write(json.dumps(self.to_json(), separators=(",", ":")).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Correction":
        """Read a correction that this or an earlier release saved.

        Parameters
        ----------
        path
            A file from `save`, or from `daylit inspect --save`.

        Returns
        -------
        Correction
            It gives the same pixels as the one that was saved.

        Raises
        ------
        FileError
            If the file is missing, damaged, not a correction, or from a newer release.

        Examples
        --------
        >>> Correction(grids.neutral()).save("neutral.json")
        >>> Correction.load("neutral.json").grid.shape
        (4, 8, 16, 16)
        """
        with as_file_error(path), Path(path).open("rb") as file:
            text = file.read(LARGEST_FILE)
        try:
            saved = json.loads(text)
            if saved["format"] != "daylit-correction":
                raise ValueError("it is of another format")
            if saved["format_version"] > FORMAT_VERSION:
                raise FileError(path, f"has format version {saved['format_version']}; upgrade daylit to read it")
            with np.errstate(over="ignore"):
                grid, light = np.array(saved["grid"], np.float32), np.array(saved["illuminant"], float)
            return cls(grid, light, float(saved["noise"]), Adjustments().changed(**saved["adjustments"]))._checked()
        except KeyError as error:
            raise FileError(path, f"not a daylit correction, or a damaged one: it has no {error}") from error
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise FileError(path, f"not a daylit correction, or a damaged one: {error}") from error

    def _checked(self) -> "Correction":
        shapes = [grids.neutral(channels).shape for channels in (grids.GAIN_CHANNELS, grids.AFFINE_CHANNELS)]
        if self.grid.shape not in shapes or self.illuminant.shape != (3,):
            raise ValueError("its grid or its illuminant has the wrong shape")
        positive = np.append(self.illuminant, self.grid if len(self.grid) == grids.GAIN_CHANNELS else [])
        if not (
            (np.abs(self.grid) < 1e4).all() and ((positive > 1e-4) & (positive < 1e4)).all() and 0 <= self.noise <= 1
        ):
            raise ValueError("some of its numbers are out of range")
        return self
